"""Nodes that move elements without changing them: reindex, reshape, concatenate, update.

Callers have checked their arguments. No non-empty node built here depends on an empty one, so
later passes need no special case for empty arrays.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

from shoal.graph.constants import constant
from shoal.graph.dtypes import DType
from shoal.graph.node import CONCAT, REINDEX, RESHAPE, UPDATE, Axis, Node, Shape

MAX_RANK = 64  # NumPy's limit
# `ALONG[n]` passes result axis n straight through.
ALONG = tuple(Axis(((axis, 1),)) for axis in range(MAX_RANK))
FIRST = Axis(())
_CACHED_SHAPES = 1024  # programs repeat their shapes, and a look-up is quicker than the sums
_MAX_SIZE = 2**63 - 1


class TooBigError(ValueError, MemoryError):
    """NumPy raises one or the other, by how much too big an array is."""


def check_size(name: str, shape: Shape) -> None:
    if math.prod(filter(None, shape)) > _MAX_SIZE:
        raise TooBigError(
            f"{name}: an array of shape {shape} is too big to index; it may have at most "
            "2^63 - 1 elements"
        )


def full(shape: Shape, value: Any, dtype: DType) -> Node:
    return broadcast(constant(value, dtype), shape)


@functools.lru_cache(maxsize=_CACHED_SHAPES)
def broadcast_shapes(name: str, *shapes: Shape) -> Shape:
    """NumPy's rule. `name` is the operation, for the error."""
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, extent in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = extent
            elif extent not in (1, result[axis]):
                listed = " and ".join(map(str, shapes))
                raise ValueError(f"{name}: shapes {listed} cannot be broadcast together")
    check_size(name, tuple(result))
    return tuple(result)


def broadcast(source: Node, shape: Shape) -> Node:
    if source.shape == shape:
        return source
    return reindex(source, shape, _broadcast_axes(source.shape, len(shape)))


@functools.lru_cache(maxsize=_CACHED_SHAPES)
def _broadcast_axes(source: Shape, rank: int) -> tuple[Axis, ...]:
    return tuple(FIRST if n == 1 else ALONG[a] for a, n in enumerate(source, rank - len(source)))


def transpose(source: Node, order: Sequence[int]) -> Node:
    shape = tuple(source.shape[axis] for axis in order)
    return reindex(source, shape, tuple(ALONG[order.index(axis)] for axis in range(len(order))))


def reindex(source: Node, shape: Shape, axes: tuple[Axis, ...], fill: Node | None = None) -> Node:
    """`fill` is the 0-d value outside the source, for axes in "constant" mode."""
    if fill is not None:
        if 0 in source.shape:
            return broadcast(fill, shape)
        return Node(REINDEX, axes, (source, fill), shape, source.dtype)
    inner = source.args
    if inner and source.kind is REINDEX and not any(axis.mode for axis in axes + source.attr):
        source, axes = inner[0], compose(source.attr, axes)
    if shape == source.shape and axes == ALONG[: len(shape)]:
        return source
    return Node(REINDEX, axes, (source,), shape, source.dtype)


@functools.lru_cache(maxsize=_CACHED_SHAPES)
def compose(first: tuple[Axis, ...], then: tuple[Axis, ...]) -> tuple[Axis, ...]:
    """Two reindexes without boundary modes, as one."""
    composed = []
    for terms, offset, _ in first:
        steps: dict[int, int] = {}
        for middle, scale in terms:
            offset += scale * then[middle].offset
            for axis, step in then[middle].terms:
                steps[axis] = steps.get(axis, 0) + scale * step
        composed.append(Axis(tuple(sorted(steps.items())), offset))
    return tuple(composed)


def reshape(source: Node, shape: Shape) -> Node:
    inner = source.args
    if inner and source.kind is RESHAPE:
        source = inner[0]
    if 0 in shape:
        return full(shape, 0, source.dtype)
    axes = _unit_axes_moved(source.shape, shape)
    if axes is None:
        return Node(RESHAPE, None, (source,), shape, source.dtype)
    return source if shape == source.shape else reindex(source, shape, axes)


@functools.lru_cache(maxsize=_CACHED_SHAPES)
def _unit_axes_moved(source: Shape, shape: Shape) -> tuple[Axis, ...] | None:
    """The reshape as a reindex, if it only adds and drops axes of length one."""
    if [n for n in shape if n != 1] != [n for n in source if n != 1]:
        return None
    long_axes = (ALONG[axis] for axis, extent in enumerate(shape) if extent != 1)
    return tuple(FIRST if n == 1 else next(long_axes) for n in source)


def concat(pieces: Sequence[Node], axis: int) -> Node:
    """The pieces share a dtype, and a shape apart from `axis`."""
    kept = tuple(piece for piece in pieces if piece.shape[axis]) or (pieces[0],)
    if len(kept) == 1:
        return kept[0]
    shape = list(kept[0].shape)
    shape[axis] = sum(piece.shape[axis] for piece in kept)
    check_size("concat", tuple(shape))
    return Node(CONCAT, axis, kept, tuple(shape), kept[0].dtype)


def update(base: Node, value: Node, region: tuple[tuple[int, int], ...]) -> Node:
    """`base` with `value` written over it. They share a dtype and a rank; steps are positive."""
    if value.shape == base.shape:
        return value
    if 0 in value.shape:
        return base
    region = tuple([(start, step if n > 1 else 1) for (start, step), n in zip(region, value.shape)])
    return Node(UPDATE, region, (base, value), base.shape, base.dtype)
