"""Reads a strided part of a remote buffer, with all that lies between its elements."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.graph.node import Shape


def read_spanned(
    fetch: Callable[[int, int], NDArray[Any]], shape: Shape, offset: int, strides: Shape
) -> NDArray[Any]:
    """`fetch(start, stop)` gives a dense vector. All are in elements, and the part is not empty."""
    reaches = [(extent - 1) * stride for extent, stride in zip(shape, strides)]
    below, above = -sum(min(n, 0) for n in reaches), sum(max(n, 0) for n in reaches)
    span = fetch(offset - below, offset + above + 1)
    byte_strides = [stride * span.itemsize for stride in strides]
    return np.ndarray(shape, span.dtype, span.data, below * span.itemsize, byte_strides)
