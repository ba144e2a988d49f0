"""A window that could never be computed is refused before any work."""

import numpy as np
import pytest

import shoal as sh


@pytest.mark.parametrize(
    "call",
    [
        lambda x, size: sh.signal.medfilt2d(x, size),
        lambda x, size: sh.vision.denoise_bilateral(x, size),
        lambda x, size: sh.vision.stereo_disparity(x, x, 2, size),
        lambda x, size: sh.vision.canny(x, size),
        lambda x, size: sh.vision.peak_local_max(x, size),
    ],
)
def test_a_huge_window_is_refused_at_once(call, reference):
    with pytest.raises(MemoryError, match=r"a window of .* over the limit"):
        call(np.ones((4, 5)), 2**40 + 1)
