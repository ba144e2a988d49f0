"""The ways into and out of a target's workers that do not pass through this process.

Sources and sinks are pickled into tasks, so keep them small. A task may run twice, or at the same
time as others in its process.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray

from shoal.graph.capture import Graph
from shoal.graph.dtypes import DType
from shoal.graph.node import Buffer, Shape
from shoal.targets.boxes import Box, Chunks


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


class Gateway(ABC):
    """What a target with workers has as its `gateway`."""

    @abstractmethod
    def open(self, source: Source) -> Buffer:
        """Reads nothing."""

    @abstractmethod
    def stream(
        self,
        graph: Graph,
        inputs: Sequence[Buffer],
        scalars: bytes,
        sink: Sink,
        before_kernel: Callable[[], None] | None,
    ) -> None:
        """The workers write the graph's one output."""

    @abstractmethod
    def from_dask(self, name: str, array: Any, dtype: DType) -> Buffer:
        """Computes nothing. `name` is the operation, for errors."""

    @abstractmethod
    def to_dask(self, buffer: Buffer) -> Any:
        """A `dask.array` whose chunks stay where they are."""

    @abstractmethod
    def name_in_pickles(self) -> str:
        """The target on which an array that is being pickled will be loaded."""
