"""Chooses how a kernel's items are laid across lanes."""

from collections import Counter
from typing import NamedTuple

from shoal.graph.node import Shape
from shoal.ir.items import ItemProgram
from shoal.ir.program import Instruction, Lanes, Region
from shoal.ir.value import Value
from shoal.targets.cpu.strides import Strides

_MIN_LANE_EXTENT = 4
# Vectors in flight hide latency, until there are too few registers. By operations in the body.
_VECTORS_BY_SIZE = ((120, 4), (500, 2))
_MAX_STATE_REGISTERS = 8
_MAX_ITEMS = 64
_MAX_SCATTERED_ELEMENTS = 128  # each is written out, and costs compile time
# Below this, a ragged loop is mostly loads, which go lane by lane anyway. A sparse product has 3 to
# 5, and with rows of 50 entries is 4 times as fast without lanes.
_MIN_WORK_PER_GATHER = 6
_ACCESSES = ("load", "store", "atomic")
_NOMINAL_TRIPS = 256  # of a loop whose length is not known; too few would leave cores idle


class Layout(NamedTuple):
    axis: int  # that lanes run along
    lanes: Lanes | None  # without them, items run one at a time
    is_blocked: bool  # whether nearby rows use the same cache lines


def lane_axis(extent: Shape) -> int:
    """The last, unless it is too short to fill a vector."""
    axes = range(len(extent))[::-1]
    return max(axes, key=lambda axis: min(extent[axis], _MIN_LANE_EXTENT))


def work(region: Region) -> int:
    """Roughly how many instructions an item runs."""
    return sum(1 + _trips(each) * sum(map(work, each.regions)) for each in region.body)


def _trips(instruction: Instruction) -> int:
    if instruction.op == "loop":
        start, stop, step = (arg.literal for arg in instruction.args[:3])
        if start is not None and stop is not None and step:
            return max(0, int(-((start - stop) // step)))
    return _NOMINAL_TRIPS if instruction.op in ("loop", "while") else 1


def choose_layout(program: ItemProgram, axis: int, vector_bytes: int) -> Layout:
    region = program.function.region
    position = region.params[program.position_count - program.rank + axis]
    strides, instructions = Strides(region, {position: 1}), list(region.walk())
    varying = [i for i in instructions if any(strides[v] is None for v in (*i.args, *i.results))]
    sizes = Counter(v.dtype.itemsize for i in varying for v in i.results if v.dtype.kind == "f")
    sizes = sizes or Counter(i.args[0].dtype.itemsize for i in varying if i.op in _ACCESSES)
    per_vector = vector_bytes // max(4, max(sorted(sizes), key=sizes.__getitem__, default=4))
    vectors = next((n for most, n in _VECTORS_BY_SIZE if len(varying) <= most), 1)
    loops = [i for i in instructions if i.op in ("loop", "while")]
    states = (sum(strides[v] is None for v in loop.regions[0].params) for loop in loops)
    scattered = _scattered(region, position)
    most = min(
        _MAX_STATE_REGISTERS // max([1, *states]),
        _MAX_SCATTERED_ELEMENTS // max(1, scattered * per_vector),
        _MAX_ITEMS // per_vector,
    )
    while vectors > max(1, most):
        vectors //= 2
    items = per_vector * vectors
    if program.tile:
        length = program.tile[axis]
        while items >= 2 * length or (items > per_vector and length % items):
            items //= 2
    is_serial = items == 1 or any(map(_may_wait, loops))
    is_serial |= bool(loops) and all(_only_gathers(loop, strides) for loop in loops)
    is_blocked = scattered > 0 or any(i.op == "load" for x in loops for i in x.regions[-1].walk())
    return Layout(axis, None if is_serial else Lanes(items, min(items, per_vector)), is_blocked)


def _scattered(region: Region, position: Value) -> int:
    """How many accesses go lane by lane."""
    strides = Strides(region, {position: 1}, through_checks=True)
    accesses = (i for i in region.walk() if i.op in ("load", "store"))
    return sum(strides[access.args[1]] not in (-1, 0, 1) for access in accesses)


def _only_gathers(loop: Instruction, strides: Strides) -> bool:
    """Whether each item walks its own stretch of memory, and does little with what it reads."""
    if loop.op != "while" or strides[loop.regions[0].results[0]] == 0:
        return False
    inside = [each for region in loop.regions for each in region.walk()]
    loads = [each for each in inside if each.op == "load"]
    is_light = len(inside) < _MIN_WORK_PER_GATHER * len(loads)
    return is_light and all(strides[load.args[1]] is None for load in loads)


def _may_wait(loop: Instruction) -> bool:
    """An item that waits for a lock would stop the lane that holds it."""
    inside = (instruction for region in loop.regions for instruction in region.walk())
    return loop.op == "while" and any(i.op == "atomic" and "exchange" in i.attr for i in inside)
