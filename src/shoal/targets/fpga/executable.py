"""Runs a graph by simulating its circuit."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoal.graph.capture import Graph
from shoal.graph.constants import SLOT_BYTES
from shoal.graph.dtypes import DType
from shoal.graph.node import BUFFER, CONSTANT, REINDEX, RESHAPE, STORE, Buffer, Node
from shoal.targets.failures import LateError
from shoal.targets.fpga.circuit import Bindings, ScalarPort
from shoal.targets.fpga.design import Design, build_design, design_of
from shoal.targets.fpga.settings import Settings
from shoal.targets.fpga.simulation.running import Recording, simulate
from shoal.targets.fpga.simulation.vectors import Port
from shoal.targets.host.memory import copy_of
from shoal.targets.interface import Definition, Executable, KernelOutline, Specialised
from shoal.targets.variants import MAX_SPECIALISATIONS


class _Simulated(Executable):
    """Outputs that are only copies, fills or empty are no work for a circuit."""

    def __init__(self, graph: Graph, settings: Settings) -> None:
        self._settings = settings
        self._nodes = graph.nodes()
        self._leaves = {n.attr.number: n for n in self._nodes if n.kind == BUFFER}
        self._outputs = [self._nodes[entry] for entry in graph.outputs]
        self._computed = [
            n for n, node in enumerate(self._outputs) if node.size and not _copied_leaf(node)
        ]

    def run(
        self,
        inputs: Sequence[Buffer],
        scalars: bytes,
        before_kernel: Callable[[], None] | None = None,
    ) -> list[Buffer]:
        arrays = self._on_host(inputs)
        results = self._simulate(arrays, scalars, before_kernel) if self._computed else {}
        return [
            copy_of(results[n] if n in results else _copy(node, arrays, scalars))
            for n, node in enumerate(self._outputs)
        ]

    def _on_host(self, inputs: Sequence[Buffer | str]) -> dict[int, NDArray[Any]]:
        return {
            n: buffer.to_host(self._leaves[n].shape, self._leaves[n].dtype)
            for n, buffer in enumerate(inputs)
            if isinstance(buffer, Buffer)
        }

    @abstractmethod
    def _simulate(
        self, arrays: dict[int, NDArray[Any]], scalars: bytes, poll: Callable[[], None] | None
    ) -> dict[int, NDArray[Any]]:
        """By number, at least the outputs that are computed."""


class ProgramExecutable(_Simulated, Specialised):
    """Simulates the very circuit that the program exports."""

    def __init__(self, program: Definition, settings: Settings) -> None:
        super().__init__(program.graph, settings)
        self._program = program
        self._captured = dict(enumerate(program.captured, len(program.parameters)))

    def _on_host(self, inputs: Sequence[Buffer | str]) -> dict[int, NDArray[Any]]:
        return super()._on_host(inputs) | self._captured

    @functools.cached_property
    def design(self) -> Design:
        return design_of(self._program)

    @property
    def source(self) -> str:
        return self.design.vhdl

    def stream(self, frames: Sequence[Sequence[NDArray[Any]]]) -> Recording:
        """Several calls' arguments, back to back. Those of the first frame set the 0-d ports."""
        arrays = {
            n: np.asarray(values if self._leaves[n].shape else values[0], self._leaves[n].dtype)
            for n, values in enumerate(zip(*frames))
        }
        values = port_values(self.design, arrays, self._program.scalars)
        return simulate(self.design, values, len(frames), self._settings)

    def _simulate(
        self, arrays: dict[int, NDArray[Any]], scalars: bytes, poll: Callable[[], None] | None
    ) -> dict[int, NDArray[Any]]:
        values = port_values(self.design, arrays, scalars)
        outputs = simulate(self.design, values, 1, self._settings, poll).outputs
        return {n: frames[0, ...] for n, frames in outputs.items()}


class _Watched(Mapping[int, NDArray[Any]]):
    """The inputs' contents. It notes those that a circuit was built from."""

    def __init__(self, arrays: Mapping[int, NDArray[Any]]) -> None:
        self._arrays = arrays
        self.read: dict[int, bytes] = {}

    def __getitem__(self, number: int) -> NDArray[Any]:
        if number not in self.read:
            self.read[number] = self._arrays[number].tobytes()
        return self._arrays[number]

    def __contains__(self, number: object) -> bool:
        return number in self._arrays

    def __iter__(self) -> Iterator[int]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)


class _Built(NamedTuple):
    design: Design
    slots: dict[int, bytes]  # the scalars that are built in
    tables: dict[int, bytes]  # and the inputs


