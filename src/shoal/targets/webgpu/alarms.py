"""The texture by which a kernel tells that llvmpipe cut its loops short (see `wgsl_loops`)."""

from shoal.errors import UnsupportedError
from shoal.targets.webgpu.queue import Queue

_TEXEL = (1, 1, 1)
_ROWS = {"offset": 0, "bytes_per_row": 256}


class LoopAlarm:
    def __init__(self, queue: Queue, kernel: str) -> None:
        self._queue, self._kernel, device = queue, kernel, queue.device
        usage = "STORAGE_BINDING|COPY_SRC|COPY_DST"
        texture = device.create_texture(size=_TEXEL, format="r32uint", usage=usage)
        self._place = {"texture": texture, "mip_level": 0, "origin": (0, 0, 0)}
        kind = {"access": "write-only", "format": "r32uint"}
        entry = {"binding": 0, "visibility": "COMPUTE", "storage_texture": kind}
        self.layout = device.create_bind_group_layout(entries=[entry])
        resource = {"binding": 0, "resource": texture.create_view()}
        self.group = device.create_bind_group(layout=self.layout, entries=[resource])

    def take_error(self) -> UnsupportedError | None:
        """Waits for the kernel, and resets the alarm if it has sounded."""
        queue = self._queue.device.queue
        if not any(queue.read_texture(self._place, _ROWS, _TEXEL)[:4]):
            return None
        queue.write_texture(self._place, bytes(4), _ROWS, _TEXEL)
        return UnsupportedError(
            f"{self._kernel}: {self._queue.name}, which runs the webgpu target on the CPU, stops "
            "an item's loops after 65,535 iterations in all; spread the work over more items or "
            "launches, or use a graphics card or the cpu target"
        )
