"""Two galaxies meet, each body pulling every other. With no display, this saves a frame instead."""

import argparse
import contextlib

import numpy as np

import shoal as sh

SOFTENING = 0.01  # added to squared distances, so a body's pull on itself is 0
TIME_STEP = 0.02
CORE_MASS, DISC_MASS = 1.0, 0.1


@sh.jit
def step(positions: sh.Array, velocities: sh.Array, masses: sh.Array) -> tuple[sh.Array, sh.Array]:
    """Leapfrog. Positions and velocities have a row for each of x, y and z."""
    positions = positions + TIME_STEP / 2 * velocities
    dx, dy, dz = (row - row[:, None] for row in positions)  # all pairs, which are never stored
    squared = dx * dx + dy * dy + dz * dz + SOFTENING
    strength = masses / (squared * sh.sqrt(squared))
    pull = sh.stack([sh.sum(d * strength, axis=1) for d in (dx, dy, dz)])
    velocities = velocities + TIME_STEP * pull
    return positions + TIME_STEP / 2 * velocities, velocities


def galaxies(count: int) -> tuple[sh.Array, ...]:
    """Even bodies circle body 0, and odd ones circle body 1 in a tilted plane."""
    rng, number = np.random.default_rng(0), np.arange(count)
    is_core, is_odd = number < 2, number % 2
    radius, angle = rng.uniform(0.2, 1, count) * ~is_core, rng.uniform(0, 2 * np.pi, count)
    speed = radius * np.sqrt(CORE_MASS / (radius**2 + SOFTENING) ** 1.5)
    tilt = 0.7 * is_odd
    plane = np.array([np.ones(count), np.cos(tilt), np.sin(tilt)])
    positions = radius * plane * [np.cos(angle), np.sin(angle), np.sin(angle)]
    velocities = speed * plane * [-np.sin(angle), np.cos(angle), np.cos(angle)]
    positions += np.outer([1.6, 0, 0], 2 * is_odd - 1)
    velocities += np.outer([-0.15, 0.33, 0], 2 * is_odd - 1)
    masses = np.where(is_core, CORE_MASS, 2 * DISC_MASS / count)
    return tuple(sh.asarray(x, dtype=sh.float32) for x in (positions, velocities, masses))


def animate(count: int, frames: int | None) -> sh.plot.Figure:
    positions, velocities, masses = galaxies(count)
    figure = sh.plot.figure(size=(720, 640))
    cell = figure[0].set(xlim=(-2.5, 2.5), ylim=(-2.5, 2.5), zlim=(-2, 2), elev=50)
    stars = cell.scatter(*positions, c=sh.arange(count) % 2, cmap=["#1565c0", "#e65100"], s=6)

    def advance(frame: int) -> None:
        nonlocal positions, velocities
        positions, velocities = step(positions, velocities, masses)
        stars.update(*positions)

    figure.animate(advance, frames)
    return figure


def best_target() -> sh.Target:
    with contextlib.suppress(sh.TargetUnavailableError):
        if not (card := sh.target("webgpu")).is_emulated:
            return card
    return sh.target("cpu")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", help="by default webgpu if there is a graphics card, else cpu")
    parser.add_argument("--size", type=int, default=3000, help="the number of bodies")
    parser.add_argument("--frames", type=int, help="by default, until the window is closed")
    parser.add_argument("--output", help="a PNG file for the last frame")
    options = parser.parse_args(arguments)
    if not sh.plot.has_display():
        options.frames = 280 if options.frames is None else options.frames
        options.output = options.output or "nbody.png"
    with sh.target(options.target or best_target()) as target:
        figure = animate(options.size, options.frames)
        if options.output:
            figure.save(options.output)
            print(f"saved {options.output}, computed on {target.name}")


if __name__ == "__main__":
    main()
