"""What the sparse formats share: a pattern, its values, and the arithmetic on them."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

import shoal as sh
from shoal.array import arguments, operands
from shoal.array.arguments import Device
from shoal.array.guards import is_traced
from shoal.array.handle import Array
from shoal.graph.dtypes import DType
from shoal.sparse.patterns import Memo, Pattern, canonical
from shoal.sparse.products import product
from shoal.sparse.sources import checked_extents, entries_of
from shoal.targets.interface import Target
from shoal.transforms.tracing import current_trace
from shoal.transforms.trees import Bundle


class Sparse(Bundle):
    format: ClassVar[str]
    ndim = 2
    _pattern: Pattern
    _data: Array
    _flavour = "array"  # or "matrix", whose `*` is the matrix product
    __array_ufunc__ = None  # so that `dense @ sparse` comes here

    def __init__(
        self,
        arg1: Any,
        shape: tuple[int, int] | None = None,
        dtype: DTypeLike | None = None,
        copy: bool = False,
    ) -> None:
        name = type(self).__name__
        shape = None if shape is None else checked_extents(name, shape)
        if isinstance(arg1, Sparse):
            pattern, data = arg1._pattern, sh.asarray(arg1._data, dtype).copy()
        else:
            pattern, data = entries_of(name, arg1, shape, dtype)
        if shape not in (None, pattern.shape):
            raise ValueError(f"{name}: the matrix has shape {pattern.shape}, not shape={shape}")
        if self.format == "csr" and not pattern.is_compressed:
            pattern, data = canonical(pattern, data)
        elif self.format == "coo" and pattern.is_compressed:
            pattern = Pattern(pattern.shape, pattern.rows, pattern.columns, False)
        sh.evaluate(*[x for x in (pattern.major, pattern.columns, data) if not is_traced(x)])
        self._pattern, self._data, self._memo = pattern, data, Memo()

    @classmethod
    def _of(cls, pattern: Pattern, data: Array) -> Self:
        matrix = object.__new__(cls)
        matrix._pattern, matrix._data, matrix._memo = pattern, data, Memo()
        return matrix

    def _unbundled(self) -> tuple[tuple[Hashable, ...], tuple[Any, ...]]:
        return self.shape, (self._pattern.major, self._pattern.columns, self._data)

    @classmethod
    def _bundled(cls, form: tuple[Any, ...], arrays: list[Any]) -> Self:
        major, columns, data = arrays
        is_compressed = cls.format == "csr"
        sizes = form[0] + 1 if is_compressed else data.size, data.size, data.size
        if [x.shape for x in arrays] != [(size,) for size in sizes]:
            raise TypeError(
                f"{cls.__name__}: vmap cannot map or return a sparse matrix; capture it"
            )
        return cls._of(Pattern((form[0], form[1]), major, columns, is_compressed), data)

    @property
    def shape(self) -> tuple[int, int]:
        return self._pattern.shape

    @property
    def dtype(self) -> DType:
        return self._data.dtype

    @property
    def device(self) -> Target:
        return self._data.device

    @property
    def nnz(self) -> int:
        """The number of stored entries, explicit zeros included."""
        return self._data.size

    @property
    def data(self) -> Array:
        """The stored values, which may be written."""
        return self._data

    @data.setter
    def data(self, values: ArrayLike) -> None:
        with operands.shared_target("data", (self._data, values)):
            values = operands.as_array("data", values)
        if values.shape != self._data.shape:
            raise ValueError(f"data: {self.nnz} entries cannot take values of shape {values.shape}")
        self._data = values if values is self._data else values.copy()

    @property
    def T(self) -> Self:
        return self.transpose()

    def transpose(self, axes: tuple[int, int] | None = None, copy: bool = False) -> Self:
        """A new matrix of the same format."""
        if axes is not None and tuple(axes) != (1, 0):
            raise ValueError(f"transpose: a sparse matrix's axes can only be (1, 0), not {axes}")
        pattern, data = self._pattern, self._data
        if pattern.is_compressed:
            pattern, data = self._compressed(1)
        else:
            pattern = Pattern(self.shape[::-1], pattern.columns, pattern.major, False)
        return self._of(pattern, data.copy())

    def toarray(self) -> Array:
        """The dense matrix, as a Shoal array."""
        dense = sh.zeros(self.shape, self.dtype, device=self.device)
        if self.nnz:
            sh.add.at(dense, (self._pattern.rows, self._pattern.columns), self._data)
        return dense

    todense = toarray

    def tocsr(self, copy: bool = False) -> Any:
        """In compressed rows. Converting from COO sums the duplicates."""
        return self._converted("csr", copy)

    def tocoo(self, copy: bool = False) -> Any:
        """As coordinates."""
        return self._converted("coo", copy)

    def to_scipy(self) -> Any:
        """A copy, of SciPy's class of the same name."""
        import scipy.sparse

        major, columns, data = map(sh.to_numpy, self._unbundled()[1])
        parts = (data, columns, major) if self.format == "csr" else (data, (major, columns))
        return getattr(scipy.sparse, f"{self.format}_{self._flavour}")(parts, shape=self.shape)

    def to_device(self, device: Device, /) -> Self:
        """A copy on another target."""
        return self._bundled(self.shape, [x.to_device(device).copy() for x in self._unbundled()[1]])

    def copy(self) -> Self:
        return self._of(self._pattern, self._data.copy())

    def astype(self, dtype: DTypeLike) -> Self:
        return self._of(self._pattern, self._data.astype(dtype))

    def conj(self) -> Self:
        return self._of(self._pattern, self._data.conj().copy())

    def diagonal(self, k: int = 0) -> Array:
        """The elements `[i, i + k]`."""
        k = arguments.integer("diagonal", "k", k)
        length = max(0, min(self.shape[0] + min(k, 0), self.shape[1] - max(k, 0)))
        totals = sh.zeros(length + 1, self.dtype, device=self.device)  # the last takes the others
        if self.nnz and length:
            rows, columns = self._pattern.rows, self._pattern.columns
            places = sh.where(columns - rows == k, sh.minimum(rows, columns), length)
            sh.add.at(totals, places, self._data)
        return totals[:length].copy()

    def dot(self, other: ArrayLike) -> Array:
        """`self @ other`."""
        return self @ other

    def __matmul__(self, other: ArrayLike) -> Array:
        x = self._dense_operand(other, axis=1)
        return product(*self._compressed(0), x)

    def __rmatmul__(self, other: ArrayLike) -> Array:
        x = self._dense_operand(other, axis=0)
        if x.ndim == 1:
            return product(*self._compressed(1), x)
        return product(*self._compressed(1), x.T.copy()).T.copy()

    def __mul__(self, other: Any) -> Any:
        if self._flavour == "matrix" and not _is_scalar(other):
            return self @ other
        return self._of(self._pattern, self._data * _scalar("*", other))

    def __rmul__(self, other: Any) -> Any:
        if self._flavour == "matrix" and not _is_scalar(other):
            return self.__rmatmul__(other)
        return self * other

    def __truediv__(self, other: Any) -> Self:
        return self._of(self._pattern, self._data / _scalar("/", other))

    def __neg__(self) -> Self:
        return self._of(self._pattern, -self._data)

    def __eq__(self, other: object) -> Any:
        """Python would compare identities, where SciPy compares elements."""
        if not (_is_scalar(other) or hasattr(other, "shape")):
            return NotImplemented
        raise sh.UnsupportedError("==: a sparse matrix cannot be compared; use toarray()")

    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        if self.shape != (1, 1):
            raise ValueError(f"bool: a matrix of shape {self.shape} has no truth value; use nnz")
        return bool(self.toarray())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        raise TypeError(f"{type(self).__name__}: a sparse matrix is not an array; call toarray()")

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of shape {self.shape}, with {self.nnz} {self.dtype} entries>"
        )

    def _converted(self, format: str, copy: bool) -> Any:
        if format == self.format and not copy:
            return self
        return getattr(sh.sparse, f"{format}_{self._flavour}")(self)

    def _compressed(self, axis: int) -> tuple[Pattern, Array]:
        """The compressed rows of the matrix (axis 0) or of its transpose."""
        pattern = self._pattern
        if pattern.is_compressed and axis == 0:
            return pattern, self._data
        starts, others, order = pattern.grouped(axis)
        if current_trace.get():  # it must capture the values themselves, which may change
            data = self._data[order]
        else:
            sources = self._data, order
            (data,) = self._memo.get(f"by {axis}", sources, lambda: (self._data[order],))
        return Pattern(self.shape[::-1] if axis else self.shape, starts, others, True), data

    def _dense_operand(self, other: Any, axis: int) -> Array:
        if hasattr(other, "tocoo"):
            raise sh.UnsupportedError(
                "matmul: two sparse matrices cannot be multiplied; write a @ (b @ x), or "
                "convert one with toarray()"
            )
        with operands.shared_target("matmul", (self._data, other)):
            x = operands.as_array("matmul", other)
        if x.ndim not in (1, 2) or x.shape[axis - 1] != self.shape[axis]:
            first, second = (self.shape, x.shape) if axis else (x.shape, self.shape)
            raise ValueError(
                f"matmul: shapes {first} and {second} do not align; the dense operand must be a "
                f"vector or a matrix whose inner axis has length {self.shape[axis]}"
            )
        return x


def _is_scalar(value: Any) -> bool:
    return isinstance(value, int | float | complex | np.number) or getattr(value, "shape", 1) == ()


def _scalar(symbol: str, value: Any) -> Any:
    if not _is_scalar(value):
        raise sh.UnsupportedError(
            f"{symbol}: a sparse matrix takes only a scalar, not {type(value).__name__}; write @ "
            "for a matrix product, or use toarray()"
        )
    return value
