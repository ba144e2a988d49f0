"""The kernel IR's data: typed, structured and single-assignment.

A `Function` is a `Region` of `Instruction`s. Control flow is an instruction that holds regions,
which take parameters and yield results:

    loop(start, stop, step, *carried)   one region (index, *carried) -> carried
    while(*carried)                     a test (*carried) -> bool, a body (*carried) -> carried
    branch(condition)                   two regions () -> results
    lanes()                             one region (lane) -> results that all lanes agree on

A work item is the body of `lanes`, written as scalar code. Its items run in lockstep, as a vector
on a CPU or a warp on a GPU, and meet only in `across`. Inside it, the condition of a `branch` or a
`while` may differ from lane to lane, and on a CPU the bounds of a `loop` may not.

On a GPU the whole function is one thread's code, and its indices may be int32:

    thread(), block()     its number in its block, and its block's number in the launch
    shared()              memory that the threads of a block share
    barrier()             waits for the block's threads, and orders their loads and stores
    exit()                ends the thread, which must have no barrier ahead of it
    lanes()               adjacent threads, in teams; the whole block must reach each `across`
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from shoal.graph.dtypes import DType
    from shoal.ir.value import Value

# Operand kinds are NumPy's letters. `div` and `rem` of integers truncate and need a safe divisor.
# `shl` and `shr` need a count below the width. `min` and `max` give their second operand when the
# two are unordered or equal. `mulhi` is the upper half of the double-width product.
ARITHMETIC = {
    **dict.fromkeys(("add", "sub", "mul", "div", "min", "max"), (2, "iuf")),
    **dict.fromkeys(("rem", "shl", "shr", "mulhi"), (2, "iu")),
    **dict.fromkeys(("and", "or", "xor"), (2, "biu")),
    **dict.fromkeys(("neg", "abs", "sqrt", "floor", "ceil", "trunc", "rint"), (1, "f")),
    "copysign": (2, "f"),
    "fma": (3, "f"),
}
COMPARISONS = ("eq", "ne", "lt", "le")
# Each gives the element's old value. `min` and `max` of floats keep a NaN, as NumPy's do.
# `compare_exchange` takes the expected value and the new one, and compares bits.
# On a CPU, `update` is `atomic` on memory that only one thread uses.
ATOMICS = {
    **dict.fromkeys(("add", "min", "max"), "iuf"),
    **dict.fromkeys(("and", "or", "xor"), "biu"),
    **dict.fromkeys(("exchange", "compare_exchange"), "biuf"),
}
# The attr of an `fma` whose product may be rounded too, by a device that cannot fuse the two.
LOOSE = "loose"
# The attr of `native`, a GPU vendor's own float32 function, and its number of operands.
NATIVES = {
    **dict.fromkeys(("pow", "fast_divide"), 2),
    **dict.fromkeys(("fast_sqrt", "fast_exp2", "fast_log2", "fast_sin", "fast_cos"), 1),
}
# The index of an access stays this far from both ends of its dtype's range. So a literal term up to
# this size has not made it wrap, and can be added to the address instead.
INDEX_MARGIN = 1 << 16
# The attr of a load or a store. ALIGNED: the address is a multiple of the fields' total size, which
# is a power of two up to 16 bytes. STREAMED: whole aligned lines, which bypass the cache.
ALIGNED, STREAMED = "aligned", "streamed"


@dataclass(eq=False, slots=True)
class Instruction:
    op: str
    args: tuple[Value, ...]
    results: tuple[Value, ...]
    attr: Any = None
    regions: tuple[Region, ...] = ()
    is_pure: bool = False  # so it may be shared, and moved out of loops


@dataclass(eq=False, slots=True)
class Region:
    params: tuple[Value, ...] = ()
    body: list[Instruction] = field(default_factory=list)
    results: tuple[Value, ...] = ()

    def walk(self) -> Iterator[Instruction]:
        """Every instruction, those of nested regions included."""
        for instruction in self.body:
            yield instruction
            for region in instruction.regions:
                yield from region.walk()

    def uses(self) -> set[Value]:
        """Every value that is an operand or is yielded, in nested regions too."""
        used = set(self.results)
        for instruction in self.walk():
            used.update(instruction.args, *(region.results for region in instruction.regions))
        return used


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    region: Region


class Lanes(NamedTuple):
    """How many work items run together, and how many of them one machine vector holds."""

    items: int
    per_vector: int


class Table(NamedTuple):
    """Constants that `lookup` indexes."""

    dtype: DType
    entries: tuple[float, ...]
