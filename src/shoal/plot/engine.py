"""Starts pygfx, and fills its buffers and textures from arrays."""

import functools
import importlib
from typing import Any

import numpy as np

import shoal as sh
from shoal.array.handle import Array

_ROW_TEXELS = 64  # WebGPU copies rows of a multiple of 256 bytes, and every texel here has 4


def pygfx() -> Any:
    try:
        return importlib.import_module("pygfx")
    except ImportError as error:
        message = f"sh.plot needs pygfx ({error}); run: pip install 'shoal[plot]'"
        raise ImportError(message) from error


@functools.cache
def device() -> Any:
    """The wgpu device that draws."""
    gfx = pygfx()
    sh.target("webgpu")  # asks for the features that arrays need, or says which driver is missing
    return gfx.renderers.wgpu.get_shared().device


def new_renderer(canvas: Any) -> Any:
    """One that filters nothing, so that a pixel has exactly its colour."""
    device()
    return pygfx().WgpuRenderer(
        canvas, pixel_scale=1, pixel_filter="nearest", ppaa="none", enable_events=False
    )


def fill_buffer(geometry: Any, name: str, x: Array) -> None:
    """Sets an attribute of a geometry to the rows of `x`, which is float32 or int32."""
    if x.nbytes > (most := device().limits["max-storage-buffer-binding-size"]):
        raise sh.UnsupportedError(
            f"plot: {len(x)} {name} take {x.nbytes} bytes, and this adapter draws at most {most}; "
            "plot a part, such as x[::10]"
        )
    buffer = getattr(geometry, name, None)
    if buffer is None or buffer.nbytes != x.nbytes:
        form = (f"{x.shape[1]}x" if x.ndim == 2 else "") + f"{x.dtype.kind}4"
        flags = importlib.import_module("wgpu").BufferUsage
        usage = flags.COPY_DST | flags.STORAGE | flags.VERTEX | flags.INDEX
        buffer = _buffer_type(x.shape[1:])(nbytes=x.nbytes, nitems=len(x), format=form, usage=usage)
        setattr(geometry, name, buffer)
    if (source := _shared_buffer(x)) is None:
        device().queue.write_buffer(_allocated(buffer), 0, np.ascontiguousarray(x))
    else:
        encoder = device().create_command_encoder()
        encoder.copy_buffer_to_buffer(source, 0, _allocated(buffer), 0, x.nbytes)
        device().queue.submit([encoder.finish()])


def fill_texture(geometry: Any, x: Array, dimensions: int) -> None:
    """Sets a geometry's grid to `x`: float32, or uint8 with a last axis of four channels."""
    size = (*reversed(x.shape[:dimensions]), 1)[:3]
    form = "r32float" if x.ndim == dimensions else "rgba8unorm"
    texture = getattr(geometry, "grid", None)
    if texture is None or (texture.size, texture.format) != (size, form):
        flags = importlib.import_module("wgpu").TextureUsage
        usage = flags.COPY_DST | flags.TEXTURE_BINDING
        texture = pygfx().Texture(dim=dimensions, size=size, format=form, usage=usage)
        geometry.grid = texture
    widths = [(0, 0)] * x.ndim
    widths[dimensions - 1] = (0, -size[0] % _ROW_TEXELS)
    x = sh.pad(x, widths)
    layout = {"bytes_per_row": 4 * x.shape[dimensions - 1], "rows_per_image": size[1]}
    destination = {"texture": _allocated(texture)}
    if (source := _shared_buffer(x)) is None:
        device().queue.write_texture(destination, np.ascontiguousarray(x), layout, size)
    else:
        encoder = device().create_command_encoder()
        encoder.copy_buffer_to_texture({"buffer": source, **layout}, destination, size)
        device().queue.submit([encoder.finish()])


def thinned(x: Array, dimensions: int) -> Array:
    """Every nth element along each axis that is too long for a texture."""
    most = device().limits[f"max-texture-dimension-{dimensions}d"]
    return x[tuple(slice(None, None, -(-length // most)) for length in x.shape[:dimensions])]


@functools.cache
def _buffer_type(row: tuple[int, ...]) -> Any:
    """A buffer with no copy on the host. pygfx's meshes ask that copy for the shape of a row."""
    return type("DeviceBuffer", (pygfx().Buffer,), {"data": np.empty((0, *row), np.float32)})


def _shared_buffer(x: Array) -> Any:
    """The buffer of `x`, if it is on the device that draws."""
    target: Any = x.device
    return target.to_buffer(x) if getattr(target, "wgpu_device", None) is device() else None


def _allocated(resource: Any) -> Any:
    return pygfx().renderers.wgpu.engine.update.ensure_wgpu_object(resource)
