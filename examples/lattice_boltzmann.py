"""Flow round a cylinder by the D2Q9 lattice-Boltzmann method, written as for NumPy.

The masked assignment that bounces particles off the cylinder is a `where`, so `step` can be traced.
"""

import numpy as np

import shoal as sh

# Rest, then clockwise from north. Rows run along y, and columns along x.
CX = [0, 0, 1, 1, 1, 0, -1, -1, -1]
CY = [0, 1, 1, 0, -1, -1, -1, 0, 1]
WEIGHTS = [4 / 9, 1 / 9, 1 / 36, 1 / 9, 1 / 36, 1 / 9, 1 / 36, 1 / 9, 1 / 36]
OPPOSITE = [0, 5, 6, 7, 8, 1, 2, 3, 4]


def equilibrium(k: int, density: sh.Array, ux: sh.Array, uy: sh.Array) -> sh.Array:
    along = 3 * (CX[k] * ux + CY[k] * uy)
    return WEIGHTS[k] * density * (1 + along + along**2 / 2 - 1.5 * (ux**2 + uy**2))


def moments(f: sh.Array) -> tuple[sh.Array, sh.Array, sh.Array]:
    """The density, and the velocity along x and y."""
    density = f.sum(axis=0)
    ux = (f[2] + f[3] + f[4] - f[6] - f[7] - f[8]) / density
    uy = (f[8] + f[1] + f[2] - f[4] - f[5] - f[6]) / density
    return density, ux, uy


@sh.jit
def step(f: sh.Array, solid: sh.Array, tau: float) -> None:
    """Streams and collides the nine populations of each cell, in place."""
    for k in range(9):
        f[k] = sh.roll(f[k], (CY[k], CX[k]), axis=(0, 1))
    arrived = f.copy()
    density, ux, uy = moments(f)
    for k in range(9):
        f[k] += (equilibrium(k, density, ux, uy) - f[k]) / tau
        f[k, solid] = arrived[OPPOSITE[k], solid]


def main() -> None:
    y, x = np.indices((40, 120))
    solid = sh.asarray((x - 30) ** 2 + (y - 19) ** 2 < 6**2)
    still = sh.zeros(solid.shape)
    f = sh.stack([equilibrium(k, still + 1, sh.where(solid, 0, 0.1), still) for k in range(9)])
    for _ in range(300):
        step(f, solid, 0.6)
    density, ux, _ = moments(f)
    print(f"mean density {float(density.mean()):.6f}")
    print(f"speed beside the cylinder {float(ux[30, 30]):+.3f}")
    print(f"speed behind it {float(ux[19, 39]):+.3f}")


if __name__ == "__main__":
    main()
