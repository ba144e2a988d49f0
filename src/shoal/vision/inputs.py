"""Checks the pictures and masks that filters and detectors take."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

import shoal as sh
from shoal.array import operands
from shoal.array.arguments import integer, one_axis
from shoal.array.handle import Array


def real_array(name: str, what: str, value: ArrayLike, ranks: Sequence[int] = ()) -> Array:
    """`value` as an array that is not complex, and has one of `ranks` if there are any."""
    x = operands.as_array(name, value)
    if x.dtype.kind == "c":
        raise ValueError(f"{name}: {what} is {x.dtype}; pass its real part or its magnitude")
    if ranks and x.ndim not in ranks:
        wanted = " or ".join(f"{rank}-D" for rank in ranks)
        advice = "; rgb2gray makes a colour picture 2-D" if x.shape[2:] == (3,) else ""
        raise ValueError(f"{name}: {what} must be {wanted}, not of shape {x.shape}{advice}")
    return x


def real_image(name: str, image: ArrayLike) -> Array:
    return real_array(name, "the picture", image)


def picture(name: str, image: ArrayLike, ranks: Sequence[int] = (), what: str = "image") -> Array:
    """A real array with at least one pixel."""
    x = real_array(name, what, image, ranks)
    if not x.size:
        raise ValueError(f"{name}: {what} of shape {x.shape} has no pixels")
    return x


def mask_for(name: str, image: Array, mask: ArrayLike) -> Array:
    with operands.shared_target(name, (image, mask)):
        selected = operands.as_array(name, mask)
    if selected.shape != image.shape:
        raise ValueError(
            f"{name}: mask has shape {selected.shape}; it must have the image's, {image.shape}"
        )
    return selected.astype(sh.bool)


def spatial_axes(name: str, image: Array, channel_axis: int | None) -> list[int]:
    channels = None if channel_axis is None else one_axis(name, channel_axis, image.ndim)
    return [axis for axis in range(image.ndim) if axis != channels]


def at_least(name: str, what: str, value: int, lowest: int) -> int:
    number = integer(name, what, value)
    if number < lowest:
        raise ValueError(f"{name}: {what} must be at least {lowest}, not {number}")
    return number
