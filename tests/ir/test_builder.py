"""What the builder folds, shares, hoists and drops."""

import pytest

from shoal.graph.dtypes import BOOL, FLOAT32, INT8, INT64, UINT8
from shoal.ir.builder import Builder, outlined
from shoal.ir.value import select


def ops(region):
    return [instruction.op for instruction in region.body]


def test_integer_literals_fold_and_wrap():
    builder = Builder("f")
    assert (builder.literal(100, INT8) + 100).literal == -56
    assert (builder.literal(0, UINT8) - 1).literal == 255
    assert (builder.literal(3) < 4).literal is True


def test_identities_fold_only_where_they_are_exact():
    builder = Builder("f")
    n, x = builder.parameter("n", INT64), builder.parameter("x", FLOAT32)
    assert n + 0 is n and 1 * n is n and (n * 0).literal == 0
    assert x * 1 is x
    assert x + 0 is not x and (x * 0).literal is None
    assert x.like(0.0) is not x.like(-0.0)
    assert select(builder.literal(False, BOOL), 1, x) is x


def test_equal_computations_are_shared_and_unused_ones_dropped():
    builder = Builder("f")
    x = builder.parameter("x", FLOAT32)
    assert x * 2 is 2 * x
    x.sqrt()
    assert ops(builder.finish([x * 2]).region) == ["mul"]


def test_invariants_leave_the_loop():
    builder = Builder("f")
    out, n = builder.parameter("out", INT64, is_pointer=True), builder.parameter("n", INT64)
    builder.loop(0, n, 1, (), lambda i: builder.store(out, i, n * n + i))
    region = builder.finish().region
    assert ops(region) == ["mul", "loop"]
    assert ops(region.body[1].regions[0]) == ["add", "store"]


def test_a_guarded_read_stays_under_its_branch():
    builder = Builder("f")
    data, n = builder.parameter("data", INT64, is_pointer=True), builder.parameter("n", INT64)

    def body(i):
        builder.branch(i < n, lambda: builder.store(data, i, *builder.read(data, n)))

    builder.loop(0, 8, 1, (), body)
    branch = next(step for step in builder.finish().region.walk() if step.op == "branch")
    assert ops(branch.regions[0]) == ["load", "store"]


def test_an_outlined_function_is_built_once_for_each_dtype():
    built = []

    @outlined
    def double(x):
        built.append(x.dtype)
        return (x + x,)

    builder = Builder("f")
    for dtype in (INT8, FLOAT32, INT8):
        double(builder.parameter("x", dtype))
    assert built == [INT8, FLOAT32]


def test_a_value_has_no_truth():
    with pytest.raises(TypeError, match="use select"):
        bool(Builder("f").parameter("x", BOOL))
