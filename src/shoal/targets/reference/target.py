"""Runs a graph one node at a time."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.graph.capture import Graph
from shoal.graph.constants import SLOT_BYTES
from shoal.graph.node import BUFFER, CALL, CONSTANT, MAP, REDUCE, REINDEX, Buffer, Node
from shoal.targets import events
from shoal.targets.failures import LateError
from shoal.targets.host.memory import copy_of, pool
from shoal.targets.host.target import HostTarget
from shoal.targets.interface import Executable, KernelOutline
from shoal.targets.reference.nodes import compute


class ReferenceTarget(HostTarget):
    name = "reference"
    kinds = ("reference",)
    interprets_kernels = True
    description = f"NumPy {np.__version__}, node by node"

    def prepare(self, graph: Graph) -> Executable:
        return _Interpreter(graph)

    def outline(self, graph: Graph) -> list[KernelOutline]:
        return [
            KernelOutline(
                _name(node),
                f"v{n} = {_name(node)}({', '.join(f'v{arg}' for arg in graph.entries[n][2])})",
                (n,),
                sum(arg.nbytes for arg in node.args),
                node.nbytes,
                "the reference target fuses nothing",
            )
            for n, node in enumerate(graph.nodes())
            if node.kind not in (BUFFER, CONSTANT)
        ]


def _name(node: Node) -> str:
    if node.kind in (MAP, CALL):
        return str(node.attr.name)
    return str(node.attr.op) if node.kind == REDUCE else node.kind


class _Interpreter(Executable):
    def __init__(self, graph: Graph) -> None:
        self._nodes = graph.nodes()
        self._outputs = [self._nodes[n] for n in graph.outputs]
        self._last_readers = {arg: node for node in self._nodes for arg in node.args}
        for output in self._outputs:
            self._last_readers.pop(output, None)

    def run(
        self,
        inputs: Sequence[Buffer],
        scalars: bytes,
        before_kernel: Callable[[], None] | None = None,
    ) -> list[Buffer]:
        values: dict[Node, NDArray[Any]] = {}
        for entry, node in enumerate(self._nodes):
            if node.kind == BUFFER:
                values[node] = inputs[node.attr.number].to_host(node.shape, node.dtype)
            elif node.kind == CONSTANT:
                start = node.attr.slot * SLOT_BYTES
                values[node] = np.frombuffer(scalars, node.dtype, 1, start).reshape(())
            elif 0 in node.shape:
                values[node] = np.empty(node.shape, node.dtype)
            else:
                if before_kernel:
                    before_kernel()
                if node.kind != REINDEX or node.nbytes > sys.maxsize:  # a broadcast takes no memory
                    pool.expect(node.nbytes)
                with events.timed("launch", _name(node)), np.errstate(all="ignore"):
                    try:
                        values[node] = compute(node, [values[arg] for arg in node.args])
                    except (IndexError, ValueError) as error:
                        raise LateError(entry, error) from None
            for arg in node.args:
                if self._last_readers.get(arg) is node:
                    values.pop(arg, None)
        return [copy_of(values[output]) for output in self._outputs]
