"""A launch made ready to run on buffers, and the two caches in front of the compiler.

A plan is for exact sizes, so that a warm launch only fills in its numbers. Plans that differ in
their sizes share the code that was compiled for their signature.
"""

import inspect
import sys
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from shoal.graph.dtypes import INT64
from shoal.graph.node import Buffer, Shape
from shoal.ir.builder import Builder
from shoal.ir.inlining import inline
from shoal.ir.items import MAX_ARGUMENTS, ItemProgram
from shoal.kernels.compiled import CompiledKernel
from shoal.kernels.compiler import compile_kernel
from shoal.kernels.compiler.captures import Captures
from shoal.kernels.functions import KernelFunction
from shoal.kernels.launch.binding import NAME, Form, Nested, StoredNumber
from shoal.kernels.signature import ArgumentType, Constant, Describer, Signature, TupleType
from shoal.targets import events
from shoal.targets.forks import new_lock
from shoal.targets.host.memory import strided_view
from shoal.targets.interface import ItemRunner, Target

MAX_PLANS = 1024
MAX_COMPILED = 256
_AS_THEY_ARE = frozenset((int, float, bool))

_Value = TypeVar("_Value")


class Request(NamedTuple):
    """All of a launch but its target, its buffers and its numbers."""

    kernel: KernelFunction
    extent: Shape
    tile: Shape | None
    is_bare: bool
    fast_math: bool
    forms: tuple[Form, ...]


class _Code:
    def __init__(self, compiled: CompiledKernel) -> None:
        self.compiled = compiled
        self.program = compiled.program if compiled.program.rank else _on_one_axis(compiled.program)
        self.runner: ItemRunner | None = None  # made by the first run


def _on_one_axis(program: ItemProgram) -> ItemProgram:
    """Targets take no extent of rank 0, so its one item runs in an extent of (1,)."""
    builder, params = Builder(program.function.name), program.function.region.params
    builder.parameter("item", INT64)
    args = [builder.parameter(p.name or "arg", p.dtype, is_pointer=p.is_pointer) for p in params]
    inline(builder, program.function, args)
    return ItemProgram(builder.finish(), 1, float64_at=program.float64_at)


