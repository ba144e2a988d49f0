"""The user's buffers and textures as Shoal's memory, and ours as theirs."""

from typing import Any

from shoal.graph.node import Buffer
from shoal.targets.gpu.buffers import DeviceBuffer, OwnedBuffer
from shoal.targets.webgpu.adapters import wgpu
from shoal.targets.webgpu.memory import Span, state_of
from shoal.targets.webgpu.queue import Queue

ROW_ALIGNMENT = 256  # of a texture's rows in a buffer


class _LentBuffer(OwnedBuffer):
    __slots__ = ()
    is_borrowed = True


def lend(buffer: Buffer) -> Any:
    """Shoal never writes it again, since a bind group may hold it where Python cannot see."""
    assert isinstance(buffer, DeviceBuffer)
    if isinstance(buffer, OwnedBuffer):
        buffer.give_away()
        buffer.__class__ = _LentBuffer
    buffer.memory.is_shared = True
    return buffer.memory.buffer


def check_resource(name: str, resource: Any, kind: str, queue: Queue, *usages: str) -> None:
    """It must be a `Buffer` or a `Texture` of the queue's device, with one of the usages."""
    noun = kind.lower()
    if not isinstance(resource, getattr(wgpu(), f"GPU{kind}")):
        raise TypeError(f"{name}: expected a wgpu.GPU{kind}, not {type(resource).__name__}")
    if resource._device is not queue.device:
        raise ValueError(
            f"{name}: the {noun} belongs to another wgpu device; make it on target.wgpu_device, "
            "or use sh.target('webgpu', device=its_device)"
        )
    if not any(resource.usage & getattr(wgpu(), f"{kind}Usage")[usage] for usage in usages):
        raise ValueError(f"{name}: create the {noun} with {' or '.join(usages)} in its usage")
    state = state_of(resource, queue) if kind == "Buffer" else None
    if state == "destroyed" or (kind == "Texture" and _is_destroyed(resource)):
        raise ValueError(f"{name}: the {noun} has been destroyed; make another")
    if state not in (None, "unmapped"):
        raise ValueError(f"{name}: the buffer is mapped; call its unmap() first")
    if kind == "Texture" and resource.sample_count != 1:
        raise ValueError(
            f"{name}: the texture has {resource.sample_count} samples for each pixel; "
            "resolve it to one that has 1"
        )


def _is_destroyed(texture: Any) -> bool:
    try:
        texture.create_view()
    except wgpu().GPUError as refusal:
        return "has been destroyed" in str(refusal)
    return False


def copy_rows(queue: Queue, span: Span, texture: Any, row_bytes: int, *, to_texture: bool) -> None:
    """Between a texture's first mip level and rows of `row_bytes`, either way."""
    rows = {
        "buffer": span.buffer,
        "offset": span.offset,
        "bytes_per_row": row_bytes,
        "rows_per_image": texture.height,
    }
    with queue.guarded():
        span.check(queue)
        encoder = queue.device.create_command_encoder()
        if to_texture:
            encoder.copy_buffer_to_texture(rows, {"texture": texture}, texture.size)
        else:
            encoder.copy_texture_to_buffer({"texture": texture}, rows, texture.size)
        queue.submit(encoder)
