"""Stacks noisy exposures of a drifting star field into one clean image, in one kernel."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

import shoal as sh


def stack_exposures(frames: Sequence[ArrayLike], drifts: Sequence[tuple[int, int]]) -> sh.Array:
    """The mean of the frames, after moving each back by its drift in rows and columns."""
    aligned = [
        sh.shift(sh.asarray(frame).astype(sh.float32), (-down, -right))
        for frame, (down, right) in zip(frames, drifts, strict=True)
    ]
    return sum(aligned[1:], start=aligned[0]) / len(aligned)


def main() -> None:
    rng = np.random.default_rng(0)
    sky = np.full((600, 800), 100.0)
    sky[rng.integers(20, 580, 300), rng.integers(20, 780, 300)] = 900.0
    drifts = [(step // 2, -step) for step in range(9)]
    frames = [rng.poisson(np.roll(sky, drift, (0, 1))).astype(np.uint16) for drift in drifts]

    stacked = stack_exposures(frames, drifts)
    print(sh.explain(stacked))
    print(f"noise in one frame: {np.std(frames[0] - sky):.1f}")
    print(f"noise in {len(frames)} stacked: {float(sh.std(stacked - sky)):.1f}")


if __name__ == "__main__":
    main()
