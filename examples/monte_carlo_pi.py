"""Estimates pi from random points. The test and the count fuse, so no mask is ever stored."""

import numpy as np

import shoal as sh


def estimate_pi(x: sh.Array, y: sh.Array) -> sh.Array:
    """The quarter circle holds pi / 4 of the points, if they are uniform in the unit square."""
    inside = x * x + y * y <= 1
    return 4 * sh.mean(inside)


def main() -> None:
    count = 2_000_000
    x, y = np.random.default_rng(0).random((2, count), dtype=np.float32)
    estimate = estimate_pi(sh.asarray(x), sh.asarray(y))
    print(sh.explain(estimate))
    print(f"pi is about {float(estimate):.2f}, from {count:,} points")


if __name__ == "__main__":
    main()
