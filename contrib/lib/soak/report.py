"""Evaluates each profile's evidence, and prints the findings."""
import re
from collections import Counter

from events import TIMER_COMMANDS
from evidence import Evidence
from job_assertions import find_harmed_jobs
from node_assertions import count_exercising_jobs, find_node_violations
from utilization import count_node_seconds, format_utilization

# Without --verbose, this many violations are listed for each kind and profile.
MAX_LISTED_PER_KIND = 2
EVENT_LOOKBACK_SECONDS = 5
MAX_LOG_LINES = 8
IRRELEVANT_LOG_PATTERN = re.compile("^Recovered|_slurm_rpc_update_job| done$")


def format_counts(counts):
    return ", ".join(f"{name} {count}" for name, count in sorted(counts.items())) or "none"


def print_finding(evidence, finding):
    """Times are seconds since the first submission."""
    origin = evidence.run["start_time"]
    heading = f"exempt ({finding.exemption})" if finding.exemption else "VIOLATION"
    print(f"  {heading} of guarantee {finding.guarantee}, {finding.kind}, at "
          f"{finding.start - origin:.0f} s: {finding.message}")
    for event in sorted(evidence.events, key=lambda event: event.start):
        if (event.start <= finding.end and finding.start - EVENT_LOOKBACK_SECONDS <= event.end
                and (event.node in ("", *finding.nodes) or not finding.nodes)
                and (event.kind not in TIMER_COMMANDS or finding.start <= event.end)):
            print(f"    {event.start - origin:6.1f} to {event.end - origin:.1f} s: "
                  f"{event.kind} {event.node}".rstrip())
    if finding.job_id:
        lines = [line for line in evidence.get_job_log(finding.job_id)
                 if line.time >= finding.start and not IRRELEVANT_LOG_PATTERN.search(line.text)]
        for time, text in lines[:MAX_LOG_LINES]:
            print(f"    {time - origin:6.1f} s: slurmctld: {text[:140]}")


def print_activity(evidence):
    run, parameters, jobs = evidence.run, evidence.parameters, evidence.jobs
    print(f"{parameters['profile']}: seed {parameters['seed']}, Slurm {run['slurm_version']}, "
          f"{len(jobs)} jobs in {run['end_time'] - run['start_time']:.0f} s"
          f"{', without the plugin' * parameters['control']}")
    print(f"  utilization: {format_utilization(*count_node_seconds(evidence))}")
    if run["omitted_directives"]:
        print(f"  rejected by nccl-check config: {' '.join(run['omitted_directives'])}")
    print(f"  jobs: {format_counts(Counter(job.state.split()[0] for job in jobs))}; "
          f"requeues {sum(len(job.attempts[1:]) for job in jobs)}; "
          f"nccl-check's own {sum(map(evidence.is_our_job, evidence.job_names))}")
    print(f"  nodes: {format_counts(Counter(removal.kind for removal in evidence.removals))}")
    print("  events: " + format_counts(Counter(
        f"{event.kind}(exit {event.exit_status})" if event.kind in TIMER_COMMANDS else event.kind
        for event in evidence.events)))


def print_counts(findings):
    for guarantee in (1, 2, 3):
        print(f"  guarantee {guarantee} violations: " + format_counts(Counter(
            finding.kind for finding in findings
            if finding.guarantee == guarantee and not finding.exemption)))
    print("  exemptions: " + format_counts(Counter(
        finding.exemption for finding in findings if finding.exemption)))


def print_exercise_counts(job_counts):
    print("  faults, by the number of jobs that exercised them while MaxDrain had room: "
          + (", ".join(f"{fault_count} by {job_count}" for job_count, fault_count
                       in sorted(Counter(job_counts).items())) or "none"))


class Report:
    def __init__(self, is_verbose):
        self._is_verbose = is_verbose
        self._findings = []
        self._exercise_counts = []
        self._job_count = 0
        self._seconds = 0
        self._node_seconds = []

    @property
    def has_violations(self):
        return any(not finding.exemption for finding in self._findings)

    def add_profile(self, directory):
        evidence = Evidence(directory)
        findings = [*find_harmed_jobs(evidence), *find_node_violations(evidence)]
        print_activity(evidence)
        exercise_counts = count_exercising_jobs(evidence)
        print_exercise_counts(exercise_counts)
        print_counts(findings)
        listed_counts = Counter()
        for finding in findings:
            if self._is_verbose or (not finding.exemption
                                    and listed_counts[finding.kind] < MAX_LISTED_PER_KIND):
                listed_counts[finding.kind] += 1
                print_finding(evidence, finding)
        self._findings += findings
        self._exercise_counts += exercise_counts
        self._job_count += len(evidence.jobs)
        self._seconds += evidence.run["end_time"] - evidence.run["start_time"]
        self._node_seconds.append(count_node_seconds(evidence))

    def print_totals(self):
        print(f"total: {self._job_count} jobs in {self._seconds:.0f} s, "
              f"{self._job_count / self._seconds:.1f} a second")
        print(f"  utilization: {format_utilization(*map(sum, zip(*self._node_seconds)))}")
        print_exercise_counts(self._exercise_counts)
        print_counts(self._findings)
        print("FAIL: a guarantee was violated" if self.has_violations else "PASS")
