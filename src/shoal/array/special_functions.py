"""The element-wise functions of `shoal.special`. They are here so that kernels can know them."""

from typing import Any

from numpy.typing import ArrayLike

from shoal.array import operands, outputs, recording
from shoal.array.handle import Array
from shoal.array.outputs import Output
from shoal.errors import UnsupportedError


def _record(name: str, x: Any, out: Output = None) -> Array:
    with operands.shared_target(name, (x, out)):
        x = operands.as_array(name, x)
    if x.dtype.kind != "c":
        return outputs.deliver_elements(name, recording.unary(name, x), out)
    from shoal.array import complex_special

    if name not in complex_special.FUNCTIONS:
        raise UnsupportedError(f"{name}: {x.dtype} is not supported on any target; pass x.real")
    return outputs.deliver_elements(name, complex_special.record(name, x), out)


def erf(x: ArrayLike, /, out: Output = None) -> Array:
    """The error function.

    >>> import shoal as sh
    >>> print(sh.special.erf([0.0, 1.0]))
    [0.         0.84270079]
    """
    return _record("erf", x, out)


def erfc(x: ArrayLike, /, out: Output = None) -> Array:
    """`1 - erf(x)`, which stays accurate for large `x`.

    >>> import shoal as sh
    >>> print(sh.special.erfc([10.0]))
    [2.08848758e-45]
    """
    return _record("erfc", x, out)


def erfinv(x: ArrayLike, /, out: Output = None) -> Array:
    """The inverse of `erf`, from -1 to 1.

    >>> import shoal as sh
    >>> print(sh.special.erfinv([0.5, 1.0]))
    [0.47693628        inf]
    """
    return _record("erfinv", x, out)


def ndtr(x: ArrayLike, /, out: Output = None) -> Array:
    """The probability that a standard normal variable is below `x`.

    >>> import shoal as sh
    >>> print(sh.special.ndtr([0.0, 1.96]))
    [0.5       0.9750021]
    """
    return _record("ndtr", x, out)


def gamma(x: ArrayLike, /, out: Output = None) -> Array:
    """The gamma function. It is NaN at the negative integers.

    >>> import shoal as sh
    >>> print(sh.special.gamma([5.0, 0.5]))
    [24.          1.77245385]
    """
    return _record("gamma", x, out)


def gammaln(x: ArrayLike, /, out: Output = None) -> Array:
    """`log(abs(gamma(x)))`, which overflows much later.

    >>> import shoal as sh
    >>> print(sh.special.gammaln([1.0, 1000.0]))
    [   0.         5905.22042321]
    """
    return _record("gammaln", x, out)


def expit(x: ArrayLike, /, out: Output = None) -> Array:
    """The logistic function, `1 / (1 + exp(-x))`.

    >>> import shoal as sh
    >>> print(sh.special.expit([-1000.0, 0.0]))
    [0.  0.5]
    """
    return _record("expit", x, out)


def logit(x: ArrayLike, /, out: Output = None) -> Array:
    """`log(x / (1 - x))`, the inverse of `expit`.

    >>> import shoal as sh
    >>> print(sh.special.logit([0.5, 1.0]))
    [ 0. inf]
    """
    return _record("logit", x, out)


def factorial(n: ArrayLike, exact: bool = False) -> Array:
    """`gamma(n + 1)`, and 0 for a negative `n`. float32 stays so. `exact=True` is not supported.

    >>> import shoal as sh
    >>> print(sh.special.factorial([-1, 0, 5]))
    [  0.   1. 120.]
    """
    if exact:
        raise UnsupportedError(
            "factorial: exact=True needs integers of any size; up to 20!, the floats are exact, "
            "so write factorial(n).astype(sh.int64)"
        )
    return _record("factorial", n)


# Each is the operation of its name.
FUNCTIONS = (erf, erfc, erfinv, ndtr, gamma, gammaln, factorial, expit, logit)
