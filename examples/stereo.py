"""Depth from a stereo pair. The code scores one displacement, and `vmap` tries them all."""

import numpy as np

import shoal as sh


def disparity(left: sh.Array, right: sh.Array, displacements: int, radius: int = 2) -> sh.Array:
    """For each pixel, how far `right` must move for the block around it to match `left` best."""

    def mismatch(displacement: sh.Array) -> sh.Array:
        cost = sh.abs(left - sh.shift(right, displacement, axis=1))
        for axis in (0, 1):
            first, *others = (sh.shift(cost, n, axis) for n in range(-radius, radius + 1))
            cost = sum(others, first)
        return cost

    return sh.argmin(sh.vmap(mismatch)(sh.arange(displacements)), axis=0)


def main() -> None:
    """A textured square floats in front of a textured wall."""
    right = np.random.default_rng(0).integers(256, size=(48, 96)).astype(np.float32)
    left = np.roll(right, 1, axis=1)
    left[12:36, 32:64] = np.roll(right, 6, axis=1)[12:36, 32:64]
    for row in disparity(sh.asarray(left), sh.asarray(right), 8)[2::4, 2::2].tolist():
        print("".join(map(str, row)))


if __name__ == "__main__":
    main()
