"""The IR's integer operations on exact signals. Each takes the span of its result's dtype first."""

from __future__ import annotations

from collections.abc import Callable

from shoal.targets.fpga.netlist.signal import Signal
from shoal.targets.fpga.netlist.span import Span


def _unwrapped(x: Signal, dtype: Span) -> Signal:
    """A narrower signal with the same low bits: an unsigned difference, before it wrapped."""
    is_narrower = x.op == "wrap" and x.args[0].width < x.width == dtype.width
    return x.args[0] if is_narrower else x


def _modular(op: str) -> Callable[[Span, Signal, Signal], Signal]:
    def operation(dtype: Span, a: Signal, b: Signal) -> Signal:
        return a.module.apply(op, _unwrapped(a, dtype), _unwrapped(b, dtype)).wrap(dtype)

    return operation


def _minimum(dtype: Span, a: Signal, b: Signal) -> Signal:
    if a.span.high <= b.span.low or b.span.high <= a.span.low:
        return a if a.span.high <= b.span.low else b
    span = Span(*map(min, a.span, b.span))
    return a.module.apply("select", a.lt(b), a, b, within=span)


def _maximum(dtype: Span, a: Signal, b: Signal) -> Signal:
    if a.span.high <= b.span.low or b.span.high <= a.span.low:
        return b if a.span.high <= b.span.low else a
    span = Span(*map(max, a.span, b.span))
    if b.op == "sub" and b.args[0].literal == 0 and b.args[1] is a:  # an absolute value
        return a.module.apply("select", a.lt(0), b, a, within=Span(0, span.high))
    return a.module.apply("select", a.lt(b), b, a, within=span)


def _count(count: Signal, dtype: Span) -> Signal:
    return count.wrap(Span(0, dtype.width - 1))


def _shift_left(dtype: Span, x: Signal, count: Signal) -> Signal:
    x, count = _unwrapped(x, dtype), _count(count, dtype)
    corners = [end << places for end in x.span for places in count.span]
    for bit in range(count.width) if count.literal is None else ():
        x = count.bits(bit).select(x << (1 << bit), x)
    return (x << (count.literal or 0)).wrap(Span(min(corners), max(corners))).wrap(dtype)


def _shift_right(dtype: Span, x: Signal, count: Signal) -> Signal:
    count = _count(count, dtype)
    corners = [end >> places for end in x.span for places in count.span]
    for bit in reversed(range(count.width)) if count.literal is None else ():
        x = count.bits(bit).select(x >> (1 << bit), x)
    return (x >> (count.literal or 0)).wrap(Span(min(corners), max(corners)))


OPERATIONS: dict[str, Callable[..., Signal]] = {
    **{op: _modular(op) for op in ("add", "sub", "mul", "and", "or", "xor")},
    "min": _minimum,
    "max": _maximum,
    "shl": _shift_left,
    "shr": _shift_right,
    "mulhi": lambda dtype, a, b: a * b >> dtype.width,
    "eq": lambda dtype, a, b: a.eq(b),
    "ne": lambda dtype, a, b: a.ne(b),
    "lt": lambda dtype, a, b: a.lt(b),
    "le": lambda dtype, a, b: a.le(b),
    "select": lambda dtype, condition, a, b: condition.select(a, b),
    **dict.fromkeys(("convert", "bitcast"), lambda dtype, x: x.wrap(dtype)),
}
