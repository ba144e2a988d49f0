"""A vectorized function behaves as a built-in element-wise operation does."""

import math
import types

import numpy as np
import pytest

import shoal as sh


@sh.vectorize
def collatz_steps(n):
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


@sh.vectorize
def leaky(x, slope=0.25):
    if x < 0:
        return x * slope
    return x


@sh.vectorize
def quotient_and_rest(a, b):
    quotient = 0
    while a >= b:
        a, quotient = a - b, quotient + 1
    return quotient, a


def test_a_loop_for_each_element(any_target):
    assert collatz_steps(sh.asarray([1, 2, 3, 6, 7, 27, 97])).tolist() == [0, 1, 7, 8, 16, 111, 118]


def test_no_element_is_made_up_to_fill_a_team_or_a_vector(any_target):
    n = np.arange(1, 301).reshape(3, 100)  # the function would never return for a 0
    steps = np.vectorize(collatz_steps.function)(n)
    lazy = collatz_steps(sh.asarray(n))
    np.testing.assert_array_equal(sh.sum(lazy, axis=1), steps.sum(axis=1))
    np.testing.assert_array_equal(sh.cumsum(collatz_steps(sh.asarray(n)), 1), steps.cumsum(1))
    x = sh.asarray(n - 50)
    np.testing.assert_array_equal(collatz_steps(x[x > 0]), steps.ravel()[:250])


def test_broadcasts_and_keeps_float32(target):
    x = np.linspace(-2, 2, 12, dtype=np.float32).reshape(3, 4)
    slopes = np.float32([[0.5], [0.1], [2]])
    for slope in (0.25, slopes):
        wanted = np.where(x < 0, x * slope, x)
        np.testing.assert_array_equal(np.asarray(leaky(sh.asarray(x), slope)), wanted, strict=True)


def test_fuses_with_stencils_and_reductions():
    x = sh.asarray(np.linspace(-1, 1, 500))
    total = sh.sum(leaky(sh.shift(x, 1) - x * 2))
    assert [kernel.name for kernel in sh.explain(total).kernels] == ["sum_leaky_multiply"]


def test_several_results_share_one_loop():
    a = np.arange(40)
    quotient, rest = quotient_and_rest(sh.asarray(a), 7)
    (kernel,) = sh.explain(quotient, rest).kernels
    assert kernel.source.count(" while ") == sh.explain(quotient).kernels[0].source.count(" while ")
    np.testing.assert_array_equal(sh.evaluate(quotient, rest), np.divmod(a, 7))


def test_captured_values_are_those_of_the_call(target):
    scale, settings, table = 2.0, types.SimpleNamespace(offset=1), np.array([10, 20])

    @sh.vectorize
    def scaled(n):
        return n * scale + settings.offset + table[n & 1]

    first = scaled(sh.arange(2))
    scale, settings.offset, table[1] = 3.0, 5, 30
    second = scaled(sh.arange(2))
    assert (first.tolist(), second.tolist()) == ([11, 23], [15, 38])


def test_a_new_scalar_compiles_nothing():
    x = sh.asarray(np.linspace(-1, 1, 50))
    sh.evaluate(leaky(x, 0.1))
    with sh.profile() as profile:
        sh.evaluate(leaky(x, 0.2))
    assert profile.compiles == 0


def test_under_jit_and_vmap(target):
    x = np.linspace(-1, 1, 6, dtype=np.float32).reshape(2, 3)
    got = sh.jit(lambda x, slope: sh.vmap(lambda row: leaky(row, slope))(x))(x, 0.5)
    np.testing.assert_array_equal(np.asarray(got), np.where(x < 0, x * 0.5, x), strict=True)


def test_complex_numbers(target):
    @sh.vectorize
    def turned(z):
        return z * 1j if z.real > 0 else z, math.floor(z.imag)

    z, whole = turned(sh.asarray([1 + 2.5j, -1 - 0.5j]))
    assert (z.tolist(), whole.tolist()) == ([-2.5 + 1j, -1 - 0.5j], [2, -1])


def test_each_kind_of_target_runs_its_own_body(any_target):
    @sh.vectorize
    def where_it_ran(x):
        return x

    @where_it_ran.on("gpu")
    def where_it_ran(x):
        return x + 1

    x = where_it_ran(sh.zeros(2, dtype=sh.int32, device="cpu"))
    assert sh.to_numpy(x, target=any_target).tolist() == [int("gpu" in any_target.kinds)] * 2


def test_shapes_that_do_not_broadcast():
    with pytest.raises(ValueError, match="leaky"):
        leaky(sh.zeros(3), sh.zeros(4))


@pytest.mark.parametrize("target", ["reference", "fpga"])
def test_a_function_named_cast_is_not_taken_for_a_copy(target):
    @sh.vectorize
    def cast(v):
        return v + 1

    assert cast(sh.arange(3, dtype=sh.int32, device=target)).tolist() == [1, 2, 3]


def test_a_function_named_maximum_is_checked_for_overflow():
    @sh.vectorize
    def maximum(v):
        return v * v

    with sh.check_finite(), pytest.raises(FloatingPointError):
        maximum(sh.asarray([1e200], device="reference"))


def test_where_a_kernel_would_raise_it_gives_a_number(target):
    step = 2

    @sh.vectorize
    def unchecked(x, n):
        count, again = 0, x
        for _ in range(0, 3 * step, n):
            count += 1
        again **= n
        return math.isqrt(n), count, x**n, again, pow(x, n), 3**n, sh.uint8(1) + int(n) * 150

    pairs = [(x, n) for x in (-3, -1, 0, 1, 2, 3) for n in (-9, -2, -1, 0, 1, 4)]
    found = unchecked(*np.int32(pairs).T)
    powers = [int(x**n) if x or n >= 0 else 0 for x, n in pairs]
    assert [each.tolist() for each in found] == [
        [math.isqrt(max(n, 0)) for _, n in pairs],
        [len(range(0, 6, n)) if n else 0 for _, n in pairs],
        *[powers] * 3,
        [int(3**n) for _, n in pairs],
        [(1 + n * 150) % 256 for _, n in pairs],
    ]


def test_powers_in_a_lambda_and_of_literals(target):
    scale = 3
    wide = sh.vectorize(lambda x, n: (x**n * scale, sh.uint64(x) < 2**64 - 1 and x < 2**63))
    assert [each.tolist() for each in wide(sh.asarray([2, 5]), sh.asarray([3, -1]))] == [
        [24, 0], [True, True],
    ]  # fmt: skip


def test_negative_powers_of_vectors(target):
    @sh.vectorize
    def powers(x, n):
        return (sh.vec2(x, x) ** sh.vec2(n, n)).x, (x ** sh.vec2(n, n)).y, (sh.vec2(x, x) ** n).x

    found = powers(sh.asarray([2, 1, -1, 3]), sh.asarray([-1, -2, -3, 2]))
    assert [each.tolist() for each in found] == [[0, 1, -1, 9]] * 3


def test_a_weak_power_that_is_never_positive_is_a_float(target):
    @sh.vectorize
    def halvings(n):
        total = 0
        for k in range(n):
            total += 2**-k
        return total

    assert halvings(sh.arange(5)).tolist() == [halvings(n) for n in range(5)]
