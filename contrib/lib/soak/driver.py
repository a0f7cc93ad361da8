"""Runs one profile inside contrib/cluster, and saves the evidence: driver.py DIRECTORY.

DIRECTORY has the run's parameters in parameters.json.
"""
import json
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path
from random import Random
from threading import Thread

from events import EventRunner, list_drained_nodes
from evidence import ACCOUNTING_FIELDS
from profiles import MODULE_DIRECTORY, PROFILES, expand
from shell import CLUSTER_ROOT, WORK_DIRECTORY, query_slurm, run_shell
from workload import generate_submissions

PENDING_JOBS_PER_NODE = 4
# With no change in the queue for this long, its remaining jobs count as unfinished.
STALL_TIMEOUT_SECONDS = 15
# The same while a job is running: srun sleeps for a minute if slurmctld defers its step.
RUNNING_STALL_TIMEOUT_SECONDS = 75
QUEUE_TIMEOUT_SECONDS = 240
# After the last fault, nccl-check has this long to end its quarantines before the admin does.
QUARANTINE_TIMEOUT_SECONDS = 8
# sbatch --wait polls at intervals of up to 32 s.
LAUNCHER_TIMEOUT_SECONDS = 35
# About the duration of a check, so that a control run's events also hit running prologs.
CONTROL_PROLOG_SECONDS = 0.5


def create_work_directory():
    (WORK_DIRECTORY / "output").mkdir(parents=True)
    shutil.copy(MODULE_DIRECTORY / "job", WORK_DIRECTORY)
    for name in ("markers", "prologs"):
        (WORK_DIRECTORY / name).touch()
    for name in ("markers", "output"):
        shutil.chown(WORK_DIRECTORY / name, "tester")


def configure_site(profile, parameters):
    """Returns the optional directives that the product rejects."""
    for command in profile.commands:
        run_shell(expand(command, parameters["nodes"]))
    for release, line in profile.versioned_settings:
        run_shell(f'! is_slurm_at_least {release} || {{ echo {line} >>"$SLURM_CONF" && '
                  'restart_slurmctld && scontrol reconfigure; }')
    if parameters["control"]:
        (WORK_DIRECTORY / "prolog-delay").write_text(str(CONTROL_PROLOG_SECONDS))
        run_shell(': >"${SLURM_CONF%/*}/plugstack.conf" && scontrol reconfigure')
        return []
    run_shell("nccl-check config")
    rejected = []
    for directive in profile.optional_directives:
        command = f"append_directives '{directive}' && nccl-check config"
        if run_shell(command, check=False).returncode != 0:
            run_shell("sed -i '$d' \"$SLURM_CONF\"")
            rejected.append(directive)
    return rejected


def list_user_jobs():
    """Returns a line for each job: its id, state, restart count and reason."""
    return query_slurm("squeue -hr -u tester -O 'JobID: ,State: ,RestartCnt: ,Reason:'")


def count_pending_jobs():
    """Counts only those that wait for resources."""
    return sum(bool(re.search(" PENDING .* (None|Priority|Resources|Nodes required)", line))
               for line in list_user_jobs())


def wait_for_launcher(submission, process):
    submission.exit_status = process.wait()
    submission.exit_time = time.time()


def launch_job(submission, parent_job_id):
    """Returns the thread that waits for the launcher."""
    output_path = WORK_DIRECTORY / "output" / f"{submission.name}.launcher"
    submission.submit_time = time.time()
    with open(output_path, "w") as output:
        process = subprocess.Popen(
            submission.build_command(parent_job_id), stdin=subprocess.DEVNULL, stdout=output,
            stderr=output, cwd=WORK_DIRECTORY, user="tester", group="tester", extra_groups=[],
            env={name: os.environ[name] for name in ("PATH", "SLURM_CONF")},
            start_new_session=True)
    thread = Thread(target=wait_for_launcher, args=(submission, process), daemon=True)
    thread.start()
    if not submission.is_blocking:
        thread.join()
        if submission.exit_status == 0:
            submission.job_id = int(output_path.read_text().split()[-1])
    return thread


def wait_for_queue_space(pending_limit, timeout_seconds):
    """Returns by how much the pending jobs are under pending_limit, or 1 after the timeout."""
    deadline = time.monotonic() + timeout_seconds
    while (space := pending_limit - count_pending_jobs()) <= 0 and time.monotonic() < deadline:
        time.sleep(0.3)
    return max(space, 1)


def submit_jobs(submissions, pending_limit):
    job_ids, threads, space = {}, [], 0
    for submission in submissions:
        if space <= 0:
            space = wait_for_queue_space(pending_limit, 2)
        threads.append(launch_job(submission, job_ids.get(submission.parent)))
        job_ids[submission.name] = submission.job_id
        space -= submission.task_count
    return threads


