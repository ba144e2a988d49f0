import imageio.v3 as iio
import numpy as np

import shoal as sh


def test_the_walls_keep_all_the_water(example, target):
    water = example.with_drop(example.still_water(32), 0.3, 0.6)
    first = np.asarray(water[0], np.float64)
    for _ in range(120):  # twice across the basin
        water = example.step(water)
    last = np.asarray(water[0], np.float64)
    np.testing.assert_allclose([first.mean(), last.mean()], 1, rtol=2e-6)
    assert np.ptp(last) < np.ptp(first) / 2
    assert np.ptp(last[:, -4:]) > 0.005


def test_a_low_ridge_splits_in_two_that_move_at_the_speed_of_long_waves(example):
    def ridge(centre):
        return 1e-3 * np.exp(-(((np.arange(96) - centre) / 6) ** 2))

    for turn in (np.asarray, np.transpose):
        depth, east, north = example.still_water(96)
        water = depth + turn(ridge(48)[None].astype(np.float32)), east, north
        for _ in range(round(20 / example.TIME_STEP)):
            water = example.step(water)
        found = turn(sh.to_numpy(water[0]))[7] - 1
        np.testing.assert_allclose(found, (ridge(28) + ridge(68)) / 2, atol=4e-5)


def test_with_no_display_it_saves_the_waves(example, tmp_path):
    example.main(["--target", "webgpu", "--size", "64", "--frames", "12"])
    pixels = iio.imread(tmp_path / "shallow_water.png").astype(int)
    for half in np.split(pixels, 2, axis=1):
        blues = half[half[..., 2] > half[..., 0] + 40]
        assert len(blues) > 10_000
        assert len(np.unique(blues, axis=0)) > 50  # still water has one
