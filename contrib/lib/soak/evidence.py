"""Reads a run's directory: Slurm's accounting, slurmctld's log, and the jobs' own files.

Nothing here reads nccl-check's reports.
"""
import json
import math
import re
from collections import defaultdict, namedtuple
from dataclasses import dataclass, field
from datetime import datetime, timezone

from events import Event
from workload import Submission

ACCOUNTING_FIELDS = ("JobIDRaw", "JobID", "JobName", "User", "State", "Submit", "Start", "End",
                     "NodeList")
# slurmctld writes an array task as JobId=ARRAY_TASK(RAW_ID).
JOB_PATTERN = r"JobId=(?:\d+_\d+\()?(\d+)"
ALLOCATION_PATTERN = (rf"(?:sched: Allocate|_slurm_rpc_allocate_resources|Started) "
                      rf"{JOB_PATTERN}\)? (?:NodeList=|in \S+ on )(n\S+)")
# slurmctld logs an allocation after it has told the nodes.
LOG_DELAY_SECONDS = 1

# A line from the job's program (detail is start, task or end) or from the site's Prolog (detail
# lists the job's GPUs).
Marker = namedtuple("Marker", "time job_id restart_count node detail")
LogLine = namedtuple("LogLine", "time text")
Preemption = namedtuple("Preemption", "time job_id preemptor_id")
# A period in which a node was out of service. kind is drained or quarantined if nccl-check did it,
# and else drained-by-slurm. name is the drain's reason or the reservation's name.
Removal = namedtuple("Removal", "kind node name start end")


@dataclass
class Attempt:
    """One allocation of a job. Accounting truncates end to whole seconds."""

    job_id: int
    start: float
    end: float
    nodes: list
    markers: list = field(default_factory=list)
    prologs: list = field(default_factory=list)

    def count_markers(self, detail):
        return sum(marker.detail == detail for marker in self.markers)

    def overlaps(self, period, margin_seconds=0):
        return (period.start - margin_seconds < self.end + 1
                and self.start < period.end + margin_seconds)


@dataclass
class Job:
    """A user's job, or one task of an array. job_id is 0 if accounting has no record of it."""

    submission: Submission
    task_index: int
    output: str
    job_id: int = 0
    state: str = "UNKNOWN"
    attempts: list = field(default_factory=list)

    @property
    def label(self):
        task = f", task {self.task_index}" if self.task_index else ""
        return f"job {self.job_id} ({self.submission.name}{task}, {self.submission.launcher})"


def expand_ranges(text):
    """Returns the integers in text such as "n[1-3,5]"."""
    return [number for first, last in re.findall(r"(\d+)(?:-(\d+))?", text)
            for number in range(int(first), int(last or first) + 1)]


def parse_time(text):
    return int(text) if text.isdigit() else math.inf


def parse_log_time(text):
    """Accepts a Unix time or an ISO 8601 one. The cluster runs with TZ=UTC."""
    if text.isdigit():
        return int(text)
    return datetime.fromisoformat(text).replace(tzinfo=timezone.utc).timestamp()


