"""Finds each descriptor's nearest among others, with no matrix of distances."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import shoal as sh
from shoal.array import operands
from shoal.array.handle import Array
from shoal.errors import UnsupportedError
from shoal.kernels.bits import bit_count
from shoal.vision.inputs import at_least, real_array

_METRICS = ("euclidean", "sqeuclidean", "cityblock", "hamming")
_OTHER_SCIPY_METRICS = (
    *("braycurtis", "canberra", "chebyshev", "correlation", "cosine", "dice", "jaccard"),
    *("jensenshannon", "mahalanobis", "minkowski", "rogerstanimoto", "russellrao", "seuclidean"),
    *("sokalsneath", "yule"),
)


def nearest_neighbors(
    query: ArrayLike, train: ArrayLike, k: int = 1, metric: str = "euclidean"
) -> tuple[Array, Array]:
    """The indices and distances of the `k` rows of `train` nearest each row of `query`.

    Both have shape `(len(query), k)`, with the nearest first and the lower index first in a tie.
    The metrics are SciPy's euclidean, sqeuclidean, cityblock and hamming, which is the share of
    elements that differ. Distances are float32 for float32 rows, and otherwise float64.

    >>> import shoal as sh
    >>> indices, distances = sh.vision.nearest_neighbors([[0, 0]], [[6, 8], [9, 9], [3, 4]], k=2)
    >>> indices.tolist(), distances.tolist()
    ([[2, 0]], [[5.0, 10.0]])
    """
    name = "nearest_neighbors"
    a, b = _descriptors(name, query, train)
    is_single = sh.result_type(a, b) == sh.float32
    return _nearest(name, a, b, k, metric, sh.float32 if is_single else a.device.default_dtype())


def hamming_matcher(query: ArrayLike, train: ArrayLike, k: int = 1) -> tuple[Array, Array]:
    """Like `nearest_neighbors`, for rows of bits packed in unsigned integers.

    A distance is the int32 number of bits that differ.

    >>> import shoal as sh
    >>> words = sh.asarray([[0b1111], [0b0000], [0b0111]], dtype=sh.uint8)
    >>> indices, distances = sh.vision.hamming_matcher(words[:1], words[1:])
    >>> indices.tolist(), distances.tolist()
    ([[1]], [[1]])
    """
    name = "hamming_matcher"
    a, b = _descriptors(name, query, train)
    if a.dtype != b.dtype or a.dtype.kind not in "ub":
        raise TypeError(
            f"{name}: the descriptors are {a.dtype} and {b.dtype}; both must be bits, packed in "
            "the same unsigned dtype"
        )
    return _search(name, _words(a), _words(b), k, _differing_bits, sh.int32)


def match_descriptors(
    descriptors1: ArrayLike,
    descriptors2: ArrayLike,
    metric: str | None = None,
    p: float = 2,
    max_distance: float = math.inf,
    cross_check: bool = True,
    max_ratio: float = 1.0,
) -> Array:
    """Pairs `(i, j)` where row `j` of the second set is nearest row `i`, as in `skimage.feature`.

    A pair stays if its distance is below `max_distance`, and below `max_ratio` of the next best.
    With `cross_check`, `i` must be the nearest to `j` too. The metrics are those of
    `nearest_neighbors`, and minkowski with `p` of 1 or 2. It evaluates its arguments.

    >>> import shoal as sh
    >>> sh.vision.match_descriptors([[0.0], [5.0], [6.0]], [[5.1], [0.2]]).tolist()
    [[0, 1], [1, 0]]
    """
    name = "match_descriptors"
    a, b = _descriptors(name, descriptors1, descriptors2)
    if metric == "minkowski" and p in (1, 2):
        metric = "cityblock" if p == 1 else "euclidean"
    elif p != 2:
        raise UnsupportedError(f'{name}: p={p} is not supported; "minkowski" takes 1 or 2')
    elif metric is None:
        metric = "hamming" if a.dtype == sh.bool else "euclidean"
    k = 2 if max_ratio < 1 and len(b) > 1 else 1
    indices, distances = _nearest(name, a, b, k, metric, a.device.default_dtype())
    rows, partners, best = sh.arange(len(a), device=a.device), indices[:, 0], distances[:, 0]
    stays = sh.ones_like(rows, dtype=sh.bool)
    if cross_check and len(a):
        stays = _nearest(name, b, a, 1, metric, a.device.default_dtype())[0][partners, 0] == rows
    if max_distance < math.inf:
        stays = stays & (best < max_distance)
    if max_ratio < 1:
        second = distances[:, 1] if k == 2 else sh.full_like(best, math.inf)
        stays = stays & (best / sh.where(second == 0, np.finfo(float).eps, second) < max_ratio)
    return sh.stack([rows, partners], axis=1)[stays]


def _descriptors(name: str, first: ArrayLike, second: ArrayLike) -> tuple[Array, Array]:
    with operands.shared_target(name, (first, second)):
        a, b = (real_array(name, "a set of descriptors", x, (2,)) for x in (first, second))
    if a.shape[1] != b.shape[1] or not a.shape[1]:
        raise ValueError(
            f"{name}: the sets have shapes {a.shape} and {b.shape}; each row is a descriptor, and "
            "all must have the same positive length"
        )
    return a, b


def _nearest(name: str, a: Array, b: Array, k: int, metric: str, dtype: Any) -> tuple[Array, Array]:
    if metric not in _METRICS:
        is_valid = callable(metric) or metric in _OTHER_SCIPY_METRICS
        error = UnsupportedError if is_valid else ValueError
        raise error(f"{name}: metric {metric!r} is not supported; use one of {', '.join(_METRICS)}")
    if a.dtype == b.dtype == sh.bool:  # every metric then counts the bits that differ
        indices, sums = _search(name, _words(a), _words(b), k, _differing_bits, sh.int32)
    elif metric == "hamming":
        indices, sums = _search(name, a, b, k, _differs, sh.int32)
    else:
        term = _absolute_difference if metric == "cityblock" else _squared_difference
        indices, sums = _search(name, a.astype(dtype), b.astype(dtype), k, term, dtype)
    sums = sums.astype(dtype)
    if metric == "hamming":
        return indices, sums / a.shape[1]
    return indices, sh.sqrt(sums) if metric == "euclidean" else sums


def _words(x: Array) -> Array:
    """The bits of each row, in uint32."""
    if x.dtype == sh.uint64:
        return sh.concat([x.astype(sh.uint32), (x >> 32).astype(sh.uint32)], axis=1)
    width = 1 if x.dtype == sh.bool else 8 * x.dtype.itemsize
    places = np.arange(0, 32, width, dtype=np.uint32)
    whole = sh.pad(x, ((0, 0), (0, -x.shape[1] % len(places)))).astype(sh.uint32)
    groups = whole.reshape(len(x), whole.shape[1] // len(places), len(places))
    return (groups << places).sum(axis=2, dtype=sh.uint32)


def _search(name: str, a: Array, b: Array, k: int, term: Any, dtype: Any) -> tuple[Array, Array]:
    """For each row of `a`, the `k` rows of `b` with the least sums of `term`, and those sums."""
    k = at_least(name, "k", k, 1)
    if k > len(b):
        raise ValueError(f"{name}: cannot find the nearest {k} among {len(b)} descriptors")
    # Queries run along the last axis, so that neighbouring items read neighbouring memory.
    indices = sh.zeros((k, len(a)), dtype=sh.int64, device=a.device)
    sums = sh.zeros((k, len(a)), dtype=dtype, device=a.device)
    sh.parallel_for_each(len(a), _search_kernel(term), a.T.copy(), b, indices, sums)
    return indices.T, sums.T


@functools.cache
def _search_kernel(term: Any) -> Any:
    @sh.kernel
    def keep_nearest(i: int, queries: Any, train: Any, indices: Any, sums: Any) -> None:
        k = len(sums)
        worst = sums[k - 1, i]
        for j in range(len(train)):
            total = term(queries[0, i], train[j, 0])
            for element in range(1, train.shape[1]):
                total += term(queries[element, i], train[j, element])
            if j < k or _is_before(total, worst):
                place = min(j, k - 1)
                while place > 0 and _is_before(total, sums[place - 1, i]):
                    sums[place, i], indices[place, i] = sums[place - 1, i], indices[place - 1, i]
                    place -= 1
                sums[place, i], indices[place, i] = total, j
                worst = sums[k - 1, i]

    return keep_nearest


@sh.kernel
def _is_before(a: Any, b: Any) -> Any:
    """As in a sort, NaN comes last."""
    return a < b or (b != b and a == a)


@sh.kernel
def _squared_difference(a: Any, b: Any) -> Any:
    return (a - b) * (a - b)


@sh.kernel
def _absolute_difference(a: Any, b: Any) -> Any:
    return abs(a - b)


@sh.kernel
def _differs(a: Any, b: Any) -> Any:
    return sh.int32(a != b)


@sh.kernel
def _differing_bits(a: Any, b: Any) -> Any:
    return sh.int32(bit_count(a ^ b))
