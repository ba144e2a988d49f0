"""What a picture's histogram gives: even contrast, and a threshold."""

from typing import Any

from numpy.typing import ArrayLike

import shoal as sh
from shoal.array import operands
from shoal.array.guards import checked_as_one
from shoal.array.handle import Array
from shoal.vision.inputs import at_least, mask_for, picture


def equalize_hist(image: ArrayLike, nbins: int = 256, mask: ArrayLike | None = None) -> Array:
    """Replaces each pixel by the share of pixels that are no brighter, as in `skimage.exposure`.

    Only the pixels in `mask` are counted. An integer picture has a bin for each value, whatever
    `nbins` is.

    >>> import shoal as sh
    >>> sh.vision.equalize_hist([10, 11, 11, 200])
    Array([0.25, 0.75, 0.75, 1.  ], dtype=float64)
    """
    name = "equalize_hist"
    with operands.shared_target(name, (image, mask)):
        x = picture(name, image)
    counted = x if mask is None else picture(name, x[mask_for(name, x, mask)], what="image[mask]")
    counts, centres = _histogram(name, counted, nbins)
    running = sh.cumsum(counts)
    if mask is not None and x.dtype.kind in "iu":  # darker pixels join the darkest that is counted
        running = sh.maximum(running, counts[sh.argmax(counts > 0)])
    running = running.astype(x.device.default_dtype())
    shares = (running / running[-1]).astype(x.dtype if x.dtype.kind == "f" else running.dtype)
    last = len(centres) - 1
    if x.dtype.kind in "iu" or not last:
        return shares[sh.clip(x.astype(sh.int64) - centres[0].astype(sh.int64), 0, last)]
    # The bins are even, so no search is needed to interpolate between their centres.
    within = sh.clip(x, centres[0], centres[-1])
    position = (within - centres[0]) * (last / (centres[-1] - centres[0]))
    below = sh.clip(position.astype(sh.int32), 0, last - 1)
    slopes = sh.materialize(sh.diff(shares) / sh.diff(centres))
    return shares[below] + slopes[below] * (within - centres[below])


@checked_as_one
def threshold_otsu(
    image: ArrayLike | None = None,
    nbins: int = 256,
    *,
    hist: ArrayLike | tuple[ArrayLike, ArrayLike] | None = None,
) -> Array:
    """The `t` for which `image > t` best parts the pixels in two, as in `skimage.filters`.

    `hist` is counts, or counts and the centres of their bins, to use in place of the picture's.

    >>> import shoal as sh
    >>> int(sh.vision.threshold_otsu([1, 2, 3, 20, 21, 22]))
    3
    """
    name = "threshold_otsu"
    if hist is not None:
        return _best_split(*_given_histogram(name, hist))
    if image is None:
        raise TypeError(f"{name}: pass an image, or its histogram as hist=")
    x = picture(name, image)
    threshold = _best_split(*_histogram(name, x, nbins))
    return threshold if x.dtype.kind in "iu" else sh.where(x.min() == x.max(), x.min(), threshold)


def _histogram(name: str, x: Array, nbins: int) -> tuple[Array, Array]:
    """The counts and centres of bins that reach from the darkest pixel to the brightest."""
    nbins = at_least(name, "nbins", nbins, 1)
    if x.dtype.kind in "iu":
        if x.dtype.itemsize <= 2:  # a bin for every value needs no look at the data, so it traces
            darkest, brightest = sh.iinfo(x.dtype).min, sh.iinfo(x.dtype).max
        else:
            darkest, brightest = (int(end) for end in sh.evaluate(x.min(), x.max()))
        if brightest > sh.iinfo(sh.int64).max or brightest - darkest >= 2**31:
            raise ValueError(
                f"{name}: integers from {darkest} to {brightest} need too many bins, one for each "
                "value; convert the image to floats"
            )
        centres = sh.arange(brightest - darkest + 1, device=x.device) + darkest
        return sh.bincount(sh.ravel(x).astype(sh.int64) - darkest, minlength=len(centres)), centres
    counts, edges = sh.histogram(
        x.astype(x.device.default_dtype()) if x.dtype == sh.bool else x, nbins
    )
    return counts, sh.materialize((edges[:-1] + edges[1:]) / 2)


def _given_histogram(name: str, hist: Any) -> tuple[Array, Array]:
    is_pair = isinstance(hist, tuple | list) and len(hist) == 2 and sh.ndim(hist[0]) > 0
    with operands.shared_target(name, [hist]):
        counts = picture(name, hist[0] if is_pair else hist, (1,), "hist")
        centres = picture(name, hist[1], (1,), "hist") if is_pair else sh.arange(len(counts))
    if len(counts) != len(centres):
        raise ValueError(
            f"{name}: hist has {len(counts)} counts and {len(centres)} centres; give one centre "
            "for each bin, not their edges"
        )
    return counts, centres


def _best_split(counts: Array, centres: Array) -> Array:
    """The centre of the last bin of the darker class, when the classes differ most."""
    wide = counts.device.default_dtype()
    weights, levels = counts.astype(wide), centres.astype(wide)
    dark, dark_sum = sh.cumsum(weights), sh.cumsum(weights * levels)
    bright, bright_sum = dark[-1] - dark, dark_sum[-1] - dark_sum
    variance = dark * bright * sh.square(dark_sum / dark - bright_sum / bright)
    # An empty bin splits as the one before it does, and must not win by rounding.
    return centres[sh.argmax(sh.where(counts > 0, sh.where(bright > 0, variance, 0), -1))]