class Evidence:
    def __init__(self, directory):
        self.directory = directory
        self.parameters = json.loads((directory / "parameters.json").read_text())
        self.run = json.loads((directory / "run.json").read_text())
        self.events = [Event(**fields) for fields in self.run["events"]]
        self.log = self._read_controller_log()
        self.rows = [dict(zip(ACCOUNTING_FIELDS, line.split("|")))
                     for line in self._read_lines("accounting")]
        self.rows += self._recover_array_rows()
        self.job_names = {int(row["JobIDRaw"]): row["JobName"] for row in self.rows}
        self.attempts_by_job_id = self._read_attempts()
        self.unmatched_markers = self._assign_markers()
        self.jobs = self._read_jobs()
        self.unfinished = {int(line.split()[0]): line for line in self._read_lines("queue")}
        self.preemptions = [
            Preemption(time, int(match[1]), int(match[2])) for time, match in self.search_log(
                f"preempted {JOB_PATTERN}.* to reclaim resources for {JOB_PATTERN}")]
        self.scheduled_end_times = {
            match[1]: parse_log_time(match[2]) for _, match in self.search_log(
                r"(?:Created|Updated) reservation=(\S+) .* end=(\S+)")}
        self.removals = self._read_drains() + self._read_quarantines()

    def search_log(self, pattern):
        regex = re.compile(pattern)
        return [(time, match) for time, text in self.log if (match := regex.search(text))]

    def get_job_log(self, job_id):
        return [LogLine(time, match.string) for time, match in
                self.search_log(rf"JobId=(?:\d+_\d+\()?{job_id}(?![\d_])")]

    def is_our_job(self, job_id):
        return self.job_names.get(job_id, "").startswith("nccl-check")

    def read_text(self, name):
        path = self.directory / name
        return path.read_text(errors="replace") if path.exists() else ""

    def _read_lines(self, name):
        return (self.directory / name).read_text(errors="replace").splitlines()

    def _read_controller_log(self):
        matches = (re.match(r"\[([-\dT:.]+)\S*\] (.*)", line)
                   for line in self._read_lines("log/controller"))
        return [LogLine(parse_log_time(match[1]), match[2]) for match in matches if match]

    def _recover_array_rows(self):
        """Accounting can lack a short array task that slurmctld has logged as a success."""
        recorded_ids = {row["JobIDRaw"] for row in self.rows}
        rows_by_array = {row["JobID"].partition("_")[0]: row for row in self.rows}
        return [rows_by_array[match[1]] | {"JobIDRaw": match[3], "JobID": f"{match[1]}_{match[2]}",
                                           "State": "COMPLETED", "End": str(int(time))}
                for time, match in self.search_log(
                    r"_job_complete: JobId=(\d+)_(\d+)\((\d+)\) WEXITSTATUS 0")
                if match[3] not in recorded_ids and match[1] in rows_by_array]

    def _read_attempts(self):
        """Starts are from the log, as accounting loses that of an attempt which soon ends."""
        end_times, attempts = defaultdict(list), defaultdict(list)
        for row in self.rows:
            # A job that gives up nodes has a further record for the same allocation.
            if row["State"] != "RESIZING":
                end_times[int(row["JobIDRaw"])].append(parse_time(row["End"]))
        for time, match in self.search_log(ALLOCATION_PATTERN):
            job_id, nodes = int(match[1]), [f"n{number}" for number in expand_ranges(match[2])]
            end = min((end for end in end_times[job_id] if end + 1 > time), default=math.inf)
            for previous in attempts[job_id][-1:]:
                previous.end = min(previous.end, math.floor(time) - 1)
            attempts[job_id].append(Attempt(job_id, time, end, nodes))
        return attempts

    def _assign_markers(self):
        """Returns the jobs' markers that precede every allocation of their job."""
        unmatched = []
        for name in ("markers", "prologs"):
            for line in self._read_lines(name):
                time, job_id, restart_count, node, detail = line.split()
                marker = Marker(float(time), int(job_id), int(restart_count), node, detail)
                attempts = [attempt for attempt in self.attempts_by_job_id[marker.job_id]
                            if attempt.start - LOG_DELAY_SECONDS <= marker.time]
                if attempts:
                    getattr(attempts[-1], name).append(marker)
                elif name == "markers":
                    unmatched.append(marker)
        return unmatched

    def _read_jobs(self):
        jobs = {}
        for fields in self.run["submissions"]:
            submission = Submission(**fields)
            launcher_output = self.read_text(f"output/{submission.name}.launcher")
            is_array = submission.launcher == "array"
            for index in range(1, submission.task_count + 1) if is_array else [0]:
                output = launcher_output + self.read_text(f"output/{submission.name}.{index}")
                jobs[submission.name, index] = Job(submission, index, output)
        # Later records replace earlier ones, and a task's own replaces that of its array.
        for row in sorted(self.rows, key=lambda row: ("[" not in row["JobID"],
                                                      parse_time(row["Submit"]),
                                                      row["State"] != "RESIZING")):
            for index in expand_ranges(row["JobID"].partition("_")[2]) or [0]:
                if job := jobs.get((row["JobName"], index)):
                    job.job_id, job.state = int(row["JobIDRaw"]), row["State"]
                    job.attempts = self.attempts_by_job_id[job.job_id]
        return list(jobs.values())

    def _read_drains(self):
        drains, open_drains = [], {}
        for time, match in self.search_log(
                r"(update_node|drain_nodes): node (\w+) (reason|state) set to:? (.*)"):
            function, node, key, value = match.groups()
            if function == "drain_nodes":
                open_drains.setdefault(
                    node, Removal("drained-by-slurm", node, "see the log", time, math.inf))
            elif key == "reason" and value.startswith("nccl-check"):
                open_drains.setdefault(node, Removal("drained", node, value, time, math.inf))
            elif key == "state" and "DRAIN" not in value and node in open_drains:
                drains.append(open_drains.pop(node)._replace(end=time))
        return drains + list(open_drains.values())

    def _read_quarantines(self):
        """The log has the creation of each reservation, and accounting has its end."""
        end_times = defaultdict(list)
        for line in self._read_lines("reservations"):
            name, _, _, end = line.split("|")
            end_times[name].append(parse_time(end) + 1)
        return [Removal("quarantined", match[2], match[1], time,
                        min((end for end in end_times[match[1]] if end >= time), default=time + 1))
                for time, match in self.search_log(r"Created reservation=(nccl-check-(n\d+)\S*)")]
