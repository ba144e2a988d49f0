"""A plasma oscillation by the particle-in-cell method, in one periodic dimension.

Each step deposits the electrons' charge on a grid, integrates it to a field, and gathers that at
the electrons. Lengths are in cells, and the plasma frequency is 1.
"""

import shoal as sh

CELLS = 64


@sh.jit
def step(x: sh.Array, v: sh.Array, dt: float) -> tuple[sh.Array, sh.Array]:
    """The positions and velocities after one leapfrog step."""
    cell = sh.floor(x)
    weight = x - cell
    left = cell.astype(sh.int64) % CELLS
    right = (left + 1) % CELLS

    electrons = sh.zeros(CELLS)
    sh.add.at(electrons, left, 1 - weight)
    sh.add.at(electrons, right, weight)
    charge = 1 - electrons * (CELLS / len(x))  # against a fixed background of ions

    field = sh.cumsum(charge) - charge / 2
    field -= field.mean()

    v = v - dt * (field[left] * (1 - weight) + field[right] * weight)
    return (x + dt * v) % CELLS, v


def main() -> None:
    x = sh.linspace(0, CELLS, 20_000, endpoint=False)
    v = 0.1 * sh.sin(2 * sh.pi * x / CELLS)
    start = float(sh.mean(v**2))
    for quarter in range(1, 5):
        for _ in range(25):
            x, v = step(x, v, sh.pi / 50)
        print(f"after {quarter}/4 of a period, kinetic energy {float(sh.mean(v**2)) / start:.2f}")


if __name__ == "__main__":
    main()
