"""Covariance and correlation matrices."""

from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from shoal.array import operands
from shoal.array.creation import asarray
from shoal.array.diagonals import diagonal
from shoal.array.guards import unless
from shoal.array.handle import Array, node_of, wrap
from shoal.array.joining import concat
from shoal.array.ufuncs import maximum, rint, sqrt
from shoal.graph.dtypes import FLOAT64
from shoal.graph.elementwise import apply
from shoal.graph.ops import common_type
from shoal.statistics.checks import real_array


def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Array:
    """The covariance of each pair of rows of `m` and `y`, or without `rowvar` of columns.

    It divides by `n - ddof`; `ddof` is 1, or 0 with `bias`. `fweights` says how often each
    observation occurred and `aweights` how much it matters. It is float64 unless `dtype` is given.

    >>> import shoal as sh
    >>> sh.cov(sh.asarray([[0, 1, 2], [4, 2, 0]])).tolist()
    [[1.0, -2.0], [-2.0, 4.0]]
    """
    if ddof is None:
        ddof = 0 if bias else 1
    elif ddof != int(ddof):
        raise ValueError(f"cov: ddof must be an integer, not {ddof}")
    with operands.shared_target("cov", (m, y, fweights, aweights)):
        x = _variables("cov", m, y, rowvar, dtype)
        if fweights is None and aweights is None:
            return _covariance(x, ddof).squeeze()
        frequencies, importance = (
            _weights("fweights", fweights, x),
            _weights("aweights", aweights, x),
        )
    if fweights is not None:
        error = TypeError("cov: fweights must be whole numbers; pass others as aweights")
        frequencies = unless(frequencies != rint(frequencies), error, frequencies)
    weights = frequencies * importance
    total = weights.sum()
    total = unless(total == 0, ZeroDivisionError("cov: the weights sum to zero"), total)
    freedom = maximum(total - ddof * ((weights * importance).sum() / total), 0)
    centred = x - (x * weights).sum(1, keepdims=True) / total
    return (centred @ (centred * weights).conj().T / freedom).squeeze()


def corrcoef(
    x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True, *, dtype: DTypeLike | None = None
) -> Array:
    """Pearson's correlation of each pair of rows of `x` and `y`, or without `rowvar` of columns.

    >>> import shoal as sh
    >>> sh.corrcoef(sh.asarray([0, 1, 2]), [4, 2, 0]).tolist()
    [[1.0, -1.0], [-1.0, 1.0]]
    """
    with operands.shared_target("corrcoef", (x, y)):
        c = _covariance(_variables("corrcoef", x, y, rowvar, dtype), 1)
    if c.size == 1:
        return (c / c).squeeze()
    deviations = sqrt(diagonal(c).real)
    c = c / deviations[:, None] / deviations
    if c.dtype.kind != "c":
        return c.clip(-1, 1)
    parts = [node_of(part.clip(-1, 1)) for part in (c.real, c.imag)]
    return wrap(apply("complex", parts), c._target)


def _variables(name: str, m: Any, y: Any, rowvar: bool, dtype: DTypeLike | None) -> Array:
    """A row for each variable."""
    tables = []
    for number, value in enumerate([m] if y is None else [m, y]):
        x = operands.as_array(name, value)
        if x.ndim > 2:
            raise ValueError(f"{name}: the data must have one or two axes, not shape {x.shape}")
        if x.ndim < 2:
            x = x.reshape(1, x.size)
        elif not rowvar and not (number and len(x) == 1):  # NumPy takes a lone row of y as it is
            x = x.T
        tables.append(x)
    if tables[0].shape[1] != tables[-1].shape[1]:
        raise ValueError(
            f"{name}: the two arrays have {tables[0].shape[1]} and {tables[1].shape[1]} "
            "observations; give them equally many, or change rowvar"
        )
    if dtype is None:
        dtype = tables[0].device.default_dtype(common_type(FLOAT64, *[x.dtype for x in tables]))
    elif operands.checked_dtype(name, dtype).kind not in "fc":
        raise TypeError(f"{name}: dtype must be a float or complex type, not {dtype}")
    return concat([asarray(x, dtype=dtype) for x in tables])


def _covariance(x: Array, ddof: int) -> Array:
    centred = x - x.mean(1, keepdims=True)
    return centred @ centred.conj().T / max(x.shape[1] - ddof, 0)


def _weights(what: str, value: ArrayLike | None, x: Array) -> Array:
    if value is None:
        return asarray(1.0)
    weights = real_array("cov", what, value).astype(x.device.default_dtype())
    if weights.shape != x.shape[1:]:
        raise RuntimeError(
            f"cov: {what} has shape {weights.shape}; give one for each of {x.shape[1]} observations"
        )
    return unless(weights < 0, ValueError(f"cov: {what} cannot be negative"), weights)
