"""Life on a torus, where dead cells fade. With no display, this saves a frame instead."""

import argparse
import contextlib

import shoal as sh

FADING = 0.9  # the share of its glow that a dead cell keeps in each generation


@sh.jit
def step(alive: sh.Array, glow: sh.Array) -> tuple[sh.Array, sh.Array]:
    cells = alive.astype(sh.uint8)
    columns = sh.roll(cells, 1, axis=0) + cells + sh.roll(cells, -1, axis=0)
    neighbours = sh.roll(columns, 1, axis=1) + columns + sh.roll(columns, -1, axis=1) - cells
    alive = (neighbours == 3) | (alive & (neighbours == 2))
    return alive, sh.where(alive, 1, FADING * sh.minimum(glow, 0.6))


def animate(size: int, frames: int | None) -> sh.plot.Figure:
    alive = sh.random.default_rng(0).random((size, size), dtype=sh.float32) < 0.3
    glow = alive.astype(sh.float32)
    figure = sh.plot.figure(size=(640, 640))
    board = figure[0].set(axes=False).image(glow, cmap="inferno", vmin=0, vmax=1)

    def advance(frame: int) -> None:
        nonlocal alive, glow
        alive, glow = step(alive, glow)
        board.update(glow)
        figure.title = f"Generation {frame + 1}"

    figure.animate(advance, frames, fps=30)
    return figure


def best_target() -> sh.Target:
    with contextlib.suppress(sh.TargetUnavailableError):
        if not (card := sh.target("webgpu")).is_emulated:
            return card
    return sh.target("cpu")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", help="by default webgpu if there is a graphics card, else cpu")
    parser.add_argument("--size", type=int, default=192, help="cells along a side")
    parser.add_argument("--frames", type=int, help="by default, until the window is closed")
    parser.add_argument("--output", help="a PNG file for the last frame")
    options = parser.parse_args(arguments)
    if not sh.plot.has_display():
        options.frames = 200 if options.frames is None else options.frames
        options.output = options.output or "life.png"
    with sh.target(options.target or best_target()) as target:
        figure = animate(options.size, options.frames)
        if options.output:
            figure.save(options.output)
            print(f"saved {options.output}, computed on {target.name}")


if __name__ == "__main__":
    main()
