"""Where a matrix's entries are. A pattern never changes, so what follows from it is found once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import shoal as sh
from shoal.array.guards import is_traced
from shoal.array.handle import Array, node_of
from shoal.graph.dtypes import INT32, INT64, DType
from shoal.graph.node import Node
from shoal.transforms.tracing import current_trace

Arrays: TypeAlias = tuple[Array, ...]


def index_dtype(shape: tuple[int, int], count: int) -> DType:
    return INT32 if max(*shape, count) < 2**31 - 1 else INT64


class Memo:
    """Arrays that are computed again only when their sources change."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[list[Node], Arrays]] = {}

    def get(self, name: str, sources: Sequence[Array], compute: Callable[[], Arrays]) -> Arrays:
        token = current_trace.set(None)  # so that a loop which captures a matrix does not sort it
        try:
            if not is_traced(*sources):
                nodes, results = self._kept.get(name, ([], ()))
                if not nodes or any(node_of(x) is not node for x, node in zip(sources, nodes)):
                    results = compute()
                    sh.evaluate(*results)
                    self._kept[name] = [*map(node_of, sources)], results
                return results
        finally:
            current_trace.reset(token)
        return compute()


class Pattern:
    """Valid indices: each entry's column, and its row or, if compressed, each row's start."""

    def __init__(
        self, shape: tuple[int, int], major: Array, columns: Array, is_compressed: bool
    ) -> None:
        self.shape, self.major, self.columns = shape, major, columns
        self.is_compressed = is_compressed
        self._memo = Memo()

    @property
    def rows(self) -> Array:
        def expanded() -> Arrays:
            ends, entries = self.major[1:], self._count_to(self.columns.size)
            return (sh.searchsorted(ends, entries, side="right").astype(entries.dtype),)

        return self._derived("rows", expanded)[0] if self.is_compressed else self.major

    def grouped(self, axis: int) -> Arrays:
        """The starts of the rows (axis 0) or columns, and the entries' other indices and order."""

        def compute() -> Arrays:
            major, minor = (self.columns, self.rows) if axis else (self.rows, self.columns)
            order = sh.argsort(major, stable=True).astype(major.dtype)
            return self.starts(major[order], axis), minor[order], order

        return self._derived(f"grouped by {axis}", compute)

    def starts(self, ascending: Array, axis: int) -> Array:
        return sh.searchsorted(ascending, self._count_to(self.shape[axis] + 1)).astype(self.dtype)

    @property
    def dtype(self) -> DType:
        return self.columns.dtype

    def _count_to(self, stop: int) -> Array:
        return sh.arange(stop, dtype=self.dtype, device=self.columns.device)

    def _derived(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        return self._memo.get(name, (self.major, self.columns), compute)


def canonical(pattern: Pattern, data: Array) -> tuple[Pattern, Array]:
    """Compressed and sorted, with duplicates summed unless tracing hides how many there are."""
    rows, columns = pattern.rows, pattern.columns
    if data.size > 1:
        if pattern.shape[0] * pattern.shape[1] < 2**63:
            order = sh.argsort(rows.astype(INT64) * pattern.shape[1] + columns, stable=True)
        else:
            order = pattern.grouped(1)[2]
            order = order[sh.argsort(rows[order], stable=True)]
        rows, columns, data = rows[order], columns[order], data[order]
        if not is_traced(rows, columns):
            sh.evaluate(rows, columns)
            is_first = (rows != sh.shift(rows, 1, mode="constant", fill=-1)) | (
                columns != sh.shift(columns, 1)
            )
            (firsts,) = sh.nonzero(is_first)
            if firsts.size < data.size:
                totals = sh.zeros(firsts.size, data.dtype, device=data.device)
                sh.add.at(totals, sh.cumulative_sum(is_first) - 1, data)
                rows, columns, data = rows[firsts], columns[firsts], totals
    return Pattern(pattern.shape, pattern.starts(rows, 0), columns, True), data.copy()
