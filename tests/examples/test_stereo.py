import numpy as np
from scipy import ndimage

import shoal as sh


def test_agrees_with_scipy(example, target):
    left, right = np.random.default_rng(0).integers(256, size=(2, 19, 37)).astype(np.float32)
    moved = [right[:, (np.arange(37) - n).clip(0)] for n in range(6)]
    costs = [ndimage.correlate(abs(left - each), np.ones((5, 5)), mode="nearest") for each in moved]
    found = example.disparity(sh.asarray(left), sh.asarray(right), 6)
    np.testing.assert_array_equal(found, np.argmin(costs, axis=0))


def test_script_finds_the_square(example, capsys):
    example.main()
    rows = capsys.readouterr().out.split()
    assert (rows[0][24], rows[6][24], rows[6][5]) == ("1", "6", "1")
