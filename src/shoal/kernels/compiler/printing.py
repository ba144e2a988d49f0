"""`print`, `assert` and f-strings. An item passes on its numbers' bits, and the host writes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from shoal.errors import KernelError
from shoal.graph import dtypes
from shoal.graph.dtypes import BOOL, INT32, INT64
from shoal.ir.value import Value
from shoal.kernels.compiled import LOG_WORDS, Print
from shoal.kernels.compiler.context import Context
from shoal.kernels.compiler.conversions import value_of
from shoal.kernels.compiler.terms import (
    Array,
    Field,
    Method,
    Range,
    Scalar,
    Series,
    Term,
    Text,
    describe,
    dtype_of,
    is_weak,
    part_dtypes,
    parts_of,
    tuple_like,
)
from shoal.kernels.intrinsics import TiledIndex

_FAILURE_WORDS = 2
_CONVERSIONS: dict[int, Callable[[Any], Any]] = {ord("r"): repr, ord("s"): str, ord("a"): ascii}


def print_(
    context: Context, *terms: Term, sep: Term = " ", end: Term = "\n", flush: Term = 0
) -> None:
    context.need_kernel("print")
    sep, end = " " if sep is None else sep, "\n" if end is None else end
    if not isinstance(sep, str) or not isinstance(end, str):
        raise KernelError("print: sep and end must be constant strings; use an f-string")
    words = _words(terms)

    def text(bits: Sequence[int]) -> str:
        return sep.join(map(str, _decoded(terms, iter(bits)))) + end

    _try_out(text, len(words))
    context.prints.append(Print(len(words), text))
    builder, log = context.builder, context.log
    assert log is not None, "a kernel has a log until it is known not to print"
    record = [builder.literal(len(context.prints)), *context.position, *words]

    def write(start: Value) -> None:
        for place, word in enumerate(record):
            builder.store(log, 2 * (start + place), word.to(INT32), (word >> 32).to(INT32))

    def append() -> None:
        start = builder.atomic("add", log, 0, builder.literal(len(record), INT32)).to(INT64) + 1
        builder.branch(start <= LOG_WORDS - len(record), lambda: write(start))

    builder.branch(builder.load(log, 0)[0] < LOG_WORDS, append)  # so the count cannot wrap


def require(context: Context, condition: Term, message: Term) -> None:
    """A failure has room for two words, so fields beyond them are shown as they were written."""
    if isinstance(message, Text):
        pieces: list[str | Field] = []
        for piece in message.pieces:
            is_over = len(_words(Text((*pieces, piece)))) > _FAILURE_WORDS
            pieces.append(f"{{{piece.source}}}" if isinstance(piece, Field) and is_over else piece)
        message = Text(tuple(pieces))
    words = _words(message)
    if len(words) > _FAILURE_WORDS:
        raise KernelError("an assertion can show at most two numbers; print the others first")

    def text(bits: Sequence[int]) -> str:
        return str(_decoded(message, iter(bits)))

    _try_out(text, len(words))
    site = context.site(AssertionError, lambda *bits: text(bits))
    context.builder.require(value_of(context, condition, BOOL), site, *words)


def _try_out(text: Callable[[Sequence[int]], str], words: int) -> None:
    try:
        text([0] * words)
    except (TypeError, ValueError) as error:
        raise KernelError(f"{error}; give a format that suits the value") from None


def _words(term: Term) -> list[Value]:
    match term:
        case Scalar():
            return [_word(part) for part in parts_of(term.number)]
        case tuple():
            return [word for item in term for word in _words(item)]
        case Text():
            return _words(tuple([p.term for p in term.pieces if isinstance(p, Field)]))
        case Array() | Range() | Series() | Method() | TiledIndex():
            raise KernelError(f"a kernel cannot show {describe(term)}; show its numbers one by one")
    return []


def _word(value: Value) -> Value:
    if value.dtype.kind == "f":
        value = value.bits_as(dtypes.of_kind("i", value.dtype.itemsize))
    return value.to(INT64)


def _decoded(term: Term, words: Iterator[int]) -> Any:
    match term:
        case Scalar():
            parts = part_dtypes(dtype_of(term))
            bits = np.array([next(words) for _ in parts]).astype(f"i{parts[0].itemsize}")
            number = bits.view(dtype_of(term))[0]
            return number.item() if is_weak(term) else number
        case tuple():
            return tuple_like(type(term), [_decoded(item, words) for item in term])
        case Text():
            return "".join(p if isinstance(p, str) else _field(p, words) for p in term.pieces)
    return term


def _field(field: Field, words: Iterator[int]) -> str:
    value = _decoded(field.term, words)
    return format(_CONVERSIONS.get(field.conversion, lambda same: same)(value), field.spec)
