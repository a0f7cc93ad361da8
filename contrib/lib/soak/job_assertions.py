"""Guarantee 1: no job is harmed."""
import re

from exemptions import (find_attempt_exemption, find_preemption, find_skipped_prolog_exemption,
                        find_unstarted_exemption, has_log_line, is_preempted_for_our_job)
from findings import Finding

MAX_CONSECUTIVE_REQUEUES = 5
# A drain or quarantine this close to an attempt can be the reason for cancelling it.
REMOVAL_MARGIN_SECONDS = 2
EXPLANATION_PATTERN = re.compile(r"nccl-check: (?!PASS|SKIPPED|UNKNOWN|warning)")


def create_finding(job, attempt, kind, message, exemption=""):
    """attempt is None for a job that was never allocated."""
    submission = job.submission
    start, end, nodes = ((attempt.start, attempt.end + 1, attempt.nodes) if attempt else
                         (submission.submit_time, submission.exit_time, []))
    location = f" on {','.join(nodes)}" if nodes else ""
    return Finding(1, kind, f"{job.label}{location}: {message}", start, end, nodes, job.job_id,
                   exemption)


def has_explanation(job):
    return EXPLANATION_PATTERN.search(job.output) is not None


def check_script_runs(evidence, job):
    for index, attempt in enumerate(job.attempts):
        start_count = attempt.count_markers("start")
        if start_count > 1:
            yield create_finding(job, attempt, "script-ran-twice",
                                 f"attempt {index} ran its script {start_count} times")
        if (start_count and attempt is not job.attempts[-1]
                and not is_preempted_for_our_job(evidence, attempt)):
            yield create_finding(job, attempt, "script-ran-and-requeued",
                                 f"attempt {index} ran its script, and was requeued",
                                 find_attempt_exemption(evidence, job, attempt))


def check_site_prolog(evidence, job):
    for index, attempt in enumerate(job.attempts):
        # salloc's command runs on the controller, which the markers call "-". A Prolog that
        # is not told the restart count logs -1.
        nodes = {marker.node for marker in attempt.markers if marker.node != "-" and not any(
            prolog.node == marker.node and prolog.time <= marker.time
            and prolog.restart_count in (marker.restart_count, -1) for prolog in attempt.prologs)}
        if nodes:
            yield create_finding(job, attempt, "prolog-skipped", f"attempt {index} ran on "
                                 f"{','.join(sorted(nodes))} without the site's Prolog",
                                 find_skipped_prolog_exemption(evidence, job, index, nodes))


def check_requeue_count(evidence, job):
    requeue_count = 0
    for attempt in job.attempts[:-1]:
        requeue_count = 0 if find_preemption(evidence, attempt) else requeue_count + 1
        if requeue_count == MAX_CONSECUTIVE_REQUEUES + 1:
            yield create_finding(job, attempt, "requeue-loop",
                                 f"it was requeued {len(job.attempts) - 1} times")


def check_preemptions(evidence, job):
    for attempt in job.attempts:
        if is_preempted_for_our_job(evidence, attempt):
            preemption = find_preemption(evidence, attempt)
            yield create_finding(job, attempt, "preempted-by-nccl-check",
                                 f"preempted for job {preemption.preemptor_id} "
                                 f"({evidence.job_names[preemption.preemptor_id]})")


def check_cancellation(evidence, job, attempt):
    """For a job that nccl-check cancelled, with an explanation, before its script ran."""
    if job.submission.has_on_fail or any(
            event.kind == "corrupt" and event.node in attempt.nodes and attempt.overlaps(event)
            for event in evidence.events):
        return
    if job.submission.can_requeue:
        yield create_finding(job, attempt, "cancelled-not-requeued",
                             "it was cancelled, although it can be requeued")
    elif not any(removal.kind != "drained-by-slurm" and removal.node in attempt.nodes
                 and attempt.overlaps(removal, REMOVAL_MARGIN_SECONDS)
                 for removal in evidence.removals):
        yield create_finding(job, attempt, "cancelled-without-removal",
                             "it was cancelled, but none of its nodes was drained or quarantined")


