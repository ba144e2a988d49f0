"""The most work that a launch can do, whatever its arrays hold.

The time of one launch says little about the next if items may skip or leave their loops. But a
loop that counts towards a limit still ends there, and most limits follow from the scalars.
"""

import math
import operator
from collections.abc import Callable, Iterator, Sequence

from shoal.graph.dtypes import INT64, value_range
from shoal.graph.node import Shape
from shoal.ir.items import ItemProgram
from shoal.ir.program import Instruction, Region
from shoal.ir.value import Value

_MAX_STEP = 1 << 32  # a far longer one could make a counter wrap round before its limit
# The size of a signed result, from those of its operands. Wrapping only makes it smaller.
_SIZES: dict[str, Callable[..., float]] = {
    **dict.fromkeys(("add", "sub"), operator.add),
    **dict.fromkeys(("min", "max", "select"), max),
    **dict.fromkeys(("convert", "div", "rem", "shr"), lambda first, *_: first),
    "mul": operator.mul,
}


def has_steady_loops(region: Region) -> bool:
    """Whether every item runs every loop, for as many trips as the scalars say."""
    under_branches = (r for each in region.walk() if each.op == "branch" for r in each.regions)
    is_skipped = any(each.op == "loop" for side in under_branches for each in side.body)
    return not is_skipped and not any(each.op == "while" for each in region.walk())


def most_work(program: ItemProgram, extent: Shape, bit_lengths: Sequence[int | None]) -> float:
    """In instructions, and perhaps infinite. A scalar has a bit length if it is an integer."""
    region, tile = program.function.region, program.tile or (1,) * program.rank
    padded = [length + -length % size for length, size in zip(extent, tile)]
    sizes: dict[Value, float] = dict(zip(region.params[: program.position_count], padded * 2))
    scalars = (param for param in region.params[program.position_count :] if not param.is_pointer)
    sizes.update((param, 2.0**n) for param, n in zip(scalars, bit_lengths) if n is not None)
    return math.prod(padded) * _Bounds(sizes).work(region)


class _Bounds:
    """A value's size is the most that its absolute value can be."""

    def __init__(self, sizes: dict[Value, float]) -> None:
        self._sizes = sizes
        self._sources: dict[Value, Instruction] = {}

    def work(self, region: Region) -> float:
        total = 0.0
        for instruction in region.body:
            op, args, results = instruction.op, instruction.args, instruction.results
            self._sources.update(dict.fromkeys(results, instruction))
            total += 1
            if op == "loop":
                trips = self._count(instruction.regions[0].params[0], *args[:2])
                total += trips * (1 + self.work(instruction.regions[0]))
            elif op == "while":
                total += self._work_of_while(instruction)
            elif op == "branch":
                total += sum(map(self.work, instruction.regions))
            elif op in _SIZES and results[0].dtype.kind == "i":
                size = _SIZES[op](*map(self._size, args))
                self._sizes[results[0]] = min(size, self._size(results[0]))
        return total

    def _size(self, value: Value) -> float:
        if value.literal is not None and value.dtype.kind != "f":
            return abs(value.literal)
        if value in self._sizes:
            return self._sizes[value]
        return float(value_range(value.dtype)[1]) + 1

    def _count(self, counter: Value, start: Value, stop: Value) -> float:
        """Notes the counter's size, and gives the most trips that it can make."""
        self._sizes[counter] = max(self._size(start), self._size(stop))
        return self._size(start) + self._size(stop) + 1

    def _work_of_while(self, loop: Instruction) -> float:
        test, body = loop.regions
        work, trips = 1 + self.work(test), math.inf
        for needed in self._needs(test.results[0]):
            if needed.op in ("lt", "le") and needed.args[0] in test.params:
                n = test.params.index(needed.args[0])
                if _rises(body, n):
                    trips = min(trips, self._count(body.params[n], loop.args[n], needed.args[1]))
        return (trips + 1) * (work + self.work(body))

    def _needs(self, condition: Value) -> Iterator[Instruction]:
        """Instructions whose results are true whenever the condition is."""
        pending, seen = [condition], set()
        while pending:
            value = pending.pop()
            if value in seen or not (source := self._sources.get(value)):
                continue
            seen.add(value)
            yield source
            is_and = source.op == "and"
            if source.op == "branch":  # an `and` that may skip its second operand
                is_and = source.regions[1].results[source.results.index(value)].literal is False
            pending += source.args if is_and else ()


def _rises(body: Region, n: int) -> bool:
    """Whether each trip adds a constant to the int64 that is carried in place `n`."""
    return body.params[n].dtype is INT64 and any(
        each.op == "add"
        and each.results[0] is body.results[n]
        and each.args[0] is body.params[n]
        and 0 < (each.args[1].literal or 0) < _MAX_STEP
        for each in body.body
    )
