"""Printed IR reads like Python."""

from shoal.graph.dtypes import FLOAT32, INT64
from shoal.ir.builder import Builder
from shoal.ir.printer import format_function


def test_loop_with_a_branch():
    builder = Builder("sum_roots")
    data, n = builder.parameter("data", FLOAT32, is_pointer=True), builder.parameter("n", INT64)

    def body(i, total):
        x = builder.read(data, i.named("i"))[0].named("x")
        return builder.branch(x > 0, lambda: (total + x.sqrt(),), lambda: (total.named("total"),))

    function = builder.finish(builder.loop(0, n, 1, (builder.literal(0, FLOAT32),), body))
    assert format_function(function).splitlines() == [
        "def sum_roots(data: float32*, n: int64):",
        "    v2: float32 = for i in range(0, n, 1) with total=0.0:",
        "        x: float32 = data[i]",
        "        v6: bool = 0.0 < x",
        "        v7: float32 = if v6:",
        "            v8: float32 = sqrt(x)",
        "            v9: float32 = total + v8",
        "            yield v9",
        "        else:",
        "            yield total",
        "        yield v7",
        "    return v2",
    ]


def test_equal_names_are_told_apart():
    builder = Builder("f")
    a, b = builder.parameter("x", INT64), builder.parameter("x", INT64)
    assert "x - x_1" in format_function(builder.finish([a - b]))
