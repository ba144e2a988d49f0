import numpy as np
import pytest
from scipy import ndimage

import shoal as sh

IMAGE = np.random.default_rng(1).random((19, 45))
DOWN, ACROSS = [1.0, -2.0, 4.0], [0.5, 3.0, 1.0, -1.0, 2.0]  # lopsided, so that a flip shows


def test_three_point_mean(example, target):
    mean = example.convolve(sh.asarray([1, 2, 3, 4]), [1, 1, 1]) / 3
    assert mean.tolist() == [4 / 3, 2, 3, 11 / 3]


def test_five_tap_sum_of_shifts(example, target):
    total = example.convolve(sh.asarray([7, 2, 5, 9, 3, 8, 6, 4]), [2, 5, 7, 4, 3], centre=0)
    assert total.tolist() == [147, 137, 118, 106, 115, 120, 124, 133]


@pytest.mark.parametrize("length", [1, 3, 45])
def test_one_dimension_agrees_with_scipy(example, target, length):
    signal = IMAGE[0, :length]
    wanted = ndimage.convolve1d(signal, ACROSS, mode="nearest")
    np.testing.assert_allclose(example.convolve(sh.asarray(signal), ACROSS), wanted, rtol=1e-12)


def test_separable_agrees_with_the_full_kernel_in_scipy(example, target):
    wanted = ndimage.convolve(IMAGE, np.outer(DOWN, ACROSS), mode="nearest")
    got = example.convolve_separable(sh.asarray(IMAGE), DOWN, ACROSS)
    np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-13)


def test_script_prints_the_kernel_as_a_blurred_point(example, capsys):
    example.main()
    assert "[ 2  8 12  8  2]" in capsys.readouterr().out
