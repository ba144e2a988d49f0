import numpy as np

import shoal as sh


def _step(example, f, solid, tau):
    c = np.array([example.CX, example.CY], float)
    f = np.stack([np.roll(p, (cy, cx), (0, 1)) for p, cx, cy in zip(f, example.CX, example.CY)])
    density = f.sum(0)
    u = np.einsum("dk,kyx->dyx", c, f) / density
    along = np.einsum("dk,dyx->kyx", c, u)
    weights = np.array(example.WEIGHTS)[:, None, None]
    balanced = weights * density * (1 + 3 * along + 4.5 * along**2 - 1.5 * (u**2).sum(0))
    return np.where(solid, f[example.OPPOSITE], f + (balanced - f) / tau)


def test_agrees_with_numpy(example, target):
    rng = np.random.default_rng(0)
    wanted, solid = 1 + 0.1 * rng.random((9, 13, 37)), rng.random((13, 37)) < 0.2
    f = sh.asarray(wanted)
    for _ in range(4):
        example.step(f, solid, 0.7)
        wanted = _step(example, wanted, solid, 0.7)
    np.testing.assert_allclose(np.asarray(f), wanted, rtol=1e-12)


def test_script_keeps_its_mass_and_leaves_a_wake(example, capsys):
    example.main()
    density, beside, behind = (float(s.split()[-1]) for s in capsys.readouterr().out.splitlines())
    assert density == 1
    assert beside > 0.05 > behind
