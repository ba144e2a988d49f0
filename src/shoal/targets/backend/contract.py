"""What `shoal.extend` exports. It shares no class with the compiler, which is free to change."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from shoal.errors import UnsupportedError
from shoal.graph.dtypes import DType
from shoal.targets.accuracy import Accuracy
from shoal.targets.failures import LateError


@dataclass(frozen=True, kw_only=True)
class Node:
    """One array of a graph: `op`, with its `attributes`, on the nodes at the positions `inputs`.

    >>> from shoal.extend import Node
    >>> Node(op="add", inputs=(0, 1), shape=(4,), dtype="float32", attributes={}).op
    'add'
    """

    op: str
    inputs: tuple[int, ...]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    attributes: Mapping[str, Any]
    _entry: int = field(default=-1, repr=False, compare=False)

    def blame(self, error: Exception) -> Exception:
        """What to raise so that the user gets `error`, with the line that wrote this node."""
        return LateError(self._entry, error)


@dataclass(frozen=True, kw_only=True)
class Graph:
    """What a backend compiles: `nodes`, each after its inputs, and the positions of the `outputs`.

    >>> from shoal.extend import Graph, Node
    >>> x = Node(op="arange", inputs=(), shape=(4,), dtype="int64", attributes={})
    >>> graph = Graph(nodes=(x,), outputs=(0,))
    >>> [graph.nodes[n].shape for n in graph.outputs]
    [(4,)]
    """

    nodes: tuple[Node, ...]
    outputs: tuple[int, ...]


class Backend(ABC):
    """The part of a target that another package writes. `sh.target(backend)` makes the target.

    A subclass sets `description`, `memory` (bytes), `dtypes` and `operations`, and perhaps
    `accuracy` and `is_emulated`. It is given only those dtypes and operations: Shoal refuses the
    rest, including any that a later version adds. Its arrays are objects of its own choice, which
    hold elements in C order and never change.

    >>> import shoal as sh
    >>> from shoal.extend import Backend
    >>> class Shelf(Backend):
    ...     description, memory, dtypes, operations = "only stores", 1 << 20, ["int64"], []
    ...
    ...     def upload(self, elements):
    ...         return elements
    ...
    ...     def download(self, array, start, stop):
    ...         return array[start:stop]
    ...
    ...     def compile(self, graph):
    ...         raise AssertionError("it accepts no operation")
    >>> sh.asarray([1, 2], device=sh.target(Shelf())).tolist()
    [1, 2]
    """

    description: str
    memory: int
    dtypes: Collection[DTypeLike]
    operations: Collection[str]
    accuracy: Accuracy = Accuracy()
    is_emulated: bool = False

    @abstractmethod
    def upload(self, elements: NDArray[Any]) -> Any:
        """An array on the device, from a dense vector that is the backend's to keep."""

    @abstractmethod
    def download(self, array: Any, start: int, stop: int) -> NDArray[Any]:
        """The elements from `start` up to `stop`, as a NumPy vector. It may be a view."""

    @abstractmethod
    def compile(self, graph: Graph) -> Callable[[Sequence[Any], Sequence[Any]], Sequence[Any]]:
        """A function from the graph's input arrays and its scalars to its output arrays."""

    def source(self, graph: Graph) -> str:
        """The code that `compile` would make, for `sh.explain`. By default, a listing."""
        return "\n".join(
            f"v{n} = {node.op}({', '.join(f'v{each}' for each in node.inputs)})"
            for n, node in enumerate(graph.nodes)
        )

    def copy(self, array: Any, size: int, dtype: DType) -> Any:
        """For custom operations: an array that shares no memory with `array`.

        Raises `TypeError` or `ValueError` unless that is one of its arrays, of this size and dtype.
        """
        raise UnsupportedError(
            f"custom_op: {type(self).__name__} has no `copy`, so an operation cannot be given its "
            "arrays; register the implementation for 'host' instead"
        )

    def synchronize(self) -> None:
        """Waits for the work that was started, if a compiled function returns before it is done."""
        return
