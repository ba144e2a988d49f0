"""Convolution in one and two dimensions, as a weighted sum of shifts. No shift makes a copy."""

from collections.abc import Sequence

import shoal as sh


def convolve(
    x: sh.Array, weights: Sequence[float], axis: int = -1, centre: int | None = None
) -> sh.Array:
    """`result[n]` is the sum of `weights[i] * x[n + centre - i]`, with the edges repeated.

    `centre` defaults to the middle weight. With 0 the filter is causal: it reads only the past.
    """
    if centre is None:
        centre = len(weights) // 2
    terms = [weight * sh.shift(x, i - centre, axis=axis) for i, weight in enumerate(weights)]
    return sum(terms[1:], start=terms[0])


def convolve_separable(image: sh.Array, down: Sequence[float], across: Sequence[float]) -> sh.Array:
    """Convolves with `outer(down, across)`, at the cost of their sum and not their product."""
    return convolve(convolve(image, down, axis=0), across, axis=1)


def main() -> None:
    signal = sh.asarray([7, 2, 5, 9, 3, 8, 6, 4])
    print("five taps:", convolve(signal, [2, 5, 7, 4, 3], centre=0).tolist())

    point = sh.pad(sh.ones((1, 1), dtype=sh.int32), 2)
    print("a point, blurred:")
    print(sh.to_numpy(convolve_separable(point, [1, 2, 1], [1, 4, 6, 4, 1])))


if __name__ == "__main__":
    main()
