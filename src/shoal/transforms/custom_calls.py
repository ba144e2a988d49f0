"""One call of a user's operation: finds the implementation, runs it and checks its results."""

import contextvars
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from shoal.array.handle import Array, node_of
from shoal.errors import UnsupportedError
from shoal.graph.dtypes import DType
from shoal.graph.node import Buffer, Shape
from shoal.graph.site import Site, describe
from shoal.runtime.blame import located
from shoal.runtime.custom import CustomCall
from shoal.runtime.evaluation import buffer_on, checkpoint, evaluate
from shoal.runtime.launches import dense_on, private_copy
from shoal.targets import events, native, registry
from shoal.targets.forks import new_lock
from shoal.targets.interface import KernelOutline, Target

HOST = "host"
Form: TypeAlias = tuple[Shape, DType]


@dataclass(frozen=True)
class Implementation:
    function: Callable[..., Any]
    # It may return the same scratch array each time, so calls must not overlap.
    lock: AbstractContextManager[Any] = field(default_factory=new_lock)


@dataclass(eq=False)
class RecordedCall(CustomCall):
    name: str
    site: Site
    operands: Sequence[Form]
    results: Sequence[Form]
    is_single: bool  # the one result is not in a tuple
    options: Mapping[str, Any]
    implementations: Mapping[str, Implementation]  # the operation's own, which may grow

    def lock_for(self, target: Target) -> AbstractContextManager[Any]:
        return self._chosen(target)[0].lock

    def run(self, target: Target, args: list[Buffer], owned: Sequence[int] = ()) -> list[Buffer]:
        if before_kernel := checkpoint.get():
            before_kernel()
        implementation, place = self._chosen(target)
        owned = self.written if place.shares_buffers else owned
        buffers = [
            dense_on(arg if n in owned else private_copy(arg, *form, place), *form, place)
            for n, (arg, form) in enumerate(zip(args, self.operands))
        ]
        try:
            with implementation.lock:
                # It starts afresh: no trace, `fast_math` or `check_finite` of the caller's applies.
                results = contextvars.Context().run(
                    self._call, implementation.function, buffers, place, self._label(target, place)
                )
        except Exception as error:
            _add_line(error, f"in {self.name}, written at {describe(self.site)}")
            raise
        return [dense_on(result, *form, target) for result, form in zip(results, self.results)]

    def outline(self, target: Target) -> list[KernelOutline]:
        implementation, place = self._chosen(target)
        function, label = implementation.function, self._label(target, place)
        source = f"// {label}: calls {getattr(function, '__qualname__', function)}"
        read, written = (
            sum(math.prod(shape) * dtype.itemsize for shape, dtype in forms)
            for forms in (self.operands, self.results)
        )
        why = "a custom operation is never fused"
        return [KernelOutline(label, source, (0,), read, written, why)]

    def _chosen(self, target: Target) -> tuple[Implementation, Target]:
        """And the target whose arrays it takes."""
        kind = target.name.partition(":")[0]
        if not target.runs_custom_ops:
            raise self._unsupported(
                f"the {target.name} target cannot run a custom operation; write it with array "
                "operations or sh.vectorize, or use another target"
            )
        for shape, dtype in (*self.operands, *self.results):
            if (dtype if shape else target.precision(dtype)) not in target.dtypes:
                raise self._unsupported(f"the {target.name} target has no {dtype}; use another")
        for name in (target.name, kind, *(["cpu"] if kind == "reference" else [])):
            if name in self.implementations:
                return self.implementations[name], target
        if HOST in self.implementations:
            return self.implementations[HOST], registry.target(
                "cpu"
            ) if target.is_remote else target
        own = f"with @{self.name}.register({kind!r}), or one for {HOST!r}, which takes NumPy arrays"
        if target.gateway:
            own = f"for {HOST!r}, which gathers its operands into this process, or use sh.vectorize"
        raise self._unsupported(
            f"there is no implementation for the {target.name} target (it has "
            f"{', '.join(map(repr, self.implementations)) or 'none'}); add one {own}"
        )

    def _unsupported(self, message: str) -> Exception:
        return located(UnsupportedError(f"{self.name}: {message}"), self.site)

    def _label(self, target: Target, place: Target) -> str:
        return self.name if place is target else f"{self.name}, by a round trip through the host"

    def _call(
        self, function: Callable[..., Any], buffers: list[Buffer], place: Target, label: str
    ) -> list[Buffer]:
        with place, place.native_calls():
            args = [
                place.to_native(buffer, shape, place.precision(dtype))
                for buffer, (shape, dtype) in zip(buffers, self.operands)
            ]
            with events.timed("launch", label):
                returned = function(*args, **self.options)
                if events.open_logs and place.is_remote:
                    place.synchronize()
            values = [returned] if self.is_single else returned
            if not isinstance(values, tuple | list) or len(values) != len(self.results):
                count = f" of {len(values)}" if isinstance(values, tuple | list) else ""
                raise TypeError(
                    f"{self.name}: the shape rule gives a tuple of {len(self.results)} results, "
                    f"but the implementation for {place.name} returned a "
                    f"{type(values).__name__}{count}"
                )
            return [self._kept(n, value, place) for n, value in enumerate(values)]

    def _kept(self, number: int, value: Any, place: Target) -> Buffer:
        """A copy, since the implementation may still have the array and write to it again."""
        form = self.results[number]
        try:
            if isinstance(value, Array):
                buffer, is_shared = _buffer_of(value, form, place), not place.shares_buffers
            else:
                buffer = place.from_native(value, form[0], place.precision(form[1]))
                is_shared = buffer.is_borrowed
        except native.MismatchError as mismatch:
            which = "the result" if self.is_single else f"result {number}"
            raise mismatch.kind(f"{self.name}: on {place.name}, {which} {mismatch}") from None
        if is_shared:
            buffer = private_copy(buffer, *form, place)
            if place.is_remote:  # its next write may come from another queue
                place.synchronize()
        return buffer


def _buffer_of(x: Array, form: Form, place: Target) -> Buffer:
    native.check_form(x.shape, x.dtype, *form)
    if x._target is not place and (place.is_remote or x._target.is_remote):
        raise native.MismatchError(ValueError, f"is on {x._target.name}; move it with to_device")
    node = node_of(x)
    evaluate([node], x._target)
    return buffer_on(node, place)


def _add_line(error: Exception, line: str) -> None:
    """The user's exception stays the same object, whatever its constructor takes."""
    if type(error).__str__ is BaseException.__str__ and [*map(type, error.args)] == [str]:
        error.args = (f"{error}\n  {line}",)
    else:
        error.add_note(f"  {line}")
