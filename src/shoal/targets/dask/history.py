"""What the scheduler keeps so that it can recompute an array, and when a copy would be smaller."""

from collections.abc import Sequence
from dataclasses import dataclass

TASK_BYTES = 5 << 10  # of the scheduler's memory, measured over 3,000 element-wise tasks
MAX_BYTES = 128 << 20
_MIN_RUNS = 8  # fewer are not a loop
_TIMES_THE_ARRAY = 4


@dataclass
class History:
    """An estimate, along the longest chain of runs, since chains share most of their ancestors."""

    runs: int = 0
    nbytes: int = 0
    unclaimed_bytes: int = 0  # an upload counts once, however many steps read it

    def outweighs(self, array_bytes: int) -> bool:
        limit = max(MAX_BYTES, _TIMES_THE_ARRAY * array_bytes)
        return self.runs >= _MIN_RUNS and self.nbytes > limit


def after(inputs: Sequence[History], tasks: int) -> History:
    """That of a run's outputs."""
    nbytes = max((each.nbytes for each in inputs), default=0) + tasks * TASK_BYTES
    for each in inputs:
        nbytes, each.unclaimed_bytes = nbytes + each.unclaimed_bytes, 0
    return History(1 + max((each.runs for each in inputs), default=0), nbytes)
