"""Discrete Fourier transforms: the Array API's `fft` extension, with NumPy's spellings too.

A transform is a call to the target's library, and keeps the precision of its input. `n` or `s` crop
the input or pad it with zeros. `norm` says which direction is divided by the number of points:
"backward" (the default), "forward", or with "ortho" both, by its square root.

>>> import shoal as sh
>>> sh.fft.irfft(sh.fft.rfft(sh.asarray([1.0, 2.0, 3.0, 4.0])))
Array([1., 2., 3., 4.], dtype=float64)
"""

from shoal.fft.frequencies import fftfreq, fftshift, ifftshift, rfftfreq
from shoal.fft.transforms import (
    fft,
    fft2,
    fftn,
    hfft,
    ifft,
    ifft2,
    ifftn,
    ihfft,
    irfft,
    irfft2,
    irfftn,
    rfft,
    rfft2,
    rfftn,
)

__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]
