"""The arguments that every reduction takes: `axis`, `keepdims`, `out` and `where`."""

import functools
import math
from typing import NamedTuple

from numpy.typing import ArrayLike

from shoal.array import operands, outputs
from shoal.array.arguments import Axes, distinct_axes
from shoal.array.handle import Array, node_of, wrap
from shoal.array.outputs import Output
from shoal.graph import layout
from shoal.graph.dtypes import INT64
from shoal.graph.elementwise import Operand, apply, cast
from shoal.graph.node import Node, Shape
from shoal.graph.reductions import reduce


class Reducing(NamedTuple):
    """One call of a reduction."""

    name: str
    x: Array
    axes: tuple[int, ...]
    keepdims: bool
    out: Output
    selected: Node | None  # the elements that count, in the shape of `x`; None for all

    def without_nan(self) -> "Reducing":
        if self.x.dtype.kind not in "fc":
            return self
        is_number = apply("logical_not", [apply("isnan", [node_of(self.x)])])
        if self.selected is not None:
            is_number = apply("logical_and", [self.selected, is_number])
        return self._replace(selected=is_number)

    def fold(self, op: str, source: Node, neutral: Operand) -> Node:
        """`neutral` takes the place of the elements that do not count."""
        if self.selected is not None:
            source = apply("where", [self.selected, source, neutral])
        return reduce(op, source, self.axes)

    def population(self) -> int | Node:
        if self.selected is None:
            return math.prod([self.x.shape[axis] for axis in self.axes])
        return reduce("sum", cast(self.selected, INT64), self.axes)

    def finish(self, reduced: Node) -> Array:
        if not self.keepdims:
            reduced = layout.reshape(reduced, _without(reduced.shape, self.axes))
        result = wrap(reduced, self.x._target, is_scalar=True)
        if self.out is None:
            return result
        return outputs.deliver(self.name, result, self.out, "unsafe")


@functools.lru_cache(maxsize=1024)
def _without(shape: Shape, axes: tuple[int, ...]) -> Shape:
    return tuple(extent for axis, extent in enumerate(shape) if axis not in axes)


def reducing(
    name: str, x: ArrayLike, axis: Axes, keepdims: bool, out: Output, where: ArrayLike = True
) -> Reducing:
    if out is None and where is True:
        x, selected = operands.as_array(name, x), None
    else:
        with operands.shared_target(name, (x, out, where)):
            x = operands.as_array(name, x)
        if selected := outputs.mask(name, where, x._target):
            operands.check_broadcast(name, selected.shape, x.shape)
            selected = layout.broadcast(selected, x.shape)
    return Reducing(name, x, distinct_axes(name, axis, x.ndim), keepdims, out, selected)
