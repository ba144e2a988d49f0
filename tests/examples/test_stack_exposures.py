import numpy as np
from scipy import ndimage

import shoal as sh

FRAMES = list(np.random.default_rng(1).integers(0, 65536, (4, 23, 37), dtype=np.uint16))
DRIFTS = [(0, 0), (2, -3), (-1, 5), (4, 0)]


def test_agrees_with_scipy(example, target):
    aligned = [
        ndimage.shift(frame, np.negative(drift), order=0, mode="nearest")
        for frame, drift in zip(FRAMES, DRIFTS)
    ]
    stacked = example.stack_exposures(FRAMES, DRIFTS)
    np.testing.assert_array_equal(sh.to_numpy(stacked), np.mean(aligned, axis=0))


def test_is_one_kernel(example):
    assert len(sh.explain(example.stack_exposures(FRAMES, DRIFTS), target="cpu").kernels) == 1


def test_nine_frames_have_a_third_of_the_noise(example, capsys):
    example.main()
    assert capsys.readouterr().out.endswith("one frame: 10.0\nnoise in 9 stacked: 3.3\n")