class Plan:
    """A request on one target. Its buffers are those of the binding's memories.

    With `captures`, the kernel sees those values and not the ones that its names have now.
    """

    def __init__(self, request: Request, target: Target, captures: Captures | None = None) -> None:
        if (count := _count_of(request.forms)) > MAX_ARGUMENTS:
            raise ValueError(
                f"{NAME}: {request.kernel.__name__} is given {count:,} numbers and arrays, and the "
                f"limit is {MAX_ARGUMENTS:,}; pack them into an array"
            )
        self.request, self.target = request, target
        self._describer = describer = Describer(request.extent, request.tile)
        self._slots: list[int] = []  # of the numbers, among the scalars
        self._needs_conversion = False
        arguments = [self._type_of(form) for form in request.forms]
        signature = describer.signature(arguments, request.is_bare, request.fast_math)
        if captures is None or captures.are_current():
            self._code = _code_for(request.kernel, signature, target)
        else:
            self._code = _Code(compile_kernel(request.kernel, signature, target, captures))
        self.compiled, self.program = self._code.compiled, self._code.program
        self.writes = self.compiled.writes

    def _type_of(self, form: Form) -> ArgumentType:
        describer = self._describer
        if isinstance(form, type):
            first, described = len(describer.scalars), describer.scalar(form(0))
            self._slots += range(first, len(describer.scalars))
            self._needs_conversion |= form not in _AS_THEY_ARE
            return described
        if isinstance(form, Nested):
            return TupleType(form.kind, tuple(map(self._type_of, form.items)))
        if isinstance(form, StoredNumber):
            return describer.scalar_in(*form)
        return form if isinstance(form, Constant) else describer.array(*form)

    def run(self, buffers: list[Buffer], numbers: Sequence[Any]) -> None:
        target, compiled, code = self.target, self.compiled, self._code
        if target.interprets_kernels:
            self._interpret(buffers, numbers)
            return
        scalars = self._describer.scalars.copy()
        for slot, number in zip(
            self._slots, _reals(numbers) if self._needs_conversion else numbers
        ):
            scalars[slot] = number
        if compiled.prints:
            log = compiled.new_log()
            buffers = [*buffers, target.upload(log, borrow=True)]
        with target.lock:
            if code.runner is None:
                runner = target.prepare_items(code.program)
                runner.written, code.runner = self.writes, runner
            failure = code.runner.run(self.request.extent or (1,), buffers, scalars)
        if compiled.prints:
            sys.stdout.write(compiled.printed(buffers[-1].to_host(log.shape, INT64)))
        if failure:
            raise compiled.error(failure)

    def _interpret(self, buffers: Sequence[Any], numbers: Sequence[Any]) -> None:
        from shoal.kernels.interpreter import interpret

        kernel, extent, tile, is_bare, _, forms = self.request
        args = self._values(forms, buffers, iter(numbers))
        captured = self.compiled.captures.values
        with self.target.lock, events.timed("launch", kernel.__name__):
            interpret(kernel, extent, tile, args, is_bare, self.target.kinds, captured)

    def _values(
        self, forms: Sequence[Form], buffers: Sequence[Any], numbers: Iterator[Any]
    ) -> list[Any]:
        """The arguments again, with NumPy arrays that show the buffers."""
        values = []
        for form in forms:
            if isinstance(form, type):
                value = next(numbers)
            elif isinstance(form, Constant):
                value = form.value
            elif isinstance(form, Nested):
                items = self._values(form.items, buffers, numbers)
                value = tuple(items) if form.kind is tuple else form.kind(*items)
            elif isinstance(form, StoredNumber):
                number = buffers[form.memory].to_host((), form.dtype)[()]
                value = number.item() if form.is_weak else number
            else:
                memory, dtype, shape, _, offset, strides = form
                value = strided_view(buffers[memory], dtype, shape, offset, strides)
                if memory not in self.writes:
                    value.flags.writeable = False
            values.append(value)
        return values


def _count_of(forms: Sequence[Form]) -> int:
    return sum(_count_of(form.items) if isinstance(form, Nested) else 1 for form in forms)


def _reals(numbers: Sequence[Any]) -> Iterator[float]:
    for number in numbers:
        plain = number.item() if hasattr(number, "item") else number
        yield from (plain.real, plain.imag) if isinstance(plain, complex) else (plain,)


_plans: dict[Hashable, Plan] = {}
_codes: dict[Hashable, _Code] = {}
_lock = new_lock()


def plan_for(request: tuple[Any, ...], target: Target) -> Plan:
    """`request` has the fields of a `Request`."""
    key = request, target, KernelFunction.revision
    plan = _plans.get(key)
    if plan is None or not plan.compiled.captures.are_current():
        plan = _kept(_plans, MAX_PLANS, key, Plan(Request(*request), target))
    return plan


def _code_for(kernel: KernelFunction, signature: Signature, target: Target) -> _Code:
    key = kernel, signature, target, KernelFunction.revision
    code = _codes.get(key)
    if code is None or not code.compiled.captures.are_current():
        _check_count(kernel, len(signature.arguments))
        code = _Code(compile_kernel(kernel, signature, target))
    return _kept(_codes, MAX_COMPILED, key, code)


def _check_count(kernel: KernelFunction, count: int) -> None:
    parameters = inspect.signature(kernel.function)
    try:
        parameters.bind(*range(1 + count))
    except TypeError as error:
        raise TypeError(
            f"{NAME}: {kernel.__name__}{parameters} cannot take an index and {count} "
            f"argument{'s' * (count != 1)}: {error}"
        ) from None


def _kept(cache: dict[Hashable, _Value], limit: int, key: Hashable, value: _Value) -> _Value:
    """Makes `value` the newest entry, and drops the oldest if there are too many."""
    with _lock:
        cache.pop(key, None)
        cache[key] = value
        if len(cache) > limit:
            del cache[next(iter(cache))]
    return value
