"""The transforms. The package's docstring explains their arguments."""

from collections.abc import Sequence
from typing import Literal, SupportsIndex, TypeAlias

from numpy.typing import ArrayLike

from shoal.array.arguments import Axes
from shoal.array.handle import Array
from shoal.fft.recording import along_axis, over_axes

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
Length: TypeAlias = SupportsIndex | None
Lengths: TypeAlias = Sequence[int] | None


def fft(
    x: ArrayLike, /, n: Length = None, axis: SupportsIndex = -1, norm: Norm = "backward"
) -> Array:
    """The spectrum along an axis.

    >>> import shoal as sh
    >>> sh.fft.fft(sh.asarray([1.0, 0.0, -1.0, 0.0])).real
    Array([0., 2., 0., 2.], dtype=float64)
    """
    return along_axis("fft", x, n, axis, norm)


def ifft(
    x: ArrayLike, /, n: Length = None, axis: SupportsIndex = -1, norm: Norm = "backward"
) -> Array:
    """The inverse of `fft`.

    >>> import shoal as sh
    >>> sh.fft.ifft(sh.asarray([0.0, 2.0, 0.0, 2.0])).real
    Array([ 1.,  0., -1.,  0.], dtype=float64)
    """
    return along_axis("ifft", x, n, axis, norm)


def rfft(
    x: ArrayLike, /, n: Length = None, axis: SupportsIndex = -1, norm: Norm = "backward"
) -> Array:
    """The first `n // 2 + 1` elements of the spectrum of a real signal. The rest mirror them.

    >>> import shoal as sh
    >>> sh.fft.rfft(sh.asarray([1.0, 0.0, -1.0, 0.0])).real
    Array([0., 2., 0.], dtype=float64)
    """
    return along_axis("rfft", x, n, axis, norm)


def irfft(
    x: ArrayLike, /, n: Length = None, axis: SupportsIndex = -1, norm: Norm = "backward"
) -> Array:
    """The inverse of `rfft`. `n` is the length of the result, which by default is even.

    >>> import shoal as sh
    >>> sh.fft.irfft(sh.asarray([0.0, 2.0, 0.0]))
    Array([ 1.,  0., -1.,  0.], dtype=float64)
    """
    return along_axis("irfft", x, n, axis, norm)


def hfft(
    x: ArrayLike, /, n: Length = None, axis: SupportsIndex = -1, norm: Norm = "backward"
) -> Array:
    """The real spectrum, of length `n`, of a Hermitian signal of which `x` is the first half.

    >>> import shoal as sh
    >>> sh.fft.hfft(sh.asarray([1.0, 2.0, 3.0]))
    Array([ 8., -2.,  0., -2.], dtype=float64)
    """
    return along_axis("hfft", x, n, axis, norm)


def ihfft(
    x: ArrayLike, /, n: Length = None, axis: SupportsIndex = -1, norm: Norm = "backward"
) -> Array:
    """The inverse of `hfft`.

    >>> import shoal as sh
    >>> sh.fft.ihfft(sh.asarray([8.0, -2.0, 0.0, -2.0])).real
    Array([1., 2., 3.], dtype=float64)
    """
    return along_axis("ihfft", x, n, axis, norm)


def fftn(x: ArrayLike, /, s: Lengths = None, axes: Axes = None, norm: Norm = "backward") -> Array:
    """`fft` along several axes, by default all of them.

    >>> import shoal as sh
    >>> sh.fft.fftn(sh.ones((2, 2))).real.tolist()
    [[4.0, 0.0], [0.0, 0.0]]
    """
    return over_axes("fftn", x, s, axes, norm)


def ifftn(x: ArrayLike, /, s: Lengths = None, axes: Axes = None, norm: Norm = "backward") -> Array:
    """The inverse of `fftn`.

    >>> import shoal as sh
    >>> sh.fft.ifftn(sh.ones((2, 2))).real.tolist()
    [[1.0, 0.0], [0.0, 0.0]]
    """
    return over_axes("ifftn", x, s, axes, norm)


def rfftn(x: ArrayLike, /, s: Lengths = None, axes: Axes = None, norm: Norm = "backward") -> Array:
    """`rfft` along the last of the axes, and `fft` along the others.

    >>> import shoal as sh
    >>> sh.fft.rfftn(sh.ones((2, 3, 8))).shape
    (2, 3, 5)
    """
    return over_axes("rfftn", x, s, axes, norm)


def irfftn(x: ArrayLike, /, s: Lengths = None, axes: Axes = None, norm: Norm = "backward") -> Array:
    """The inverse of `rfftn`. `s` gives the lengths of the result.

    >>> import shoal as sh
    >>> sh.fft.irfftn(sh.ones((2, 3, 5))).shape
    (2, 3, 8)
    """
    return over_axes("irfftn", x, s, axes, norm)


def fft2(
    x: ArrayLike, /, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = "backward"
) -> Array:
    """`fftn`, by default along the last two axes.

    >>> import shoal as sh
    >>> sh.fft.fft2(sh.ones((2, 2))).real.tolist()
    [[4.0, 0.0], [0.0, 0.0]]
    """
    return over_axes("fft2", x, s, axes, norm)


def ifft2(
    x: ArrayLike, /, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = "backward"
) -> Array:
    """The inverse of `fft2`.

    >>> import shoal as sh
    >>> sh.fft.ifft2(sh.ones((2, 2))).real.tolist()
    [[1.0, 0.0], [0.0, 0.0]]
    """
    return over_axes("ifft2", x, s, axes, norm)


def rfft2(
    x: ArrayLike, /, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = "backward"
) -> Array:
    """`rfftn`, by default along the last two axes.

    >>> import shoal as sh
    >>> sh.fft.rfft2(sh.ones((4, 8))).shape
    (4, 5)
    """
    return over_axes("rfft2", x, s, axes, norm)


def irfft2(
    x: ArrayLike, /, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = "backward"
) -> Array:
    """The inverse of `rfft2`.

    >>> import shoal as sh
    >>> sh.fft.irfft2(sh.ones((4, 5)), s=(4, 9)).shape
    (4, 9)
    """
    return over_axes("irfft2", x, s, axes, norm)
