"""The frequency of each element of a spectrum, and moving zero frequency to the middle."""

from numpy.typing import ArrayLike, DTypeLike

from shoal.array import operands
from shoal.array.arguments import Axes, Device, integer, integers, one_axis
from shoal.array.boundaries import roll
from shoal.array.elementwise import where
from shoal.array.handle import Array
from shoal.array.progressions import arange
from shoal.targets.registry import resolve


def fftfreq(
    n: int, /, d: ArrayLike = 1.0, *, dtype: DTypeLike | None = None, device: Device = None
) -> Array:
    """The frequencies of the `fft` of `n` samples that are `d` apart, in cycles per unit of `d`.

    >>> import shoal as sh
    >>> sh.fft.fftfreq(4, d=0.5)
    Array([ 0. ,  0.5, -1. , -0.5], dtype=float64)
    """
    return _frequencies("fftfreq", n, d, dtype, device)


def rfftfreq(
    n: int, /, d: ArrayLike = 1.0, *, dtype: DTypeLike | None = None, device: Device = None
) -> Array:
    """The frequencies of the `rfft` of `n` samples that are `d` apart.

    >>> import shoal as sh
    >>> sh.fft.rfftfreq(4, d=0.5)
    Array([0. , 0.5, 1. ], dtype=float64)
    """
    return _frequencies("rfftfreq", n, d, dtype, device)


def fftshift(x: ArrayLike, /, axes: Axes = None) -> Array:
    """Moves zero frequency to the middle of the given axes, or of all of them.

    >>> import shoal as sh
    >>> sh.fft.fftshift(sh.asarray([0, 1, 2, -2, -1]))
    Array([-2, -1,  0,  1,  2], dtype=int64)
    """
    return _rolled_by_half("fftshift", x, axes, 1)


def ifftshift(x: ArrayLike, /, axes: Axes = None) -> Array:
    """The inverse of `fftshift`, from which it differs on axes of odd length.

    >>> import shoal as sh
    >>> sh.fft.ifftshift(sh.asarray([-2, -1, 0, 1, 2]))
    Array([ 0,  1,  2, -2, -1], dtype=int64)
    """
    return _rolled_by_half("ifftshift", x, axes, -1)


def _frequencies(name: str, n: int, d: ArrayLike, dtype: DTypeLike | None, device: Device) -> Array:
    n = integer(name, "n", n)
    if n < 1:
        raise ValueError(f"{name}: n must be at least 1, not {n}")
    target = operands.shared_target(name, [d]) if device is None else resolve(device)
    wanted = target.default_dtype() if dtype is None else operands.checked_dtype(name, dtype)
    if wanted.kind != "f":
        raise ValueError(f"{name}: dtype must be float32 or float64, not {wanted}")
    with target:
        spacing = operands.as_array(name, d)
        cycles = arange(n // 2 + 1 if name == "rfftfreq" else n)
    if name == "fftfreq":
        cycles = where(cycles < (n + 1) // 2, cycles, cycles - n)
    if not target.has_float64:
        cycles, spacing = cycles.astype(wanted), spacing.astype(wanted)
    return (cycles * (1.0 / (n * spacing))).astype(wanted)


def _rolled_by_half(name: str, x: ArrayLike, axes: Axes, direction: int) -> Array:
    x = operands.as_array(name, x)
    given = range(x.ndim) if axes is None else integers(name, "axes", axes)
    rolled = tuple([one_axis(name, axis, x.ndim) for axis in given])
    return roll(x, tuple([direction * (x.shape[axis] // 2) for axis in rolled]), rolled)
