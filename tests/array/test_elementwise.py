"""Operators and element-wise functions: their values, and the dtypes that they promote to."""

import inspect
import itertools
import operator

import numpy as np
import pytest

import shoal as sh
from shoal.array import recording
from shoal.array.handle import node_of
from shoal.graph import dtypes
from shoal.graph.capture import capture
from shoal.graph.elementwise import op_table
from shoal.graph.ops import FAST_OPS, OPS
from shoal.graph.special_oracles import SPECIAL_FUNCTIONS

OPERATORS = "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift lt le gt ge eq ne"
PUBLIC_OPS = sorted(set(OPS) - {"cast", "complex", *SPECIAL_FUNCTIONS})


@pytest.mark.parametrize(
    "source",
    [
        "f + g, f - g, f * g, f / g, 2 - f, 3 / f, -f, +f, abs(f)",
        "i // k, i % k, 7 // i, 7 % i, *divmod(i, 3), *divmod(20, i)",
        "i & k, i | 3, 5 ^ i, ~i, ~b, i << 2, i >> 1, 1 << u",
        "f < g, f <= 1, f > i, 0.5 >= f, i == k, i != 2",
        "i**2, i**3, f**2, abs(f) ** 0.5, f**-1, f**1, 2**u",
        "u < 300, u == -1, 300 > u, k >= -1000, u < 200, u != 2**70",
        "f + s, f * np.float64(2), np.float32(2) * i, f + np.asarray(1.5), i + True",
        "f + [1, 2, 3, 4, 5, 6, 7], np.arange(7) - f, e + 1, s * s",
        "xp.where(b, f, 0), xp.where(i, 1, 2.5), xp.where(True, k, u), xp.where(f > 0, g, k)",
        "xp.clip(f, -1, 1), xp.clip(i, None, k), xp.clip(u, -5, 300), i.clip(0.5), f.clip(max=g)",
        "xp.round(f), xp.round(d / 3, 2), (f * 99).round(-1), xp.round(i * 7, -1), i.round(2)",
        "z.real, z.imag, f.real, i.imag, z.conj(), xp.round(z, 1), z + f",
        "xp.add(1, 2.5), xp.sqrt(4), xp.logical_and(i, 2), xp.maximum([1, 5], 3), xp.real(2j)",
        "f.astype('int16'), xp.astype(i, xp.bool), b.astype(float), f.astype(xp.complex128)",
    ],
)
def test_agrees_with_numpy(agrees, source):
    agrees(source)


@pytest.mark.parametrize("name", sorted(set(PUBLIC_OPS) - {"where", "fma"}))
def test_each_function_is_numpys_of_that_name(agrees, name):
    parameters = inspect.signature(getattr(sh, name)).parameters.values()
    arity = sum(parameter.default is parameter.empty for parameter in parameters)
    arguments = ["u", "abs(k)"] if name.startswith("bitwise") else ["f", "g"]
    agrees(f"xp.{name}({', '.join(arguments[:arity])})", ulps=6)


@pytest.mark.parametrize("name", OPERATORS.split())
def test_promotion_of_every_pair(reference, name):
    function = getattr(operator, name)
    arrays = [np.ones(2, dtype) for dtype in dtypes.ALL]
    others = [*arrays, True, 3, 1.5, 1j, np.float64(3), np.int8(3)]
    for array, other, order in itertools.product(arrays, others, (1, -1)):
        mirrored = sh.asarray(array), sh.asarray(other) if np.ndim(other) else other
        try:
            wanted = function(*(array, other)[::order]).dtype
        except TypeError:
            with pytest.raises(TypeError):
                function(*mirrored[::order])
        else:
            assert function(*mirrored[::order]).dtype == wanted, (array.dtype, other, order)


@pytest.mark.parametrize("name", ["add", "divide", "less", "pow"])
def test_the_fast_path_records_what_the_general_path_does(reference, name):
    def recorded(x):
        captured = capture([node_of(x)])
        return captured.entries, captured.scalars

    arrays = [sh.asarray([1, 2], dtype) for dtype in ("bool", "int8", "float32", "float64")]
    for x, other, order in itertools.product(arrays, [*arrays, 2, 2.0, True], (1, -1)):
        pair = (x, other)[::order]
        general = recording.apply(name, *pair)  # first, since it caches the signature
        assert recorded(recording.binary(name, *pair)) == recorded(general)


def test_the_fast_path_reads_the_current_op_table(reference):
    x = sh.ones(2)
    assert not node_of(x + x).attr.is_fast
    token = op_table.set(FAST_OPS)
    results = [x + x, x * 2.0, -x, x**2]
    op_table.reset(token)
    assert all(node_of(result).attr.is_fast for result in results)


def test_fma_rounds_once(target):
    x = sh.asarray([1 + 2.0**-30])
    assert sh.fma(x, x, -(x * x)).tolist() == [2.0**-60]


def test_casts_saturate_on_the_host_and_in_the_graph(target):
    values = np.array([np.nan, -1e9, 1e9, -1.9])
    assert sh.asarray(values, sh.int8).tolist() == [0, -128, 127, -1]
    assert sh.asarray(values).astype(sh.int8).tolist() == [0, -128, 127, -1]


def test_operators_leave_unknown_types_their_turn(reference):
    class Other:
        def __radd__(self, left):
            return "mine"

    assert sh.ones(2) + Other() == "mine"
    assert (sh.ones(2) == "text") is False


def test_every_public_function_has_an_example():
    assert set(PUBLIC_OPS) <= set(sh.__all__)
    for name in sh.__all__:
        if inspect.isfunction(function := getattr(sh, name)):
            assert getattr(sh, function.__name__) is function
            assert ">>> import shoal as sh" in function.__doc__


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_a_negative_power_of_an_integer_is_rounded_towards_zero(any_target, dtype):
    bases, exponents = [-128, -3, -2, -1, 1, 2, 3, 127], [-127, -2, -1, 0, 1]
    found = sh.asarray([*bases, 0], dtype)[:, None] ** sh.asarray(exponents, dtype)
    assert found[:-1].tolist() == [[int(b**n) for n in exponents] for b in bases]
    assert found[-1].tolist() == [0, 0, 0, 1, 0]
