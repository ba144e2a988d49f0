"""The `webgpu` target as users get it: with the methods that take and give arrays."""

import math
from typing import Any

from numpy.typing import DTypeLike

import shoal as sh
from shoal.array import arguments, foreign
from shoal.array.graphics import texels
from shoal.array.handle import Array, node_of, wrap
from shoal.graph import dtypes
from shoal.graph.dtypes import DType
from shoal.graph.node import Buffer, Shape, c_strides, stored
from shoal.runtime.growth import note_new_buffer
from shoal.schedule.cells import VECTOR_BYTES
from shoal.targets import registry
from shoal.targets.gpu.buffers import DeviceBuffer, ForeignBuffer, OwnedBuffer
from shoal.targets.interface import Target
from shoal.targets.webgpu import sharing
from shoal.targets.webgpu.memory import WORD, round_up
from shoal.targets.webgpu.target import WebgpuTarget

_ALIGNMENT = "min-storage-buffer-offset-alignment"


def open_target(**options: Any) -> Target:
    if options.get("portable") is False:  # which is the same target as without it
        return registry.target("webgpu", **options | {"portable": None})
    return GraphicsTarget(**{name: value for name, value in options.items() if value is not None})


class GraphicsTarget(WebgpuTarget):
    _documented = (
        *Target._documented, "wgpu_device", "from_buffer", "to_buffer", "from_texture", "to_texture"
    )  # fmt: skip

    def from_buffer(
        self,
        buffer: Any,
        shape: arguments.ShapeLike,
        dtype: DTypeLike,
        *,
        offset: int = 0,
        copy: bool | None = None,
    ) -> Array:
        """The elements that start `offset` bytes into a `wgpu.GPUBuffer`, in C order.

        They are copied on the device, after the work submitted so far. `copy=False` shares them
        instead: Shoal only reads them, and you must not write while expressions are pending.

        >>> import numpy as np, shoal as sh
        >>> gpu = sh.target("webgpu")
        >>> data = np.arange(4, dtype=np.int32)
        >>> buffer = gpu.wgpu_device.create_buffer_with_data(data=data, usage="COPY_SRC")
        >>> gpu.from_buffer(buffer, 3, sh.int32, offset=4)
        Array([1, 2, 3], dtype=int32)
        """
        name = "from_buffer"
        offset = arguments.integer(name, "offset", offset)
        shape, dtype = arguments.checked_shape(name, shape), dtypes.canonical(dtype)
        usages = ("STORAGE",) if copy is False else ("COPY_SRC", "STORAGE")
        sharing.check_resource(name, buffer, "Buffer", self.device.queue, *usages)
        self._check_layout(name, dtype)
        count = math.prod(shape)
        end = round_up(offset + count * dtype.itemsize, WORD)
        if offset < 0 or end > buffer.size:
            raise ValueError(
                f"{name}: {dtype} of shape {shape} takes bytes {offset:,} to {end:,}, in whole "
                f"words of 4, but the buffer has {buffer.size:,}"
            )
        multiple = (
            self.wgpu_device.limits[_ALIGNMENT] if copy is False else min(WORD, dtype.itemsize)
        )
        if offset % multiple:
            advice = ", or leave out copy=False" if copy is False else ""
            raise ValueError(f"{name}: offset is {offset}; give a multiple of {multiple}{advice}")
        if not count:
            return sh.empty(shape, dtype=dtype, device=self)
        start = offset - offset % WORD
        padded = round_up(end - start, VECTOR_BYTES)
        is_padded = start + padded <= buffer.size
        span = self.device.borrow(buffer, start, padded if is_padded else end - start)
        if copy is False:
            strides = None if is_padded else c_strides(shape)
            return self._array(ForeignBuffer(self.pool, span, strides), shape, dtype)
        owned = OwnedBuffer(self.pool, end - start)
        self.device.copy(span, owned.memory, end - start)
        if skipped := (offset - start) // dtype.itemsize:
            return self._array(owned, (skipped + count,), dtype)[skipped:].reshape(shape).copy()
        return self._array(owned, shape, dtype)

    def to_buffer(self, x: Array) -> Any:
        """The `wgpu.GPUBuffer` that `x` was computed in. It may be longer than `x.nbytes`.

        Shoal never writes to it again, and nor should you. It can be bound as storage, vertices or
        indices, and copied from.

        >>> import shoal as sh
        >>> gpu = sh.target("webgpu")
        >>> buffer = gpu.to_buffer(sh.asarray([1, 2], dtype=sh.uint32, device=gpu))
        >>> gpu.wgpu_device.queue.read_buffer(buffer, 0, 8).cast("I").tolist()
        [1, 2]
        """
        self._check_array("to_buffer", x)
        self._check_layout("to_buffer", x.dtype)
        with self.write_lock:  # so that no other thread starts to update it in place
            return sharing.lend(self._stored(x))

    def from_texture(self, texture: Any) -> Array:
        """A copy of a `wgpu.GPUTexture`: (depth,) height, width, and channels if it has several.

        >>> import shoal as sh
        >>> gpu = sh.target("webgpu")
        >>> make = gpu.wgpu_device.create_texture
        >>> gpu.from_texture(make(size=(64, 3, 1), format="rgba8unorm", usage="COPY_SRC")).shape
        (3, 64, 4)
        """
        sharing.check_resource("from_texture", texture, "Texture", self.device.queue, "COPY_SRC")
        texel, extent = texels.texel_of("from_texture", texture.format), texels.extent_of(texture)
        row_bytes = round_up(texture.width * texel.nbytes, sharing.ROW_ALIGNMENT)
        rows = OwnedBuffer(self.pool, math.prod(extent[:-1]) * row_bytes)
        sharing.copy_rows(self.device.queue, rows.memory, texture, row_bytes, to_texture=False)
        shape = (*extent[:-1], row_bytes // texel.nbytes, texel.channels)
        x = texel.decoded(self._array(rows, shape, texel.stored)[..., : texture.width, :])
        return (x if texel.channels > 1 else x[..., 0]).copy()

    def to_texture(self, x: Array, texture: Any = None) -> Any:
        """Copies `x` to a `wgpu.GPUTexture`, or to a new one, and returns that.

        Three channels get an opaque fourth.

        >>> import shoal as sh
        >>> gpu = sh.target("webgpu")
        >>> texture = gpu.to_texture(sh.asarray([[0.5] * 64], dtype=sh.float32, device=gpu))
        >>> texture.format, texture.size
        ('r32float', (64, 1, 1))
        """
        name = "to_texture"
        self._check_array(name, x)
        texture = self._new_texture(x) if texture is None else texture
        sharing.check_resource(name, texture, "Texture", self.device.queue, "COPY_DST")
        texel, extent = texels.texel_of(name, texture.format), texels.extent_of(texture)
        if x.dtype != texel.dtype:
            raise TypeError(
                f"{name}: a texture of {texture.format} takes {texel.dtype}, not {x.dtype}; "
                "convert the array with astype"
            )
        shape = (*extent, texel.channels)
        if texel.channels == 4 and x.shape == (*extent, 3):
            x = texels.opaque(x)
        if x.shape not in (shape, usual := extent if texel.channels == 1 else shape):
            raise ValueError(f"{name}: the texture takes the shape {usual}, not {x.shape}")
        row_bytes = round_up(texture.width * texel.nbytes, sharing.ROW_ALIGNMENT)
        x = texel.encoded(x.reshape(shape))
        if spare := row_bytes // texel.nbytes - texture.width:
            x = sh.pad(x, [*[(0, 0)] * (len(extent) - 1), (0, spare), (0, 0)])
        rows = self._stored(x)
        sharing.copy_rows(self.device.queue, rows.memory, texture, row_bytes, to_texture=True)
        return texture

    def _new_texture(self, x: Array) -> Any:
        description = texels.description_for(x)
        limit = f"max-texture-dimension-{description['dimension']}"
        if max(description["size"]) > (most := self.wgpu_device.limits[limit]):
            raise ValueError(
                f"to_texture: the shape {x.shape} is past this device's {limit} of {most:,}"
            )
        with self.device.queue.guarded():
            usage = "TEXTURE_BINDING|COPY_SRC|COPY_DST"
            return self.wgpu_device.create_texture(**description, usage=usage)

    def _array(self, buffer: Buffer, shape: Shape, dtype: DType) -> Array:
        node = stored(buffer, shape, dtype)
        note_new_buffer(node.nbytes)
        return wrap(node, self)

    def _stored(self, x: Array) -> DeviceBuffer:
        """In C order, and in memory that Shoal allocated."""
        buffer = foreign.exportable(x)
        if not (isinstance(buffer, OwnedBuffer) and self.holds(buffer)):
            buffer = foreign.exportable(x, copy=True)
        assert isinstance(buffer, DeviceBuffer)
        return buffer

    def _check_array(self, name: str, x: object) -> None:
        if not isinstance(x, Array):
            raise TypeError(
                f"{name}: expected a Shoal array, not {type(x).__name__}; "
                "use sh.asarray(x, device=target)"
            )
        if x.device is not self:
            raise ValueError(
                f"{name}: the array is on another target, {x.device!r}; use x.to_device(target)"
            )
        if node_of(x).is_traced:
            raise TypeError(f"{name}: a traced array has no memory; call this outside jit or vmap")

    def _check_layout(self, name: str, dtype: DType) -> None:
        if dtype.char in "dD" and not self.device.limits.has_float64:
            raise sh.UnsupportedError(
                f"{name}: this {self.name} target keeps no {dtype} in its memory; "
                f"use {'complex64' if dtype.kind == 'c' else 'float32'}"
            )
