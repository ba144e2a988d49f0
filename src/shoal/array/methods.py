"""The methods of `Array` that NumPy users type. Each forwards to the function of the same name."""

from __future__ import annotations

from typing import Any, SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from shoal.array.arguments import Axes, Device, ShapeLike, packed


class Methods:
    """A base of `Array` and of nothing else. `self` is an `Array`, which types cannot say here."""

    __slots__ = ()

    def item(self: Any) -> Any:
        """The only element, as a Python number."""
        return reading.only_element("item", self)

    def tolist(self: Any) -> Any:
        """The elements as nested lists of Python numbers."""
        return reading.shared(self).tolist()

    def tobytes(self: Any) -> bytes:
        """The elements' bytes, in C order."""
        return reading.shared(self).tobytes()

    def fill(self: Any, value: ArrayLike) -> None:
        """Sets every element to one number."""
        if shape := inspection.shape(value):
            raise ValueError(f"fill: the value has shape {shape}; write x[...] = value")
        self[...] = value

    def astype(self: Any, dtype: DTypeLike, *, copy: bool = True, device: Device = None) -> Array:
        return data_types.astype(self, dtype, copy=copy, device=device)

    def reshape(self: Any, *shape: ShapeLike, copy: bool | None = None) -> Array:
        return shaping.reshape(self, packed(shape), copy=copy)

    def transpose(self: Any, *axes: Axes) -> Array:
        return shaping.permute_dims(self, packed(axes) if axes else None)

    def swapaxes(self: Any, axis1: int, axis2: int) -> Array:
        return shaping.swapaxes(self, axis1, axis2)

    def squeeze(self: Any, axis: Axes = None) -> Array:
        return shaping.squeeze(self, axis)

    def ravel(self: Any) -> Array:
        return shaping.ravel(self)

    def flatten(self: Any) -> Array:
        """A copy of the elements along one axis."""
        return shaping.reshape(self, -1, copy=True)

    def repeat(self: Any, repeats: Any, axis: int | None = None) -> Array:
        return joining.repeat(self, repeats, axis)

    def take(self: Any, indices: ArrayLike, axis: int | None = None, **options: Any) -> Array:
        return taking.take(self, indices, axis, **options)

    def nonzero(self: Any) -> tuple[Array, ...]:
        return compaction.nonzero(self)

    def searchsorted(self: Any, v: ArrayLike, side: Any = "left", **options: Any) -> Array:
        return searching.searchsorted(self, v, side=side, **options)

    def cumsum(self: Any, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
        return scans.cumsum(self, axis, dtype)

    def cumprod(self: Any, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
        return scans.cumprod(self, axis, dtype)

    def dot(self: Any, other: ArrayLike, /) -> Array:
        return products.dot(self, other)

    def diagonal(self: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        return diagonals.diagonal(self, offset, axis1, axis2)

    def trace(self: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, **options: Any) -> Array:
        return diagonals.trace(self, offset, axis1, axis2, **options)

    def conj(self: Any) -> Array:
        is_bool = self.dtype.kind == "b"  # which the function, unlike the method, makes int8
        result: Array = self.copy() if is_bool else recording.unary("conj", self)
        return result

    conjugate = conj

    def clip(
        self: Any, min: ArrayLike | None = None, max: ArrayLike | None = None, out: Output = None
    ) -> Array:
        return elementwise.clip(self, min, max, out=out)

    def round(self: Any, decimals: int = 0, out: Output = None) -> Array:
        return elementwise.round(self, decimals, out=out)

    def sort(self: Any, axis: int = -1, kind: str | None = None, *, stable: bool = True) -> None:
        """Sorts in place."""
        sorting.sort_in_place(self, axis, kind, stable)

    def argsort(self: Any, axis: int | None = -1, kind: str | None = None, **options: Any) -> Array:
        return sorting.argsort(self, axis, kind, **options)

    def sum(self: Any, axis: Axes = None, dtype: DTypeLike | None = None, **options: Any) -> Array:
        return reductions.sum(self, axis, dtype, **options)

    def prod(self: Any, axis: Axes = None, dtype: DTypeLike | None = None, **options: Any) -> Array:
        return reductions.prod(self, axis, dtype, **options)

    def mean(self: Any, axis: Axes = None, dtype: DTypeLike | None = None, **options: Any) -> Array:
        return moments.mean(self, axis, dtype, **options)

    def var(self: Any, axis: Axes = None, dtype: DTypeLike | None = None, **options: Any) -> Array:
        return moments.var(self, axis, dtype, **options)

    def std(self: Any, axis: Axes = None, dtype: DTypeLike | None = None, **options: Any) -> Array:
        return moments.std(self, axis, dtype, **options)

    def min(self: Any, axis: Axes = None, **options: Any) -> Array:
        return reductions.min(self, axis, **options)

    def max(self: Any, axis: Axes = None, **options: Any) -> Array:
        return reductions.max(self, axis, **options)

    def any(self: Any, axis: Axes = None, **options: Any) -> Array:
        return reductions.any(self, axis, **options)

    def all(self: Any, axis: Axes = None, **options: Any) -> Array:
        return reductions.all(self, axis, **options)

    def argmin(self: Any, axis: SupportsIndex | None = None, **options: Any) -> Array:
        return reductions.argmin(self, axis, **options)

    def argmax(self: Any, axis: SupportsIndex | None = None, **options: Any) -> Array:
        return reductions.argmax(self, axis, **options)


# Last, since `handle` imports the class above, and the rest import `handle`.
from shoal.array.handle import Array  # noqa: E402

# isort: split
from shoal.array import (  # noqa: E402
    compaction,
    data_types,
    diagonals,
    elementwise,
    inspection,
    joining,
    moments,
    products,
    reading,
    recording,
    reductions,
    scans,
    searching,
    shaping,
    sorting,
    taking,
)
from shoal.array.outputs import Output  # noqa: E402
