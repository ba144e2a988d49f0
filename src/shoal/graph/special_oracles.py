"""References for the special functions, from Python's `math`. Each takes and gives one float."""

import math
from collections.abc import Callable
from fractions import Fraction
from math import inf, nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SLOPE = 2 / math.sqrt(math.pi)  # of erf at 0
_ROOT_OF_HALF = Fraction(math.isqrt(1 << 199), 1 << 100)
_NEWTON_STEPS = 8


def on_arrays(function: Callable[[float], float]) -> Callable[[NDArray[Any]], NDArray[Any]]:
    def mapped(x: NDArray[Any]) -> NDArray[Any]:
        with np.errstate(all="ignore"):
            values = np.array([function(float(each)) for each in np.ravel(x)], x.dtype)
        return values.reshape(np.shape(x))

    return mapped


def _ndtr(x: float) -> float:
    if not abs(x) < 40:
        return math.erfc(-x) / 2
    wide = -Fraction(x) * _ROOT_OF_HALF  # a long double is only a double on some systems
    z = float(wide)
    return (math.erfc(z) - float(wide - Fraction(z)) * _SLOPE * math.exp(-z * z)) / 2


def _erfinv(x: float) -> float:
    a = abs(x)
    if not a < 1:
        return math.copysign(inf, x) if a == 1 else nan
    y = math.sqrt(-math.log1p(-a * a)) if a > 0.5 else a / _SLOPE
    for _ in range(_NEWTON_STEPS):
        excess = (1 - a) - math.erfc(y) if a > 0.5 else math.erf(y) - a
        y -= excess / (_SLOPE * math.exp(-y * y) + y * excess)  # with Halley's correction
    return math.copysign(y, x)


def _gamma(x: float) -> float:
    try:
        return math.gamma(x)
    except OverflowError:
        return math.copysign(inf, x)
    except ValueError:
        return math.copysign(inf, x) if x == 0 else nan


def _lgamma(x: float) -> float:
    try:
        return math.lgamma(x)
    except (OverflowError, ValueError):
        return inf


def _factorial(x: float) -> float:
    return 0 if x < 0 else _gamma(x + 1) if x < 1 else x * _gamma(x)


def _expit(x: float) -> float:
    small = math.exp(-abs(x))
    return (small if x < 0 else 1) / (1 + small)


def _logit(x: float) -> float:
    if not 0 < x < 1:
        return -inf if x == 0 else inf if x == 1 else nan
    return math.log(x / (1 - x)) if x < 0.25 else math.log1p((2 * x - 1) / (1 - x))


# Each with its cost, as in the op table.
SPECIAL_FUNCTIONS: dict[str, tuple[Callable[[float], float], int]] = {
    "erf": (math.erf, 50),
    "erfc": (math.erfc, 60),
    "erfinv": (_erfinv, 40),
    "ndtr": (_ndtr, 60),
    "gamma": (_gamma, 150),
    "lgamma": (_lgamma, 120),
    "gammaln": (lambda x: x if math.isinf(x) else _lgamma(x), 120),
    "factorial": (_factorial, 150),
    "expit": (_expit, 30),
    "logit": (_logit, 40),
}
