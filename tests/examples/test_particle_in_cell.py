import numpy as np


def test_agrees_with_numpy(example, target):
    rng, cells = np.random.default_rng(0), example.CELLS
    x, v = rng.random(1001) * cells, rng.normal(size=1001)
    distances = np.abs((x[:, None] - np.arange(cells) + cells / 2) % cells - cells / 2)
    shares = np.maximum(1 - distances, 0)
    charge = 1 - shares.sum(0) * cells / len(x)
    field = np.cumsum(charge) - charge / 2
    faster = v - 0.1 * shares @ (field - field.mean())
    got = example.step(x, v, 0.1)
    np.testing.assert_allclose(got, ((x + 0.1 * faster) % cells, faster), atol=1e-11)


def test_script_oscillates_at_the_plasma_frequency(example, capsys):
    example.main()
    energies = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    np.testing.assert_allclose(energies, [0, 1, 0, 1], atol=0.02)
