"""Views: a base array and a short chain of steps, which are undone in order to write.

A view holds no node of its base. It reads whichever is current, so the graph has no aliasing.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from shoal.graph import elementwise, indexed, layout
from shoal.graph.dtypes import DType
from shoal.graph.node import Axis, Node, Shape, c_strides, reindexed_strides
from shoal.graph.site import Site

if TYPE_CHECKING:
    from shoal.array.handle import Array


class Reindex(NamedTuple):
    """A slice, transpose, flip or broadcast. A writable one has at most one term on each axis."""

    shape: Shape
    axes: tuple[Axis, ...]

    def read(self, source: Node) -> Node:
        return layout.reindex(source, self.shape, self.axes)

    def reorders(self) -> bool:
        """Whether it transposes or flips."""
        last = 0
        for terms, _, _ in self.axes:
            if terms:
                axis, step = terms[0]
                if axis < last or step < 0:
                    return True
                last = axis
        return False

    def write(self, source: Node, value: Node) -> Node:
        inverse = [layout.FIRST] * len(self.shape)
        extents, region = [], []
        for source_axis, (terms, start, _) in enumerate(self.axes):
            extent = step = 1
            if terms:
                ((axis, step),) = terms
                extent, inverse[axis] = self.shape[axis], layout.ALONG[source_axis]
                if step < 0:
                    start += (extent - 1) * step
                    inverse[axis] = Axis(((source_axis, -1),), extent - 1)
            extents.append(extent)
            region.append((start, abs(step)))
        aligned = layout.reindex(value, tuple(extents), tuple(inverse))
        return layout.update(source, aligned, tuple(region))


class Reshape(NamedTuple):
    shape: Shape

    def read(self, source: Node) -> Node:
        return layout.reshape(source, self.shape)

    def write(self, source: Node, value: Node) -> Node:
        return layout.reshape(value, source.shape)


class Part(NamedTuple):
    """The "real" or the "imag" part of a complex array."""

    shape: Shape
    name: str

    def read(self, source: Node) -> Node:
        return elementwise.apply(self.name, [source])

    def write(self, source: Node, value: Node) -> Node:
        if self.name == "real":
            return elementwise.apply("complex", [value, elementwise.apply("imag", [source])])
        return elementwise.apply("complex", [elementwise.apply("real", [source]), value])


@dataclass(frozen=True)
class Pick:
    """One position along some axes, each given by a 0-d integer that is not known yet."""

    shape: Shape
    given: dict[int, Node]  # by axis; what makes two picks the same
    positions: dict[int, Node] = field(compare=False)  # the same, checked

    def read(self, source: Node) -> Node:
        return indexed.gather(source, self._indices(), self.shape)

    def write(self, source: Node, value: Node) -> Node:
        return indexed.scatter(source, self._indices(), value)

    def _indices(self) -> list[Node]:
        others = (indexed.along(self.shape, axis) for axis in range(len(self.shape)))
        axes = range(len(self.shape) + len(self.positions))
        return [self.positions.get(axis) or next(others) for axis in axes]


Step: TypeAlias = Reindex | Reshape | Part | Pick
_MAX_STEPS = 8  # past this, a view looks for a shorter way to its elements


class View:
    __slots__ = ("_last_read", "_stored", "base", "dtype", "is_writable", "shape", "site", "steps")

    def __init__(
        self, base: Array, steps: tuple[Step, ...], shape: Shape, dtype: DType, is_writable: bool
    ) -> None:
        self.base = base  # never a view itself
        self.steps = steps
        self.shape = shape
        self.dtype = dtype
        self.is_writable = is_writable
        # Of a transpose or a flip, which a target may refuse. Other views take their reader's line.
        self.site: Site | None = None
        # The base's version, and this view's elements as they were evaluated then.
        self._stored: tuple[int, Node] | None = None
        self._last_read = 0, 0  # the base's version, and the id of the node that was built from it

    def read(self) -> Node:
        version = self.base._version  # first, since another thread's write changes it last
        node = self.base._node
        assert node is not None
        if stored := self._stored:
            if stored[0] == version and not node.is_traced:
                return stored[1]
            self._stored = None
        for step in self.steps:
            node = step.read(node)
            if self.site and node.args and not node.site:
                node.site = self.site
        self._last_read = version, id(node)
        return node

    def written(self, value: Node) -> Node:
        """The base's contents once this view's elements are `value`."""
        assert self.base._node is not None
        sources = [self.base._node]
        if 0 in self.shape:
            return sources[0]
        for step in self.steps[:-1]:
            sources.append(step.read(sources[-1]))
        for step, source in zip(self.steps[::-1], sources[::-1]):
            value = step.write(source, value)
        return value

    def remember(self, node: Node) -> None:
        """Keeps what `read` just gave if it is stored. A pending node would pin the base's."""
        version, built = self._last_read  # the base may have been written during the evaluation
        if built == id(node) and node.buffer is not None and node is not self.base._node:
            self._stored = version, node

    def then(self, step: Step, dtype: DType, is_writable: bool) -> View:
        """A view of this view. Neighbouring steps of one kind merge."""
        *earlier, last = self.steps
        if type(step) is Reindex and type(last) is Reindex:
            step = Reindex(step.shape, layout.compose(last.axes, step.axes))
        elif not (type(step) is Reshape and type(last) is Reshape):
            earlier.append(last)
        is_writable = is_writable and self.is_writable
        view = View(self.base, (*earlier, step), step.shape, dtype, is_writable)
        view.site = self.site
        if len(view.steps) > _MAX_STEPS:
            view.steps = _shortened(self.base.shape, view.steps)
        return view

    def aliases(self, other: View) -> bool:
        """Whether both are writable, and show the same elements in the same order."""
        is_same = self.base is other.base and self.steps == other.steps
        return is_same and self.is_writable and other.is_writable

    def can_reshape(self, shape: Shape) -> bool:
        """Whether NumPy would reshape this view without a copy."""
        return 0 in shape or _reshaped_strides(self.shape, self.strides(), shape) is not None

    def strides(self) -> Shape:
        return self.position()[1]

    def position(self) -> tuple[int, Shape]:
        """The offset and strides in elements of the base, were it in C order. Not if it is empty.

        The offset leaves out what a `Pick` adds.
        """
        *_, (_, offset, strides) = _positions(self.base.shape, self.steps)
        return offset, strides


