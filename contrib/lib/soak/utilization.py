"""How busy the cluster was while jobs were being submitted."""
import math

TARGET_UTILIZATION = 0.9


def count_node_seconds(evidence):
    """Returns the in-service node time that had a job allocated, and all in-service node time.

    Each node is sampled at each whole second, which is exact for accounting's truncated times: a
    job with start < second <= end was running at that instant. A node is out of service while it
    is drained or quarantined, or its slurmd is stopped.
    """
    outages = evidence.removals + [event for event in evidence.events
                                   if event.kind == "restart-slurmd"]
    attempts = [attempt for attempts in evidence.attempts_by_job_id.values()
                for attempt in attempts]
    first_start = min((attempt.start for attempt in attempts), default=0)
    seconds = range(math.floor(first_start) + 1, math.floor(evidence.run["last_submit_time"]) + 1)
    in_service = {(f"n{number}", second) for second in seconds
                  for number in range(1, evidence.parameters["nodes"] + 1)}
    in_service -= {(outage.node, second) for outage in outages for second in seconds
                   if outage.start <= second < outage.end}
    allocated = {(node, second) for attempt in attempts for node in attempt.nodes
                 for second in range(math.floor(attempt.start) + 1,
                                     min(attempt.end, seconds.stop) + 1)}
    return len(allocated & in_service), len(in_service)


def format_utilization(allocated_seconds, in_service_seconds):
    if in_service_seconds == 0:
        return "NOT MEASURED, as all jobs were submitted at once"
    utilization = allocated_seconds / in_service_seconds
    if utilization < TARGET_UTILIZATION:
        return f"{utilization:.1%}, UNDER THE TARGET of {TARGET_UTILIZATION:.0%}"
    return f"{utilization:.1%}"
