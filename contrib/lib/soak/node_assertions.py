"""Guarantee 2, no healthy node is taken out, and guarantee 3, no faulty node stays in."""
import re

from events import FAULT_COMMANDS
from findings import Finding

# A check that saw a fault may act this long after the fault has gone: Timeout and its margins.
ACTION_DELAY_SECONDS = 12
MAX_QUARANTINE_SECONDS = 600
# Accounting has whole seconds, so two removals this close together are one.
REMOVAL_GAP_SECONDS = 1
# A node must be out of service after this many jobs have exercised its fault.
MAX_EXERCISING_JOB_COUNT = 3
DEFAULT_MAX_DRAIN_PERCENT = 10
# The GPUs that a job must have on the node to see a fault. The others take two nodes to see.
AFFECTED_GPUS = {"ecc": {"0"}, "gpus=1": {"0", "1"}, "inside=10": {"0", "1"}}
SLOWNESS_FAULTS = ("slow", "inside=10")
WARNING_PATTERN = re.compile("nccl-check: (FAIL|UNKNOWN|warning)")


def list_faults(evidence):
    return [event for event in evidence.events if event.kind in FAULT_COMMANDS]


def is_recheck(removal):
    return "recheck" in removal.name


def list_preceding_removals(evidence, removal):
    """Returns the earlier removals of the same node that were still in force when it began."""
    return [other for other in evidence.removals if other.node == removal.node
            and other.start < removal.start <= other.end + REMOVAL_GAP_SECONDS]


def find_healthy_nodes_removed(evidence):
    for removal in evidence.removals:
        # recheck reserves a drained node and drains it again, which is no new removal.
        continues_drain = any(other.kind == "drained" or is_recheck(other) or is_recheck(removal)
                              for other in list_preceding_removals(evidence, removal))
        if not continues_drain and not any(
                fault.node == removal.node
                and fault.start <= removal.start <= fault.end + ACTION_DELAY_SECONDS
                for fault in list_faults(evidence)):
            yield Finding(2, f"healthy-node-{removal.kind}",
                          f"{removal.node} had no fault ({removal.name})",
                          removal.start, removal.start, [],
                          exemption="healthy-node-retested" * (removal.kind == "quarantined"))


def get_quarantine_start(evidence, quarantine):
    """Returns the start of the unbroken series of quarantines that ends with this one."""
    return min((get_quarantine_start(evidence, other)
                for other in list_preceding_removals(evidence, quarantine)
                if other.kind == "quarantined"), default=quarantine.start)


def get_quarantine_end(evidence, quarantine):
    """A run is too short to wait for a quarantine. One that nccl-check has not ended itself counts
    until the end that Slurm would have enforced."""
    is_ended_by_admin = any(event.kind == "delete-quarantine" and event.node == quarantine.node
                            and quarantine.start <= event.start <= quarantine.end
                            for event in evidence.events)
    return evidence.scheduled_end_times[quarantine.name] if is_ended_by_admin else quarantine.end


def find_long_quarantines(evidence):
    for removal in evidence.removals:
        if removal.kind != "quarantined" or is_recheck(removal):
            continue
        end = get_quarantine_end(evidence, removal)
        healthy_start = max([get_quarantine_start(evidence, removal)] + [
            fault.end for fault in list_faults(evidence)
            if fault.node == removal.node and fault.start <= removal.start])
        if end - healthy_start > MAX_QUARANTINE_SECONDS:
            yield Finding(2, "healthy-node-quarantined-too-long",
                          f"{removal.name} keeps {removal.node} out for "
                          f"{end - healthy_start:.0f} s without a fault",
                          removal.start, removal.start, [removal.node])


def find_prolog(attempt, node):
    """The site's Prolog runs after the check, unless that has stopped the job."""
    return next((prolog for prolog in attempt.prologs if prolog.node == node), None)


def get_check_end(attempt, node):
    prolog = find_prolog(attempt, node)
    return prolog.time if prolog else attempt.end + 1


