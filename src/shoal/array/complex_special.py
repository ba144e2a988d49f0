"""`erf`, `erfc`, `ndtr` and `gamma` of complex arrays, as array code.

Each is a factor of modest size times an exponential. Its error is that of the exponent, so as in
SciPy it grows with `abs(z)**2` for the error functions, and with `abs(z * log(z))` for `gamma`.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np

import shoal as sh
from shoal.array import recording
from shoal.array.guards import checked_as_one
from shoal.array.handle import Array

_WEIDEMAN_TERMS = 40  # enough for float64, in the whole half-plane
_WEIDEMAN_SCALE = math.sqrt(_WEIDEMAN_TERMS / math.sqrt(2))
_TAYLOR_RADIUS = 0.5  # within it, `1 - erfc` would cancel
_TAYLOR = [
    (-1) ** n * 2 / math.sqrt(math.pi) / (math.factorial(n) * (2 * n + 1)) for n in range(13)
]
_STIRLING_RADIUS = 8  # beyond it, these terms are enough for float64
_STIRLING = [
    1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156, -3617 / 122400
]  # fmt: skip
_UNDERFLOWING_EXPONENT = -1500


@checked_as_one
def record(name: str, z: Array) -> Array:
    """complex64 is computed in complex128, if the target has that."""
    wide = z.astype(z.device.default_dtype(np.dtype(np.complex128)) if z.itemsize < 16 else z.dtype)
    value = FUNCTIONS[name](wide)
    on_axis = _complex(recording.unary(name, wide.real), 0)
    if name == "gamma":  # at a pole, no direction is better than another
        is_pole = (wide.real <= 0) & (wide.real == sh.floor(wide.real))
        on_axis = sh.where(is_pole, complex(math.nan, math.nan), on_axis)
    return sh.where(wide.imag == 0, on_axis, value).astype(z.dtype)


def _erfc(z: Array, scale: float = 1.0) -> Array:
    """Of `z * sqrt(scale)`, without rounding that in the exponent."""
    is_left, x, y = z.real < 0, z.real, z.imag
    exponent = _complex((y - x) * (y + x) * scale, -2 * scale * x * y)
    right = _times_exp(_erfcx(sh.where(is_left, -z, z) * math.sqrt(scale)), exponent)
    imag = sh.where(is_left, -right.imag, right.imag)
    real = sh.where(x == 0, 1, sh.where(is_left, 2 - right.real, right.real))
    return _complex(real, sh.where((x == 0) & sh.isinf(y), -y, imag))


def _erf(z: Array) -> Array:
    return sh.where(abs(z) < _TAYLOR_RADIUS, z * _polynomial(_TAYLOR, z * z), 1 - _erfc(z))


def _ndtr(z: Array) -> Array:
    twice = _erfc(-z, scale=0.5)
    return _complex(twice.real / 2, twice.imag / 2)


def _erfcx(z: Array) -> Array:
    """`exp(z**2) * erfc(z)` in the right half-plane, by Weideman's rational function (1994)."""
    inverse = 1 / (_WEIDEMAN_SCALE + z)
    series = _polynomial(_weideman_coefficients(), (_WEIDEMAN_SCALE - z) * inverse)
    return inverse * (2 * series * inverse + 1 / math.sqrt(math.pi))


@functools.cache
def _weideman_coefficients() -> list[float]:
    """The cosine series of `(L**2 + t**2) * exp(-t**2)`, where `t = L * tan(angle / 2)`."""
    count = 2 * _WEIDEMAN_TERMS
    squares = (_WEIDEMAN_SCALE * np.tan(np.arange(count + 1) * (math.pi / 2 / count))) ** 2
    series = np.fft.irfft((_WEIDEMAN_SCALE**2 + squares) * np.exp(-squares))
    return [float(each) for each in series[1 : _WEIDEMAN_TERMS + 1]]


def _gamma(z: Array) -> Array:
    """The left half-plane is reflected, and a small argument is raised until Stirling holds."""
    is_left = z.real < 0
    w = sh.where(is_left, 1 - z, z)
    is_small, rising = abs(w) < _STIRLING_RADIUS, w
    for step in range(1, _STIRLING_RADIUS):
        rising = rising * (w + step)
    rising, w = sh.where(is_small, rising, 1), sh.where(is_small, w + _STIRLING_RADIUS, w)
    inverse = 1 / w
    logarithm = (w - 0.5) * sh.log(w) - w + inverse * _polynomial(_STIRLING, inverse * inverse)
    root = math.sqrt(2 * math.pi)
    factor = sh.where(is_left, root * rising / _damped_sine(z), root / rising)
    return _times_exp(factor, sh.where(is_left, -logarithm - math.pi * abs(z.imag), logarithm))


def _damped_sine(z: Array) -> Array:
    """`2 * sin(pi * z) * exp(-pi * abs(z.imag))`, which cannot overflow."""
    whole = sh.rint(z.real)
    sign, angle = 1 - 2 * (whole % 2), math.pi * (z.real - whole)
    decay = sh.expm1(-2 * math.pi * abs(z.imag))
    return sign * _complex(sh.sin(angle) * (2 + decay), sh.cos(angle) * sh.copysign(decay, z.imag))


def _times_exp(factor: Array, exponent: Array) -> Array:
    """It overflows only if the product does, and then to infinities of the right signs."""
    turned = factor * _complex(sh.cos(exponent.imag), sh.sin(exponent.imag))
    root = sh.exp(exponent.real / 2)
    product = _complex(turned.real * root * root, turned.imag * root * root)
    return sh.where(exponent.real < _UNDERFLOWING_EXPONENT, 0, product)


def _polynomial(coefficients: Sequence[float], z: Array) -> Array:
    """The constant term comes first."""
    total: Array = coefficients[-1] * z + coefficients[-2]
    for coefficient in coefficients[-3::-1]:
        total = total * z + coefficient
    return total


def _complex(real: Array, imag: Array | float) -> Array:
    return recording.binary("complex", real, imag)


FUNCTIONS = {"erf": _erf, "erfc": _erfc, "ndtr": _ndtr, "gamma": _gamma}
