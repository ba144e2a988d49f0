"""`x[mask]`, deferred: all of `x` and the mask, until the selected elements alone are needed.

Element-wise operations work on all the elements and keep the mask, so `x[m] = g(y[m])` reaches
the assignment as `g(y)` and `m`, and becomes a `where`. Any other use reads `_node`, which is
unset until then; that evaluates the mask, and the selection is an ordinary array from there on.
"""

import functools
from collections.abc import Callable, Sequence
from contextvars import Context, copy_context
from typing import Any, NamedTuple, ParamSpec

import numpy as np

from shoal.array import compaction, operands, recording
from shoal.array.arguments import is_sequence
from shoal.array.handle import Array, node_of, wrap
from shoal.graph import indexed, layout
from shoal.graph.constants import constant
from shoal.graph.dtypes import BOOL, DType
from shoal.graph.elementwise import cast
from shoal.graph.node import PARAMETER, Node
from shoal.runtime.finiteness import checking_only
from shoal.runtime.reading import read
from shoal.targets.interface import Target

_P = ParamSpec("_P")
_ALL = slice(None)


class Deferred(NamedTuple):
    dense: Node  # with the mask's axes in place of the axis of selected elements
    mask: Node
    axis: int

    @property
    def trailing(self) -> int:
        return len(self.dense.shape) - self.axis - len(self.mask.shape)


class Selection(Array):
    __slots__ = ("_context", "_deferred", "_parent", "_witness")

    _deferred: Deferred | None
    # If this is a view of another selection: that one, what it held then, and the key.
    _parent: "tuple[Selection, Deferred, Any] | None"
    # A trace that captures a selection must see it as an array from outside. So it is compacted in
    # the context that made it, and an array made beside it shows a stand-in to any other trace.
    _context: Context
    _witness: tuple[Array, Node]

    def __getattr__(self, name: str) -> Any:
        if name != "_node":
            raise AttributeError(f"'Array' object has no attribute {name!r}", name=name, obj=self)
        self._context.copy().run(self._compact)
        return self._node

    def _compact(self) -> None:
        if self._parent:
            parent, _, key = self._parent
            self._view, self._node = Array.__getitem__(parent, key)._view, None
        elif state := self._deferred:
            self._node = node_of(wrap(_compacted(state, self._target), self._target))
        self._deferred = self._parent = None

    @property
    def dtype(self) -> DType:
        state = self._deferred
        return state.dense.dtype if state else super().dtype

    @property
    def ndim(self) -> int:
        state = self._deferred
        return state.axis + 1 + state.trailing if state else super().ndim

    def copy(self) -> Array:
        state = deferred(self)
        return _selection(state, self._target) if state else super().copy()

    __copy__ = copy

    def __repr__(self) -> str:
        if (state := self._deferred) and state.mask.is_traced:
            return f"Array(<traced selection>, dtype={self.dtype})"
        return super().__repr__()

    def __getitem__(self, key: Any) -> Array:
        """Stays deferred if the key keeps every selected element, as `[:, None]` does."""
        state = deferred(self)
        items = _one_item_per_axis(key, self.ndim) if state else None
        if state is None or items is None:
            return super().__getitem__(key)
        at = [n for n, item in enumerate(items) if item is not None][state.axis]
        if type(items[at]) is not slice or items[at] != _ALL:
            return super().__getitem__(key)
        dense_key = (*items[:at], *[_ALL] * len(state.mask.shape), *items[at + 1 :])
        dense = wrap(state.dense, self._target)[dense_key]
        result = select(dense, state.mask, sum([type(item) is not int for item in items[:at]]))
        if dense._node is None:
            result._parent = self, state, key
        return result


def select(dense: Array, mask: Node, axis: int) -> Selection:
    """The elements of `dense` where `mask`, laid over its axes from `axis` on, is true."""
    return _selection(Deferred(node_of(dense), mask, axis), dense._target)


def deferred(x: Any) -> Deferred | None:
    """What a selection holds, if it has not been compacted and can be used as it is."""
    if type(x) is not Selection or x._deferred is None:
        return None
    if x._parent and deferred(x._parent[0]) is not x._parent[1]:
        return None
    witness, node = x._witness
    return x._deferred if witness._node is node else None


def aligned(value: Array, mask: Node, trailing: int) -> Array | None:
    """`value` as an operand for the dense elements of a selection, if it can be one.

    It can if it is selected by the same mask, or is the same for every selected element.
    """
    if state := deferred(value):
        is_alike = state.trailing == trailing and _are_equal(state.mask, mask, value._target)
        if is_alike:
            return wrap(state.dense, value._target)
    shape, axis = value.shape, value.ndim - trailing - 1
    if axis < 0:
        return value
    if shape[axis] != 1:
        return None
    spread = (*shape[:axis], *[1] * len(mask.shape), *shape[axis + 1 :])
    return wrap(layout.reshape(node_of(value), spread), value._target)


