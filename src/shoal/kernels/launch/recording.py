"""A launch in a traced function becomes a node, at which the compiled graph is cut.

It reads and writes its trace's sequence too, which keeps launches in order, and keeps one that only
prints or asserts from being dropped.
"""

import math
from typing import Any

import numpy as np

from shoal.array import operands
from shoal.array.handle import Array, assign, node_of, wrap
from shoal.graph.node import Buffer, Node
from shoal.graph.site import current_site
from shoal.kernels.launch.binding import NAME, Binding, holder_of
from shoal.kernels.launch.plans import Plan
from shoal.runtime.launches import Launch, results_of
from shoal.targets.interface import KernelOutline, Target
from shoal.transforms.batching import UNMAPPABLE_LAUNCH
from shoal.transforms.tracing import current_trace, is_under_vmap


class _RecordedLaunch(Launch):
    def __init__(
        self, plan: Plan, chosen: Target | None, numbers: list[Any], positions: list[int]
    ) -> None:
        self._first, self._chosen, self._numbers = plan, chosen, numbers
        self._positions = positions  # of each memory, among the node's args
        self._plans = {plan.target: plan}
        self.written = sorted({positions[memory] for memory in plan.writes})
        self.sites = {0: current_site()}

    def target_for(self, home: Target) -> Target:
        return self._chosen or home

    def run_in_place(self, home: Target, buffers: list[Buffer]) -> None:
        self._plan(home).run([buffers[position] for position in self._positions], self._numbers)

    def outline(self, home: Target) -> list[KernelOutline]:
        plan = self._plan(home)
        read, written = (
            sum(math.prod(self.operands[n][0]) * self.operands[n][1].itemsize for n in positions)
            for positions in ({self._positions[m] for m in plan.compiled.reads}, self.written)
        )
        source = plan.target.outline_items(plan.program)
        name, why = plan.request.kernel.__name__, "an explicit kernel is never fused"
        return [KernelOutline(name, source, (0,), read, written, why)]

    def _plan(self, home: Target) -> Plan:
        target = self.target_for(home)
        if target not in self._plans:
            plan = Plan(self._first.request, target, self._first.compiled.captures)
            if not plan.writes <= self._first.writes:
                raise ValueError(
                    f"{NAME}: {plan.request.kernel.__name__} writes to more arguments on "
                    f"{target.name} than on {self._first.target.name}, where it was traced; "
                    f"trace it inside `with sh.target({target.name!r}):`"
                )
            self._plans[target] = plan
        return self._plans[target]


def record(plan: Plan, binding: Binding, home: Target, chosen: Target | None) -> None:
    _check_traceable(plan, binding)
    snapshots = binding.snapshots(plan.writes)
    holders = [
        holder_of(x) if isinstance(x, Array) else wrap(operands.to_node(NAME, x, home), home)
        for x in binding.memories
    ]
    # A view that is not a place in its base is written last, over the base's new contents.
    results = sorted(
        {id(holders[n]): holders[n] for n in plan.writes}.values(), key=lambda x: not x._node
    )
    if trace := current_trace.get():
        results.append(trace.sequence(home))
    args: list[Node] = [*map(node_of, results)]
    known = {id(x): position for position, x in enumerate(results)}
    positions = []
    for number, x in enumerate(holders):
        if number in snapshots or id(x) not in known:
            positions.append(len(args))
            args.append(node_of(x))
        else:
            positions.append(known[id(x)])
    launch = _RecordedLaunch(plan, chosen, binding.numbers, positions)
    launch.operands, launch.result_count = [(x.shape, x.dtype) for x in args], len(results)
    for x, node in zip(results, results_of(launch, args)):
        assign(x, node)


def _check_traceable(plan: Plan, binding: Binding) -> None:
    name = plan.request.kernel.__name__
    if binding.has_views:
        raise TypeError(
            f"{NAME}: a traced function cannot launch {name} on a sh.view; pass the function the "
            "NumPy array or a Shoal array, or launch outside it"
        )
    if any(isinstance(binding.memories[number], np.ndarray) for number in plan.writes):
        raise TypeError(
            f"{NAME}: {name} writes to a NumPy array that the traced function made or captured, "
            "which later calls would not see; pass it as an argument, or use a Shoal array"
        )
    if current_trace.get() is None and not plan.writes:
        raise ValueError(
            f"{NAME}: {name} writes to no array, so no result of sh.compile would run it; "
            "launch it in a function marked with @sh.jit"
        )
    if is_under_vmap():
        raise TypeError(UNMAPPABLE_LAUNCH)
