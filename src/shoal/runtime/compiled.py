"""A graph with parameters, captured once and then run with one set of arguments after another."""

import operator
from collections.abc import Sequence

import numpy as np

from shoal.graph.capture import Graph, Input, capture
from shoal.graph.elementwise import copied
from shoal.graph.node import BUFFER, PARAMETER, Buffer, Node, Shape
from shoal.graph.site import describe
from shoal.runtime.blame import blamed, blaming, sites_of
from shoal.runtime.evaluation import buffer_on
from shoal.runtime.plans import plans
from shoal.targets.failures import LateError
from shoal.targets.interface import Definition, Executable, KernelOutline, Target

_MAX_LAYOUTS = 64
_strides_of = operator.attrgetter("strides")


class CompiledGraph:
    """Each run gives a buffer for each of `arrays`, and the bytes of each of `scalars`.

    A run may overwrite the arrays whose numbers are in `donated`.
    """

    def __init__(
        self,
        outputs: Sequence[Node],
        arrays: Sequence[Node],
        scalars: Sequence[Node] = (),
        donated: tuple[int, ...] = (),
    ) -> None:
        self.results = [(node.shape, node.dtype) for node in outputs]
        # An argument that is returned as it is must not share its memory with the result.
        outputs = [n if n.args else copied(n) for n in outputs]
        captured = capture(outputs, arrays, scalars)
        self._constants = captured.inputs[len(arrays) :]
        for leaf in self._constants:
            if leaf.kind is PARAMETER:
                raise ValueError(
                    f"the results depend on the parameter {leaf.attr!r} ({describe(leaf.site)}), "
                    "which is not among the arguments; pass it too, and keep no traced array "
                    "after its function has returned"
                )
        self.graph, self.sites = captured.graph(outputs, donated), sites_of(captured)
        self._fixed_scalars = bytes(captured.scalars[captured.variable_bytes :])
        self._prepared: dict[tuple[object, ...], tuple[Executable, list[Buffer]]] = {}

    @property
    def parts(self) -> list["CompiledGraph"]:
        return [self]

    def outline(self, target: Target) -> list[KernelOutline]:
        with blaming(self.sites):
            return target.outline(self.graph)

    def definition(self, parameters: Sequence[str]) -> Definition:
        captured = tuple(
            np.array(leaf.buffer.to_host(leaf.shape, leaf.dtype), order="C")
            for leaf in self._constants
            if leaf.buffer is not None
        )
        graph = self._with_strides([None] * (len(parameters) + len(captured)))
        return Definition(graph, tuple(parameters), captured, self._fixed_scalars, self.sites)

    def run(self, target: Target, buffers: list[Buffer], scalars: bytes = b"") -> list[Buffer]:
        key = (target, *map(_strides_of, buffers))
        with target.lock:
            executable, constants = self._prepared.get(key) or self._prepare(key, target, buffers)
            try:
                return executable.run(buffers + constants, scalars + self._fixed_scalars)
            except LateError as late:
                raise blamed(late, self.sites) from None

    def _prepare(
        self, key: tuple[object, ...], target: Target, buffers: list[Buffer]
    ) -> tuple[Executable, list[Buffer]]:
        constants = [buffer_on(leaf, target) for leaf in self._constants]
        graph = self._with_strides([buffer.strides for buffer in buffers + constants])
        if len(self._prepared) >= _MAX_LAYOUTS:
            self._prepared.clear()
        with blaming(self.sites):
            self._prepared[key] = prepared = plans.executable(target, graph), constants
        return prepared

    def _with_strides(self, strides: Sequence[Shape | None]) -> Graph:
        entries = tuple(
            (kind, Input(attr.number, strides[attr.number]) if kind is BUFFER else attr, *rest)
            for kind, attr, *rest in self.graph.entries
        )
        return self.graph._replace(entries=entries)  # type: ignore[arg-type]
