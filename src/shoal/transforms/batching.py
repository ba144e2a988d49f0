"""Rewrites a graph to work on a batch: one rule for each kind of node.

    sum(x[i] * w), for each i    ->    sum(x * broadcast(w), axis=1)

The batch is always the first axis. A node that does not depend on it is left as it is.
"""

from collections.abc import Mapping, Sequence

from shoal.array.arguments import check_rank
from shoal.graph import indexed, layout
from shoal.graph import node as kinds
from shoal.graph.constants import constant
from shoal.graph.dtypes import BOOL, INT64
from shoal.graph.elementwise import apply
from shoal.graph.layout import ALONG
from shoal.graph.loops import Loop
from shoal.graph.node import Axis, Node, Reduction, Scan, Shape, index, parameter
from shoal.graph.reductions import arg_reduce, reduce
from shoal.graph.rewriting import dependents, traced_nodes
from shoal.runtime.loops import run_or_record
from shoal.targets.interface import Target
from shoal.transforms.custom_batches import BatchedCall

# On a state that its own loop would never have reached, these can raise or run for ever.
_FALLIBLE = (kinds.CHECK, kinds.CALL, *kinds.CUTS)
UNMAPPABLE_LAUNCH = (
    "vmap: parallel_for_each cannot be mapped; give the kernel's extent and its arrays one more "
    "axis, and launch it once outside vmap"
)


class Batch:
    """The batched versions of `roots`, given those of some parameters."""

    def __init__(
        self, roots: Sequence[Node], inputs: Mapping[Node, Node], size: int, target: Target
    ) -> None:
        self._size, self._target = size, target
        self._batched = dict(inputs)
        self._final_states: dict[Node, list[Node]] = {}
        varying = set(inputs)
        for node in traced_nodes(roots):
            if varying.isdisjoint(node.args):
                continue
            varying.add(node)
            if node.kind is kinds.LAUNCH:
                raise TypeError(UNMAPPABLE_LAUNCH)
            check_rank("vmap", len(node.shape) + 1)
            if node.kind is kinds.LOOP:
                self._final_states[node] = self._loop(node.attr, node.args) if size else []
                continue
            if node.kind is kinds.CUSTOM:
                mapped = [n for n, arg in enumerate(node.args) if arg in self]
                args = [self._batched.get(arg, arg) for arg in node.args]
                self._final_states[node] = BatchedCall(node.attr, size, mapped).record(args)
                continue
            self._batched[node] = batched = self._rule(node, (size, *node.shape))
            batched.site = batched.site or node.site

    def __contains__(self, node: Node) -> bool:
        return node in self._batched

    def of(self, node: Node) -> Node:
        """With the batch axis, along which it is repeated if it does not vary."""
        return self._batched.get(node) or self._repeated(node)

    def _repeated(self, node: Node) -> Node:
        return layout.reindex(node, (self._size, *node.shape), ALONG[1 : len(node.shape) + 1])

    def _rule(self, node: Node, shape: Shape) -> Node:
        if 0 in shape:
            return layout.full(shape, 0, node.dtype)
        if node.kind is kinds.RESULT:
            return self._final_states[node.args[0]][int(node.attr)]
        attr, args = node.attr, [self.of(arg) for arg in node.args]
        match node.kind:
            case kinds.MAP:
                args = [self._operand(arg, shape) for arg in node.args]
            case kinds.REINDEX:
                return self._reindex(node, shape)
            case kinds.RESHAPE:
                return layout.reshape(args[0], shape)
            case kinds.CONCAT:
                attr += 1
            case kinds.UPDATE:
                attr = ((0, 1), *attr)
            case kinds.REDUCE:
                attr = Reduction(attr.op, (1, *attr.blocks))
            case kinds.SCAN:
                attr = Scan(attr.op, attr.axis + 1)
            case kinds.GATHER if node.args[0] in self:
                args.insert(1, indexed.along(shape, 0))
            case kinds.GATHER:
                args[0] = node.args[0]
            case kinds.SCATTER:
                args.insert(2, indexed.along(args[1].shape, 0))
            case _:  # these treat every leading axis alike
                assert node.kind in (kinds.CHECK, kinds.STORE, kinds.CALL), node.kind
        return Node(node.kind, attr, tuple(args), shape, node.dtype)

    def _operand(self, arg: Node, shape: Shape) -> Node:
        if arg.shape:
            return self.of(arg)
        return _per_lane(self._batched[arg], shape) if arg in self else arg

    def _reindex(self, node: Node, shape: Shape) -> Node:
        source, fill = node.args[0], node.args[1] if node.args[1:] else None
        moved = [
            Axis(tuple((a + 1, step) for a, step in terms), *rest) for terms, *rest in node.attr
        ]
        axes = (ALONG[0], *moved)
        if fill is None or fill not in self:
            return layout.reindex(self.of(source), shape, axes, fill)
        everywhere = layout.full(source.shape, True, BOOL)
        is_inside = layout.reindex(everywhere, node.shape, node.attr, constant(False, BOOL))
        inside = layout.reindex(self.of(source), shape, axes, constant(0, node.dtype))
        return apply("where", [is_inside, inside, _per_lane(self.of(fill), shape)])

    def _loop(self, loop: Loop, args: Sequence[Node]) -> list[Node]:
        """The final state, all of it with the batch axis."""
        if loop.counter and (args[-2] in self or args[-1] in self):
            return self._loop(*_with_condition(loop, args))[1:]
        varying = _varying_parameters(loop, {p for p, a in zip(loop.parameters, args) if a in self})
        wide = {p: parameter((self._size, *p.shape), p.dtype, p.attr) for p in varying}
        condition = loop.condition
        tests = Batch([condition] if condition else [], wide, self._size, self._target)
        if condition and condition in tests:
            is_active = tests.of(condition)
            next_state = self._step_of_active_lanes(loop, wide, is_active)
            condition = layout.reshape(reduce("sum", is_active, [0]), ())
        else:
            body = Batch(loop.next_state, wide, self._size, self._target)
            next_state = [
                body.of(n) if p in wide else n for p, n in zip(loop.state, loop.next_state)
            ]
        state = tuple(wide.get(p, p) for p in loop.state)
        invariants = tuple(wide.get(p, p) for p in loop.invariants)
        inputs = [self.of(arg) if p in wide else arg for p, arg in zip(loop.parameters, args)]
        batched = Loop(state, invariants, tuple(next_state), loop.counter, condition)
        final = run_or_record(batched, [*inputs, *args[len(inputs) :]], self._target)
        return [node if p in wide else self._repeated(node) for p, node in zip(loop.state, final)]

    def _step_of_active_lanes(
        self, loop: Loop, wide: Mapping[Node, Node], is_active: Node
    ) -> list[Node]:
        """A lane that has finished keeps its state."""
        inputs = wide
        if any(node.kind in _FALLIBLE for node in traced_nodes(loop.next_state)):
            first_active = layout.reshape(arg_reduce("argmax", is_active, 0), ())
            lanes = apply("where", [is_active, index(self._size, INT64), first_active])
            inputs = {p: _take_lanes(node, lanes) for p, node in wide.items()}
        body = Batch(loop.next_state, inputs, self._size, self._target)
        return [
            apply("where", [_per_lane(is_active, wide[p].shape), body.of(node), wide[p]])
            for p, node in zip(loop.state, loop.next_state)
        ]


