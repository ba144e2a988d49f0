"""A function being written: its registers, which lanes are running, and loops over those lanes."""

import functools
from collections.abc import Callable, Sequence
from typing import TypeAlias

from shoal.graph.dtypes import DType
from shoal.ir.program import Function, Instruction, Region
from shoal.ir.value import Value
from shoal.targets.cpu.llvm.flags import narrowed, widened
from shoal.targets.cpu.llvm.memory import I64, POINTER, Access
from shoal.targets.cpu.llvm.spread import Registers, Varying
from shoal.targets.cpu.llvm.text import Block, Register, Type, Writer, constant
from shoal.targets.cpu.strides import Strides

Vectors: TypeAlias = tuple[Register, ...]


class Mask:
    """Some lanes, at least one. Each scalar fact about them is computed once, where they are."""

    def __init__(self, out: Writer, vectors: Vectors) -> None:
        self._out, self._home = out, out.block
        self.vectors = tuple(narrowed(out, widened(out, vector)) for vector in vectors)
        self._count = len(vectors) * vectors[0].type.width

    @functools.cached_property
    def bits(self) -> Register:
        out, width, whole = self._out, self.vectors[0].type.width, Type(f"i{self._count}")
        with out.back_in(self._home):
            parts = [out.cast("bitcast", vector, Type(f"i{width}")) for vector in self.vectors]
            bits = out.resize(parts[0], whole)
            for n, part in enumerate(parts[1:], 1):
                moved = out.binary("shl", out.resize(part, whole), constant(whole, n * width))
                bits = out.binary("or", bits, moved)
            return bits

    @functools.cached_property
    def is_full(self) -> Register:
        with self._out.back_in(self._home):
            return self._out.compare("icmp eq", self.bits, constant(self.bits.type, -1))

    @functools.cached_property
    def ends(self) -> tuple[Register, Register]:
        """The first lane and the last."""
        out = self._out
        with out.back_in(self._home):
            above = _zeros(out, "ctlz", self.bits)
            last = out.binary("sub", constant(I64, self._count - 1), above)
            return _zeros(out, "cttz", self.bits), last


def _zeros(out: Writer, count: str, bits: Register) -> Register:
    is_never_zero = constant(Type("i1"), True)
    zeros = out.intrinsic(f"llvm.{count}.{bits.type}", bits.type, bits, is_never_zero)
    return out.resize(zeros, I64)


class Lockstep:
    """Code under a mask that has effects is reached only if some lane is running."""

    def __init__(
        self,
        function: Function,
        declarations: dict[str, str],
        emit: Callable[["Lockstep", Instruction], None],
    ) -> None:
        self.function, self._emit = function, emit
        self.out = Writer(declarations)
        self.values = Registers(self.out)
        self.mask: Mask | None = None  # unless all lanes are running
        self.failures: list[tuple[Sequence[Register], Block]] = []  # each with its site and details
        self.test_for_stop: Callable[[Instruction], None] = lambda loop: None

    @functools.cached_property
    def strides(self) -> Strides:
        return Strides(self.function.region, {})

    @functools.cached_property
    def used(self) -> set[Value]:
        return self.function.region.uses()

    @property
    def items(self) -> int:
        return self.values.lanes.items if self.values.lanes else 1

    def run(self, region: Region, mask: Mask | None = None) -> None:
        outer, self.mask = self.mask, mask or self.mask
        for instruction in region.body:
            self._emit(self, instruction)
        self.mask = outer

    def running_and(self, condition: Vectors) -> Vectors:
        if self.mask is None:
            return condition
        return tuple(self.out.binary("and", m, c) for m, c in zip(self.mask.vectors, condition))

    def access(self, pointer: Value, fields: int = 1) -> Access:
        return Access(self.out, self.values.scalar(pointer), pointer.dtype, fields)

    def lane_by_lane(
        self,
        args: Sequence[Value],
        dtypes: Sequence[DType],
        body: Callable[..., Sequence[Register] | None],
    ) -> list[Vectors]:
        """Runs scalar code for each running lane in turn. It is written once, in a loop."""
        out, values = self.out, self.values
        if not values.lanes:
            results = body(*map(values.scalar, args)) or ()
            return [(result,) for result in results[: len(dtypes)]]
        readers, sinks = [self._reader(arg) for arg in args], [self._stack(d) for d in dtypes]
        bits = self.mask.bits if self.mask else constant(Type(f"i{self.items}"), -1)
        head, after, left = out.new_block(), out.new_block(), out.fresh(bits.type)
        before = out.jump(head)
        out.enter(head)
        lane = _zeros(out, "cttz", left)
        for sink, result in zip(sinks, body(*(read(lane) for read in readers)) or ()):
            sink.store_record(lane, [result])
        rest = out.binary("and", left, out.binary("sub", left, constant(left.type, 1)))
        last = out.fork(out.compare("icmp ne", rest, constant(rest.type, 0)), head, after)
        out.phi(head, left, (bits, before), (rest, last))
        out.enter(after)
        return [
            tuple(sink.load_strided(sink.at(n), 1, values.width)[0] for n in values.starts)
            for sink in sinks
        ]

    def _reader(self, value: Value) -> Callable[[Register], Register]:
        """A function from a lane to the value in it."""
        spread = self.values[value]
        if not isinstance(spread, Varying):
            return functools.partial(self.values.in_lanes, spread)
        source = self._stack(value.dtype)
        source.store_dense(constant(I64, 0), list(zip(spread.vectors)), stream=False)
        return lambda lane: source.load_record(lane)[0]

    def _stack(self, dtype: DType) -> Access:
        return Access(self.out, self.stack(self.items * dtype.itemsize), dtype, 1)

    def stack(self, size: int) -> Register:
        return self.out.emit(POINTER, f"alloca i8, i64 {size}, align 16", self.out.entry)
