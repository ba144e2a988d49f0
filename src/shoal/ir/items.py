"""An explicit kernel in IR: the scalar code of one work item, which a target wraps in loops.

Besides arithmetic and control flow, an item may use these:

    local()                        memory of its own
    shared(), barrier()            its tile's memory; every item of a tile reaches each barrier
    atomic()                       on an array or on its tile's memory
    fence()                        other items see its earlier accesses before its later ones
    bounded(index, length)         the index, counted from the end if it is negative, or a failure
    require(condition, *details)   a failure unless the condition holds

Each of the last two has a site, a positive number, as its attr. After a failure, the arrays that
the launch writes hold anything, and no other memory has been touched.

The bounds of a `loop` are the same for all the items of a tile, or without tiles for all items.
"""

from dataclasses import dataclass
from typing import NamedTuple

from shoal.graph.node import Shape
from shoal.ir.program import Function

MAX_TILE_ITEMS = 1024
MAX_SHARED_BYTES = 48 << 10  # for a tile
MAX_LOCAL_BYTES = 4 << 10  # for an item
# With a kernel's calls inlined. LLVM takes 3 s for 13,000 operations, and cannot be interrupted.
MAX_OPERATIONS = 50_000
MAX_INLINED_CALLS = 5_000
MAX_ARGUMENTS = 4096  # numbers and arrays, those in tuples included


@dataclass(frozen=True, eq=False)
class ItemProgram:
    """The function takes its int64 position, then pointers, then scalars.

    The position is an index along each axis. With tiles, it is the tile's number along each axis
    and then the item's place in its tile along each, and the extent is rounded up to whole tiles.
    Pointers may be equal only if neither is written.
    """

    function: Function
    rank: int
    tile: Shape | None = None
    float64_at: str | None = None  # the first line that has float64, other than a Python float

    @property
    def position_count(self) -> int:
        return self.rank * (2 if self.tile else 1)


class Failure(NamedTuple):
    """One of a launch's failures. For `bounded`, the details are the index and the length."""

    site: int
    details: tuple[int, int]
