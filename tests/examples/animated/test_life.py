import imageio.v3 as iio
import numpy as np

import shoal as sh


def test_a_glider_crosses_the_edge_and_leaves_a_trail(example, target):
    start = np.zeros((8, 8), bool)
    start[5:, 5:] = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]
    alive, glow = sh.asarray(start), sh.asarray(start, dtype=sh.float32)
    for _ in range(8):
        alive, glow = example.step(alive, glow)
    np.testing.assert_array_equal(alive, np.roll(start, (2, 2), axis=(0, 1)))
    np.testing.assert_array_equal(glow == 1, alive)
    assert 0 < glow[5, 6] < glow[6, 7] < 1
    assert glow[3, 3] == 0


def test_with_no_display_it_saves_the_board(example, tmp_path):
    example.main(["--size", "8", "--frames", "0"])
    pixels = iio.imread(tmp_path / "life.png")
    rows, columns = np.nonzero(pixels.min(axis=2) < 200)
    centres = (np.linspace(x.min(), x.max(), 17).astype(int)[1::2] for x in (rows, columns))
    seeded = sh.random.default_rng(0).random((8, 8), dtype=sh.float32) < 0.3
    np.testing.assert_array_equal(pixels[np.ix_(*centres)][..., 0] > 128, seeded)
    example.main(["--size", "8", "--frames", "2", "--output", "later.png"])
    assert (iio.imread(tmp_path / "later.png")[100:] != pixels[100:]).mean() > 0.1
