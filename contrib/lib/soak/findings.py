"""What the assertions return."""
from dataclasses import dataclass


@dataclass
class Finding:
    """A violation of a guarantee, unless exemption names why the guarantee still holds."""

    guarantee: int
    kind: str
    message: str
    # The period and the nodes select the events that are printed with it.
    start: float
    end: float
    nodes: list
    job_id: int = 0
    exemption: str = ""
