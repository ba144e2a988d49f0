"""Malformed IR is an error, before it can become bad machine code."""

import pytest

from shoal.graph.dtypes import FLOAT32, INT64
from shoal.ir.builder import Builder
from shoal.ir.checker import InvalidProgramError, check
from shoal.ir.program import Lanes


def escaped_index(builder, x, n):
    indices = []
    (total,) = builder.loop(0, n, 1, (n,), lambda i, t: indices.append(i) or (t + i,))
    return [total, *indices]


def nested_lanes(builder, x, n):
    return builder.lanes(Lanes(4, 4), lambda i: builder.lanes(Lanes(4, 4), lambda j: (n,)))


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda b, x, n: [x + n], r"add cannot take \(float32, int64\)"),
        (lambda b, x, n: [x << x], "shl cannot take"),
        (lambda b, x, n: [x.bits_as(INT64)], "bitcast cannot take"),
        (lambda b, x, n: b.load(n, 0), "load cannot take"),
        (lambda b, x, n: [b.across("add", x)], "across cannot take"),
        (lambda b, x, n: b.branch(n > 0, lambda: (x,), lambda: (n,)), "branch cannot take"),
        (lambda b, x, n: b.loop(0, n, 1, (x,), lambda i, t: (i,)), "loop cannot take"),
        (nested_lanes, "lanes cannot take"),
        (escaped_index, "outside its scope"),
    ],
)
def test_rejects(define, message):
    builder = Builder("f")
    results = define(builder, builder.parameter("x", FLOAT32), builder.parameter("n", INT64))
    with pytest.raises(InvalidProgramError, match=message):
        check(builder.finish(results))
