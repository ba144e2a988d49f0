"""Random scalar functions give Python's own results."""

import numpy as np
import pytest
import random_functions
from random_functions import generate

import shoal as sh

FORMS = ["kernel", "vectorize"]
# The longest take seconds to compile.
CASES = [case for case in map(generate, range(80)) if len(str(case)) < 2500]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("case", CASES[:24], ids=lambda case: case.seed)
def test_on_cpu(case, form):
    case.check(form, "cpu")


@pytest.mark.parametrize("form", FORMS)
def test_on_reference(form):
    for case in CASES[-8:]:
        case.check(form, "reference")


def test_an_index_that_is_never_reached_needs_no_proof():
    @sh.vectorize
    def second_lookup(i):
        table = sh.local_array(2, sh.int64)
        table[0], table[1] = 5, 6
        if 0 <= i < 2:
            return table[i + 2] if 0 <= i + 2 < 2 else table[i]
        return -1

    assert second_lookup(sh.arange(-1, 3)).tolist() == [-1, 5, 6, -1]


def test_on_a_gpu(gpu):
    """Several functions share a kernel, since each build is slow."""
    cases = [case for case in CASES if "break" in str(case) or "continue" in str(case)][:4]
    a, b, c, d = (random_functions.define(str(case))["each"] for case in cases)

    @sh.kernel
    def all_four(n, i0, f0, p0, out0, i1, f1, p1, out1, i2, f2, p2, out2, i3, f3, p3, out3):
        a(n, i0, f0, p0, out0)
        b(n, i1, f1, p1, out1)
        c(n, i2, f2, p2, out2)
        d(n, i3, f3, p3, out3)

    arguments = [x for case in cases for x in (*case.inputs(), np.zeros_like(case.expected()))]
    sh.parallel_for_each(len(arguments[0]), all_four, *arguments)
    for case, found in zip(cases, arguments[3::4]):
        np.testing.assert_array_equal(found, case.expected(), str(case))
    cases[0].check("vectorize", gpu)
