"""Fourier transforms over the last axes: SciPy's if it is installed, and otherwise NumPy's.

SciPy's keep their plans from call to call and can use threads. Its public functions have no `out`,
and copying their result adds 5 to 45%, so the module beneath them is used where it is recognised.
"""

import functools
import importlib
import math
from typing import Any

import numpy as np

from shoal.targets.host.blocks import MIN_THREADED_SIZE, Host, in_blocks
from shoal.targets.host.memory import pool

TRANSFORMS = ("fft", "ifft", "rfft", "irfft")
_MIN_SCIPY_SIZE = 1024  # below this, its speed does not repay its import


def transform(name: str, x: Host, out: Host, threads: int, rank: int, norm: str) -> None:
    """Over the last `rank` axes. The length of an `irfft` is that of `out`."""
    pool.expect(3 * max(out.shape[-rank:]) * out.itemsize)  # a line, its copy and the twiddles
    threads = threads if out.size >= MIN_THREADED_SIZE else 1
    if out.size < _MIN_SCIPY_SIZE:
        _by_public_functions(None, name, x, out, threads, rank, norm)
    elif (pocketfft := scipy_pocketfft()) and x.flags.aligned:
        _by_pocketfft(pocketfft, name, x, out, threads, rank, norm)
    else:
        _by_public_functions(scipy_fft(), name, x, out, threads, rank, norm)


@functools.cache
def scipy_fft() -> Any:
    try:
        return importlib.import_module("scipy.fft")
    except ImportError:
        return None


@functools.cache
def scipy_pocketfft() -> Any:
    """It is private to SciPy, so it must first give NumPy's answer to each transform."""
    signal = np.arange(8.0).reshape(2, 4) ** 2
    try:
        module = importlib.import_module("scipy.fft._pocketfft.pypocketfft")
        for name in TRANSFORMS:
            x = signal if name == "rfft" else signal + 1j
            wanted = getattr(np.fft, f"{name}2")(x)
            out = np.zeros_like(wanted)
            _by_pocketfft(module, name, x, out, 1, 2, "backward")
            if not np.allclose(out, wanted):
                return None
    except (ImportError, AttributeError, TypeError, ValueError, RuntimeError):
        return None
    return module


def _by_pocketfft(
    module: Any, name: str, x: Host, out: Host, threads: int, rank: int, norm: str
) -> None:
    axes, is_forward = tuple(range(x.ndim - rank, x.ndim)), not name.startswith("i")
    # How many times to divide by the square root of the number of points.
    roots = 1 if norm == "ortho" else 2 if is_forward == (norm == "forward") else 0
    options = {"forward": is_forward, "inorm": roots, "nthreads": threads}
    if name != "irfft":
        (module.r2c if name == "rfft" else module.c2c)(x, axes, out=out, **options)
        return
    if rank > 1:  # its own temporary array would not have huge pages
        x = module.c2c(x, axes[:-1], out=np.empty(x.shape, x.dtype), **options)
    module.c2r(x, axes[-1:], lastsize=out.shape[-1], out=out, **options)


def _by_public_functions(
    scipy: Any, name: str, x: Host, out: Host, threads: int, rank: int, norm: str
) -> None:
    """NumPy's, if `scipy` is None. A batch goes in blocks, which are copied while in the cache."""
    lengths = (out if name == "irfft" else x).shape[-rank:]
    options = {"s": lengths, "axes": tuple(range(-rank, 0)), "norm": norm}
    if rank == 1:  # these take half the time to call
        options = {"n": lengths[0], "norm": norm}
    routine = getattr(scipy or np.fft, name if rank == 1 else f"{name}n")

    def run(block: Host, result: Host, workers: int = 1) -> None:
        if scipy:
            result[...] = routine(block, workers=workers, **options)
        elif rank == 1:
            routine(block, out=result, **options)
        else:
            result[...] = routine(block, **options)

    if math.prod(out.shape[:-rank]) >= max(threads, 2):
        in_blocks(run, x, out, out.ndim - rank, threads)
    else:
        run(x, out, threads)
