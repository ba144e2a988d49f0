"""Transposed operands pass through scratch, one tile at a time.

A load that strides far along the lanes touches a cache line for each element, and with a stride of
a power of two those lines evict each other. So a first pass copies the tile in the operand's own
order, and the stage then picks its elements out of the inner cache.
"""

import math

from shoal.schedule.index import Index, atoms, combine, of
from shoal.schedule.plan import Place, Sweep, origin
from shoal.schedule.stage import Block, Load, Stage, Store

_MIN_STRIDE = 64
_MAX_STEP = 2
_MIN_ELEMENTS = 1 << 16  # a smaller operand is in the cache anyway
_RUN_BYTES = 256  # of the operand, read at a time
_TILE_COLUMNS = 256
_PADDING_BYTES = 64
_MAX_OPERANDS = 4


def reads_transposed(stage: Stage) -> bool:
    """Whether an unbound stage should be a sweep of its own, whose tiles suit staging."""
    last = len(stage.loops) - 1
    if last < 1 or stage.independent_loops <= last:
        return False
    if min(stage.loops[-2:]) < _MIN_STRIDE or math.prod(stage.loops) < _MIN_ELEMENTS:
        return False
    loads = [load.at for load in stage.body.statements if isinstance(load, Load) and load.at[1:]]
    return any(at[-1].coefficient(last - 1) and at[-2].coefficient(last) for at in loads)


def with_staged_transposes(sweep: Sweep) -> Sweep:
    (bound,) = sweep.passes
    loops, statements = bound.stage.loops, list(bound.stage.body.statements)
    last = len(loops) - 1
    if math.prod(loops) < _MIN_ELEMENTS:
        return sweep
    found = {
        position: axis
        for position, load in enumerate(statements)
        if isinstance(load, Load) and (axis := _contiguous_axis(load.at[0], last)) is not None
    }
    if not found or len(found) > _MAX_OPERANDS or len(set(found.values())) > 1:
        return sweep
    (axis,) = set(found.values())
    loads = {p: load for p in found if isinstance(load := statements[p], Load)}
    tile = [1] * len(loops)  # narrower for more operands, whose lines share the inner cache
    tile[axis] = min(
        loops[axis], _RUN_BYTES * len(loads) // max(load.dtype.itemsize for load in loads.values())
    )
    tile[last] = min(loops[last], _TILE_COLUMNS // len(loads))
    copies, places, used = [], list(bound.places), 0
    for position, load in loads.items():
        stride = tile[axis] + _PADDING_BYTES // load.dtype.itemsize
        corner = [
            (of(axis), 1),
            (of(origin(axis)), -1),
            (of(last), stride),
            (of(origin(last)), -stride),
        ]
        at, scratch = (combine(corner),), Place(load.dtype, None, used)
        body = Block((load._replace(name=0, array=0), Store((0,), 1, at)))
        copies.append(
            bound._replace(stage=Stage(loops, body), places=(places[load.array], scratch))
        )
        statements[position] = load._replace(array=len(places), at=at)
        places.append(scratch)
        used += -(-stride * tile[last] * load.dtype.itemsize // _PADDING_BYTES) * _PADDING_BYTES
    reader = bound._replace(stage=Stage(loops, Block(tuple(statements))), places=tuple(places))
    return sweep._replace(passes=(*copies, reader), tile=tuple(tile), scratch_bytes=used)


def _contiguous_axis(address: Index, last: int) -> int | None:
    """The loop that a load is contiguous in, or nearly, if it strides far along the last one."""
    if abs(address.coefficient(last)) < _MIN_STRIDE or any(atoms(address)):
        return None
    return next((a for a in range(last) if 0 < abs(address.coefficient(a)) <= _MAX_STEP), None)
