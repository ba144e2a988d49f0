"""An explicit kernel on a GPU: a thread for each item, and a block for each tile.

A thread that fails a check reports it and stops. If it still has barriers to reach, it goes on, and
touches only the first element of each array.
"""

import math
import struct
from collections.abc import Sequence

from shoal.graph.dtypes import BOOL, INT32, INT64, UINT64, DType
from shoal.ir.builder import Builder, Values
from shoal.ir.inlining import Copier, Rewrite
from shoal.ir.items import ItemProgram
from shoal.ir.program import Function, Instruction
from shoal.ir.value import Value, select
from shoal.targets.gpu.lowering.phases import digits

# A word that failing threads race for, and the winner's site and details, all written as int32s.
STATUS = struct.Struct("<4xi2q")


def can_fail(program: ItemProgram) -> bool:
    return any(each.op in ("bounded", "require") for each in program.function.region.walk())


def lower_items(program: ItemProgram, threads: int, index_dtype: DType) -> Function:
    """It takes the item's pointers, a status if it can fail, the item's scalars, and then a count
    of items or of tiles for each axis, and their product.
    """
    builder, params = Builder(program.function.name), program.function.region.params
    own = params[program.position_count :]
    pointers = [builder.parameter(p.name, p.dtype, is_pointer=True) for p in own if p.is_pointer]
    checks = _Checks(builder, program, pointers)
    scalars = [builder.parameter(p.name, p.dtype) for p in own if not p.is_pointer]
    counts = [builder.parameter(f"count{axis}", index_dtype) for axis in range(program.rank)]
    total = builder.parameter("total", index_dtype)
    thread, block = builder.thread().to(index_dtype), builder.block().to(index_dtype)

    def item(position: Sequence[Value]) -> None:
        wide = [each.to(INT64) for each in position]
        checks.copier.region(program.function.region, [*wide, *pointers, *scalars])

    if program.tile:
        assert math.prod(program.tile) == threads
        sides = [builder.literal(n, index_dtype) for n in program.tile]
        item([*digits(block, counts), *digits(thread, sides)])
    else:
        number = block * threads + thread
        builder.branch(number < total, lambda: item(digits(number, counts)))
    return builder.finish()


class _Checks:
    def __init__(self, builder: Builder, program: ItemProgram, arrays: Sequence[Value]) -> None:
        self.builder, self.arrays = builder, set(arrays)
        self.has_failed: Value | None = None
        rewrites: dict[str, Rewrite] = {"bounded": self.bounded, "require": self.require}
        self.copier = Copier(builder, rewrites)
        if not can_fail(program):
            return
        self.status = builder.parameter("status", INT32, is_pointer=True)
        if any(each.op == "barrier" for each in program.function.region.walk()):
            self.has_failed = builder.local(BOOL, 1).named("has_failed")
            builder.store(self.has_failed, 0, builder.literal(False, BOOL))
            rewrites |= dict.fromkeys(("load", "store", "atomic", "advance"), self.access)

    def bounded(self, instruction: Instruction, args: Values) -> Values:
        index, length = args
        position = select(index < 0, index + length, index)
        is_bad = position.to(UINT64) >= length.to(UINT64)
        self.builder.branch(is_bad, lambda: self.fail(instruction.attr, args))
        return (position if self.has_failed is None else select(is_bad, 0, position),)

    def require(self, instruction: Instruction, args: Values) -> None:
        self.builder.branch(~args[0], lambda: self.fail(instruction.attr, args[1:]))

    def fail(self, site: int, details: Values) -> None:
        builder, status = self.builder, self.status
        own = builder.literal(site, INT32)
        halves = [half.to(INT32) for detail in details for half in (detail, detail >> 32)]
        is_first = builder.atomic("exchange", status, 0, own).eq(0)
        builder.branch(is_first, lambda: builder.store(status, 1, own, *halves))
        if self.has_failed is None:
            builder.effect("exit")
        else:
            builder.store(self.has_failed, 0, builder.literal(True, BOOL))

    def access(self, instruction: Instruction, args: Values) -> Values:
        """An index of 0 in place of a bad one is not enough: another axis may be empty."""
        pointer, index, *rest = args
        if pointer not in self.arrays or self.has_failed is None:
            return self.copier.unchanged(instruction, args)
        index = select(self.builder.load(self.has_failed, 0)[0], 0, index)
        results = self.copier.unchanged(instruction, (pointer, index, *rest))
        self.arrays.update(result for result in results if result.is_pointer)
        return results
