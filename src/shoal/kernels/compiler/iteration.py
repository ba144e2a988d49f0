"""What a `for` loop can walk over, and what can be unpacked."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace

from shoal.errors import KernelError
from shoal.graph.dtypes import INT64, UINT64
from shoal.ir.value import select
from shoal.kernels.compiler import flow, memory
from shoal.kernels.compiler.arithmetic import extreme, operate
from shoal.kernels.compiler.context import Context
from shoal.kernels.compiler.conversions import convert, fits, negation, value_of
from shoal.kernels.compiler.loops import Counting, Loop
from shoal.kernels.compiler.terms import (
    Array,
    Range,
    Scalar,
    Series,
    Term,
    describe,
    form_of,
    is_integer,
    spread_of,
)

_MOST_ITEMS = 256  # that are written out one by one
_TOTAL = "the total"


def make_range(context: Context, *bounds: Term) -> Range:
    if not 1 <= len(bounds) <= 3:
        raise KernelError(f"range takes one to three arguments, not {len(bounds)}")
    for bound in bounds:
        if not is_integer(bound):
            raise KernelError(f"range needs integers, not {describe(bound)}; use // or int(x)")
    terms = [convert(context, bound, int) for bound in bounds]
    start, stop, step = (0, *terms, 1) if len(terms) == 1 else (*terms, 1)[:3]
    message = "the step of a range must not be zero"
    if not isinstance(step, Scalar):
        if step == 0:
            raise KernelError(f"{message}; give a positive or a negative one")
    elif not any(context.facts.proves(form_of(step) * sign - 1) for sign in (1, -1)):
        context.require(step.value.ne(0), ValueError, message)
    return Range(start, stop, step)


def counting(context: Context, term: Term) -> Counting | None:
    """A range that a loop can count through as it stands."""
    if not isinstance(term, Range):
        return None
    stop, step = form_of(term.stop), form_of(term.step)
    is_safe = context.facts.proves(step - 1) and fits(context.facts, stop + step - 1, INT64)
    return Counting(term.start, term.stop, term.step) if is_safe else None


def series(context: Context, term: Term) -> Series:
    match term:
        case Series():
            return term
        case Range():
            return Series(_length(context, term), lambda count: _nth(context, term, count))
        case Array() if term.shape:
            return Series(term.shape[0], lambda index: memory.load(context, term, index))
        case tuple():
            return Series(len(term), lambda index: memory.item_of(context, term, index), True)
        case range():
            return series(context, Range(term.start, term.stop, term.step))
    raise KernelError(
        f"a kernel cannot iterate over {describe(term)}; use a range, a tuple or an array"
    )


def items(context: Context, term: Term, count: int | None = None) -> list[Term]:
    """`count` is how many are expected, which a row of unknown length is checked for."""
    if isinstance(term, Array) and term.shape and count is not None:
        memory.need_length(context, term, count)
        return [memory.load(context, term, index) for index in range(count)]
    each = series(context, term)
    if not is_few(each):
        raise KernelError(
            f"this needs a few items, counted at compile time, and {describe(term)} may have many; "
            "write a for loop"
        )
    return [each.item(index) for index in range(each.length)]


def fold(
    context: Context, combine: Callable[[Term, Term], Term], iterable: Term, start: Term = None
) -> Term:
    """`functools.reduce`. With no start, the first item is one."""
    each, first = series(context, iterable), int(start is None)
    total, facts = start, context.facts
    if start is None:
        if each.length == 0:
            raise KernelError("the sequence is empty; give it at least one number")
        if not facts.proves(form_of(each.length) - 1):
            context.need_kernel("min or max of a sequence that may be empty")
            context.require(value_of(context, each.length) > 0, ValueError, "the sequence is empty")
        total = each.item(0)
        context.facts = facts  # an item that has failed may go on
    if is_few(each):
        return functools.reduce(combine, map(each.item, range(first, each.length)), total)

    def body(count: Term) -> flow.Outcome:
        total = combine(context.variables[_TOTAL], each.item(count))
        context.variables[_TOTAL] = total
        return flow.leave(context)

    context.variables[_TOTAL] = total
    loop = Loop(context, Counting(first, each.length, 1), body, [_TOTAL])
    flow.resume(context, loop.compile(None)[flow.NEXT])
    return flow.usable("the total", context.variables.pop(_TOTAL))


def is_few(each: Series) -> bool:
    return not isinstance(each.length, Scalar) and (each.length <= _MOST_ITEMS or each.has_tuple)


def _length(context: Context, span: Range) -> Term:
    bounds = (span.start, span.stop, span.step)
    if not any(isinstance(bound, Scalar) for bound in bounds):
        return max(0, -((span.start - span.stop) // span.step))
    if span.step in (1, -1):
        low, high = bounds[:2] if span.step == 1 else bounds[1::-1]
        if fits(context.facts, form_of(high) - form_of(low), INT64):
            return extreme(context, "max", operate(context, "subtract", high, low), 0)
    start, stop, step = [value_of(context, bound) for bound in bounds]
    low, high = select(step < 0, stop, start), select(step < 0, start, stop)
    steps = (high - low - 1).to(UINT64) / abs(step).to(UINT64).max(1)
    count = select((low < high) & step.ne(0), steps.to(INT64) + 1, 0)
    return Scalar(count, int, spread_of(*bounds))


def _nth(context: Context, span: Range, count: Term) -> Term:
    term = operate(context, "add", span.start, operate(context, "multiply", count, span.step))
    for sign in (1, -1):
        if isinstance(term, Scalar) and context.facts.proves(form_of(span.step) * sign - 1):
            form, start, stop = map(form_of, (term, span.start, span.stop))
            context.assume((form - start) * sign, (stop - form) * sign - 1)
    return term


def make_enumerate(context: Context, iterable: Term, start: Term = 0) -> Series:
    inner = series(context, iterable)
    return replace(inner, item=lambda n: (operate(context, "add", n, start), inner.item(n)))


def make_reversed(context: Context, sequence: Term, /) -> Series:
    inner = series(context, sequence)
    last = operate(context, "subtract", inner.length, 1)
    return replace(inner, item=lambda n: inner.item(operate(context, "subtract", last, n)))


def make_zip(context: Context, first: Term, /, *others: Term, strict: Term = False) -> Series:
    inners = [series(context, iterable) for iterable in (first, *others)]
    length, is_lenient = inners[0].length, negation(context, strict)
    for inner in inners[1:]:
        if is_lenient is not True:
            lengths = [value_of(context, each) for each in (length, inner.length)]
            is_equal = lengths[0].eq(lengths[1])
            if is_equal.literal is False:
                context.need_kernel("a strict zip of lengths that differ")
            is_allowed = is_equal if is_lenient is False else is_equal | is_lenient.value
            context.require(is_allowed, ValueError, "zip: the lengths {} and {} differ", *lengths)
        length = extreme(context, "min", length, inner.length)
    has_tuple = any(inner.has_tuple for inner in inners)
    return Series(length, lambda n: tuple([inner.item(n) for inner in inners]), has_tuple)