def is_fault_in_check(fault, attempt):
    """Whether the fault was on the attempt's GPUs or links throughout its check."""
    if not (fault.node in attempt.nodes and fault.active_start <= attempt.start
            and get_check_end(attempt, fault.node) <= fault.active_end):
        return False
    prolog = find_prolog(attempt, fault.node)
    # After slurmctld has restarted, and until a node registers, Slurm assigns no GPU on it.
    if prolog and prolog.detail == "-":
        return False
    if fault.kind not in AFFECTED_GPUS:
        return len(attempt.nodes) > 1
    # Only the Prolog records the GPUs. An attempt that was stopped before it counts.
    return not prolog or AFFECTED_GPUS[fault.kind] <= set(prolog.detail.split(","))


def find_unwarned_jobs(evidence):
    for job in evidence.jobs:
        # A restart truncates the output, so only the last attempt's is known.
        for attempt in job.attempts[-1:]:
            for fault in list_faults(evidence):
                if (attempt.count_markers("start") and is_fault_in_check(fault, attempt)
                        and not WARNING_PATTERN.search(job.output)):
                    yield Finding(3, "ran-on-fault-without-warning",
                                  f"{job.label} ran on {fault.node}, which had {fault.kind}",
                                  attempt.start, attempt.end, attempt.nodes, job.job_id)


def has_max_drain_room(evidence, node, start, end):
    percents = re.findall(r"MaxDrain=(\d+)%", evidence.read_text("profile.conf"))
    percent = int(percents[-1]) if percents else DEFAULT_MAX_DRAIN_PERCENT
    removed_nodes = {removal.node for removal in evidence.removals
                     if removal.kind != "drained-by-slurm"
                     and removal.start < end and start < removal.end}
    return len(removed_nodes - {node}) < max(1, evidence.parameters["nodes"] * percent // 100)


def list_exercising_attempts(evidence, fault):
    """Returns, oldest first, the attempts that exercised the fault while MaxDrain had room."""
    return sorted((attempt for job in evidence.jobs for attempt in job.attempts
                   if is_fault_in_check(fault, attempt) and has_max_drain_room(
                       evidence, fault.node, attempt.start, get_check_end(attempt, fault.node))),
                  key=lambda attempt: get_check_end(attempt, fault.node))


def has_too_many_attempts(fault, attempts):
    if len(attempts) <= MAX_EXERCISING_JOB_COUNT:
        return False
    # No verdict can stop a job that Slurm has already allocated.
    deadline = get_check_end(attempts[MAX_EXERCISING_JOB_COUNT - 1], fault.node)
    return any(attempt.start > deadline for attempt in attempts)


def has_shared_node(evidence, attempt, check_end):
    """Whether another job was on one of the attempt's nodes during its check."""
    return any(other is not attempt and set(other.nodes) & set(attempt.nodes)
               and other.start < check_end and attempt.start < get_last_activity(other)
               for others in evidence.attempts_by_job_id.values() for other in others)


def get_last_activity(attempt):
    """Accounting truncates the end to a whole second, and a marker may be later."""
    return max([attempt.end, *(marker.time for marker in attempt.markers)])


def find_faults_left_in_service(evidence):
    for fault in list_faults(evidence):
        attempts = list_exercising_attempts(evidence, fault)
        if not has_too_many_attempts(fault, attempts):
            continue
        # Slowness beside another job must take no node out, as that job may cause it.
        is_exempt = fault.kind in SLOWNESS_FAULTS and not has_too_many_attempts(fault, [
            attempt for attempt in attempts
            if not has_shared_node(evidence, attempt, get_check_end(attempt, fault.node))])
        job_ids = ", ".join(str(attempt.job_id) for attempt in attempts)
        yield Finding(3, "lasting-fault-left-in-service",
                      f"{fault.node} had {fault.kind} in the checks of jobs {job_ids}",
                      fault.start, fault.end, [fault.node],
                      exemption="slow-only-beside-other-jobs" * is_exempt)


def count_exercising_jobs(evidence):
    """Returns a number of jobs for each fault."""
    return [len(list_exercising_attempts(evidence, fault)) for fault in list_faults(evidence)]


def find_node_violations(evidence):
    yield from find_healthy_nodes_removed(evidence)
    yield from find_long_quarantines(evidence)
    if not evidence.parameters["control"]:
        yield from find_unwarned_jobs(evidence)
        yield from find_faults_left_in_service(evidence)