def mapped(name: str, function: Callable[..., Array], values: Sequence[Any]) -> Array | None:
    """An element-wise function of `values`, if they hold a selection that can stay deferred."""
    state = next(filter(None, map(deferred, values)), None)
    if state is None:
        return None
    target, dense = operands.shared_target(name, values), []
    for value in values:
        if isinstance(value, Array) or is_sequence(value):
            if not isinstance(value, Array):
                value = wrap(operands.to_node(name, value, target), target)
            if (value := aligned(value, state.mask, state.trailing)) is None:
                return None
        dense.append(value)
    with checking_only(state.mask, state.trailing):
        result = function(*dense)
    return select(result, state.mask, result.ndim - state.trailing - len(state.mask.shape))


def deferring(function: Callable[_P, Array]) -> Callable[_P, Array]:
    """Marks a function as element-wise in all its array arguments."""

    @functools.wraps(function)
    def call(*args: _P.args, **options: _P.kwargs) -> Array:
        if Selection not in map(type, args) or options.get("out") is not None:
            return function(*args, **options)
        if options.get("device") is not None or options.get("copy") is False:
            return function(*args, **options)

        def on_dense(*values: Any) -> Array:
            named: Any = dict(zip(options, values[len(args) :]))
            positional: Any = values[: len(args)]
            return function(*positional, **named)

        result = mapped(function.__name__, on_dense, (*args, *options.values()))
        return function(*args, **options) if result is None else result

    return call


def overwrite(name: str, x: Array, result: Array) -> bool:
    """The end of `x += y`, if `x` and `x + y` are both deferred."""
    before, after = deferred(x), deferred(result)
    if not (before and after and isinstance(x, Selection)) or x._parent:
        return False
    if x._context != copy_context():  # a trace has to see a write to an array from outside
        return False
    recording.check_output(name, after.dense, before.dense.shape, before.dense.dtype)
    x._deferred = before._replace(dense=cast(after.dense, before.dense.dtype))
    return True


def _selection(state: Deferred, target: Target) -> Selection:
    x, node = object.__new__(Selection), constant(False, BOOL)
    x._deferred, x._parent, x._target, x._version, x._is_scalar = state, None, target, 0, False
    x._context, x._witness = copy_context(), (wrap(node, target), node)
    return x


def _compacted(state: Deferred, target: Target) -> Node:
    dense, mask, axis = state
    found = compaction.flat_positions("indexing with a mask", mask, target)
    before, after = dense.shape[:axis], dense.shape[axis + len(mask.shape) :]
    shape = (*before, found.size, *after)
    indices = [indexed.along(shape, number) for number in range(len(shape))]
    indices[axis] = layout.reshape(found, found.shape + (1,) * len(after))
    return indexed.gather(layout.reshape(dense, (*before, mask.size, *after)), indices, shape)


def _one_item_per_axis(key: Any, ndim: int) -> list[Any] | None:
    """The key without its ellipsis, unless it has arrays that would move axes or be masks."""
    items = list(key) if isinstance(key, tuple) else [key]
    others = [i for i in items if i is not None and i is not ... and type(i) is not slice]
    is_basic = all(type(item) is int for item in others)
    if not is_basic and (len(others) > 1 or not _is_integer_vector(others[0])):
        return None
    ellipses = [n for n, item in enumerate(items) if item is ...]
    missing = ndim - sum([item is not None and item is not ... for item in items])
    if missing < 0 or len(ellipses) > 1:
        return None
    at = ellipses[0] if ellipses else len(items)
    return [*items[:at], *[_ALL] * missing, *items[at + 1 :]]


def _is_integer_vector(item: Any) -> bool:
    if isinstance(item, Array | np.ndarray):
        return item.ndim == 1 and item.dtype.kind in "iu"
    return isinstance(item, list | tuple) and all(type(each) is int for each in item)


def _are_equal(first: Node, second: Node, target: Target) -> bool:
    """Whether two masks are the same computation, as when `x > 0` is written twice."""
    pairs, seen = [(first, second)], set()
    while pairs:
        pair = a, b = pairs.pop()
        if a is b or pair in seen:
            continue
        seen.add(pair)
        a_args, b_args = a.args, b.args
        if a.shape != b.shape or a.dtype is not b.dtype or a.kind is PARAMETER:
            return False
        if a.buffer is not None and b.buffer is not None:  # one NumPy mask, passed twice
            if a.dtype is not BOOL or not np.array_equal(read(a, target), read(b, target)):
                return False
        elif a.buffer or b.buffer or (a.kind, a.attr, len(a_args)) != (b.kind, b.attr, len(b_args)):
            return False
        else:
            pairs += zip(a_args, b_args)
    return True
