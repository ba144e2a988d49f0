"""Image processing and vision."""

import numpy as np

from benchmarks.workload import Array, Data, Host, Namespace, Workload
from benchmarks.workloads.signals import convolve, total

_BINOMIAL = [n / 256 for n in (1, 8, 28, 56, 70, 56, 28, 8, 1)]
_SLOPE, _SMOOTH = (-1.0, 0.0, 1.0), (1.0, 2.0, 1.0)


def _window_sum(xp: Namespace, x: Array, reach: int) -> Array:
    for axis in (1, 0):
        x = total(xp.shifts(x, range(-reach, reach + 1), axis))
    return x


def blur(xp: Namespace, image: Array) -> Array:
    """Smooths the rows and then the columns, over nine pixels each."""
    for axis in (1, 0):
        image = convolve(xp, image, _BINOMIAL, axis)
    return image


def harris(xp: Namespace, image: Array) -> Array:
    """Scores corners by the structure tensor of the Sobel gradients."""
    across, down = [
        convolve(xp, convolve(xp, image, on_rows, axis=1), on_columns, axis=0)
        for on_rows, on_columns in ((_SLOPE, _SMOOTH), (_SMOOTH, _SLOPE))
    ]
    a = _window_sum(xp, across * across, 1)
    b = _window_sum(xp, across * down, 1)
    c = _window_sum(xp, down * down, 1)
    determinant, trace = a * c - b * b, a + c
    return determinant - 0.04 * trace * trace


def disparity(xp: Namespace, left: Array, right: Array) -> Array:
    """Finds which of 32 displacements best matches each 5x5 block of a stereo pair."""
    mismatches = []
    for candidate in xp.shifts(right, range(32), 1):
        mismatches.append(_window_sum(xp, xp.abs(left - candidate), 2))
    return xp.argmin(xp.stack(mismatches), axis=0)


def quantize(xp: Namespace, colors: Array, palette: Array) -> Array:
    """Gives each color the number of the closest of 32. Both reduced axes are short."""
    distances = xp.sum(xp.square(colors[:, None] - palette), axis=-1)
    return xp.argmin(distances, axis=-1)


def unsharp(xp: Namespace, photo: Array) -> Array:
    """Sharpens an RGB photo and adds contrast: bytes in and out, with interleaved channels."""
    light = xp.astype(photo, xp.float32) / 255
    p = xp.pad(light, ((2, 2), (2, 2), (0, 0)), mode="edge")
    p = (p[:, :-4] + 4 * p[:, 1:-3] + 6 * p[:, 2:-2] + 4 * p[:, 3:-1] + p[:, 4:]) / 16
    soft = (p[:-4] + 4 * p[1:-3] + 6 * p[2:-2] + 4 * p[3:-1] + p[4:]) / 16
    sharp = xp.clip(light + 0.8 * (light - soft), 0.0, 1.0)
    toned = sharp * sharp * (3 - 2 * sharp)
    return xp.astype(toned * 255 + 0.5, xp.uint8)


def _whole(data: Data, *shapes: tuple[int, ...]) -> list[Host]:
    """Small whole numbers add exactly in any order, so all libraries find the same minimum."""
    return [data.levels(shape).astype(np.float32) for shape in shapes]


BLUR = Workload(blur, lambda data: [data.reals(data.shape(4096, 4096))])
HARRIS = Workload(harris, lambda data: [data.reals(data.shape(3072, 3072))])
DISPARITY = Workload(disparity, lambda data: _whole(data, *[data.shape(720, 1280)] * 2), 0)
QUANTIZE = Workload(quantize, lambda data: _whole(data, (*data.shape(1_000_000), 3), (32, 3)), 0)
# A peer that contracts a multiply and an add may round to the next level.
UNSHARP = Workload(unsharp, lambda data: [data.levels((*data.shape(2048, 3072), 3))], 1.5 / 255)
