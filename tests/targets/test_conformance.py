"""Our own targets pass `shoal.testing`."""

import numpy as np
import pytest

import shoal as sh
from shoal.testing import TargetSuite
from shoal.testing.samples import sample

# The tests that an optimiser could break, by rounding or by moving a barrier. The other kinds of
# kernel meet PoCL's in `gpu/test_schedules.py`.
OPTIMISED = (
    "operation",
    "arithmetic",
    "math",
    "sums",
    "stencils",
    "reduction",
    "products",
    "sorts",
)


class TestEveryTarget(TargetSuite):
    programs = 1  # `test_random_graphs.py` and `gpu/test_schedules.py` run many more

    @pytest.fixture
    def _opened(self, any_target, request, monkeypatch):
        if not any(word in request.function.__name__ for word in OPTIMISED):
            request.getfixturevalue("unoptimised_pocl")
        if any_target.name == "webgpu":  # llvmpipe compiles many short kernels sooner than one long
            device = any_target.device
            monkeypatch.setattr(device, "limits", device.limits._replace(bindings=8))
        return any_target


def test_new_lengths_compile_nothing(any_target):
    hosts = [sample(length) for length in (40_001, 50_003)]
    first, second = sh.evaluate(*map(sh.asarray, hosts))
    sh.evaluate(first * 0.5 + 1.5)
    with sh.profile() as profile:
        second = sh.evaluate(second * 0.25 + 2.5)
    assert profile.compiles == 0
    np.testing.assert_array_equal(second, hosts[1] * 0.25 + 2.5)
