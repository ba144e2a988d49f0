"""Converts pictures between dtypes, so that white stays white."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

import shoal as sh
from shoal.array.guards import failing_late
from shoal.array.handle import Array, node_of
from shoal.vision.inputs import real_image


def img_as_float(image: ArrayLike, force_copy: bool = False) -> Array:
    """Scales integers to float64 from 0 to 1, or from -1 if they are signed. Floats are kept.

    >>> import shoal as sh
    >>> sh.vision.img_as_float(sh.asarray([0, 51, 255], dtype=sh.uint8))
    Array([0. , 0.2, 1. ], dtype=float64)
    """
    image = real_image("img_as_float", image)
    dtype = image.dtype if image.dtype.kind == "f" else image.device.default_dtype()
    return _as_float(image, dtype, force_copy)


def img_as_float32(image: ArrayLike, force_copy: bool = False) -> Array:
    """`img_as_float`, but always to float32.

    >>> import shoal as sh
    >>> sh.vision.img_as_float32(sh.asarray([0, 255], dtype=sh.uint8))
    Array([0., 1.], dtype=float32)
    """
    return _as_float(real_image("img_as_float32", image), sh.float32, force_copy)


def img_as_ubyte(image: ArrayLike, force_copy: bool = False) -> Array:
    """Scales to uint8, with negative values black. Wider integers that all fit are not scaled.

    A float outside -1 to 1 raises `ValueError`: at once, or under `jit` when it is computed.

    >>> import shoal as sh
    >>> sh.vision.img_as_ubyte(sh.asarray([0.0, 0.2, 1.0]))
    Array([  0,  51, 255], dtype=uint8)
    """
    return as_ubyte("img_as_ubyte", image, force_copy)


def as_ubyte(name: str, image: ArrayLike, force_copy: bool = False) -> Array:
    image = real_image(name, image)
    if image.dtype == sh.uint8:
        return image.copy() if force_copy else image
    if image.dtype.kind == "b":
        return image.astype(sh.uint8) * 255
    if image.dtype.kind == "f":
        return _floats_as_ubyte(name, image)
    image = sh.maximum(image, 0)
    if image.dtype == sh.int8:  # seven bits: the highest is repeated as the eighth
        return (image.astype(sh.uint8) << 1) | (image >> 6).astype(sh.uint8)
    spare_bits = np.iinfo(image.dtype).max.bit_length() - 8
    return sh.where(sh.any(image > 255), image >> spare_bits, image).astype(sh.uint8)


def _as_float(image: Array, dtype: DTypeLike, force_copy: bool) -> Array:
    if image.dtype.kind in "bf":
        return image.astype(dtype, copy=force_copy)
    wide = image.device.default_dtype() if image.dtype.itemsize > 4 else dtype
    scaled = image.astype(wide) * (1 / np.iinfo(image.dtype).max)
    return (sh.maximum(scaled, -1) if image.dtype.kind == "i" else scaled).astype(dtype)


def _floats_as_ubyte(name: str, image: Array) -> Array:
    levels = sh.rint(image * 255).astype(sh.uint8)  # the cast saturates
    is_outside = sh.any(abs(image) > 1)
    error = ValueError(
        f"{name}: a picture of floats must be between -1 and 1; "
        "scale it, or write sh.clip(image, 0, 1)"
    )
    if node_of(image).is_traced:
        return failing_late(is_outside, error, levels)
    sh.evaluate(levels, is_outside)
    if is_outside:
        raise error
    return levels
