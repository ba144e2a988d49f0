"""Reads and writes local picture files."""

import importlib
import os
import warnings
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

import shoal as sh
from shoal.array.handle import Array
from shoal.errors import UnsupportedError
from shoal.targets.files.staging import replacing
from shoal.vision.colour import gray2rgb, rgb2gray, rgba2rgb
from shoal.vision.decoding import Unreadable, decode, has_tifffile, quietly
from shoal.vision.inputs import real_image
from shoal.vision.ranges import as_ubyte

Path: TypeAlias = str | os.PathLike[str]

_TIFF_SUFFIXES = (".tif", ".tiff")
_DEEP_GREY_SUFFIXES = (".png", ".pgm")
_LOW_CONTRAST = 0.05  # of the range from black to white


def imread(fname: Path | IO[bytes], as_gray: bool = False) -> Array:
    """Reads rows, columns and any channels, in the file's dtype, turned upright as EXIF says.

    A palette and CMYK give RGB, transparency is a last channel, and several frames are a first
    axis. With `as_gray`, colour is laid over white and becomes floats, as by `rgb2gray`.

    >>> import shoal as sh
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sh.vision.imsave(pathlib.Path(folder, "ramp.png"), [[0.0, 0.2, 1.0]])
    ...     sh.vision.imread(pathlib.Path(folder, "ramp.png"))
    Array([[  0,  51, 255]], dtype=uint8)
    """
    _imageio("imread")  # it brings Pillow
    if hasattr(fname, "read"):
        data = fname.read()
    else:
        with open(_local("imread", fname), "rb") as file:
            data = file.read()
    try:
        pixels = decode(data)
    except Unreadable as error:
        raise OSError(f"imread: {fname} {error}") from error
    pixels = pixels[..., 0] if pixels.shape[-1] == 1 else pixels
    image = sh.asarray(pixels.astype(np.float32) if pixels.dtype == np.float16 else pixels)
    if not as_gray or image.ndim < 3 or image.shape[-1] > 4:
        return image
    if image.shape[-1] == 2:
        image = sh.concat([gray2rgb(image[..., 0]), image[..., 1:]], axis=-1)
    return rgb2gray(rgba2rgb(image) if image.shape[-1] == 4 else image)


def imsave(fname: Path, arr: ArrayLike, *, check_contrast: bool = True) -> None:
    """Writes a picture in the format that the suffix names. A failure leaves an old file whole.

    TIFF keeps the dtype. In other formats floats are scaled as by `img_as_ubyte`, and integers
    keep their values. `check_contrast` warns of a picture that is nearly one shade.

    >>> import shoal as sh
    >>> import os, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sh.vision.imsave(os.path.join(folder, "mask.png"), sh.eye(8) > 0)
    ...     os.listdir(folder)
    ['mask.png']
    """
    imageio, path = _imageio("imsave"), _local("imsave", fname)
    suffix = os.path.splitext(path)[1].lower()
    plugin = "tifffile" if suffix in _TIFF_SUFFIXES and has_tifffile() else "pillow"
    pixels = _storable(real_image("imsave", arr), suffix, plugin)
    try:
        with quietly():
            data = imageio.imwrite("<bytes>", pixels, extension=suffix, plugin=plugin)
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise ValueError(
            f"imsave: {path} cannot hold {pixels.dtype} of shape {pixels.shape} ({error}); "
            "use .png or .tif"
        ) from error
    white = np.iinfo(pixels.dtype).max if pixels.dtype in (np.uint8, np.uint16) else 1
    if check_contrast and float(pixels.max()) - float(pixels.min()) < _LOW_CONTRAST * white:
        message = f"imsave: {path} is a low contrast image; scale it, or pass check_contrast=False"
        warnings.warn(message, stacklevel=2)
    with replacing("imsave", path) as file:
        file.write(data)


def _imageio(name: str) -> Any:
    try:
        return importlib.import_module("imageio.v3")
    except ImportError as error:
        raise ImportError(f"{name} needs imageio; run: pip install 'shoal[images]'") from error


def _local(name: str, fname: Any) -> str:
    if not isinstance(fname, str | bytes | os.PathLike):
        raise TypeError(f"{name}: the first argument must be a path, not {type(fname).__name__}")
    path = os.fsdecode(fname)
    if "://" in path:
        raise UnsupportedError(f"{name}: {path} is a URL; give the path of a local file")
    return os.path.expanduser(path)


def _storable(image: Array, suffix: str, plugin: str) -> NDArray[Any]:
    from PIL.Image import registered_extensions

    if suffix not in registered_extensions():
        raise ValueError(f"imsave: the suffix {suffix!r} names no format; use .png, .jpg or .tif")
    if image.ndim == 3 and image.shape[-1] == 1:
        image = image[..., 0]
    is_picture = image.ndim == 2 or (image.ndim == 3 and image.shape[-1] <= 4)
    is_stack = image.ndim in (3, 4) and (plugin == "tifffile" or suffix == ".gif")
    if not image.size or not (is_picture or is_stack):
        raise ValueError(
            f"imsave: shape {image.shape} is no picture; give rows, columns and 1 to 4 channels"
        )
    if image.dtype.kind != "b" and suffix in _TIFF_SUFFIXES:
        return sh.to_numpy(image)
    if image.dtype.kind in "bf":
        if sh.isnan(image).any():
            raise ValueError("imsave: the picture holds NaN; use sh.nan_to_num, or save a .tif")
        return sh.to_numpy(as_ubyte("imsave", image))
    pixels = sh.to_numpy(image)
    low, high = int(pixels.min()), int(pixels.max())
    if low >= 0 and high <= 255 and pixels.dtype != np.uint16:
        return pixels.astype(np.uint8)
    if low >= 0 and high <= 65535 and pixels.ndim == 2 and suffix in _DEEP_GREY_SUFFIXES:
        return pixels.astype(np.uint16)
    raise ValueError(
        f"imsave: a {suffix} file cannot hold {pixels.dtype} of shape {pixels.shape}, "
        f"from {low} to {high}; convert it with img_as_ubyte, or save a .tif"
    )