def _positions(before: Shape, steps: tuple[Step, ...]) -> Iterator[tuple[Shape, int, Shape]]:
    """The shape, offset and strides after each step."""
    offset, strides = 0, c_strides(before)
    for step in steps:
        if isinstance(step, Reindex):
            offset += sum([axis.offset * stride for axis, stride in zip(step.axes, strides)])
            strides = reindexed_strides(strides, step.axes, len(step.shape))
        elif isinstance(step, Reshape):
            strides = _reshaped_strides(before, strides, step.shape) or ()
        elif isinstance(step, Pick):
            strides = tuple([s for axis, s in enumerate(strides) if axis not in step.given])
        before = step.shape
        yield before, offset, strides


def _shortened(base: Shape, steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """The same view, so that a loop that reshapes and slices its own view stays linear."""
    if any(isinstance(step, Part | Pick) or 0 in step.shape for step in steps):
        return steps
    positions = list(_positions(base, steps))
    if any(len(shape) != len(strides) for shape, _, strides in positions):
        return steps
    shape, start, strides = positions[-1]
    order = [axis for axis, extent in enumerate(shape) if extent > 1 and strides[axis]]
    order.sort(key=lambda axis: -abs(strides[axis]))
    extents, spacing = tuple([shape[a] for a in order]), abs(strides[order[-1]]) if order else 1
    if [abs(strides[axis]) for axis in order] != [spacing * n for n in c_strides(extents)]:
        return steps[: positions.index(positions[-1]) + 1]
    # Its elements are one evenly spaced run of the base's, transposed and flipped.
    start += sum([(shape[axis] - 1) * min(0, strides[axis]) for axis in order])
    run = Reindex((math.prod(extents),), (Axis(((0, spacing),), start),))
    axes = [Axis(((a, -1),), shape[a] - 1) if strides[a] < 0 else layout.ALONG[a] for a in order]
    return Reshape((math.prod(base),)), run, Reshape(extents), Reindex(shape, tuple(axes))


def _reshaped_strides(before: Shape, strides: Shape, after: Shape) -> Shape | None:
    """None if an axis of `after` would span elements that are not evenly spaced."""
    runs: list[tuple[int, int]] = []  # (length, stride) of evenly spaced elements, innermost last
    for extent, stride in zip(before, strides):
        if runs and runs[-1][1] == extent * stride:
            runs[-1] = (runs[-1][0] * extent, stride)
        elif extent != 1:
            runs.append((extent, stride))
    result, left, stride = [], 1, 0
    for extent in reversed(after):
        if left == 1 and extent != 1:
            left, stride = runs.pop()
        if left % extent:
            return None
        result.append(stride)
        left, stride = left // extent, stride * extent
    return tuple(result[::-1])
