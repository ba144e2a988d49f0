"""Sums of products, on nodes: by the target's BLAS where that pays, and otherwise fused."""

import math
from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

from shoal.array.calls import call
from shoal.graph import layout
from shoal.graph.dtypes import DType
from shoal.graph.elementwise import apply
from shoal.graph.node import Node, Shape
from shoal.graph.reductions import reduce

# Up to this many terms a result (colour channels, coordinates), a product is bound by memory, so
# fusing it with its neighbours gains more than BLAS's blocking would.
MAX_FUSED_TERMS = 8


class Factor(NamedTuple):
    """A node with a different label on each axis. Axes with equal labels have equal lengths."""

    node: Node
    labels: tuple[Hashable, ...]

    def extents(self, labels: Sequence[Hashable]) -> Shape:
        return tuple([self.node.shape[self.labels.index(label)] for label in labels])

    def arranged(self, labels: Sequence[Hashable]) -> Node:
        """With its axes in the order of `labels`, and one of length 1 for each that it lacks."""
        shape = tuple([self.extents([label])[0] if label in self.labels else 1 for label in labels])
        axes = tuple([layout.ALONG[labels.index(label)] for label in self.labels])
        return layout.reindex(self.node, shape, axes)

    def summed(self, kept: Collection[Hashable]) -> "Factor":
        """Summed over every other axis."""
        axes = [axis for axis, label in enumerate(self.labels) if label not in kept]
        if not axes:
            return self
        left = tuple([label for label in self.labels if label in kept])
        return Factor(layout.reshape(reduce("sum", self.node, axes), self.extents(left)), left)


def contract(a: Factor, b: Factor, kept: Collection[Hashable]) -> Factor:
    """The product of two factors of one dtype, summed over the labels that are not kept."""
    a, b = a.summed({*kept, *b.labels}), b.summed({*kept, *a.labels})
    batch = [label for label in a.labels if label in b.labels and label in kept]
    terms = [label for label in a.labels if label not in kept]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]
    height, depth, width = map(math.prod, (a.extents(rows), a.extents(terms), b.extents(columns)))
    if not _suits_blas(a.node.dtype, height, depth, width):
        labels = (*batch, *rows, *terms, *columns)
        products = apply("multiply", [a.arranged(labels), b.arranged(labels)])
        return Factor(products, labels).summed(kept)
    product = matrix_product(
        layout.reshape(a.arranged(batch + rows + terms), (*a.extents(batch), height, depth)),
        layout.reshape(b.arranged(batch + terms + columns), (*a.extents(batch), depth, width)),
    )
    shape = a.extents(batch + rows) + b.extents(columns)
    return Factor(layout.reshape(product, shape), (*batch, *rows, *columns))


def matrix_product(a: Node, b: Node) -> Node:
    """Of two stacks of matrices of one dtype, which are known to align and to broadcast."""
    batch = layout.broadcast_shapes("matmul", a.shape[:-2], b.shape[:-2])
    (height, depth), width = a.shape[-2:], b.shape[-1]
    shape = (*batch, height, width)
    if not _suits_blas(a.dtype, height, depth, width):
        a = layout.reshape(a, (*a.shape, 1))
        b = layout.reshape(b, (*b.shape[:-2], 1, depth, width))
        return layout.reshape(reduce("sum", apply("multiply", [a, b]), [len(batch) + 1]), shape)
    a, b = layout.broadcast(a, (*batch, height, depth)), layout.broadcast(b, (*batch, depth, width))
    if height != 1 and width != 1:
        return call("matmul", [a, b], shape, a.dtype)
    if height == 1:
        a, b = layout.transpose(b, [*range(len(batch)), len(batch) + 1, len(batch)]), a
    vectors = layout.reshape(b, (*batch, depth))
    return layout.reshape(call("matvec", [a, vectors], a.shape[:-1], a.dtype), shape)


def _suits_blas(dtype: DType, height: int, depth: int, width: int) -> bool:
    return dtype.kind in "fc" and depth > MAX_FUSED_TERMS and height * width > 1
