"""The right values of programs that `cpu` once got wrong, or could not compile."""

import re

import numpy as np
import pytest

import shoal as sh


@pytest.fixture(autouse=True)
def on_cpu():
    with sh.target("cpu"):
        yield


def _integers(shape, dtype):
    return np.random.default_rng(0).integers(0, 9, shape).astype(dtype)


def test_lanes_never_run_across_the_blocks_of_a_reduction():
    assert float(sh.sum(sh.ones(2**24 + 2**12, dtype=sh.float32))) == 2**24 + 2**12


def test_partial_results_that_only_their_own_stage_reads():
    a = _integers((40, 60_000), "float64")
    x = sh.asarray(a)
    np.testing.assert_array_equal(x - x.max(axis=1, keepdims=True), a - a.max(1, keepdims=True))


def test_padded_scratch_stays_within_its_limit_when_rows_are_short():
    def steps(target):
        x = sh.asarray(_integers((300, 300, 5), "uint8"), device=target)
        for _ in range(30):
            x = sh.shift(x, (1, 1, 1)) + sh.shift(x, (-1, -1, -1)) + sh.shift(x, (1, 0, -1)) + x
        return np.asarray(x)

    np.testing.assert_array_equal(steps("cpu"), steps("reference"))


@pytest.mark.parametrize("terms", [np.s_[:, :3], np.s_[::-2, :1]])
def test_a_long_sum_inside_a_vector_loop_is_accurate(terms):
    a = np.full((4000, 4), 0.1, "float32")
    sums = sh.sum(sh.asarray(a)[terms] * sh.asarray(np.ones((2000, 1, 1), "float32")), axis=(1, 2))
    np.testing.assert_allclose(sums, a[terms].sum(dtype="float64"), rtol=1e-6)


def test_many_scattered_accesses_get_few_lanes():
    a = _integers((4096, 37), "uint8")
    x = sh.asarray(a)
    total = sum(x[:, column] for column in range(32))
    assert max(map(int, re.findall(r"lanes\W+(\d+)", sh.explain(total).kernels[0].source))) <= 8
    np.testing.assert_array_equal(total, a[:, :32].sum(axis=1, dtype="uint8"))
