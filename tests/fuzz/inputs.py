"""The seeded arrays that programs start from."""

import numpy as np
from guard_pages import SIDES, guarded_copy

import shoal as sh


def values(seed, shape, dtype):
    """By turns they have ties, all the bits that the dtype holds, and its special values."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return np.array(rng.random(shape) < [0.5, 0.5, 0.03, 0.97][seed % 4])
    if dtype.kind == "c":
        result = np.empty(shape, dtype)
        result.real, result.imag = (values(seed + n, shape, result.real.dtype) for n in (0, 4))
        return result
    if dtype.kind == "f":
        limits, drawn = np.finfo(dtype), rng.standard_normal(shape) * 20
        drawn = (drawn if seed % 2 else np.round(drawn)).astype(dtype)
        specials = [0, 0.5, 1, 255.5, 2**31, 2**32, 2**63, 2**64, np.inf, np.nan, limits.max]
        specials = np.array([*specials, limits.tiny, limits.smallest_subnormal * 3], dtype)
        specials = np.concat([specials, -specials])
    else:
        limits = np.iinfo(dtype)
        low, high = (max(limits.min, -9), 9) if seed % 2 else (limits.min, limits.max)
        drawn = rng.integers(low, high, shape, dtype, endpoint=True)
        specials = np.array([0, 1, limits.min, limits.min + 1, limits.max, limits.bits], dtype)
    share = [0.03, 0, 0, 0.3, 0, 0.001, 0, 0][seed % 8]
    return np.where(rng.random(shape) < share, rng.choice(specials, shape), drawn)


def given(seed, shape, dtype, layout="owned"):
    """A NumPy array, whose strides `layout` chooses."""
    if shape and layout == "transposed":
        return values(seed, shape[::-1], dtype).T
    if shape and layout == "strided":
        return values(seed, (*shape[:-1], 2 * shape[-1] + 1), dtype)[..., 1::2]
    if shape and layout == "reversed":
        return np.flip(values(seed, shape, dtype))
    if shape and layout == "broadcast":
        return np.broadcast_to(values(seed, shape[1:], dtype), shape)
    return values(seed, shape, dtype)


def uploaded(array, layout, target):
    if layout == "owned" or target.is_remote:
        return sh.asarray(array)
    return sh.asarray(guarded_copy(array, SIDES[array.size % 2]), copy=False)
