"""Arrays outside the cluster, such as files. Both kinds are pickled into tasks, so keep them small.

A task may run twice, or at the same time as others in its process.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from shoal.graph.dtypes import DType
from shoal.graph.node import Shape
from shoal.targets.dask.planning.plan import Box, Chunks


class Source(ABC):
    """An array that any worker can read any part of."""

    shape: Shape
    dtype: DType  # in native byte order
    chunks: Chunks | None = None  # those in which it is cheapest to read

    @abstractmethod
    def read(self, box: Box) -> NDArray[Any]:
        """The box is inside the array, and not empty. The result may have any strides."""


class Sink(ABC):
    """Where workers write an array that none of them keeps."""

    chunks: Chunks | None = None  # if given, each write is exactly one of these

    def lay_out(self, natural_chunks: Callable[[], Chunks]) -> None:
        """Called before any write, so that `chunks` may be chosen near the planner's own."""
        return

    @abstractmethod
    def write(self, box: Box, values: NDArray[Any]) -> None:
        """The boxes of one run cover the array, and do not overlap."""
