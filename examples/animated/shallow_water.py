"""Drops fall into a square basin. With no display, this saves a frame instead."""

import argparse
import contextlib

import numpy as np

import shoal as sh

Water = tuple[sh.Array, ...]  # depth, and momentum along each axis
# With gravity, the depth at rest and a cell's width all 1, waves cross a cell in one unit of time.
TIME_STEP = 0.5
SEA = ["#04204a", "#0b5ea8", "#35a7d6", "#b9ecf2", "#ffffff"]


def fluxes(water: Water) -> Water:
    depth, along, across = water
    return along, along * along / depth + depth * depth / 2, along * across / depth


def flow_along_rows(water: Water) -> Water:
    """Lax and Wendroff's scheme: a half step finds the water between cells, and so what crosses."""
    walled = tuple(
        sh.concat([sign * x[:, :1], x, sign * x[:, -1:]], axis=1)  # a wall is a mirror
        for x, sign in zip(water, (1, -1, 1))
    )
    between = tuple(
        (x[:, 1:] + x[:, :-1] - TIME_STEP * sh.diff(flux)) / 2
        for x, flux in zip(walled, fluxes(walled))
    )
    return tuple(x - TIME_STEP * sh.diff(flux) for x, flux in zip(water, fluxes(between)))


@sh.jit
def step(water: Water) -> Water:
    depth, east, north = flow_along_rows(water)
    depth, north, east = flow_along_rows((depth.T, north.T, east.T))
    return depth.T, east.T, north.T


@sh.jit
def with_drop(water: Water, x: float, y: float) -> Water:
    """The position runs from 0 to 1. The rest of the water sinks to make room."""
    depth, east, north = water
    line = sh.linspace(0, 1, len(depth), dtype=sh.float32)
    drop = 0.4 * sh.exp(-((line - x) ** 2 + (line[:, None] - y) ** 2) / 0.035**2)
    return depth + drop - drop.mean(), 0.8 * east, 0.8 * north  # or the waves would grow for ever


def still_water(size: int) -> Water:
    depth = sh.ones((size, size), dtype=sh.float32)
    return depth, sh.zeros_like(depth), sh.zeros_like(depth)


def animate(size: int, frames: int | None) -> sh.plot.Figure:
    water, rng = still_water(size), np.random.default_rng(5)
    figure = sh.plot.figure(1, 2, size=(760, 340))
    side = figure[0].set(zlim=(0.8, 1.3), elev=35).surface(water[0], cmap=SEA, vmin=0.94, vmax=1.07)
    above = figure[1].image(water[0], cmap=SEA, vmin=0.94, vmax=1.07, origin="lower")

    def advance(frame: int) -> None:
        nonlocal water
        if frame % 20 == 0:
            water = with_drop(water, *rng.uniform(0.2, 0.8, 2).tolist())
        for _ in range(max(1, size // 64)):
            water = step(water)
        side.update(water[0])
        above.update(water[0])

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
    parser.add_argument("--size", type=int, default=256, help="cells along a side")
    parser.add_argument("--frames", type=int, help="by default, until the window is closed")
    parser.add_argument("--output", help="a PNG file for the last frame")
    options = parser.parse_args(arguments)
    if not sh.plot.has_display():
        options.frames = 58 if options.frames is None else options.frames
        options.output = options.output or "shallow_water.png"
    with sh.target(options.target or best_target()) as target:
        figure = animate(options.size, options.frames)
        if options.output:
            figure.save(options.output)
            print(f"saved {options.output}, computed on {target.name}")


if __name__ == "__main__":
    main()