def end_quarantines(runner):
    names = [line.split()[0].removeprefix("ReservationName=")
             for line in query_slurm("scontrol -o show reservations")
             if line.startswith("ReservationName=nccl-check-")]
    for name in names:
        with runner.record("delete-quarantine", name.split("-")[2]):
            run_shell(f"scancel --reservation={name}; scontrol delete ReservationName={name}",
                      check=False)


def wait_for_user_jobs(runner):
    """Returns all nodes to service, and returns the lines of the jobs that do not finish."""
    start_time = change_time = time.monotonic()
    previous_states = None
    while jobs := list_user_jobs():
        states = sorted(line.split()[:3] for line in jobs)
        if states != previous_states:
            previous_states, change_time = states, time.monotonic()
        is_running = any(state == "RUNNING" for _, state, _ in states)
        timeout_seconds = RUNNING_STALL_TIMEOUT_SECONDS if is_running else STALL_TIMEOUT_SECONDS
        if time.monotonic() > min(change_time + timeout_seconds,
                                  start_time + QUEUE_TIMEOUT_SECONDS):
            break
        event_count = len(runner.events)
        for node in list_drained_nodes():
            runner.resume_node(node)
        if time.monotonic() - start_time > QUARANTINE_TIMEOUT_SECONDS:
            end_quarantines(runner)
        if len(runner.events) > event_count:
            change_time = time.monotonic()
        time.sleep(0.5)
    return jobs


def read_accounting(unfinished_jobs, submissions):
    """Waits until slurmdbd has the end of each job that has left the queue."""
    command = f"sacct -aXDnP -o {','.join(ACCOUNTING_FIELDS)}"
    # A query by time omits jobs that never became eligible.
    dependent_ids = ",".join(str(submission["job_id"]) for submission in submissions
                             if submission["parent"] and submission["job_id"])
    unfinished_ids = {line.split()[0] for line in unfinished_jobs}
    deadline = time.monotonic() + 30
    while True:
        lines = query_slurm(f"{command} -S 1970-01-02")
        if dependent_ids:
            lines += sorted(set(query_slurm(f"{command} -j {dependent_ids}")) - set(lines))
        rows = [dict(zip(ACCOUNTING_FIELDS, line.split("|"))) for line in lines]
        last_rows = {row["JobIDRaw"]: row for row in rows if row["User"] == "tester"}
        if time.monotonic() > deadline or all(
                row["State"] not in ("PENDING", "RUNNING", "REQUEUED") or job_id in unfinished_ids
                for job_id, row in last_rows.items()):
            return lines
        time.sleep(0.5)


def save_evidence(directory, record, unfinished_jobs):
    tables = {
        "queue": unfinished_jobs,
        "accounting": read_accounting(unfinished_jobs, record["submissions"]),
        "reservations": query_slurm("sacctmgr -nP show reservation Start=1970-01-02 "
                                    "format=Name,NodeName,Start,End"),
    }
    for name, lines in tables.items():
        (directory / name).write_text("".join(f"{line}\n" for line in lines))
    (directory / "run.json").write_text(json.dumps(record, indent=1))


def save_files(directory):
    subprocess.run(["cp", "-R", f"{WORK_DIRECTORY}/.", CLUSTER_ROOT / "log",
                    os.environ["SLURM_CONF"], *CLUSTER_ROOT.glob("state/reports"), directory])


def run_profile(directory):
    parameters = json.loads((directory / "parameters.json").read_text())
    profile, node_count = PROFILES[parameters["profile"]], parameters["nodes"]
    seed = f"{parameters['seed']}/{parameters['profile']}"
    record = {"omitted_directives": configure_site(profile, parameters),
              "slurm_version": run_shell("sinfo -V").stdout.split()[-1]}
    submissions = generate_submissions(Random(seed), profile, parameters["jobs"], node_count)
    if parameters["control"]:
        for submission in submissions:
            submission.options = [text for text in submission.options if "nccl-check" not in text]

    record["start_time"] = time.time()
    runner = EventRunner(seed, node_count, runs_timers=not parameters["control"])
    try:
        threads = submit_jobs(submissions, PENDING_JOBS_PER_NODE * node_count)
        record["last_submit_time"] = time.time()
        wait_for_queue_space(node_count // 2, 10)
    finally:
        runner.request_stop()
    unfinished_jobs = wait_for_user_jobs(runner)
    record["queue_end_time"] = time.time()
    runner.join()
    deadline = time.monotonic() + LAUNCHER_TIMEOUT_SECONDS
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    record["end_time"] = time.time()
    record["submissions"] = [asdict(submission) for submission in submissions]
    record["events"] = [asdict(event) for event in runner.events]
    save_evidence(directory, record, unfinished_jobs)


if __name__ == "__main__":
    create_work_directory()
    try:
        run_profile(Path(sys.argv[1]))
    finally:
        save_files(sys.argv[1])
