"""Fourier transforms over the last axes: SciPy's if it is installed, and otherwise NumPy's.

SciPy's keep their plans from call to call and can use threads, but they have no `out`.
"""

import functools
import importlib
import math
from typing import Any

import numpy as np

from shoal.targets.host.blocks import MIN_THREADED_SIZE, Host, in_blocks

TRANSFORMS = ("fft", "ifft", "rfft", "irfft")
_MIN_SCIPY_SIZE = 1024  # below this, its speed does not repay its import


@functools.cache
def scipy_fft() -> Any:
    try:
        return importlib.import_module("scipy.fft")
    except ImportError:
        return None


def transform(name: str, x: Host, out: Host, threads: int, rank: int, norm: str) -> None:
    """Over the last `rank` axes. The length of an `irfft` is that of `out`."""
    lengths = (out if name == "irfft" else x).shape[-rank:]
    options = {"s": lengths, "axes": tuple(range(-rank, 0)), "norm": norm}
    if rank == 1:  # these take half the time to call
        options = {"n": lengths[0], "norm": norm}
    else:
        name += "n"
    scipy = scipy_fft() if out.size >= _MIN_SCIPY_SIZE else None

    def run(block: Host, result: Host, workers: int = 1) -> None:
        if scipy is None:
            into = result if rank == 1 else None  # the steps of several axes differ in shape
            computed = getattr(np.fft, name)(block, out=into, **options)
        elif block.dtype == result.dtype and block.flags.c_contiguous:
            result[...] = block
            computed = getattr(scipy, name)(result, overwrite_x=True, workers=workers, **options)
        else:
            computed = getattr(scipy, name)(block, workers=workers, **options)
        if not np.may_share_memory(computed, result):
            result[...] = computed

    if math.prod(out.shape[:-rank]) >= max(threads, 2):
        in_blocks(run, x, out, out.ndim - rank, threads)
    else:
        run(x, out, threads if out.size >= MIN_THREADED_SIZE else 1)
