"""Runs loops, launches and custom operations. A graph is cut at each, so targets never see one."""

import functools
import struct
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from shoal.graph import node as kinds
from shoal.graph.capture import capture
from shoal.graph.dtypes import BOOL, INT64
from shoal.graph.elementwise import apply
from shoal.graph.loops import Loop, final_state
from shoal.graph.node import CUTS, PARAMETER, RESULT, Buffer, Node, parameter, stored
from shoal.graph.rewriting import substitute, traced_nodes
from shoal.runtime.compiled import CompiledGraph
from shoal.runtime.custom import CustomCall, lift
from shoal.runtime.evaluation import buffer_on, evaluate
from shoal.runtime.growth import note_new_buffer
from shoal.runtime.launches import Launch, results_of
from shoal.targets.interface import Target

# Several steps in one launch fuse, which pays once the state has left the private caches.
_STEPS_PER_LAUNCH = 4
_MIN_FUSED_BYTES = 2 << 20
_MAX_FUSED_NODES = 64
_FUSING_KINDS = (PARAMETER, kinds.MAP, kinds.REINDEX, kinds.UPDATE, kinds.CONCAT, kinds.CHECK)
# A value that is needed on both sides of a loop is computed twice if it is larger than this.
_MAX_CARRIED_BYTES = 64 << 20
_pack_counter = struct.Struct("=q").pack

Compiled: TypeAlias = "CompiledGraph | SplitGraph"


def compile_graph(
    outputs: Sequence[Node],
    arrays: Sequence[Node],
    scalars: Sequence[Node] = (),
    donated: tuple[int, ...] = (),
) -> Compiled:
    nodes = traced_nodes(outputs)
    read = (*outputs, *(arg for node in nodes for arg in node.args))
    if capture([node for node in read if node.args and not node.is_traced]).results:
        outputs = lift(outputs)
        nodes = traced_nodes(outputs)
    is_cut = any(node.kind in CUTS for node in nodes)
    return (SplitGraph if is_cut else CompiledGraph)(outputs, arrays, scalars, donated)


def run_or_record(
    work: Loop | Launch | CustomCall, args: Sequence[Node], target: Target
) -> list[Node]:
    """A cut's results. A loop or a launch runs now, unless an arg is traced."""
    if isinstance(work, CustomCall):
        return work.record(args)
    results = final_state(work, args) if isinstance(work, Loop) else results_of(work, args)
    if any(arg.is_traced for arg in args):
        return results
    evaluate(args, target)
    buffers = _runnable(work).run(target, [buffer_on(arg, target) for arg in args])
    note_new_buffer(sum(node.nbytes for node in results))
    return [stored(buffer, node.shape, node.dtype) for buffer, node in zip(buffers, results)]


def _runnable(work: Loop | Launch | CustomCall) -> "_CompiledLoop | Launch | CustomCall":
    return _CompiledLoop(work) if isinstance(work, Loop) else work


def inline(outputs: Sequence[Node], arguments: Mapping[Node, Node], target: Target) -> list[Node]:
    """`outputs` with arguments in place of parameters. Cuts that are no longer traced run."""
    nodes, known = traced_nodes(outputs), dict(arguments)
    for cut in (node for node in nodes if node.kind in CUTS):
        state = run_or_record(cut.attr, substitute(cut.args, known), target)
        known.update({n: state[n.attr] for n in nodes if n.kind is RESULT and n.args[0] is cut})
    return substitute(outputs, known)


