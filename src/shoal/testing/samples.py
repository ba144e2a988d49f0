"""Seeded inputs for the tests of shapes and of running."""

import numpy as np

from shoal.graph.dtypes import DType
from shoal.graph.node import Shape
from shoal.testing.values import Host

# Odd, and more than one block of threads along each axis.
SHAPE = (67, 301)


def sample(shape: Shape | int, dtype: DType | str = "float32", seed: int = 0) -> Host:
    """Small whole numbers, so that sums are exact in any order and extremes tie."""
    return np.random.default_rng(seed).integers(-9, 10, shape).astype(dtype)


def indices(count: int, length: int, seed: int = 0) -> Host:
    """With negatives and duplicates."""
    return np.random.default_rng(seed).integers(-length, length, count, dtype=np.int32)


def spoiled(shape: Shape | int) -> Host:
    """A NaN in some rows and columns, and two in one."""
    x = sample(shape)
    x.flat[[x.size // 3, x.size // 3 + 1, x.size - 2]] = np.nan
    return x
