"""Rewrites a graph into the forms that stream best, and refuses the nodes that never can.

f(pad(x))              ->    pad(f(x))        so no clock is spent on the border
windows @ w            ->    sum(windows * w)
sum(x, (0, 2, 3))      ->    one reduction for the short axes, and one for each run of others
"""

import math
from collections.abc import Collection
from dataclasses import dataclass

from shoal.graph import layout
from shoal.graph import node as kinds
from shoal.graph.capture import Graph
from shoal.graph.dtypes import FLOAT64
from shoal.graph.node import Node, Reduction, Shape
from shoal.graph.ops import OPS
from shoal.targets.failures import name_in_errors
from shoal.targets.fpga.circuit import Bindings
from shoal.targets.fpga.streaming.refusals import refusal
from shoal.targets.fpga.streaming.roles import built_in_inputs
from shoal.targets.fpga.streaming.views import reshape_groups

# A reduction gets an operator for each term, and no accumulator, along an axis of up to this many:
_CHANNELS = 4  # always
_PRODUCTS = 8  # if its terms outnumber the elements that they come from
_KNOWN_TERMS = 128  # if none comes from a stream
_WINDOW = 1024  # if they come from sliding windows
_LONGEST_AXIS = 1 << 24  # a view lists each position
_LARGEST_TABLE = 1 << 20


@dataclass(frozen=True)
class Traits:
    entry: int
    is_known: bool = False  # any element can be computed from its index, scalars and tables
    volume: int = 0  # roughly, how many streamed elements its own are made from
    has_windows: bool = False
    is_unrolled: bool = False  # of a reduction
    streamed: frozenset[int] = frozenset()  # the inputs that reach it through no accumulator
    accumulated: frozenset[int] = frozenset()  # and those that reach it through one


