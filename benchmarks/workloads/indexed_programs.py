"""Programs that index with masks and arrays, spelt as in NumPy, and the routines beneath them."""

import numpy as np

from benchmarks.workload import Array, Data, Host, Namespace, Workload

# The D2Q9 lattice: rest, then clockwise from north.
_CX = (0, 0, 1, 1, 1, 0, -1, -1, -1)
_CY = (0, 1, 1, 0, -1, -1, -1, 0, 1)
_WEIGHTS = (4 / 9, 1 / 9, 1 / 36, 1 / 9, 1 / 36, 1 / 9, 1 / 36, 1 / 9, 1 / 36)
_OPPOSITE = (0, 5, 6, 7, 8, 1, 2, 3, 4)


def lattice_boltzmann(xp: Namespace, f: Array, solid: Array) -> Array:
    """Takes five steps of periodic flow round a cylinder, which bounces particles back."""
    f, tau = f.copy(), 0.6
    for _ in range(5):
        for k in range(9):
            f[k] = xp.roll(f[k], (_CY[k], _CX[k]), axis=(0, 1))
        bounced = [f[k, solid] for k in _OPPOSITE]
        density = f.sum(axis=0)
        ux = (f[2] + f[3] + f[4] - f[6] - f[7] - f[8]) / density
        uy = (f[8] + f[1] + f[2] - f[4] - f[5] - f[6]) / density
        at_rest = 1 - 1.5 * (ux**2 + uy**2)
        for k in range(9):
            along = 3 * (_CX[k] * ux + _CY[k] * uy)
            f[k] += (_WEIGHTS[k] * density * (at_rest + along + along**2 / 2) - f[k]) / tau
            f[k, solid] = bounced[k]
    return f


def particle_in_cell(
    xp: Namespace, x: Array, y: Array, vx: Array, vy: Array, ions: Array
) -> tuple[Array, Array, Array]:
    """Deposits particles on a periodic grid, and pushes them down the slope of its charge."""
    rows, columns = ions.shape
    i, j = xp.floor(y).astype(xp.int64), xp.floor(x).astype(xp.int64)
    down, across = y - i, x - j
    below, beside = (i + 1) % rows, (j + 1) % columns
    corners = [
        ((i, j), (1 - down) * (1 - across)),
        ((i, beside), (1 - down) * across),
        ((below, j), down * (1 - across)),
        ((below, beside), down * across),
    ]
    charge = -ions
    for cell, weight in corners:
        xp.add.at(charge, cell, weight)
    ex = (xp.roll(charge, 1, axis=1) - xp.roll(charge, -1, axis=1)) / 2
    ey = (xp.roll(charge, 1, axis=0) - xp.roll(charge, -1, axis=0)) / 2
    vx = vx + 0.01 * sum(ex[cell] * weight for cell, weight in corners)
    vy = vy + 0.01 * sum(ey[cell] * weight for cell, weight in corners)
    return vx, vy, charge


def cumsum(xp: Namespace, x: Array) -> Array:
    return xp.cumsum(x)


def take(xp: Namespace, table: Array, indices: Array) -> Array:
    return xp.take(table, indices)


def _channel(data: Data) -> list[Host]:
    rows, columns = data.shape(512, 2048)
    y, x = np.indices((rows, columns))
    solid = np.hypot(x - columns / 4, y - rows / 2) < rows / 8
    weights = np.array(_WEIGHTS, np.float32)[:, None, None]
    f = weights * data.reals((9, rows, columns), 0.99, 1.01)
    f[3] *= 1.5
    return [f, solid]


def _plasma(data: Data) -> list[Host]:
    (count,), (rows, columns) = data.shape(1 << 21), data.shape(256, 256)
    x, y = data.rng.random(count) * columns, data.rng.random(count) * rows
    ions = np.full((rows, columns), count / (rows * columns))
    return [x, y, *data.rng.normal(size=(2, count)), ions]


def _table(data: Data) -> list[Host]:
    (length,), shape = data.shape(1 << 20), data.shape(1 << 23)
    return [data.reals((length,)), data.rng.integers(length, size=shape)]


WORKLOADS = (Workload(lattice_boltzmann, _channel), Workload(particle_in_cell, _plasma, 1e-10))
ROUTINES = (
    Workload(cumsum, lambda data: [data.rng.random(data.shape(1 << 23))], 1e-10),
    Workload(take, _table, 0),
)