def is_cancelled_with_sibling(evidence, job):
    return job.state.startswith("CANCELLED") and not has_explanation(job) and any(
        other.submission is job.submission and has_explanation(other) for other in evidence.jobs)


def check_failed_job(evidence, job, attempt, exemption):
    """For a job that has left the queue without completing its script."""
    has_started = attempt and attempt.count_markers("start")
    if is_cancelled_with_sibling(evidence, job) and not exemption:
        yield create_finding(job, attempt, "array-sibling-cancelled",
                             "it was cancelled with another task of its array")
    elif has_started:
        yield create_finding(job, attempt, "script-interrupted",
                             f"its script started, and the job is {job.state}", exemption)
    elif not has_explanation(job) or not attempt:
        yield create_finding(job, attempt, "no-explanation", f"it did not run, is {job.state}, "
                             "and its output has no explanation from nccl-check", exemption)
    elif job.submission.exit_status is None:
        yield create_finding(job, attempt, "launcher-hung",
                             f"it is {job.state}, and its launcher has not exited", exemption)
    elif job.state == "COMPLETED" or (job.submission.is_blocking
                                      and job.submission.exit_status == 0):
        yield create_finding(job, attempt, "no-failure-status", f"it did not run, is {job.state}, "
                             f"and its launcher's exit status is {job.submission.exit_status}",
                             exemption)
    if attempt and has_explanation(job) and not has_started and not find_preemption(
            evidence, attempt):
        yield from check_cancellation(evidence, job, attempt)


def has_prolog_failed(evidence, job, attempt):
    """False for a job that nccl-check had cancelled and told why, which is checked as such."""
    return (has_log_line(evidence, job, "Prolog launch failure", attempt.start)
            and (job.job_id in evidence.unfinished or not has_explanation(job)))


def check_outcome(evidence, job):
    attempt = job.attempts[-1] if job.attempts else None
    exemption = (find_attempt_exemption(evidence, job, attempt) if attempt else
                 find_unstarted_exemption(evidence, job))
    has_completed = attempt and attempt.count_markers("end") and job.state == "COMPLETED"
    if attempt and not (has_completed or exemption) and has_prolog_failed(evidence, job, attempt):
        yield create_finding(job, attempt, "prolog-failed",
                             f"slurmd reported a failed prolog, and the job is {job.state}")
    elif job.job_id in evidence.unfinished:
        state = evidence.unfinished[job.job_id].split(maxsplit=1)[1]
        # A requeued job that stays pending is not explained by what ended its last attempt.
        is_requeued = attempt and state.startswith("PENDING")
        yield create_finding(job, attempt, "unfinished", "it is still in the queue; state, restart "
                             f"count and reason: {state}", "" if is_requeued else exemption)
    elif not has_completed:
        # check_preemptions reports a preemption for one of our jobs.
        if not (attempt and is_preempted_for_our_job(evidence, attempt)):
            yield from check_failed_job(evidence, job, attempt, exemption)
    elif job.submission.is_blocking and job.submission.exit_status != 0:
        yield create_finding(job, attempt, "launcher-failed", "it completed, but its launcher's "
                             f"exit status is {job.submission.exit_status}", exemption)


def find_harmed_jobs(evidence):
    for job in evidence.jobs:
        for check in (check_script_runs, check_site_prolog, check_requeue_count, check_preemptions,
                      check_outcome):
            yield from check(evidence, job)
    for marker in evidence.unmatched_markers:
        if marker.detail == "start":
            yield Finding(1, "script-ran-without-allocation",
                          f"job {marker.job_id} ran, but slurmctld logged no allocation",
                          marker.time, marker.time, [marker.node], marker.job_id)
