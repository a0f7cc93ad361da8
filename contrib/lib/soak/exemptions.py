"""Recognizes what Slurm does to a job by itself. A find_*_exemption returns its name, or ""."""
import math
import re

# slurmctld may still be reading its state, or waiting for nodes to register, after an event ends.
RESTART_MARGIN_SECONDS = 1
PROMPT_PROLOG_SECONDS = 3
CONTROLLER_EVENTS = ("restart-slurmctld", "reconfigure")
CONTROLLER_ERROR_PATTERN = re.compile(
    "Unable to contact slurm controller|Zero Bytes were transmitted|Connection re(set|fused)|"
    "Socket timed out|Unexpected missing socket|Communication connection failure|"
    "Transport endpoint is not connected|step creation temporarily disabled")
NODE_ERROR_PATTERN = re.compile(
    "Task launch for .* failed|Application launch failed|Job credential expired|"
    "Unable to create step|Unable to confirm allocation|Timed out waiting for job step")


def find_preemption(evidence, attempt):
    """The attempt's own end is no bound: accounting may have it a second before the log line."""
    next_start = min((other.start for other in evidence.attempts_by_job_id[attempt.job_id]
                      if other.start > attempt.start), default=math.inf)
    return next((preemption for preemption in evidence.preemptions
                 if preemption.job_id == attempt.job_id
                 and attempt.start <= preemption.time < next_start), None)


def is_preempted_for_our_job(evidence, attempt):
    preemption = find_preemption(evidence, attempt)
    return preemption is not None and evidence.is_our_job(preemption.preemptor_id)


def has_log_line(evidence, job, pattern, start=0):
    return any(start <= time and re.search(pattern, text)
               for time, text in evidence.get_job_log(job.job_id))


def overlaps_event(evidence, attempt, *kinds):
    return any(event.kind in kinds and event.node in ("", *attempt.nodes)
               and attempt.overlaps(event, RESTART_MARGIN_SECONDS) for event in evidence.events)


def has_prompt_prologs(attempt):
    """Prologs that all ended promptly show that no check was in Slurm's way."""
    return set(attempt.nodes) == {prolog.node for prolog in attempt.prologs
                                  if prolog.time < attempt.start + PROMPT_PROLOG_SECONDS}


def is_step_creation_deferred(evidence, job, attempt):
    """slurmctld exited as srun was about to create its step, and may have deferred that after the
    restart. srun then waits silently for a minute, which is the job's limit."""
    return (job.submission.launcher == "srun" and job.state == "TIMEOUT"
            and not attempt.markers and has_prompt_prologs(attempt)
            and any(event.kind in CONTROLLER_EVENTS
                    and 0 < event.start - attempt.start < PROMPT_PROLOG_SECONDS
                    for event in evidence.events))


def is_batch_launch_lost(evidence, job, attempt):
    """slurmctld exited just after the allocation, before it had sent the script."""
    return (job.submission.is_batch and job.state in ("RUNNING", "NODE_FAIL")
            and not attempt.markers and has_prompt_prologs(attempt)
            and any(event.kind in CONTROLLER_EVENTS
                    and abs(attempt.start - event.start) < RESTART_MARGIN_SECONDS
                    for event in evidence.events))


def is_step_completion_delayed(evidence, job, attempt):
    """slurmstepd waits for a minute before it repeats the message, which is the job's limit."""
    pattern = rf"\[{job.job_id}\.\d+\] error: Rank \d+ failed sending step completion"
    return (job.state == "TIMEOUT" and overlaps_event(evidence, attempt, *CONTROLLER_EVENTS)
            and any(re.search(pattern, evidence.read_text(f"log/{node}"))
                    for node in attempt.nodes))


def is_job_completion_lost(evidence, job, attempt):
    """srun succeeded, but slurmctld dropped its last message and kept the job until its limit."""
    submission = job.submission
    return (job.state == "TIMEOUT" and submission.launcher == "srun"
            and submission.exit_status == 0 and attempt.count_markers("end")
            and any(event.kind in CONTROLLER_EVENTS
                    and event.start <= submission.exit_time <= event.end
                    for event in evidence.events))


def find_attempt_exemption(evidence, job, attempt):
    """Why the attempt did not complete. An overlap with a restart is not enough."""
    if find_preemption(evidence, attempt):
        return "" if is_preempted_for_our_job(evidence, attempt) else "preempted-by-user"
    if (overlaps_event(evidence, attempt, "restart-slurmd") and attempt is job.attempts[-1]
            and NODE_ERROR_PATTERN.search(job.output)):
        return "srun-failed-in-slurmd-restart"
    if (overlaps_event(evidence, attempt, *CONTROLLER_EVENTS) and attempt is job.attempts[-1]
            and CONTROLLER_ERROR_PATTERN.search(job.output)):
        return "client-failed-in-slurmctld-restart"
    # slurmctld waits for minutes before it repeats a termination that slurmd has missed.
    if (" COMPLETING " in evidence.unfinished.get(job.job_id, "") and job.state == "COMPLETED"
            and attempt.count_markers("end") and attempt is job.attempts[-1]
            and overlaps_event(evidence, attempt, "restart-slurmd")):
        return "completing-after-slurmd-restart"
    if is_step_completion_delayed(evidence, job, attempt):
        return "step-completion-delayed-by-slurmctld-restart"
    if is_job_completion_lost(evidence, job, attempt):
        return "job-completion-lost-in-slurmctld-restart"
    if is_step_creation_deferred(evidence, job, attempt):
        return "step-creation-deferred-by-slurmctld-restart"
    if is_batch_launch_lost(evidence, job, attempt):
        return "batch-launch-lost-in-slurmctld-restart"
    return ""


def find_skipped_prolog_exemption(evidence, job, index, nodes):
    """slurmd runs no prolog for a job id that it still has cached. Slurm 22.05 purges that cache at
    most every 2 s, so even its own requeue delay can be a second too short. A step's launch
    also caches the id, and can overtake a prolog that was sent while slurmd was stopped."""
    start = job.attempts[index].start
    if nodes <= {event.node for event in evidence.events
                 if event.kind == "restart-slurmd" and event.start <= start <= event.end}:
        return "prolog-sent-to-stopped-slurmd"
    if index == 0:
        return ""
    previous = job.attempts[index - 1]
    is_requeued_by_slurm = find_attempt_exemption(evidence, job, previous) == "preempted-by-user"
    if is_requeued_by_slurm and nodes <= set(previous.nodes):
        return "prolog-skipped-after-preemption"
    return ""


def find_unstarted_exemption(evidence, job):
    """Why the job was never allocated."""
    submission = job.submission
    parents = [other for other in evidence.jobs if other.submission.name == submission.parent]
    if (submission.dependency_type == "afterok"
            and any(parent.state != "COMPLETED" for parent in parents)
            and (has_log_line(evidence, job, "dependency can't be satisfied")
                 or "DependencyNeverSatisfied" in evidence.unfinished.get(job.job_id, ""))):
        return "dependency-never-satisfied"
    if any(parent.job_id in evidence.unfinished for parent in parents):
        return "dependency-unfinished"
    if submission.exit_status and CONTROLLER_ERROR_PATTERN.search(job.output) and any(
            event.kind in CONTROLLER_EVENTS and event.start < submission.exit_time
            and submission.submit_time < event.end + RESTART_MARGIN_SECONDS
            for event in evidence.events):
        return "client-failed-in-slurmctld-restart"
    return ""
