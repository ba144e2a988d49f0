"""Traces a function: finds the arrays that it captures, and keeps its writes away from them.

Recording reads `Array._node` directly, for speed. So, only while some thread is tracing, that slot
is replaced by a property. In the tracing thread, an array from outside the function then shows a
parameter in place of its node. Other threads see no change.

Traces nest: an array that an inner one captures is read in the outer one afterwards.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from shoal.array import operands, recording
from shoal.array.handle import Array, node_of, wrap
from shoal.graph.elementwise import Operand, Weak
from shoal.graph.guards import guarded
from shoal.graph.node import STORE, Node, parameter
from shoal.graph.site import current_site
from shoal.targets.forks import new_lock
from shoal.targets.interface import Target, entered_targets

_SLOT: Any = vars(Array)["_node"]
_lock = new_lock()
_traces: set["Trace"] = set()


@dataclass(eq=False)
class Captured:
    array: Array
    parameter: Node  # or the array's own node, if the trace shows that
    node: Node  # as the function has left it
    is_written: bool = False

    def write(self, node: Node) -> None:
        # `materialize` gives an array a new node, but no new contents.
        self.is_written |= node.kind is not STORE or node.args != (self.node,)
        self.node = node


@dataclass(eq=False)
class Trace:
    outer: "Trace | None"
    shows_captured: bool
    own: set[int] = field(default_factory=set)  # ids of the arrays that were made inside it
    captured: dict[int, Captured] = field(default_factory=dict)
    streams: dict[Any, Any] = field(default_factory=dict)  # the stand-in of each from outside
    _sequence: Array | None = None

    def capture(self, array: Array, node: Node) -> Captured:
        if id(array) not in self.captured:
            if self.shows_captured:
                stand_in = _as_seen(self.outer, array, node)
            else:
                stand_in = parameter(node.shape, node.dtype, "a captured array")
                stand_in.site = current_site()
            self.captured[id(array)] = Captured(array, stand_in, stand_in)
        return self.captured[id(array)]

    def sequence(self, target: Target) -> Array:
        """An empty array from outside every trace, written by each step that must not be dropped.

        Like any captured array that is written, it is an output of `jit` and a state of a loop.
        """
        if self.outer:
            return self.outer.sequence(target)
        if self._sequence is None:
            token = current_trace.set(None)
            try:
                self._sequence = wrap(operands.upload(np.empty(0, np.bool), target), target)
            finally:
                current_trace.reset(token)
        return self._sequence


current_trace: ContextVar[Trace | None] = ContextVar("current_trace", default=None)


def is_under_vmap() -> bool:
    trace = current_trace.get()
    while trace and not trace.shows_captured:
        trace = trace.outer
    return trace is not None


def _read(array: Array) -> Node | None:
    node: Node | None = _SLOT.__get__(array)
    return node and _as_seen(current_trace.get(), array, node)


def _as_seen(trace: Trace | None, array: Array, node: Node) -> Node:
    if trace is None or id(array) in trace.own:
        return node
    return trace.capture(array, node).node


def _write(array: Array, node: Node) -> None:
    trace = current_trace.get()
    if trace is not None and id(array) not in trace.own:
        try:
            trace.capture(array, _SLOT.__get__(array)).write(node)
            return
        except AttributeError:  # the slot is empty, so the array is being made
            trace.own.add(id(array))
    _SLOT.__set__(array, node)


@contextmanager
def tracing(shows_captured: bool = False) -> Iterator[Trace]:
    """With `shows_captured`, arrays from outside can be read as they are, but not changed."""
    trace = Trace(current_trace.get(), shows_captured)
    entered = entered_targets.get()
    try:
        with _lock:
            _traces.add(trace)
            cast(Any, Array)._node = property(_read, _write)
        current_trace.set(trace)
        yield trace
    finally:
        if current_trace.get() is trace:  # Ctrl-C may have come first, or put this off until later
            current_trace.set(trace.outer)
            entered_targets.set(entered)
        with _lock:
            _traces.discard(trace)
            if not _traces:
                cast(Any, Array)._node = _SLOT


def _weak_operators(name: str) -> tuple[Callable[[Any, Any], Any], ...]:
    def result(left: Any, right: Any) -> Array:
        if not all(type(x) in (bool, int, float, complex, TracedNumber) for x in (left, right)):
            return recording.apply(name, left, right)
        if name == "pow" and type(right) is int and right < 0:
            right = float(right)
        value = recording.apply(name, left, right)
        node = node_of(value)
        if name == "pow" and node.dtype.kind == "i" and isinstance(right, Array):
            # Python would give a float, but a dtype cannot depend on a value.
            error = ValueError("pow: an integer to a negative traced power; make the base a float")
            node = guarded(node, node_of(right < 0), error)
        return TracedNumber.of(node, value)

    return result, lambda self, other: result(other, self)


class TracedNumber(Array):
    """A Python number with no value yet. It, and plain arithmetic on it, promote as they would."""

    __slots__ = ()

    @staticmethod
    def of(node: Node, beside: Array) -> Array:
        return wrap(node, beside._target, is_scalar=True, kind=TracedNumber)

    def _operand(self) -> Operand:
        return Weak(node_of(self))

    __add__, __radd__ = _weak_operators("add")
    __sub__, __rsub__ = _weak_operators("subtract")
    __mul__, __rmul__ = _weak_operators("multiply")
    __truediv__, __rtruediv__ = _weak_operators("divide")
    __floordiv__, __rfloordiv__ = _weak_operators("floor_divide")
    __mod__, __rmod__ = _weak_operators("remainder")
    __pow__, __rpow__ = _weak_operators("pow")
    __and__, __rand__ = _weak_operators("bitwise_and")
    __or__, __ror__ = _weak_operators("bitwise_or")
    __xor__, __rxor__ = _weak_operators("bitwise_xor")
    __lshift__, __rlshift__ = _weak_operators("bitwise_left_shift")
    __rshift__, __rrshift__ = _weak_operators("bitwise_right_shift")
    __iand__, __ior__, __ixor__ = __and__, __or__, __xor__
    __ilshift__, __irshift__ = __lshift__, __rshift__
    __iadd__, __isub__, __imul__, __itruediv__ = __add__, __sub__, __mul__, __truediv__
    __ifloordiv__, __imod__, __ipow__ = __floordiv__, __mod__, __pow__

    def __neg__(self) -> Array:
        return TracedNumber.of(node_of(super().__neg__()), self)

    def __abs__(self) -> Array:
        return TracedNumber.of(node_of(super().__abs__()), self)

    def __invert__(self) -> Array:
        return TracedNumber.of(node_of(super().__invert__()), self)

    def __pos__(self) -> Array:
        return self
