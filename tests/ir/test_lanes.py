"""Control flow that differs from lane to lane gives the scalar answer at every vector width."""

import numpy as np
import pytest
from ir_runner import compile_elementwise

from shoal.graph.dtypes import FLOAT64, INT32, INT64
from shoal.ir.builder import outlined
from shoal.ir.program import Lanes
from shoal.ir.value import select

each_width = pytest.mark.parametrize(
    "lanes", [None, Lanes(4, 4), Lanes(8, 4), Lanes(8, 8), Lanes(16, 8), Lanes(16, 16)], ids=str
)
# Runs of 16 in which no lane, every lane and only some lanes are positive.
MIXED = np.concatenate([-np.arange(16), np.arange(1, 17), np.arange(-20, 21) * 7 % 23 - 11])


@each_width
def test_nested_branches(lanes):
    def define(x):
        def positive():
            return x.builder.branch((x & 1).eq(0), lambda: (x / 2,), lambda: (x * 3,))

        return x.builder.branch(x > 0, positive, lambda: (x - 100,))

    (actual,) = compile_elementwise(define, INT32, lanes=lanes)(MIXED)
    assert actual.tolist() == [(x * 3 if x % 2 else x // 2) if x > 0 else x - 100 for x in MIXED]


@each_width
def test_branches_with_an_empty_side(lanes):
    def define(x):
        return (
            *x.builder.branch(x > 0, lambda: (x * x,), lambda: (x,)),
            *x.builder.branch(x > 0, lambda: (x,), lambda: (x * x,)),
            *x.builder.branch(x > 0, lambda: (x,), lambda: (x.like(5),)),
        )

    actual = compile_elementwise(define, INT32, lanes=lanes)(MIXED)
    expected = np.where(MIXED > 0, [MIXED**2, MIXED, MIXED], [MIXED, MIXED**2, MIXED * 0 + 5])
    assert (actual == expected).all()


@each_width
def test_each_lane_leaves_a_while_in_its_own_time(lanes):
    """Lanes that are not positive would never reach 1, so the branch must keep them out."""

    def define(x):
        def collatz(n, steps):
            return select((n & 1).eq(0), n >> 1, 3 * n + 1), steps + 1

        def count():
            return x.builder.repeat((x, x.like(0)), lambda n, _: n.ne(1), collatz)[1:]

        return x.builder.branch(x > 0, count, lambda: (x.like(-1),))

    def steps(n):
        return 0 if n == 1 else 1 + steps(3 * n + 1 if n % 2 else n // 2)

    (actual,) = compile_elementwise(define, INT64, lanes=lanes)(MIXED)
    assert actual.tolist() == [steps(n) if n > 0 else -1 for n in MIXED]


@each_width
def test_idle_lanes_touch_no_memory(lanes):
    source, marks = np.arange(32) * 10, np.zeros(64, np.int64)

    def define(x):
        builder = x.builder

        def taken():
            builder.store(builder.pointer(x.like(marks.ctypes.data), INT64), x + 32, x)
            return builder.load(builder.pointer(x.like(source.ctypes.data), INT64), x)

        return builder.branch(x > 0, taken, lambda: (x,))

    (actual,) = compile_elementwise(define, INT64, lanes=lanes)(MIXED)
    assert (actual == np.where(MIXED > 0, MIXED * 10, MIXED)).all()
    assert (np.flatnonzero(marks) - 32).tolist() == list(range(1, 17))


@each_width
def test_outlined_call_with_several_dtypes(lanes):
    @outlined
    def describe(x, is_large):
        return x.to(FLOAT64).sqrt(), ~is_large, x.builder.lookup((5, 6, 7), INT32, x)

    def define(x):
        return x.builder.branch(
            x > 0, lambda: describe(x, x > 4), lambda: (x.to(FLOAT64), x > 0, x)
        )

    root, is_small, entry = compile_elementwise(define, INT32, lanes=lanes)(MIXED)
    assert (root == np.where(MIXED > 0, np.sqrt(abs(MIXED)), MIXED)).all()
    assert (is_small == ((MIXED > 0) & (MIXED <= 4))).all()
    assert (entry == np.where(MIXED > 0, np.minimum(MIXED, 2) + 5, MIXED)).all()


@pytest.mark.parametrize("lanes", [Lanes(4, 4), Lanes(8, 4), Lanes(16, 8)], ids=str)
def test_across_combines_all_lanes(lanes):
    x = MIXED[:64]
    kernel = compile_elementwise(lambda v: [v.builder.across("add", v)], INT32, lanes=lanes)
    assert (kernel(x)[0] == x.reshape(-1, lanes.items).sum(axis=1).repeat(lanes.items)).all()
