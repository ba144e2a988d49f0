"""Colour spaces. Each conversion works on three planes, so that a chain of them is one loop."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

import shoal as sh
from shoal.array import operands
from shoal.array.arguments import one_axis
from shoal.array.guards import checked_as_one
from shoal.array.handle import Array
from shoal.errors import UnsupportedError
from shoal.vision.inputs import real_image
from shoal.vision.ranges import img_as_float

Planes: TypeAlias = Sequence[Array]

_LUMINANCE = np.array([[0.2125, 0.7154, 0.0721]])
_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_YUV = np.array(
    [
        [0.299, 0.587, 0.114],
        [-0.14714119, -0.28886916, 0.43601035],
        [0.61497538, -0.51496512, -0.10001026],
    ]
)
_YCBCR = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]])
_YCBCR_BLACK = (16, 128, 128)
# X and Z of white, where Y is 1, by illuminant and observer.
_WHITES = {
    ("A", "2"): (1.098466069456375, 0.3558228003436005),
    ("A", "10"): (1.111420406956693, 0.3519978321919493),
    ("D50", "2"): (0.9642119944211994, 0.8251882845188288),
    ("D50", "10"): (0.9672062750333777, 0.8142801513128616),
    ("D55", "2"): (0.956797052643698, 0.9214805860173273),
    ("D55", "10"): (0.9579665682254781, 0.9092525159847462),
    ("D65", "2"): (0.95047, 1.08883),
    ("D65", "10"): (0.94809667673716, 1.0730513595166162),
    ("D75", "2"): (0.9497220898840717, 1.226393520724154),
    ("D75", "10"): (0.9441713925645873, 1.2064272211720228),
    ("E", "2"): (1.0, 1.0),
    ("E", "10"): (1.0, 1.0),
}


def rgb2gray(rgb: ArrayLike, *, channel_axis: int = -1) -> Array:
    """The luminance, as floats from 0 to 1.

    >>> import shoal as sh
    >>> sh.vision.rgb2gray([[0.0, 1.0, 0.0]])
    Array([0.7154], dtype=float64)
    """
    return _mixed(_LUMINANCE, _planes("rgb2gray", rgb, channel_axis))[0]


def gray2rgb(image: ArrayLike, *, channel_axis: int = -1) -> Array:
    """Three equal channels along a new axis, in the picture's own dtype.

    >>> import shoal as sh
    >>> sh.vision.gray2rgb([1, 2]).tolist()
    [[1, 1, 1], [2, 2, 2]]
    """
    image = operands.as_array("gray2rgb", image)
    return sh.stack([image] * 3, axis=one_axis("gray2rgb", channel_axis, image.ndim + 1))


def rgba2rgb(
    rgba: ArrayLike, background: ArrayLike = (1, 1, 1), *, channel_axis: int = -1
) -> Array:
    """Lays a picture over a background colour, whose three values are from 0 to 1.

    >>> import shoal as sh
    >>> sh.vision.rgba2rgb([1.0, 0.0, 0.0, 0.5]).tolist()
    [1.0, 0.5, 0.5]
    """
    *colours, alpha = _planes("rgba2rgb", rgba, channel_axis, count=4)
    behind = np.ravel(np.asarray(background, float)).tolist()
    if len(behind) != 3 or not all(0 <= value <= 1 for value in behind):
        raise ValueError(f"rgba2rgb: background must be three values from 0 to 1, not {behind}")
    blended = [(1 - alpha) * back + alpha * front for back, front in zip(behind, colours)]
    return sh.stack([sh.clip(plane, 0, 1) for plane in blended], axis=channel_axis)


@checked_as_one
def rgb2hsv(rgb: ArrayLike, *, channel_axis: int = -1) -> Array:
    """Hue, saturation and value, each from 0 to 1.

    >>> import shoal as sh
    >>> sh.vision.rgb2hsv([0.0, 0.5, 0.5]).tolist()
    [0.5, 1.0, 0.5]
    """
    red, green, blue = _planes("rgb2hsv", rgb, channel_axis)
    value = sh.maximum(sh.maximum(red, green), blue)
    chroma = value - sh.minimum(sh.minimum(red, green), blue)
    lean = sh.where(blue == value, red - green, sh.where(green == value, blue - red, green - blue))
    sector = sh.where(blue == value, 4, sh.where(green == value, 2, sh.zeros_like(value)))
    turns = (sector + lean / chroma) / 6
    planes = turns - sh.floor(turns), chroma / value, value
    return sh.stack([sh.where(sh.isnan(p), 0, p) for p in planes], axis=channel_axis)


def hsv2rgb(hsv: ArrayLike, *, channel_axis: int = -1) -> Array:
    """The inverse of `rgb2hsv`. Hue wraps round.

    >>> import shoal as sh
    >>> sh.vision.hsv2rgb([0.5, 1.0, 0.5]).tolist()
    [0.0, 0.5, 0.5]
    """
    hue, saturation, value = _planes("hsv2rgb", hsv, channel_axis)
    sixths = (hue - sh.floor(hue)) * 6
    # How much of a primary is taken away depends on the hue's distance from it.
    lacking = [2 - abs(sixths - 3), abs(sixths - 2) - 1, abs(sixths - 4) - 1]
    planes = [value * (1 - saturation * sh.clip(part, 0, 1)) for part in lacking]
    return sh.stack(planes, axis=channel_axis)


@checked_as_one
def rgb2xyz(rgb: ArrayLike, *, channel_axis: int = -1) -> Array:
    """From sRGB to CIE XYZ.

    >>> import shoal as sh
    >>> sh.vision.rgb2xyz([1.0, 0.0, 0.0]).round(3).tolist()
    [0.412, 0.213, 0.019]
    """
    return sh.stack(_xyz_of_rgb(_planes("rgb2xyz", rgb, channel_axis)), axis=channel_axis)


@checked_as_one
def xyz2rgb(xyz: ArrayLike, *, channel_axis: int = -1) -> Array:
    """From CIE XYZ to sRGB, clipped to the range from 0 to 1.

    >>> import shoal as sh
    >>> sh.vision.xyz2rgb([0.4125, 0.2126, 0.0193]).round(2).tolist()
    [1.0, 0.0, 0.0]
    """
    return sh.stack(_rgb_of_xyz(_planes("xyz2rgb", xyz, channel_axis)), axis=channel_axis)


@checked_as_one
def rgb2lab(
    rgb: ArrayLike, illuminant: str = "D65", observer: str = "2", *, channel_axis: int = -1
) -> Array:
    """From sRGB to CIE L*a*b*, in which lightness is from 0 to 100.

    >>> import shoal as sh
    >>> sh.vision.rgb2lab([1.0, 0.0, 0.0]).round().tolist()
    [53.0, 80.0, 67.0]
    """
    white = _white("rgb2lab", illuminant, observer)
    xyz = _xyz_of_rgb(_planes("rgb2lab", rgb, channel_axis))
    ratios = [plane / most for plane, most in zip(xyz, white)]
    x, y, z = (sh.where(r > 0.008856, sh.cbrt(r), 7.787 * r + 16 / 116) for r in ratios)
    return sh.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=channel_axis)


@checked_as_one
def lab2rgb(
    lab: ArrayLike, illuminant: str = "D65", observer: str = "2", *, channel_axis: int = -1
) -> Array:
    """The inverse of `rgb2lab`. A colour that sRGB lacks is clipped, with no warning.

    >>> import shoal as sh
    >>> sh.vision.lab2rgb([100.0, 0.0, 0.0]).round(3).tolist()
    [1.0, 1.0, 1.0]
    """
    white = _white("lab2rgb", illuminant, observer)
    lightness, a, b = _planes("lab2rgb", lab, channel_axis)
    y = (lightness + 16) / 116
    roots = a / 500 + y, y, sh.maximum(y - b / 200, 0)
    ratios = [sh.where(r > 0.2068966, r * r * r, (r - 16 / 116) / 7.787) for r in roots]
    xyz = [ratio * most for ratio, most in zip(ratios, white)]
    return sh.stack(_rgb_of_xyz(xyz), axis=channel_axis)


def rgb2ycbcr(rgb: ArrayLike, *, channel_axis: int = -1) -> Array:
    """Video's YCbCr, as floats. Y is from 16 to 235.

    >>> import shoal as sh
    >>> sh.vision.rgb2ycbcr([0.0, 0.0, 0.0]).tolist()
    [16.0, 128.0, 128.0]
    """
    planes = _mixed(_YCBCR, _planes("rgb2ycbcr", rgb, channel_axis))
    return sh.stack([p + black for p, black in zip(planes, _YCBCR_BLACK)], axis=channel_axis)


def ycbcr2rgb(ycbcr: ArrayLike, *, channel_axis: int = -1) -> Array:
    """The inverse of `rgb2ycbcr`. Integers are taken as they are, and not scaled.

    >>> import shoal as sh
    >>> sh.vision.ycbcr2rgb([235, 128, 128]).round(3).tolist()
    [1.0, 1.0, 1.0]
    """
    ycbcr = real_image("ycbcr2rgb", ycbcr)
    floats = ycbcr if ycbcr.dtype.kind == "f" else ycbcr.astype(ycbcr.device.default_dtype())
    planes = _planes("ycbcr2rgb", floats, channel_axis)
    centred = [plane - black for plane, black in zip(planes, _YCBCR_BLACK)]
    return sh.stack(_mixed(np.linalg.inv(_YCBCR), centred), axis=channel_axis)


def rgb2yuv(rgb: ArrayLike, *, channel_axis: int = -1) -> Array:
    """Analogue television's YUV. Y is from 0 to 1.

    >>> import shoal as sh
    >>> sh.vision.rgb2yuv([1.0, 0.0, 0.0]).round(3).tolist()
    [0.299, -0.147, 0.615]
    """
    return sh.stack(_mixed(_YUV, _planes("rgb2yuv", rgb, channel_axis)), axis=channel_axis)


def yuv2rgb(yuv: ArrayLike, *, channel_axis: int = -1) -> Array:
    """The inverse of `rgb2yuv`.

    >>> import shoal as sh
    >>> sh.vision.yuv2rgb([0.5, 0.0, 0.0]).round(3).tolist()
    [0.5, 0.5, 0.5]
    """
    planes = _planes("yuv2rgb", yuv, channel_axis)
    return sh.stack(_mixed(np.linalg.inv(_YUV), planes), axis=channel_axis)


def _planes(name: str, image: ArrayLike, channel_axis: int, count: int = 3) -> Planes:
    image = real_image(name, image)
    axis = one_axis(name, channel_axis, image.ndim)
    if image.shape[axis] != count:
        hint = "; use rgba2rgb first" if (image.shape[axis], count) == (4, 3) else ""
        raise ValueError(
            f"{name}: needs {count} channels along channel_axis={channel_axis}, "
            f"but the shape is {image.shape}{hint}"
        )
    return [img_as_float(plane) for plane in sh.unstack(image, axis=axis)]


def _mixed(matrix: NDArray[Any], planes: Planes) -> Planes:
    return [a * planes[0] + b * planes[1] + c * planes[2] for a, b, c in matrix.tolist()]


def _xyz_of_rgb(rgb: Planes) -> Planes:
    linear = [sh.where(c > 0.04045, ((c + 0.055) / 1.055) ** 2.4, c / 12.92) for c in rgb]
    return _mixed(_XYZ, linear)


def _rgb_of_xyz(xyz: Planes) -> Planes:
    linear = _mixed(np.linalg.inv(_XYZ), xyz)
    curved = [sh.where(c > 0.0031308, 1.055 * c ** (1 / 2.4) - 0.055, c * 12.92) for c in linear]
    return [sh.clip(plane, 0, 1) for plane in curved]


def _white(name: str, illuminant: str, observer: str) -> tuple[float, float, float]:
    light, eye = str(illuminant).upper(), str(observer).upper()
    if (light, eye) not in _WHITES:
        lights = sorted({known for known, _ in _WHITES})
        is_valid = light in (*lights, "B", "C") and eye in ("2", "10", "R")
        raise (UnsupportedError if is_valid else ValueError)(
            f"{name}: illuminant {illuminant!r} with observer {observer!r} is not supported; "
            f"use one of {', '.join(lights)}, with '2' or '10'"
        )
    x, z = _WHITES[light, eye]
    return x, 1.0, z
