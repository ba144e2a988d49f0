"""Window functions, as in `scipy.signal.windows`. Each is a float64 table, computed on the host.

A window is symmetric, for filter design, unless `sym=False` makes it periodic, for spectra.
"""

import inspect
import numbers
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import shoal as sh
from shoal.array.arguments import Device
from shoal.array.handle import Array
from shoal.errors import UnsupportedError
from shoal.targets.registry import resolve

__all__ = [
    "bartlett",
    "blackman",
    "blackmanharris",
    "boxcar",
    "cosine",
    "flattop",
    "gaussian",
    "get_window",
    "hamming",
    "hann",
    "kaiser",
    "nuttall",
    "triang",
    "tukey",
]

# From each sample's distance to the centre, and that of the ends, to the samples.
_Profile: TypeAlias = Callable[[NDArray[np.float64], float], NDArray[np.float64]]


def boxcar(M: int, sym: bool = True, *, device: Device = None) -> Array:
    """All ones.

    >>> import shoal as sh
    >>> sh.round(sh.signal.windows.boxcar(5), 2).tolist()
    [1.0, 1.0, 1.0, 1.0, 1.0]
    """
    return _sampled("boxcar", M, sym, device, lambda at, _: np.ones_like(at))


def triang(M: int, sym: bool = True, *, device: Device = None) -> Array:
    """A triangle that stops short of zero.

    >>> import shoal as sh
    >>> sh.round(sh.signal.windows.triang(5), 2).tolist()
    [0.33, 0.67, 1.0, 0.67, 0.33]
    """
    return _sampled("triang", M, sym, device, lambda at, end: 1 - at / (int(end) + 1))


def bartlett(M: int, sym: bool = True, *, device: Device = None) -> Array:
    """A triangle with zeros at its ends.

    >>> import shoal as sh
    >>> sh.round(sh.signal.windows.bartlett(5), 2).tolist()
    [0.0, 0.5, 1.0, 0.5, 0.0]
    """
    return _sampled("bartlett", M, sym, device, lambda at, end: 1 - at / end)


def hann(M: int, sym: bool = True, *, device: Device = None) -> Array:
    """A raised cosine with zeros at its ends.

    >>> import shoal as sh
    >>> sh.round(sh.signal.windows.hann(5), 2).tolist()
    [0.0, 0.5, 1.0, 0.5, 0.0]
    """
    return _sampled("hann", M, sym, device, _cosines(0.5, 0.5))


def hamming(M: int, sym: bool = True, *, device: Device = None) -> Array:
    """A cosine, raised so that the nearest side lobe cancels.

    >>> import shoal as sh
    >>> sh.round(sh.signal.windows.hamming(5), 2).tolist()
    [0.08, 0.54, 1.0, 0.54, 0.08]
    """
    return _sampled("hamming", M, sym, device, _cosines(0.54, 0.46))


def blackman(M: int, sym: bool = True, *, device: Device = None) -> Array:
    """Three cosine terms, for lower side lobes than those of `hann`.

    >>> import shoal as sh
    >>> sh.round(sh.signal.windows.blackman(5), 2)[1:4].tolist()
    [0.34, 1.0, 0.34]
    """
    return _sampled("blackman", M, sym, device, _cosines(0.42, 0.5, 0.08))


def blackmanharris(M: int, sym: bool = True, *, device: Device = None) -> Array:
    """Harris's four cosine terms with the lowest side lobes.

    >>> import shoal as sh
    >>> sh.round(sh.signal.windows.blackmanharris(5), 2).tolist()
    [0.0, 0.22, 1.0, 0.22, 0.0]
    """
    profile = _cosines(0.35875, 0.48829, 0.14128, 0.01168)
    return _sampled("blackmanharris", M, sym, device, profile)


def nuttall(M: int, sym: bool = True, *, device: Device = None) -> Array:
    """Nuttall's four cosine terms with the lowest side lobes.

    >>> import shoal as sh
    >>> sh.round(sh.signal.windows.nuttall(5), 2).tolist()
    [0.0, 0.23, 1.0, 0.23, 0.0]
    """
    profile = _cosines(0.3635819, 0.4891775, 0.1365995, 0.0106411)
    return _sampled("nuttall", M, sym, device, profile)


def flattop(M: int, sym: bool = True, *, device: Device = None) -> Array:
    """Five cosine terms that keep a tone's amplitude, wherever it falls in a bin.

    >>> import shoal as sh
    >>> sh.round(sh.signal.windows.flattop(5), 2).tolist()
    [-0.0, -0.05, 1.0, -0.05, -0.0]
    """
    profile = _cosines(0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368)
    return _sampled("flattop", M, sym, device, profile)


def cosine(M: int, sym: bool = True, *, device: Device = None) -> Array:
    """Half a period of a sine.

    >>> import shoal as sh
    >>> sh.round(sh.signal.windows.cosine(5), 2).tolist()
    [0.31, 0.81, 1.0, 0.81, 0.31]
    """
    return _sampled("cosine", M, sym, device, lambda at, end: np.cos(np.pi * at / (2 * end + 1)))


