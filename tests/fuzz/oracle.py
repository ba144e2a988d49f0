"""What array programs call, on NumPy and on Shoal alike, and NumPy under Shoal's spellings."""

import math

import numpy as np

import shoal as sh
from shoal.testing.random_programs import differing

_SUM_ERROR = 64  # in epsilons of the sum of magnitudes
_FUNCTION_ERROR = 2.5  # ULP: the promised two, and the rounding of the true value
_MAX_ELEMENTS = 8_000_000


class Near(np.ndarray):
    """A result whose last bits are free: anything within `error` of it is right."""

    error = None


class NumPy:
    """Stands for `sh` in the run that gives the right answers."""

    evaluate = materialize = staticmethod(lambda x: x)
    sliding_window_view = staticmethod(np.lib.stride_tricks.sliding_window_view)

    def __getattr__(self, name):
        return getattr(np, name)

    def shift(self, x, shift, axis=None, mode="edge", fill=0):
        axes = range(x.ndim) if axis is None else np.atleast_1d(axis)
        for amount, along in zip(np.atleast_1d(shift).tolist(), axes if x.size else ()):
            widths = [(abs(amount),) * 2 if n == along else (0, 0) for n in range(x.ndim)]
            options = {"constant_values": fill} if mode == "constant" else {}
            kept = np.arange(x.shape[along]) + abs(amount) - amount
            x = np.take(self.pad(x, widths, mode=mode, **options), kept, axis=along)
        return x.copy()

    def pad(self, x, widths, **options):
        _bound(math.prod(n + sum(pair) for n, pair in zip(x.shape, widths)))
        return np.pad(x, widths, **options)

    def tile(self, x, counts):
        _bound(x.size * math.prod(counts))
        return np.tile(x, counts)

    def concat(self, pieces, axis):
        _bound(sum(piece.size for piece in pieces))
        return np.concat(pieces, axis=axis)


class Traced:
    """Stands for `sh` in a trace, where nothing can be evaluated."""

    def __getattr__(self, name):
        return getattr(sh, "materialize" if name == "evaluate" else name)


def _bound(elements):
    if elements > _MAX_ELEMENTS:
        raise ValueError(f"{elements} elements are too many to try")


def cast(x, dtype):
    """`astype`, which in Shoal saturates."""
    if isinstance(x, sh.Array) or x.dtype.kind != "f" or np.dtype(dtype).kind not in "iu":
        return x.astype(dtype)
    limits, x = np.iinfo(dtype), np.asarray(x, np.float64)
    is_high, is_low = x >= float(limits.max), x <= float(limits.min)
    result = np.where(is_high | is_low | np.isnan(x), 0, x).astype(dtype)
    result[is_high], result[is_low] = limits.max, limits.min
    return result


def whole(x, modulus=8):
    """Small whole numbers of the same dtype, whose sums no order can round."""
    return (cast(x.real, "int32") & modulus - 1).astype(x.dtype)


def copied(x):
    return x.copy() if isinstance(x, sh.Array) else np.array(x, order="C")


def assigned(base, *writes):
    """A copy of `base` after each (index, value); a callable value is given the array so far."""
    result = copied(base)
    for index, value in writes:
        value = value(result) if callable(value) else value
        result[index] = copied(value) if isinstance(value, np.ndarray) else value
    return result


def at(operation, x, index, values):
    if isinstance(x, np.ndarray):  # NumPy reads past values that it has to broadcast itself
        values = np.broadcast_to(values, np.shape(x[index])).copy()
    operation.at(x, index, values)


def rounded_sum(x, axis):
    if isinstance(x, sh.Array):
        return sh.sum(x, axis=axis)
    exact = np.sum(x, axis=axis, dtype=np.result_type(x, np.longdouble))
    scale = np.sum(abs(x), axis=axis)
    numpys_error = abs(np.sum(copied(x), axis=axis) - exact)  # it adds a column's terms one by one
    return _near(exact.astype(x.dtype), _SUM_ERROR * np.finfo(x.dtype).eps * scale + numpys_error)


def rounded(name, x):
    """A real math function."""
    if isinstance(x, sh.Array):
        return getattr(sh, name)(x)
    value = getattr(np, name)(x.astype(np.longdouble)).astype(x.dtype)
    return _near(value, _FUNCTION_ERROR * np.nan_to_num(np.spacing(abs(value)), posinf=0))


def _near(value, error):
    result = np.asarray(value).view(Near)
    result.error = error
    return result


def compare(found, expected, names, slack=1):
    """`slack` multiplies the error that a `Near` result allows."""
    for got, right, name in zip(found, expected, names, strict=True):
        error, right = getattr(right, "error", None), np.asarray(right)
        assert got.dtype == right.dtype, f"wrong dtype: {name} is {got.dtype}, not {right.dtype}"
        assert got.shape == right.shape, f"wrong shape: {name} is {got.shape}, not {right.shape}"
        wrong = differing(got, right)
        if error is not None:
            with np.errstate(all="ignore"):
                wrong = wrong & np.isfinite(error) & ~(abs(got - right) <= slack * error)
        if wrong.any():
            first = tuple(np.argwhere(wrong)[0].tolist())
            count = f"{wrong.sum()} of {wrong.size} differ"
            raise AssertionError(
                f"wrong value: {name}{list(first)} is {got[first]}, not {right[first]}; {count}"
            )


NAMES = {
    "s": np.s_,
    **{f.__name__: f for f in (at, cast, whole, copied, assigned, rounded_sum, rounded)},
}
