"""What each kind of node means, in NumPy."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.graph import node as kinds
from shoal.graph.node import Node, c_strides
from shoal.graph.ops import OPS, REDUCERS
from shoal.targets.failures import out_of_bounds
from shoal.targets.host.library import run_call
from shoal.targets.host.memory import pool

Values = Sequence[NDArray[Any]]


def compute(node: Node, args: Values) -> NDArray[Any]:
    match node.kind:
        case kinds.INDEX:
            return np.arange(node.shape[0], dtype=node.dtype)
        case kinds.MAP:
            return _map(node, args)
        case kinds.REINDEX:
            return _reindex(node, args)
        case kinds.RESHAPE:
            return args[0].reshape(node.shape)
        case kinds.CONCAT:
            return np.concatenate(args, node.attr)
        case kinds.UPDATE:
            result, spans = args[0].copy(), zip(node.attr, args[1].shape)
            result[tuple(slice(at, at + n * step, step) for (at, step), n in spans)] = args[1]
            return result
        case kinds.REDUCE:
            return _reduce(node, args)
        case kinds.SCAN:
            running: Any = OPS[REDUCERS[node.attr.op]].reference
            return np.asarray(running.accumulate(args[0], node.attr.axis, node.dtype))
        case kinds.CHECK:
            outside = (args[0] < -node.attr) | (args[0] >= node.attr)
            if outside.any():
                raise out_of_bounds(int(args[0][outside].flat[0]), node.attr)
            return np.asarray(args[0] % node.attr)
        case kinds.GATHER:
            return np.asarray(args[0][tuple(args[1:])])
        case kinds.SCATTER:
            return _scatter(node, args)
        case kinds.CALL:
            result = np.empty(node.shape, node.dtype)
            run_call(node.attr, args, result)
            return result
        case kinds.STORE:
            return args[0]
    raise AssertionError(f"no reference for a {node.kind} node")


def _map(node: Node, args: Values) -> NDArray[Any]:
    extra = (node.dtype,) if node.operation == "cast" else ()
    return np.asarray(node.attr.reference(*args, *extra), node.dtype)


def _reindex(node: Node, args: Values) -> NDArray[Any]:
    used = {axis for each in node.attr for axis, _ in each.terms}
    varying = [extent if axis in used else 1 for axis, extent in enumerate(node.shape)]
    pool.expect(math.prod(varying) * node.dtype.itemsize + 3 * 8 * sum(varying))  # and indices
    source, grid = args[0], np.indices(varying, sparse=True)
    indices, inside = [], np.array(True)
    for (terms, offset, mode), extent in zip(node.attr, source.shape):
        at = np.asarray(sum((step * grid[axis] for axis, step in terms), offset))
        if mode == "constant":
            inside = inside & (at >= 0) & (at < extent)
        if mode in ("edge", "constant"):
            at = at.clip(0, extent - 1)
        elif mode:  # one period, as np.pad lays it out
            period = {"wrap": extent, "symmetric": 2 * extent, "reflect": max(1, 2 * extent - 2)}
            at = np.pad(np.arange(extent), (0, period[mode] - extent), mode)[at % period[mode]]
        indices.append(at)
    result = source[tuple(indices)]
    return np.broadcast_to(np.where(inside, result, args[1]) if args[1:] else result, node.shape)


def _scatter(node: Node, args: Values) -> NDArray[Any]:
    base, values, *indices = args
    result = base.flatten()
    offsets = (index * stride for index, stride in zip(indices, c_strides(node.shape)))
    positions = sum(offsets, np.zeros(values.shape, np.int64)).ravel()
    if node.attr:
        combine: Any = OPS[node.attr].reference
        combine.at(result, positions, values.ravel())
    else:
        result[positions] = values.ravel()
    return result.reshape(node.shape)


def _reduce(node: Node, args: Values) -> NDArray[Any]:
    op, axes = node.attr.op, node.attr.axes
    if args[1:]:
        if not axes:
            return args[1]
        first = getattr(np, op)(args[0], axes[0], keepdims=True)
        return np.take_along_axis(args[1], first, axes[0])
    ufunc: Any = OPS[REDUCERS[op]].reference
    return np.asarray(ufunc.reduce(args[0], axes, dtype=node.dtype, keepdims=True))