def _per_lane(values: Node, shape: Shape) -> Node:
    return layout.reindex(values, shape, (ALONG[0],))


def _take_lanes(node: Node, lanes: Node) -> Node:
    others = [indexed.along(node.shape, axis) for axis in range(1, len(node.shape))]
    return indexed.gather(node, [_per_lane(lanes, node.shape), *others], node.shape)


def _varying_parameters(loop: Loop, varying: set[Node]) -> set[Node]:
    """A part of the state varies if it ever comes to depend on one that does."""
    roots = [*loop.next_state, *([loop.condition] if loop.condition else [])]
    while True:
        reached = dependents(roots, varying)
        if loop.condition in reached:
            return varying | set(loop.state)
        more = {p for p, node in zip(loop.state, loop.next_state) if node in reached}
        if more <= varying:
            return varying
        varying = varying | more


def _with_condition(loop: Loop, args: Sequence[Node]) -> tuple[Loop, list[Node]]:
    """A counted loop as one whose counter is the first part of its state."""
    assert loop.counter
    *others, lower, upper = args
    limit = parameter((), INT64, "upper")
    rewritten = Loop(
        (loop.counter, *loop.state),
        (*loop.invariants, limit),
        (apply("add", [loop.counter, 1]), *loop.next_state),
        condition=apply("less", [loop.counter, limit]),
    )
    return rewritten, [lower, *others, upper]
