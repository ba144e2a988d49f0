"""What a language must be able to say. Operands arrive as identifiers or literals."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from shoal.graph.dtypes import DType, of_kind
from shoal.ir.program import Table

Space: TypeAlias = Literal["global", "shared", "local"]


class Variable(NamedTuple):
    name: str
    dtype: DType


class Pointer(NamedTuple):
    name: str
    dtype: DType
    space: Space
    is_written: bool


class Place(NamedTuple):
    """The element at `start + offset`, a sum that does not wrap."""

    pointer: Pointer
    start: str
    offset: int = 0


class Spelling(ABC):
    """Words one kernel, and gathers the definitions that its statements turn out to need.

    A block's opening is returned without its brace.
    """

    def __init__(self, threads: int) -> None:
        self.threads = threads

    # Expressions

    @abstractmethod
    def literal(self, number: float, dtype: DType) -> str: ...

    @abstractmethod
    def compute(self, op: str, args: Sequence[str], source: DType, result: DType) -> str:
        """Arithmetic, a comparison, `select`, `convert` or `bitcast`."""

    def multiply_add(self, args: Sequence[str], dtype: DType) -> str:
        """An `fma` that may round twice."""
        return self.compute("fma", args, dtype, dtype)

    def index(self, value: str, dtype: DType) -> str:
        """An integer as a place's `start`, or as a table's index."""
        return value

    @abstractmethod
    def native(self, name: str, args: Sequence[str]) -> str: ...

    @abstractmethod
    def position(self, op: str) -> str:
        """`thread` or `block`."""

    @abstractmethod
    def lookup(self, name: str, table: Table, index: str) -> str: ...

    @abstractmethod
    def atomic(self, op: str, place: Place, operands: Sequence[str], is_used: bool) -> str:
        """The element's old value, which may be anything unless it `is_used`."""

    @abstractmethod
    def across(self, op: str, value: Variable, team: int) -> str: ...

    # Statements

    @abstractmethod
    def constant(self, variable: Variable, value: str) -> str: ...

    @abstractmethod
    def mutable(self, variable: Variable, value: str | None = None) -> str: ...

    @abstractmethod
    def allocate(self, pointer: Pointer, length: int) -> str: ...

    @abstractmethod
    def advance(self, pointer: Pointer, place: Place) -> str: ...

    @abstractmethod
    def load(self, place: Place, names: Sequence[str], is_aligned: bool) -> list[str]: ...

    @abstractmethod
    def store(self, place: Place, values: Sequence[str], is_aligned: bool) -> list[str]: ...

    @abstractmethod
    def barrier(self) -> str: ...

    @abstractmethod
    def fence(self) -> str: ...

    @abstractmethod
    def call(self, name: str, args: Sequence[str], results: Sequence[Variable]) -> list[str]: ...

    @abstractmethod
    def count(self, index: Variable, start: str, stop: str, step: str) -> str:
        """Opens a counted loop."""

    @abstractmethod
    def forever(self) -> str:
        """Opens a loop that only `break` leaves."""

    # Functions

    @abstractmethod
    def subroutine(
        self, name: str, params: Sequence[Variable], body: list[str], results: Sequence[Variable]
    ) -> None:
        """Defines what `call` calls."""

    @abstractmethod
    def kernel(
        self,
        name: str,
        pointers: Sequence[Pointer],
        scalars: Sequence[Variable],
        body: list[str],
        scalars_in_buffer: bool,
    ) -> str:
        """The whole text."""


class Dialect(NamedTuple):
    name: str
    options: tuple[str, ...]  # that its compiler needs, to keep the IR's rounding
    spelling: Callable[[int], Spelling]  # given a block's threads


def unsigned(dtype: DType) -> DType:
    return of_kind("u", dtype.itemsize)


def bits_of(number: float, dtype: DType) -> int:
    return int(dtype.type(number).view(unsigned(dtype)))


def offsets_of(dtypes: Iterable[DType]) -> list[int]:
    """In bytes, as C lays out a struct: each field at a multiple of its size."""
    offsets, end = [], 0
    for dtype in dtypes:
        offsets.append(end + -end % dtype.itemsize)
        end = offsets[-1] + dtype.itemsize
    return offsets


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def braced(opening: str, lines: Iterable[str]) -> list[str]:
    return [f"{opening} {{", *indented(lines), "}"]