class GraphExecutable(_Simulated):
    """Scalars are built in until they are seen to keep changing, and then become ports."""

    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__(graph, settings)
        self._graph = Graph(graph.entries, tuple(graph.outputs[n] for n in self._computed))
        self._built: list[_Built] = []  # the latest first

    def outline(self, inputs: Sequence[Buffer | str], scalars: bytes | None) -> list[KernelOutline]:
        """Scalars whose values are not given are ports."""
        if not self._computed:
            return []
        names = {n: name for n, name in enumerate(inputs) if isinstance(name, str)}
        slots = [node.attr.slot for node in self._nodes if node.kind == CONSTANT]
        ports, scalars = (
            (slots, bytes(SLOT_BYTES * len(slots))) if scalars is None else ([], scalars)
        )
        design = self._build(self._on_host(inputs), scalars, ports, names).design
        read, written = (
            sum(port.size * port.dtype.itemsize for port in streams)
            for streams in (design.circuit.inputs, design.circuit.outputs)
        )
        entries = tuple(n for n, node in enumerate(self._nodes) if node.args)
        return [KernelOutline(design.name, design.vhdl, entries, read, written, "it is a result")]

    def _simulate(
        self, arrays: dict[int, NDArray[Any]], scalars: bytes, poll: Callable[[], None] | None
    ) -> dict[int, NDArray[Any]]:
        design = self._design_for(arrays, scalars)
        outputs = simulate(design, port_values(design, arrays, scalars), 1, self._settings, poll)
        return {self._computed[n]: frames[0, ...] for n, frames in outputs.outputs.items()}

    def _design_for(self, arrays: dict[int, NDArray[Any]], scalars: bytes) -> Design:
        slots = _slots(scalars)
        for design, fixed, tables in self._built:
            if fixed.items() <= slots.items() and all(
                arrays[n].tobytes() == contents for n, contents in tables.items()
            ):
                return design
        changing = [n for n in slots if any(b.slots.get(n) != slots[n] for b in self._built)]
        ports = changing if len(self._built) == MAX_SPECIALISATIONS else []
        try:
            built = self._build(arrays, scalars, ports, {})
        except LateError:  # a float64, for one, can be folded away but cannot be a port
            if not ports:
                raise
            built = self._build(arrays, scalars, [], {})
        self._built = [built, *self._built][:MAX_SPECIALISATIONS]
        return built.design

    def _build(
        self,
        arrays: dict[int, NDArray[Any]],
        scalars: bytes,
        ports: Sequence[int],
        names: dict[int, str],
    ) -> _Built:
        contents = _Watched(arrays)
        names = {n: names.get(n, f"x{n}") for n in self._leaves}
        bindings = Bindings(names, contents, {n: f"s{n}" for n in ports}, scalars)
        fixed = {n: value for n, value in _slots(scalars).items() if n not in ports}
        return _Built(build_design(self._graph, bindings), fixed, contents.read)


def port_values(
    design: Design, arrays: Mapping[int, NDArray[Any]], scalars: bytes
) -> dict[Port, NDArray[Any]]:
    def value(port: Port) -> NDArray[Any]:
        if port.number is not None:
            return arrays[port.number]
        assert isinstance(port, ScalarPort) and port.slot is not None
        return _scalar(scalars, port.slot, port.dtype)

    ports: list[Port] = [*design.circuit.inputs, *design.circuit.scalars]
    return {port: value(port) for port in ports}


def _slots(scalars: bytes) -> dict[int, bytes]:
    starts = range(0, len(scalars), SLOT_BYTES)
    return {n: scalars[start : start + SLOT_BYTES] for n, start in enumerate(starts)}


def _scalar(scalars: bytes, slot: int, dtype: DType) -> NDArray[Any]:
    return np.frombuffer(scalars, dtype, 1, slot * SLOT_BYTES).reshape(())


def _copied_leaf(node: Node) -> Node | None:
    """The input or the constant whose elements the node merely repeats."""
    while node.args:
        source = node.args[0]
        is_fill = node.kind == REINDEX and not source.shape
        if node.kind not in (RESHAPE, STORE) and not is_fill and node.operation != "cast":
            return None
        if source.dtype != node.dtype:
            return None
        node = source
    return node if node.kind in (BUFFER, CONSTANT) else None


def _copy(node: Node, arrays: Mapping[int, NDArray[Any]], scalars: bytes) -> NDArray[Any]:
    if not node.size:
        return np.empty(node.shape, node.dtype)
    leaf = _copied_leaf(node)
    assert leaf is not None
    is_input = leaf.kind == BUFFER
    values = arrays[leaf.attr.number] if is_input else _scalar(scalars, leaf.attr.slot, leaf.dtype)
    return values.reshape(node.shape) if leaf.size > 1 else np.full(node.shape, values.reshape(()))
