import numpy as np

import shoal as sh


def test_agrees_with_numpy(example, target):
    rng = np.random.default_rng(0)
    u, rates = rng.random((5, 32, 32), np.float32), rng.random(5, np.float32) / 4
    found = sh.vmap(example.cool, (0, 0, None))(u, rates, 7)
    for _ in range(7):
        around = u[:, :-2, 1:-1] + u[:, 2:, 1:-1] + u[:, 1:-1, :-2] + u[:, 1:-1, 2:]
        u[:, 1:-1, 1:-1] += rates[:, None, None] * (around - 4 * u[:, 1:-1, 1:-1])
    np.testing.assert_array_equal(found, u)


def test_script_shows_faster_plates_losing_more(example, capsys):
    example.main(count=9)
    left = [float(line.split()[2].rstrip("%")) for line in capsys.readouterr().out.splitlines()]
    assert 100 > left[0] > left[1] > left[2] > 0