class _CompiledLoop:
    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        outputs = list(loop.next_state)
        if loop.condition:  # each step also says whether there is another
            self._test = compile_graph([loop.condition], loop.parameters)
            outputs += substitute([loop.condition], dict(zip(loop.state, loop.next_state)))
        self._outputs, self._scalars = outputs, [loop.counter] if loop.counter else []
        self.step = compile_graph(outputs, loop.parameters, self._scalars)
        nodes = traced_nodes(outputs)
        bases = {node.args[0] for node in nodes if node.kind in (kinds.UPDATE, kinds.SCATTER)}
        is_split = isinstance(self.step, SplitGraph)
        self._updated = tuple(n for n, node in enumerate(loop.state) if is_split or node in bases)
        self.result_count = len(loop.state)
        self._is_worth_fusing = (
            not is_split
            and len(nodes) <= _MAX_FUSED_NODES
            and all(node.kind in _FUSING_KINDS for node in nodes)
            and sum(node.nbytes for node in loop.state) >= _MIN_FUSED_BYTES
            and not any(_is_small_update(node) for node in nodes)
        )

    def run(self, target: Target, args: list[Buffer]) -> list[Buffer]:
        """Buffers that nothing else has."""
        loop = self._loop
        first = state = args[: len(loop.state)]
        invariants = args[len(loop.state) : len(loop.parameters)]
        if loop.counter:
            at, stop = (int(bound.to_host((), INT64)) for bound in args[-2:])
            while self._is_worth_fusing and stop - at >= _STEPS_PER_LAUNCH:
                state = self._several_steps.run(target, state + invariants, _pack_counter(at))
                at += _STEPS_PER_LAUNCH
            for counter in range(at, stop):
                step = self._step_from(state, first)
                state = step.run(target, state + invariants, _pack_counter(counter))
        else:
            (goes_on,) = self._test.run(target, args)
            while goes_on.to_host((), BOOL):
                *state, goes_on = self._step_from(state, first).run(target, state + invariants)
        return self._copy.run(target, state) if state is first and state else state

    def _step_from(self, state: list[Buffer], first: list[Buffer]) -> Compiled:
        """A state that an earlier step made can be overwritten, unless two parts share memory."""
        if self._updated and state is not first and len(set(map(id, state))) == len(state):
            return self._step_in_place
        return self.step

    @functools.cached_property
    def _step_in_place(self) -> Compiled:
        return compile_graph(self._outputs, self._loop.parameters, self._scalars, self._updated)

    @functools.cached_property
    def _several_steps(self) -> Compiled:
        loop, state = self._loop, list(self._loop.next_state)
        assert loop.counter
        for ahead in range(1, _STEPS_PER_LAUNCH):
            later = {loop.counter: apply("add", [loop.counter, ahead])}
            state = substitute(loop.next_state, later | dict(zip(loop.state, state)))
        return CompiledGraph(state, loop.parameters, self._scalars)

    @functools.cached_property
    def _copy(self) -> Compiled:
        return CompiledGraph(self._loop.state, self._loop.state)


def _is_small_update(node: Node) -> bool:
    """It is quicker in place than fused, which would copy its base."""
    return node.kind is kinds.UPDATE and 2 * node.args[1].size < node.size


_Work: TypeAlias = CompiledGraph | _CompiledLoop | Launch | CustomCall


class _Stage(NamedTuple):
    """A graph or a cut. Its inputs and outputs are numbers of a run's values."""

    work: _Work
    inputs: list[int]
    outputs: list[int]