class Prepared:
    def __init__(self, graph: Graph, bindings: Bindings) -> None:
        self._nodes = nodes = graph.nodes()
        self.built_in = built_in_inputs(nodes, bindings)
        self.traits: dict[Node, Traits] = {}
        self._entry = 0
        copies: dict[Node, Node] = {}
        needed = {nodes[entry] for entry in graph.outputs if nodes[entry].size}
        for node in reversed(nodes):
            needed.update(node.args if node in needed else ())
        self._check_dtypes(needed, graph.outputs)
        for self._entry, node in enumerate(nodes):
            if node in needed:
                copies[node] = self._rewritten(node, tuple(copies[arg] for arg in node.args))
        self.outputs = [copies.get(nodes[entry], nodes[entry]) for entry in graph.outputs]

    def is_inflated(self, node: Node) -> bool:
        """Whether it repeats elements, as windows and broadcasts do."""
        return self.traits[node].volume < node.size

    def operation(self, entry: int) -> str:
        return name_in_errors(self._nodes, entry)

    def _check_dtypes(self, needed: Collection[Node], outputs: Collection[int]) -> None:
        """A float64 constant may yet be rounded before any use, so its stage decides on it."""
        for entry, node in enumerate(self._nodes):
            judged = [
                n for n in (node, *node.args) if n.kind != kinds.CONSTANT or n.dtype.kind == "c"
            ]
            wrong = [n.dtype for n in judged if n.dtype.kind == "c" or n.dtype is FLOAT64]
            if wrong and node in needed and (node.args or entry in outputs):
                advice = "use float32 or an integer dtype, as in astype(sh.float32)"
                reason = f"has no {wrong[0]}"
                if node.operation == "cast" and node.dtype is wrong[0]:
                    reason += f", which this line makes from {node.args[0].dtype}"
                raise refusal(entry, self.operation(entry), reason, advice)

    def _rewritten(self, node: Node, args: tuple[Node, ...]) -> Node:
        self._check(node)
        match node.kind:
            case kinds.STORE:
                return args[0]
            case kinds.MAP:
                return self._mapped(node, args, node.shape)
            case kinds.RESHAPE:
                return self._reshaped(args[0], node.shape)
            case kinds.REDUCE:
                return self._reduced(node.attr.op, args, list(node.attr.axes))
            case kinds.CALL if node.attr.name == "matvec" and self.traits[args[0]].has_windows:
                return self._convolved(*args)
            case kinds.CALL:
                name = node.attr.name.replace("matvec", "matmul")
                raise refusal(self._entry, name, "cannot stream it, as it needs the whole array")
            case kinds.SCATTER:
                raise refusal(
                    self._entry, "scatter", "cannot write to positions that come from an array"
                )
            case kinds.GATHER if not self.traits[args[0]].is_known:
                raise refusal(
                    self._entry,
                    "indexing",
                    f"cannot gather from a stream of shape {args[0].shape}, which passes in order",
                    "use slices or shifts by Python integers, or make the table a constant array",
                )
        return self._add(Node(node.kind, node.attr, args, node.shape, node.dtype))

    def _check(self, node: Node) -> None:
        if node.kind == kinds.BUFFER and node.attr.number in self.built_in:
            if node.size > _LARGEST_TABLE:
                reason = f"cannot build in a constant of shape {node.shape}"
                raise refusal(self._entry, "asarray", reason, "make it a parameter")
        elif max(node.shape, default=0) > _LONGEST_AXIS:
            reason = f"takes at most {_LONGEST_AXIS} elements along an axis, not {node.shape}"
            raise refusal(self._entry, "streaming", reason, "send it as several frames")

    def _mapped(self, node: Node, args: tuple[Node, ...], shape: Shape) -> Node:
        arrays = {arg for arg in args if arg.shape}
        if len(arrays) == 1 and all(self.traits[a].is_known == (not a.shape) for a in args):
            (moved,) = arrays
            grows = moved.kind == kinds.REINDEX and moved.size > moved.args[0].size
            if grows or moved.kind == kinds.RESHAPE:
                inner = tuple(
                    self._mapped(node, tuple(x if a is moved else a for a in args), x.shape)
                    for x in moved.args
                )
                return self._add(Node(moved.kind, moved.attr, inner, shape, node.dtype))
        result = self._add(Node(kinds.MAP, node.attr, args, shape, node.dtype))
        streamed = self.traits[result].streamed
        for traits in map(self.traits.__getitem__, args):
            if traits.volume < result.size and traits.accumulated & streamed - traits.streamed:
                raise refusal(
                    self._entry,
                    node.attr.name,
                    "cannot broadcast a reduction back over its own input, which has gone by",
                    "return the reduction, and pass it in with the next frame",
                )
        return result

    def _reshaped(self, source: Node, shape: Shape) -> Node:
        """Axes are joined and then split, since a view follows only one of those at a time."""
        source = source.args[0] if source.kind == kinds.RESHAPE else source
        groups = reshape_groups(source.shape, shape)
        if any(these[1:] and those[1:] for these, those in groups):
            joined = tuple(math.prod(source.shape[axis] for axis in these) for these, _ in groups)
            source = self._add(Node(kinds.RESHAPE, None, (source,), joined, source.dtype))
        return self._add(Node(kinds.RESHAPE, None, (source,), shape, source.dtype))

    def _convolved(self, windows: Node, weights: Node) -> Node:
        shape = windows.shape
        axes = (*layout.ALONG[: len(shape) - 2], layout.ALONG[len(shape) - 1])
        spread = self._add(Node(kinds.REINDEX, axes, (weights,), shape, weights.dtype))
        terms = self._add(Node(kinds.MAP, OPS["multiply"], (windows, spread), shape, spread.dtype))
        return self._reshaped(self._reduced("sum", (terms,), [len(shape) - 1]), shape[:-1])

    def _reduced(self, op: str, args: tuple[Node, ...], axes: list[int]) -> Node:
        source = args[0]
        if source.kind == kinds.RESHAPE and math.prod(source.shape[a] for a in axes) == source.size:
            inner = source.args[0]
            args = (inner, *(self._reshaped(arg, inner.shape) for arg in args[1:]))
            everything = [axis for axis, extent in enumerate(inner.shape) if extent > 1]
            return self._reshaped(self._reduced(op, args, everything), (1,) * len(source.shape))
        short = self._unrolled_axes(source, axes)
        if short == axes or (short and not args[1:]):
            args = (self._reduction(op, args, short, is_unrolled=True),)
            axes = [axis for axis in axes if axis not in short]
        traits = self.traits[args[0]]
        if axes and args[0].size > _PRODUCTS * traits.volume > 0 and not traits.has_windows:
            reason = f"cannot stream {source.shape} terms, which need each element many times"
            raise refusal(self._entry, "matmul" if op == "sum" else op, reason)
        while axes:
            kept = [a for a in range(axes[-1]) if a not in axes and args[0].shape[a] > 1]
            run = [axis for axis in axes if axis > max(kept, default=-1)]
            args, axes = (self._reduction(op, args, run, is_unrolled=False),), axes[: -len(run)]
        return args[0]

    def _unrolled_axes(self, source: Node, axes: list[int]) -> list[int]:
        traits, shape = self.traits[source], source.shape
        if traits.is_known:
            return axes if math.prod(shape[axis] for axis in axes) <= _KNOWN_TERMS else []
        repeats, terms, chosen = source.size / traits.volume, 1, []
        for axis in sorted(axes, key=lambda axis: (shape[axis], -axis)):
            is_window = traits.has_windows and repeats / terms >= math.sqrt(shape[axis])
            longest = _WINDOW if is_window else _PRODUCTS if repeats > 1 else _CHANNELS
            if shape[axis] <= longest and terms * shape[axis] <= _WINDOW:
                terms *= shape[axis]
                chosen.append(axis)
        return sorted(chosen)

    def _reduction(
        self, op: str, args: tuple[Node, ...], axes: Collection[int], is_unrolled: bool
    ) -> Node:
        blocks = tuple(n if axis in axes else 1 for axis, n in enumerate(args[0].shape))
        shape = tuple(n // block for n, block in zip(args[0].shape, blocks))
        node = Node(kinds.REDUCE, Reduction(op, blocks), args, shape, args[-1].dtype)
        return self._add(node, is_unrolled)

    def _add(self, node: Node, is_unrolled: bool = False) -> Node:
        args = [self.traits[arg] for arg in node.args]
        streamed = frozenset[int]().union(*(arg.streamed for arg in args))
        accumulated = frozenset[int]().union(*(arg.accumulated for arg in args))
        is_known = all(arg.is_known for arg in args) and node.kind not in (kinds.SCAN, kinds.CHECK)
        if node.kind == kinds.BUFFER and node.shape and node.attr.number not in self.built_in:
            is_known, streamed = False, frozenset([node.attr.number])
        elif node.kind == kinds.REDUCE and not is_unrolled:
            is_known, streamed, accumulated = False, frozenset(), accumulated | streamed
        volume = min(_footprint(node), max((arg.volume for arg in args), default=0)) or node.size
        overlaps = node.kind == kinds.REINDEX and any(axis.terms[1:] for axis in node.attr)
        has_windows = overlaps or node.kind == kinds.CONCAT or any(a.has_windows for a in args)
        self.traits[node] = Traits(
            self._entry,
            is_known,
            0 if is_known else volume,
            has_windows and not is_known and volume < node.size,
            is_unrolled,
            streamed,
            accumulated,
        )
        return node


def _footprint(node: Node) -> int:
    """At most how many different elements it has."""
    if node.kind != kinds.REINDEX:
        return node.size
    reaches = (
        min(extent, 1 + sum(abs(step) * (node.shape[axis] - 1) for axis, step in terms))
        for (terms, _, _), extent in zip(node.attr, node.args[0].shape)
    )
    return min(node.size, math.prod(reaches))
