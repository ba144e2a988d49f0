"""Brings an array's values to Python: as NumPy arrays, as numbers and as text."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.array.handle import Array, node_of
from shoal.graph.constants import value_of
from shoal.graph.node import CONSTANT, Node
from shoal.runtime.evaluation import evaluate
from shoal.runtime.reading import read, read_copy, read_into
from shoal.runtime.windows import corners

_MAX_BYTES_DOWNLOADED_TO_PRINT = 64 << 10


def shared(x: Array) -> NDArray[Any]:
    """A read-only NumPy array, with no copy where the target allows."""
    node = node_of(x)
    values = read(node, x._target)
    remember(x, node)
    return values


def owned(x: Array, keep: bool = True) -> NDArray[Any]:
    """A NumPy array of the caller's own. Without `keep`, `x` may stay pending."""
    node = node_of(x)
    values = read_copy(node, x._target, keep)
    remember(x, node)
    return values


def fill(x: Array, out: NDArray[Any]) -> None:
    node = node_of(x)
    read_into(node, x._target, out)
    remember(x, node)


def remember(x: Array, node: Node) -> None:
    """A view builds its node anew for each read, so it has to be told what was evaluated."""
    if x._node is None:
        x._view.remember(node)


def only_element(name: str, x: Array) -> Any:
    if x.size != 1:
        if name == "bool":
            raise ValueError(
                f"bool: the truth value of an array of shape {x.shape} is ambiguous; "
                "use x.any() or x.all()"
            )
        raise (ValueError if name == "item" else TypeError)(
            f"{name}: an array of shape {x.shape} is not one number; index or reduce it first"
        )
    if x._node and x._node.kind is CONSTANT:
        return value_of(x._node)
    return shared(x).item()


def as_index(x: Array) -> int:
    if x.shape or x.dtype.kind not in "iu":
        raise TypeError(
            f"index: only a 0-d integer array is an integer, not {x.dtype} of shape {x.shape}"
        )
    return int(x)


def represent(x: Array) -> str:
    if node_of(x).is_traced:
        return f"Array(<traced>, shape={x.shape}, dtype={x.dtype})"
    text = _text(x, separator=", ", prefix="Array(", suffix=",")
    hides_shape = "..." in text or (x.size == 0 and x.ndim > 1)
    return f"Array({text}, {f'shape={x.shape}, ' if hides_shape else ''}dtype={x.dtype})"


def as_text(x: Array) -> str:
    if node_of(x).is_traced:
        return represent(x)
    return _text(x) if x.ndim else str(shared(x))


def _text(x: Array, **layout: Any) -> str:
    if x._target.is_remote and x.nbytes > _MAX_BYTES_DOWNLOADED_TO_PRINT:
        options, node = np.get_printoptions(), node_of(x)
        if x.size > options["threshold"] and x._target.gateway:
            return np.array2string(
                _computed_corners(x, options["edgeitems"]), threshold=0, **layout
            )
        if x.size > options["threshold"]:
            evaluate([node], x._target)
            if (shown := corners(node, options["edgeitems"])) is not None:
                return np.array2string(shown, threshold=0, **layout)
    return np.array2string(shared(x), **layout)


def _computed_corners(x: Array, edge: int) -> NDArray[Any]:
    """`corners`, one at a time, so that an array too large to store is not computed."""
    if x._target.can_keep(x.nbytes):
        evaluate([node := node_of(x)], x._target)
        remember(x, node)
    sides = [
        (slice(edge + 1), slice(-max(edge, 1), None)) if n > 2 * edge + 1 else (slice(None),)
        for n in x.shape
    ]
    shown = np.empty([min(n, 2 * edge + 1) for n in x.shape], x.dtype)
    for corner in itertools.product(*sides):
        shown[corner] = shared(x[corner])
    return shown
