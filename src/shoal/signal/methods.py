"""A region of a convolution, by sums or by FFT, and which of them is quicker."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import shoal as sh
from shoal.array import operands
from shoal.array.handle import Array, node_of
from shoal.signal import correlation, fourier
from shoal.signal.correlation import Weights
from shoal.signal.inputs import Region, flipped
from shoal.targets.interface import Target

# The FFT's error is a few float64 roundings of the product of the inputs' norms.
_MAX_EXACT_NORMS = 2.0**44


def direct(a: Weights, b: Weights, target: Target, region: Region) -> Array:
    """Sums of products, with the smaller input as the weights."""
    signal, kernel = (b, a) if b.size > a.size else (a, b)
    x = sh.asarray(signal, device=target)
    inside = None
    # Zeros beyond the ends would spread a NaN weight. SciPy's do so only for an N-D `b`.
    is_finite = not isinstance(kernel, Array) and np.isfinite(kernel).all()
    if (x.ndim == 1 or kernel is a) and kernel.dtype.kind in "fc" and not is_finite:
        inside = padded_for(sh.ones_like(x, dtype=sh.bool), kernel, region)
    padded = padded_for(x, kernel, region)
    return correlation.valid(padded, flipped(kernel), skip_zeros=False, inside=inside)


def padded_for(x: Array, kernel: Weights, region: Region, **boundary: Any) -> Array:
    """What the kernel meets as it moves over the region."""
    if not x.ndim:
        return x
    ends = [
        (m - 1 - part.start, part.stop - n) for n, m, part in zip(x.shape, kernel.shape, region)
    ]
    padded = sh.pad(x, np.maximum(ends, 0), **boundary)
    return padded[tuple(slice(max(0, -front), min(0, back) or None) for front, back in ends)]


def by_fft(a: Weights, b: Weights, target: Target, region: Region, axes: Sequence[int]) -> Array:
    x, y = sh.asarray(a, device=target), sh.asarray(b, device=target)
    if axes:
        dtype = np.result_type(*(v.dtype if v.dtype.kind in "fc" else sh.float64 for v in (x, y)))
        dtype = target.default_dtype(dtype)
        x, y = [v.astype(dtype if v.dtype.kind == "c" else np.finfo(dtype).dtype) for v in (x, y)]
        signal, kernel = (y, x) if y.size > x.size else (x, y)
        if fourier.block_length(signal.shape, kernel.shape):
            return fourier.correlate_valid(padded_for(signal, kernel, region), sh.flip(kernel))
    # The end may wrap around into what precedes the region.
    periods = [
        max(region[axis].stop, n + m - 1 - region[axis].start, n, m)
        for axis, n, m in ((axis, x.shape[axis], y.shape[axis]) for axis in axes)
    ]
    whole = fourier.circular(x, y, axes, periods)
    return whole[tuple(slice(part.start, part.stop) for part in region)]


def quicker_method(a: Weights, b: Weights, region: Region) -> str:
    kernel = a if b.size > a.size else b
    padded = [len(part) + width - 1 for part, width in zip(region, kernel.shape)]
    if not correlation.prefers_fft(padded, kernel):
        return "direct"
    is_float = np.result_type(a.dtype, b.dtype).kind in "fc"
    is_precise = operands.shared_target("convolve", (a, b)).has_float64
    return (
        "fft" if is_float or (is_precise and _norm(a) * _norm(b) < _MAX_EXACT_NORMS) else "direct"
    )


def _norm(x: Weights) -> float:
    """Of integers. For traced ones, the most that their dtype allows."""
    if isinstance(x, Array) and node_of(x).is_traced:
        return float(256.0**x.dtype.itemsize * x.size**0.5)
    return float((x.astype(np.float64) ** 2).sum() ** 0.5)
