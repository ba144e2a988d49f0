"""Physical simulations. Most take several time steps over a grid that the cache cannot hold."""

import numpy as np

from benchmarks.workload import Array, Data, Host, Namespace, Workload

_INTERIOR = np.s_[1:-1, 1:-1, 1:-1]
_INNER_ROWS, _INNER_COLUMNS = np.s_[1:-1, :], np.s_[:, 1:-1]
_NORTH, _SOUTH, _WEST, _EAST = np.s_[0, :], np.s_[-1, :], np.s_[:, 0], np.s_[:, -1]


def life(xp: Namespace, board: Array) -> Array:
    """Plays Life for ten turns, with one byte per cell and edges that join."""
    for _ in range(10):
        crowd = board  # of the 3x3 block, so a live cell counts itself
        for axis in (1, 0):
            crowd = xp.roll(crowd, -1, axis) + crowd + xp.roll(crowd, 1, axis)
        survives = (board == 1) & (crowd == 4)
        board = xp.astype(survives | (crowd == 3), xp.uint8)
    return board


def heat(xp: Namespace, plate: Array, steps: int = 20) -> Array:
    """Lets heat spread through an insulated plate."""
    rate = 0.1
    for _ in range(steps):
        north, south = xp.shifts(plate, (1, -1), 0)
        west, east = xp.shifts(plate, (1, -1), 1)
        plate = (1 - 4 * rate) * plate + rate * (north + south + west + east)
    return plate


def nbody(xp: Namespace, x: Array, y: Array, z: Array, mass: Array) -> tuple[Array, ...]:
    """Accelerates each body towards every other. Only the pairs are large, not the data."""
    gaps = [position - position[:, None] for position in (x, y, z)]
    softened = xp.square(gaps[0]) + xp.square(gaps[1]) + xp.square(gaps[2]) + 0.001
    strength = mass / (xp.sqrt(softened) * softened)
    return tuple(xp.sum(strength * gap, axis=-1) for gap in gaps)


def seismic(xp: Namespace, before: Array, p: Array, speed: Array) -> tuple[Array, Array]:
    """Moves a pressure wave through 3-D rock for six leapfrog steps. The faces stay at zero."""
    courant = (0.1 * speed[_INTERIOR]) ** 2
    for _ in range(6):
        laplacian = (
            p[:-2, 1:-1, 1:-1]
            + p[2:, 1:-1, 1:-1]
            + p[1:-1, :-2, 1:-1]
            + p[1:-1, 2:, 1:-1]
            + p[1:-1, 1:-1, :-2]
            + p[1:-1, 1:-1, 2:]
            - 6 * p[_INTERIOR]
        )
        after = 2 * p[_INTERIOR] - before[_INTERIOR] + courant * laplacian
        before, p = p, xp.set_at(xp.zeros_like(p), _INTERIOR, after)
    return before, p


def shallow_water(xp: Namespace, h: Array, u: Array, v: Array) -> tuple[Array, Array, Array]:
    """Takes eight steps of linear waves in a channel, updating three staggered fields in place.

    The velocities `u` and `v` lie on the faces of the cells of `h`, so each is one longer.
    """
    gravity, depth = 0.098, 0.5  # both times dt / dx
    h, u, v = xp.copy(h), xp.copy(u), xp.copy(v)
    for _ in range(8):
        u = xp.add_at(u, _INNER_COLUMNS, -gravity * (h[:, 1:] - h[:, :-1]))
        v = xp.add_at(v, _INNER_ROWS, -gravity * (h[1:] - h[:-1]))
        # Water flows through the two ends, and not through the banks.
        u = xp.set_at(u, _WEST, u[:, 1])
        u = xp.set_at(u, _EAST, u[:, -2])
        v = xp.set_at(v, _NORTH, 0.0)
        v = xp.set_at(v, _SOUTH, 0.0)
        h -= depth * (u[:, 1:] - u[:, :-1] + v[1:] - v[:-1])
    return h, u, v


def _board(data: Data) -> list[Host]:
    return [(data.reals(data.shape(4096, 4096)) < 0.3).astype(np.uint8)]


def _bodies(data: Data) -> list[Host]:
    count, _ = data.shape(4096, 4096)  # the work is in the pairs
    return list(data.reals((4, count)))


def _rock(data: Data) -> list[Host]:
    shape = data.shape(192, 192, 192)
    return [data.reals(shape, -1, 1), data.reals(shape, -1, 1), data.reals(shape, 1.5, 4.5)]


def _channel(data: Data) -> list[Host]:
    rows, columns = data.shape(2048, 2048)
    shapes = (rows, columns), (rows, columns + 1), (rows + 1, columns)
    return [data.reals(shape, -0.1, 0.1) for shape in shapes]


LIFE = Workload(life, _board, 0)
HEAT = Workload(heat, lambda data: [data.reals(data.shape(4096, 4096))])
NBODY = Workload(nbody, _bodies, 1e-4)
SEISMIC = Workload(seismic, _rock)
SHALLOW_WATER = Workload(shallow_water, _channel)
