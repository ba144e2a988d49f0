import math

import numpy as np
import pytest

import shoal as sh

X, Y = np.random.default_rng(1).random((2, 10_007))


def test_agrees_with_counting_point_by_point(example, target):
    hits = sum(math.hypot(x, y) <= 1 for x, y in zip(X, Y))
    estimate = example.estimate_pi(sh.asarray(X), sh.asarray(Y))
    assert float(estimate) == pytest.approx(4 * hits / len(X), rel=1e-15)


def test_is_one_kernel(example):
    estimate = example.estimate_pi(sh.asarray(X), sh.asarray(Y))
    assert len(sh.explain(estimate, target="cpu").kernels) == 1


def test_script_finds_pi(example, capsys):
    example.main()
    assert "pi is about 3.14," in capsys.readouterr().out
