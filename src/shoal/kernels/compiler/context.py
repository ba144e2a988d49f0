"""The state of one compilation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from shoal.errors import KernelError
from shoal.graph.dtypes import DType
from shoal.ir.operations import Number
from shoal.ir.value import Value
from shoal.kernels.compiled import Explanation, Print
from shoal.kernels.compiler.captures import Captures
from shoal.kernels.compiler.facts import Facts, Linear
from shoal.kernels.compiler.regions import RegionBuilder
from shoal.kernels.compiler.source import Line
from shoal.kernels.compiler.terms import Term

Compute: TypeAlias = Callable[[str, Sequence[Number], DType, bool], Number]


@dataclass(eq=False)
class Context:
    builder: RegionBuilder
    compute: Compute
    kinds: Sequence[str]
    is_fast: bool
    captures: Captures
    is_pure: bool = False  # an element-wise operation, which cannot fail or have effects
    is_tiled: bool = False
    position: Sequence[Value] = ()
    log: Value | None = None
    sizes: list[Linear] = field(default_factory=list)  # the symbols of the signature

    # Where the compiler is.
    line: Line | None = None
    calls: list[tuple[object, Line | None]] = field(default_factory=list)
    variables: dict[str, Term] = field(default_factory=dict)
    facts: Facts = field(default_factory=Facts)
    checks_bounds: bool = True
    divergence: Line | None = None  # the line that only some of a tile's items got past
    copies: int = 1  # of this code, made by unrolling

    # What it has found.
    failures: list[Explanation] = field(default_factory=list)
    prints: list[Print] = field(default_factory=list)
    inlined_calls: int = 0
    reads: set[int] = field(default_factory=set)
    writes: set[int] = field(default_factory=set)
    allocations: dict[Value, Line | None] = field(default_factory=dict)
    float64_at: str | None = None  # as in `ItemProgram`
    products: dict[Value, tuple[Value, Value]] = field(default_factory=dict)

    def assume(self, *forms: Linear) -> None:
        """None of these is negative, from here on along this path."""
        if forms:
            self.facts = self.facts.given(*forms)

    def site(self, error: type[Exception], message: Callable[[int, int], str]) -> int:
        """The number of a new way to fail, on this line."""
        where = self.where()
        self.failures.append(lambda first, second: error(f"{message(first, second)}\n{where}"))
        return len(self.failures)

    def require(self, condition: Value, error: type[Exception], text: str, *shown: Value) -> None:
        """A check where there can be one. `text` is formatted with the `shown` values."""
        if not self.is_pure and condition.literal is not True:
            self.builder.require(condition, self.site(error, text.format), *shown)

    def need_kernel(self, what: str) -> None:
        if self.is_pure:
            raise KernelError(
                f"a @sh.vectorize function that is applied to arrays cannot use {what}; "
                "launch a @sh.kernel with sh.parallel_for_each instead"
            )

    def where(self) -> str:
        callers = [f"  called from {line}" for _, line in reversed(self.calls) if line]
        return "\n".join([f"  at {self.line}", *callers])
