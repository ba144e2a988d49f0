"""Texture formats, and the arrays that their texels are."""

import re
from typing import Any, NamedTuple

import numpy as np

import shoal as sh
from shoal.array.handle import Array
from shoal.graph import dtypes
from shoal.graph.dtypes import FLOAT32, UINT16, UINT32, DType
from shoal.graph.node import Shape

_PLAIN = re.compile(r"(r|rg|rgba|bgra|depth)(8|16|32)(unorm|uint|snorm|sint|float)(?:-srgb)?")
_ORDERS = {1: "r", 2: "rg", 3: "rgba", 4: "rgba"}
_ENDINGS = {
    "uint8": "8unorm",
    "int8": "8sint",
    "uint16": "16uint",
    "int16": "16sint",
    "uint32": "32uint",
    "int32": "32sint",
    "float32": "32float",
}
_HALF_INFINITY, _HALF_NAN, _HALF_SIGN = 0x7C00, 0x7E00, 0x8000


class Texel(NamedTuple):
    channels: int
    stored: DType
    dtype: DType  # of the array: float32 for half floats, which are stored as uint16
    is_reversed: bool  # blue comes before red

    @property
    def nbytes(self) -> int:
        return self.channels * self.stored.itemsize

    def decoded(self, x: Array) -> Array:
        """Channels are along the last axis."""
        return self._reordered(x if self.dtype == self.stored else _from_halves(x))

    def encoded(self, x: Array) -> Array:
        return self._reordered(x if self.dtype == self.stored else _to_halves(x))

    def _reordered(self, x: Array) -> Array:
        return sh.stack([x[..., n] for n in (2, 1, 0, 3)], axis=-1) if self.is_reversed else x


def texel_of(name: str, texture_format: str) -> Texel:
    if not (parts := _PLAIN.fullmatch(texture_format)):
        raise ValueError(
            f"{name}: {texture_format} is a packed or compressed format; use one with 8, 16 or 32 "
            "bits in each channel, such as rgba8unorm or r32float"
        )
    order, bits, kind = parts.groups()
    channels = 1 if order == "depth" else len(order)
    if bits + kind == "16float":
        return Texel(channels, UINT16, FLOAT32, False)
    stored = dtypes.of_kind(kind[0].replace("s", "i"), int(bits) // 8)
    return Texel(channels, stored, stored, order == "bgra")


def extent_of(texture: Any) -> Shape:
    """The axes of its array, but for the channels."""
    width, height, depth = texture.size
    if texture.dimension == "1d":
        return (width,)
    return (depth, height, width) if texture.dimension == "3d" or depth > 1 else (height, width)


def description_for(x: Array) -> dict[str, Any]:
    """The size, dimension and format of a new texture that holds `x`."""
    if x.dtype.name not in _ENDINGS:
        raise TypeError(
            f"to_texture: no texture holds {x.dtype}; use astype to give one of "
            f"{', '.join(_ENDINGS)}"
        )
    has_channels = x.ndim > 2 and x.shape[-1] in _ORDERS
    extent = x.shape[:-1] if has_channels else x.shape
    if not 1 <= len(extent) <= 3 or not x.size:
        raise ValueError(
            f"to_texture: no texture has the shape {x.shape}; give one to three axes that are not "
            "empty, and after two or three of them up to 4 channels"
        )
    return {
        "size": (*reversed(extent), 1, 1)[:3],
        "dimension": f"{len(extent)}d",
        "format": _ORDERS[x.shape[-1] if has_channels else 1] + _ENDINGS[x.dtype.name],
    }


def opaque(x: Array) -> Array:
    """Adds a fourth channel to three."""
    alpha = 1 if x.dtype.kind == "f" else np.iinfo(x.dtype).max
    return sh.concat([x, sh.full_like(x[..., :1], alpha)], axis=-1)


def _two_to(exponent: Array) -> Array:
    return (1 << exponent).astype(FLOAT32)


def _from_halves(halves: Array) -> Array:
    bits = halves.astype(UINT32)
    exponent, fraction = bits >> 10 & 31, bits & 1023
    digits = sh.where(exponent > 0, fraction + 1024, fraction).astype(FLOAT32)
    size = digits * _two_to(sh.maximum(exponent, 1)) * 2.0**-25
    size = sh.where(exponent < 31, size, sh.where(fraction > 0, np.float32("nan"), np.inf))
    return sh.where(bits >= _HALF_SIGN, -size, size)


def _to_halves(x: Array) -> Array:
    """To the nearest, and to the even one of two."""
    size, exponent = sh.abs(x), sh.ones_like(x, dtype=UINT32)
    for step in (15, 8, 4, 2, 1):
        higher = exponent + step
        exponent = sh.where(size >= _two_to(higher) * 2.0**-15, higher, exponent)
    digits = sh.round(size * _two_to(31 - exponent) * 2.0**-6).astype(UINT32)
    bits = sh.where(exponent < 31, (exponent - 1 << 10) + digits, _HALF_INFINITY)
    bits = sh.where(sh.isnan(x), _HALF_NAN, bits)
    return sh.where(sh.signbit(x), bits | _HALF_SIGN, bits).astype(UINT16)
