"""Questions about the namespace and about arrays, none of which evaluates anything."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shoal.array import operands
from shoal.array.arguments import Axes, Device, distinct_axes
from shoal.array.handle import Array
from shoal.graph import dtypes, layout
from shoal.graph.dtypes import DType
from shoal.graph.node import Shape
from shoal.targets import registry
from shoal.targets.interface import Target


class NamespaceInfo:
    def capabilities(self) -> dict[str, bool | int]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": layout.MAX_RANK,
        }

    def default_device(self) -> Target:
        return registry.resolve(None)

    def devices(self) -> tuple[Target, ...]:
        """The default is among them even if it was made with options."""
        return tuple(dict.fromkeys([*registry.targets(), self.default_device()]))

    def default_dtypes(self, *, device: Device = None) -> dict[str, DType]:
        target = registry.resolve(device)
        return {
            "real floating": target.default_dtype(),
            "complex floating": target.default_dtype(dtypes.COMPLEX128),
            "integral": dtypes.INT64,
            "indexing": dtypes.INT64,
        }

    def dtypes(
        self, *, device: Device = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        supported = registry.resolve(device).dtypes
        return {dtype.name: dtype for dtype in supported if kind is None or np.isdtype(dtype, kind)}


def __array_namespace_info__() -> NamespaceInfo:
    """The Array API's `capabilities`, `default_device`, `default_dtypes`, `devices` and `dtypes`.

    >>> import shoal as sh
    >>> list(sh.__array_namespace_info__().dtypes(kind="real floating"))
    ['float32', 'float64']
    """
    return NamespaceInfo()


def shape(x: ArrayLike, /) -> Shape:
    """The shape of an array, a number or nested lists.

    >>> import shoal as sh
    >>> sh.shape([[1, 2, 3]])
    (1, 3)
    """
    known: Any = operands.as_array("shape", x) if operands.arrays_within(x) else x
    return known.shape if isinstance(known, Array) else np.shape(known)


def ndim(x: ArrayLike, /) -> int:
    """The number of axes.

    >>> import shoal as sh
    >>> sh.ndim(2.5)
    0
    """
    return len(shape(x))


def size(x: ArrayLike, /, axis: Axes = None) -> int:
    """The number of elements, in all or along some axes.

    >>> import shoal as sh
    >>> sh.size(sh.zeros((2, 3))), sh.size(sh.zeros((2, 3)), 1)
    (6, 3)
    """
    extents = shape(x)
    return math.prod([extents[a] for a in distinct_axes("size", axis, len(extents))])
