"""The `Target` interface, for any `Backend`."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.errors import ShoalError, UnsupportedError
from shoal.graph import dtypes
from shoal.graph.capture import Graph
from shoal.graph.constants import SLOT_BYTES
from shoal.graph.dtypes import DType
from shoal.graph.node import BUFFER, CALL, Buffer, Node, Shape
from shoal.targets import events, native
from shoal.targets.backend.contract import Backend
from shoal.targets.backend.parts import Part, cut
from shoal.targets.failures import LateError
from shoal.targets.host.library import describe_call, run_call
from shoal.targets.interface import Executable, KernelOutline, Target
from shoal.targets.spans import read_spanned
from shoal.targets.vocabulary import LEAVES, LIBRARY, OPERATIONS, WITH_IR, operation_of


class BackendTarget(Target):
    _documented = (*Target._documented, "backend")
    is_remote = True
    overwrites_inputs = False
    shares_buffers = True

    def __init__(self, name: str, backend: Backend) -> None:
        super().__init__()
        for attribute in ("description", "memory", "dtypes", "operations"):
            if not hasattr(backend, attribute):
                raise TypeError(f"target: {type(backend).__name__} must set `{attribute}`")
        self.name, self.backend = name, backend
        self.description, self.is_emulated = backend.description, backend.is_emulated
        self.accuracy = backend.accuracy
        own = set(map(dtypes.canonical, backend.dtypes))
        self.dtypes = tuple(dtype for dtype in dtypes.ALL if dtype in own)
        # A name that is unknown here may be a later version's, so it is no error.
        self._operations = {*backend.operations, *LEAVES} - WITH_IR
        on_host = LIBRARY if "host" in self._operations else ()
        self.refuses = OPERATIONS.difference(self._operations, on_host)

    @property
    def memory(self) -> int:
        return self.backend.memory

    def synchronize(self) -> None:
        with self.lock:
            self.backend.synchronize()

    def holds(self, buffer: Buffer) -> bool:
        return isinstance(buffer, _BackendBuffer) and buffer.target is self

    def upload(self, array: NDArray[Any], borrow: bool = False) -> "_BackendBuffer":
        dtype = dtypes.canonical(array.dtype)
        if dtype not in self.dtypes:
            raise self._lacks("asarray", dtype)
        with self.lock, events.timed("copy", f"to {self.name}", array.nbytes):
            elements = np.array(array, dtype, order="C").reshape(-1)
            return _BackendBuffer(self, self.backend.upload(elements), array.nbytes)

    def to_native(self, buffer: Buffer, shape: Shape, dtype: DType) -> Any:
        assert isinstance(buffer, _BackendBuffer)
        with self.lock:
            return self.backend.copy(buffer.array, math.prod(shape), dtype)

    def from_native(self, value: Any, shape: Shape, dtype: DType) -> Buffer:
        try:
            with self.lock:
                array = self.backend.copy(value, math.prod(shape), dtype)
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise native.MismatchError(kind, f"does not fit the shape rule: {error}") from None
        return _BackendBuffer(self, array, math.prod(shape) * dtype.itemsize)

    def prepare(self, graph: Graph) -> Executable:
        return _BackendExecutable(self, graph)

    def outline(self, graph: Graph) -> list[KernelOutline]:
        nodes, outlines = graph.nodes(), []
        for part in self.parts_of(nodes, graph.outputs):
            if part.graph is not None:
                name, source, why = "graph", self.backend.source(part.graph), "it is a result"
            else:
                call = nodes[part.outputs[0]].attr
                name, source = f"{call.name} on the host", describe_call(call)
                why = "its operands go to the host, and its result comes back"
            read, written = (sum(nodes[n].nbytes for n in ns) for ns in (part.inputs, part.outputs))
            outlines.append(KernelOutline(name, source, part.entries, read, written, why))
        return outlines

    def parts_of(self, nodes: Sequence[Node], outputs: Sequence[int]) -> list[Part]:
        """Refuses whatever the backend has not asked for."""
        on_host = []
        for n, node in sorted(enumerate(nodes), key=lambda pair: not pair[1].args):  # leaves last
            op = operation_of(node.kind, node.attr)
            if op == "scatter" and node.attr and op in self._operations:
                op = node.attr  # which it must have too
            name = getattr(node.attr, "name", op)
            for each in (node, *node.args):
                if each.dtype not in self.dtypes:
                    raise LateError(n, self._lacks(name, each.dtype))
            if node.kind == CALL and op not in self.refuses:
                on_host += [n] * (op == "host" or op not in self._operations)
            elif op not in self._operations:
                problem = f"the {self.name} target has no {name} (of {node.dtype})"
                advice = "move the array to another target with to_device"
                raise LateError(n, UnsupportedError(f"{name}: {problem}; {advice}"))
        return cut(nodes, outputs, on_host)

    def _lacks(self, operation: str, dtype: DType) -> UnsupportedError:
        return UnsupportedError(
            f"{operation}: the {self.name} target has no {dtype}; convert with astype to one of "
            f"{', '.join(map(str, self.dtypes))}, or use another target"
        )


class _BackendBuffer(Buffer):
    strides = None
    is_borrowed = False
    is_remote = True

    def __init__(self, target: BackendTarget, array: Any, nbytes: int) -> None:
        self.target, self.array = target, array
        self._nbytes, self._logs = nbytes, tuple(events.open_logs)
        events.count_bytes(self._logs, nbytes)

    def __del__(self) -> None:
        if self._logs:
            events.count_bytes(self._logs, -self._nbytes)

    def to_host(self, shape: Shape, dtype: DType) -> NDArray[Any]:
        return self._elements(dtype, 0, math.prod(shape)).reshape(shape)

    def read(self, dtype: DType, shape: Shape, offset: int, strides: Shape) -> NDArray[Any]:
        return read_spanned(functools.partial(self._elements, dtype), shape, offset, strides)

    def _elements(self, dtype: DType, start: int, stop: int) -> NDArray[Any]:
        target, count = self.target, stop - start
        with target.lock, events.timed("copy", f"from {target.name}", count * dtype.itemsize):
            found = np.array(target.backend.download(self.array, start, stop))
        if (found.shape, found.dtype) != ((count,), dtype):
            raise ShoalError(
                f"the {target.name} target's download gave {found.dtype} of shape {found.shape}, "
                f"not a vector of {count} {dtype}; report this to its authors"
            )
        return found


class _BackendExecutable(Executable):
    """It compiles in its first run, where the runtime gives errors their lines."""

    def __init__(self, target: BackendTarget, graph: Graph) -> None:
        self._target, self._nodes, self._outputs = target, graph.nodes(), graph.outputs
        self._steps: list[tuple[Part, Any]] | None = None

    def run(
        self,
        inputs: Sequence[Buffer],
        scalars: bytes,
        before_kernel: Callable[[], None] | None = None,
    ) -> list[Buffer]:
        target, nodes = self._target, self._nodes
        if self._steps is None:
            parts = target.parts_of(nodes, self._outputs)
            self._steps = [(part, self._compiled(part)) for part in parts]
        values: dict[int, Any] = {
            n: inputs[node.attr.number] for n, node in enumerate(nodes) if node.kind == BUFFER
        }
        for part, function in self._steps:
            if before_kernel:
                before_kernel()
            if function is None:
                values[part.outputs[0]] = self._on_host(part, values)
                continue
            numbers = [
                np.frombuffer(scalars, nodes[n].dtype, 1, nodes[n].attr.slot * SLOT_BYTES)[0]
                for n in part.scalars
            ]
            with events.timed("launch", "graph"):
                results = list(function([values[n].array for n in part.inputs], numbers))
            if len(results) != len(part.outputs):
                raise ShoalError(
                    f"the {target.name} target gave {len(results)} arrays for a graph with "
                    f"{len(part.outputs)} outputs; report this to its authors"
                )
            for n, array in zip(part.outputs, results):
                values[n] = _BackendBuffer(target, array, nodes[n].nbytes)
        return [values[n] for n in self._outputs]

    def _compiled(self, part: Part) -> Any:
        if part.graph is None:
            return None
        with events.timed("compile", "graph"):
            return self._target.backend.compile(part.graph)

    def _on_host(self, part: Part, values: dict[int, Any]) -> Buffer:
        (entry,), node = part.outputs, self._nodes[part.outputs[0]]
        operands = [values[n].to_host(x.shape, x.dtype) for n, x in zip(part.inputs, node.args)]
        result = np.empty(node.shape, node.dtype)
        try:
            with events.timed("launch", f"{node.attr.name} on the host"):
                run_call(node.attr, operands, result)
        except ValueError as error:
            raise LateError(entry, error) from None
        return self._target.upload(result)
