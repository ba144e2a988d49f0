import imageio.v3 as iio
import numpy as np
from scipy.spatial.distance import pdist


def test_momentum_and_energy_are_conserved(example, target):
    positions, velocities, masses = example.galaxies(41)
    m = np.asarray(masses, np.float64)

    def totals():
        x, v = np.asarray(positions, np.float64).T, np.asarray(velocities, np.float64).T
        pairs = np.outer(m, m)[np.triu_indices(len(m), 1)]
        potential = -np.sum(pairs / np.sqrt(pdist(x, "sqeuclidean") + example.SOFTENING))
        return [*m @ v, *m @ np.cross(x, v)], potential + np.sum(m @ v**2) / 2, potential

    momenta, energy, potential = totals()
    for _ in range(150):
        positions, velocities = example.step(positions, velocities, masses)
    np.testing.assert_allclose(totals()[0], momenta, atol=1e-5)
    np.testing.assert_allclose(totals()[1], energy, rtol=2e-3)
    assert totals()[2] < 1.2 * potential  # the galaxies have drawn closer


def test_with_no_display_it_saves_both_galaxies(example, tmp_path):
    example.main(["--target", "webgpu", "--size", "400", "--frames", "3"])
    red, _, blue = iio.imread(tmp_path / "nbody.png").astype(int).T
    first, second = np.argwhere(blue > red + 80), np.argwhere(red > blue + 80)
    assert min(len(first), len(second)) > 300
    assert second[:, 0].mean() - first[:, 0].mean() > 80