class SplitGraph:
    """Like `CompiledGraph`, for a graph with cuts: they and what lies between them run in turn."""

    def __init__(
        self,
        outputs: Sequence[Node],
        arrays: Sequence[Node],
        scalars: Sequence[Node] = (),
        donated: tuple[int, ...] = (),
    ) -> None:
        self.results = [(node.shape, node.dtype) for node in outputs]
        self._scalars = scalars
        self._stages: list[_Stage] = []
        self._numbers = {node: n for n, node in enumerate(arrays)}
        self._count = len(arrays)
        nodes = traced_nodes(outputs)
        self._lent = frozenset(range(len(arrays))).difference(donated)  # never overwritten
        results: dict[Node, list[Node]] = {node: [] for node in nodes if node.kind in CUTS}
        for node in nodes:
            if node.kind is RESULT:
                results[node.args[0]].append(node)
        carried = _carried([*(cut.args for cut in results), outputs])
        for cut, kept in zip(results, carried):
            wanted = [n for n in dict.fromkeys((*cut.args, *kept)) if n not in self._numbers]
            self._numbers.update(zip(wanted, self._add_graph(wanted)))
            work = _runnable(cut.attr)
            state = self._add(work, [self._numbers[arg] for arg in cut.args], work.result_count)
            self._numbers.update({node: state[node.attr] for node in results[cut]})
        own = {node for node, number in self._numbers.items() if number not in self._lent}
        wanted = [node for node in outputs if node not in own]
        last = dict(zip(wanted, self._add_graph(wanted)))
        self._outputs = [last[node] if node in last else self._numbers[node] for node in outputs]
        self._last_readers = {n: stage for stage in self._stages for n in stage.inputs}
        for number in self._outputs:
            self._last_readers.pop(number, None)

    @property
    def parts(self) -> list[CompiledGraph | Launch | CustomCall]:
        """What targets are given, in order. A loop's body appears once."""
        works = (stage.work for stage in self._stages)
        steps = (work.step if isinstance(work, _CompiledLoop) else work for work in works)
        return [
            part
            for step in steps
            for part in (step.parts if isinstance(step, SplitGraph) else [step])
        ]

    def run(self, target: Target, buffers: list[Buffer], scalars: bytes = b"") -> list[Buffer]:
        values = dict(enumerate(buffers))
        for stage in self._stages:
            work, inputs = stage.work, [values[number] for number in stage.inputs]
            if isinstance(work, CompiledGraph):
                values.update(zip(stage.outputs, work.run(target, inputs, scalars)))
            elif isinstance(work, Launch | CustomCall):
                owned = [n for n in work.written if self._is_spare(stage, stage.inputs[n], values)]
                values.update(zip(stage.outputs, work.run(target, inputs, owned)))
            else:
                values.update(zip(stage.outputs, work.run(target, inputs)))
            for number in stage.inputs:
                if self._last_readers.get(number) is stage:
                    values.pop(number, None)
        return [values[number] for number in self._outputs]

    def _is_spare(self, stage: _Stage, number: int, values: Mapping[int, Buffer]) -> bool:
        """Whether a stage may overwrite an input. Equal computations can share one buffer."""
        return (
            number not in self._lent
            and self._last_readers.get(number) is stage
            and stage.inputs.count(number) == 1
            and [*values.values()].count(values[number]) == 1
        )

    def _add_graph(self, wanted: Sequence[Node]) -> list[int]:
        if not wanted:
            return []
        known = [node for node in traced_nodes(wanted, self._numbers) if node in self._numbers]
        stand_ins = {node: parameter(node.shape, node.dtype, "a stored value") for node in known}
        graph = CompiledGraph(substitute(wanted, stand_ins), [*stand_ins.values()], self._scalars)
        return self._add(graph, [self._numbers[node] for node in known], len(wanted))

    def _add(self, work: _Work, inputs: list[int], count: int) -> list[int]:
        outputs = list(range(self._count, self._count + count))
        self._count += count
        self._stages.append(_Stage(work, inputs, outputs))
        return outputs


def _carried(roots_by_stage: Sequence[Sequence[Node]]) -> list[list[Node]]:
    """For each stage, the nodes that it computes and that a later one reads."""
    homes: dict[Node, int] = {}
    carried: list[list[Node]] = [[] for _ in roots_by_stage]
    for stage, roots in enumerate(roots_by_stage):
        stack, seen = list(roots), set()
        while stack:
            node = stack.pop()
            if node in seen or not node.is_traced or node.kind in (PARAMETER, RESULT):
                continue
            seen.add(node)
            is_free = node.kind in (kinds.REINDEX, kinds.RESHAPE)
            is_earlier = homes.setdefault(node, stage) < stage
            if is_earlier and not is_free and node.nbytes <= _MAX_CARRIED_BYTES:
                carried[homes[node]].append(node)
            else:
                stack += node.args
    return carried
