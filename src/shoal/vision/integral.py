"""The summed-area table."""

from numpy.typing import ArrayLike, DTypeLike

import shoal as sh
from shoal.array import operands
from shoal.array.handle import Array


def integral_image(image: ArrayLike, *, dtype: DTypeLike | None = None) -> Array:
    """Each element is the sum of the box from the origin to it, in 64 bits unless `dtype` is given.

    >>> import shoal as sh
    >>> sh.vision.integral_image([[1, 2], [3, 4]]).tolist()
    [[1, 3], [4, 10]]
    """
    sums = operands.as_array("integral_image", image)
    if dtype is None and sums.dtype.kind in "fc":
        dtype = sums.device.default_dtype(sh.result_type(sums.dtype, sh.float64))
    for axis in range(sums.ndim):
        sums = sh.cumsum(sums, axis=axis, dtype=dtype)
    return sums