def gaussian(M: int, std: float, sym: bool = True, *, device: Device = None) -> Array:
    """A bell whose standard deviation is `std` samples.

    >>> import shoal as sh
    >>> sh.round(sh.signal.windows.gaussian(5, 1.0), 2).tolist()
    [0.14, 0.61, 1.0, 0.61, 0.14]
    """
    return _sampled("gaussian", M, sym, device, lambda at, _: np.exp(-((at / std) ** 2) / 2))


def kaiser(M: int, beta: float, sym: bool = True, *, device: Device = None) -> Array:
    """A Bessel window. A larger `beta` gives lower side lobes and a wider main lobe.

    >>> import shoal as sh
    >>> sh.round(sh.signal.windows.kaiser(5, 4.0), 2).tolist()
    [0.09, 0.63, 1.0, 0.63, 0.09]
    """

    def profile(at: NDArray[np.float64], end: float) -> NDArray[np.float64]:
        return np.i0(beta * np.sqrt(1 - (at / end) ** 2)) / np.i0(beta)

    return _sampled("kaiser", M, sym, device, profile)


def tukey(M: int, alpha: float = 0.5, sym: bool = True, *, device: Device = None) -> Array:
    """Ones, with cosine tapers over the fraction `alpha` of the window.

    >>> import shoal as sh
    >>> sh.round(sh.signal.windows.tukey(5, 0.75), 2).tolist()
    [0.0, 0.75, 1.0, 0.75, 0.0]
    """

    def profile(at: NDArray[np.float64], end: float) -> NDArray[np.float64]:
        if alpha <= 0:
            return np.ones_like(at)
        return 0.5 - 0.5 * np.cos(np.pi * np.minimum(1, (end - at) / (min(alpha, 1) * end)))

    return _sampled("tukey", M, sym, device, profile)


_WINDOWS: dict[Callable[..., Array], str] = {
    boxcar: "boxcar box ones rect rectangular",
    triang: "triang triangle tri",
    bartlett: "bartlett bart brt",
    hann: "hann han",
    hamming: "hamming hamm ham",
    blackman: "blackman black blk",
    blackmanharris: "blackmanharris blackharr bkh",
    nuttall: "nuttall nutl nut",
    flattop: "flattop flat flt",
    cosine: "cosine halfcosine",
    gaussian: "gaussian gauss gss",
    kaiser: "kaiser ksr",
    tukey: "tukey tuk",
}
_ONLY_IN_SCIPY = (
    "barthann bohman chebwin dpss exponential general_cosine general_gaussian general_hamming "
    "kaiser_bessel_derived lanczos parzen taylor"
)


def get_window(
    window: str | float | tuple[Any, ...], Nx: int, fftbins: bool = True, *, device: Device = None
) -> Array:
    """A window by its name, by a tuple of its name and parameters, or by Kaiser's `beta`.

    It is periodic unless `fftbins` is false, or the name ends in `_symmetric`.

    >>> import shoal as sh
    >>> sh.signal.get_window("bartlett", 4).tolist()
    [0.0, 0.5, 1.0, 0.5]
    """
    if not isinstance(Nx, numbers.Integral) or Nx < 1:
        raise ValueError(f"get_window: Nx must be a positive integer, not {Nx!r}")
    if isinstance(window, numbers.Real):
        window = ("kaiser", window)
    name, *parameters = window if isinstance(window, tuple) and window else (window,)
    if not isinstance(name, str):
        raise ValueError(f"get_window: {window!r} is not a name, a (name, parameter) or a number")
    sym = name.endswith("_symmetric") or not (fftbins or name.endswith("_periodic"))
    name = name.removesuffix("_symmetric").removesuffix("_periodic")
    function = next((each for each, names in _WINDOWS.items() if name in names.split()), None)
    if function is None:
        error = UnsupportedError if name in _ONLY_IN_SCIPY.split() else ValueError
        known = ", ".join(each.__name__ for each in _WINDOWS)
        raise error(f"get_window: there is no window {name!r}; use one of {known}")
    try:
        inspect.signature(function).bind(Nx, *parameters, sym=sym)
    except TypeError:
        wanted = list(inspect.signature(function).parameters)[1:-2]
        spelling = f"({name!r}, {wanted[0]})" if wanted else repr(name)
        raise ValueError(
            f"get_window: {window!r} has the wrong parameters; give {spelling}"
        ) from None
    return function(Nx, *parameters, sym=sym, device=device)


def _cosines(*terms: float) -> _Profile:
    return lambda at, end: np.cos(np.outer(np.pi * at / end, range(len(terms)))) @ np.array(terms)


def _sampled(name: str, length: int, sym: bool, device: Device, profile: _Profile) -> Array:
    if length < 0 or int(length) != length:
        raise ValueError(f"{name}: the length M must be a non-negative integer, not {length!r}")
    if length <= 1:
        return sh.ones(int(length), device=device)
    centre = (length - bool(sym)) / 2
    samples, target = profile(np.abs(np.arange(length) - centre), centre), resolve(device)
    return sh.asarray(samples, target.default_dtype(), device=target)
