"""What lies behind a view: a dense copy of a NumPy array on one device, and which side is newer.

The state is kept for each unit, which is an element, or part of one that was reinterpreted. It is
one number until sections come to differ, and then an array that NumPy slices as it does the data.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.errors import UnsupportedError
from shoal.graph import dtypes
from shoal.graph.node import Buffer, Shape
from shoal.kernels import regions
from shoal.runtime.launches import private_copy
from shoal.targets.forks import new_lock
from shoal.targets.interface import Target

SAME, HOST_IS_NEWER, DEVICE_IS_NEWER, DISCARDED = range(4)
# For every view, since one launch may use several. It is taken before any target's lock.
lock = new_lock()


class Mirror:
    def __init__(self, host: NDArray[Any]) -> None:
        self.host = host
        # Never read or written. Sliced along with `host`, it shows where a section is in `buffer`.
        self.layout = host if host.flags.c_contiguous else np.empty(host.shape, host.dtype)
        self.unit = dtypes.component(dtypes.canonical(host.dtype)).itemsize  # in bytes
        self.states: int | NDArray[np.uint8] = HOST_IS_NEWER
        self.changes = 0  # of the states
        self.is_reinterpreted = False  # between float64 and a dtype that is not made of it
        self.device: Target | None = None
        self.buffer: Buffer | None = None
        self.last_target: Target | None = None  # that of the last launch

    def move_to(self, device: Target) -> None:
        if self.is_reinterpreted:
            _refuse_if_demoting(device)
        whole = Section(self, self.host, self.layout)
        whole.synchronize()
        self.buffer, self.device = device.allocate(self.host.nbytes), device
        whole.replace_state(SAME, HOST_IS_NEWER)

    def refine(self, itemsize: int) -> None:
        if itemsize < self.unit:
            if isinstance(self.states, np.ndarray):
                self.states = np.repeat(self.states, self.unit // itemsize)
            self.unit = itemsize

    def close(self) -> None:
        """The collector may call this at any moment, so it takes no lock and launches nothing."""
        Section(self, self.host, self.layout).download(may_launch=False)


class Section:
    """Some of a mirror's elements: `host` in the user's array, and `layout` in its dense twin."""

    def __init__(self, mirror: Mirror, host: NDArray[Any], layout: NDArray[Any]) -> None:
        self.mirror, self.host, self._layout = mirror, host, layout
        self._known = -1, SAME  # a count of the mirror's changes, and this section's one state then

    def changed(self, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Section:
        section = Section(self.mirror, change(self.host), change(self._layout))
        with lock:
            if dtypes.is_double(section.host.dtype) != dtypes.is_double(self.host.dtype):
                _refuse_if_demoting(self.mirror.device)
                self.mirror.is_reinterpreted = True
            self.mirror.refine(dtypes.component(dtypes.canonical(section.host.dtype)).itemsize)
        return section

    @functools.cached_property
    def place(self) -> regions.Place | None:
        """In the device's buffer. None if it does not lie at whole elements."""
        layout, size = self._layout, self._layout.itemsize
        if not layout.size:
            return regions.DENSE
        strides = [stride * (n > 1) for n, stride in zip(layout.shape, layout.strides)]
        if any(distance % size for distance in (self._byte_offset, *strides)):
            return None
        steps = tuple([stride // size for stride in strides])
        return regions.compact(self._byte_offset // size, layout.shape, steps)

    def synchronize(self) -> None:
        with lock:
            self.download()

    def refresh(self) -> None:
        with lock:
            self._set_state(HOST_IS_NEWER)

    def discard(self) -> None:
        with lock:
            self._set_state(DISCARDED)

    # The caller of each method below holds the lock.

    def on_host(self, target: Target) -> NDArray[Any]:
        self.download()
        self.mirror.last_target = target
        return self.host

    def on_device(self, device: Target, is_snapshot: bool) -> Buffer:
        """The whole buffer, in which this section is up to date."""
        mirror = self.mirror
        if mirror.device is not device:
            mirror.move_to(device)
        mirror.last_target, buffer = device, mirror.buffer
        assert buffer
        for box, mask in self._boxes(HOST_IS_NEWER):
            if mask is not None:  # the box is sent whole, so it must all be up to date
                self.download()
            regions.upload(device, buffer, self._region(box), self._units()[box])
        self.replace_state(HOST_IS_NEWER, SAME)
        if not is_snapshot:
            return buffer
        return private_copy(buffer, (mirror.host.nbytes,), dtypes.canonical(np.uint8), device)

    def note_written(self, target: Target) -> None:
        self._set_state(DEVICE_IS_NEWER if target.is_remote else HOST_IS_NEWER)

    def download(self, may_launch: bool = True) -> None:
        device, buffer = self.mirror.device, self.mirror.buffer
        if device is None or buffer is None:
            return
        for box, mask in self._boxes(DEVICE_IS_NEWER):
            out = self._units()[box]
            received = out if mask is None else np.empty_like(out)
            regions.download(device if may_launch else None, buffer, self._region(box), received)
            if mask is not None:
                np.copyto(out, received, where=mask)
        self.replace_state(DEVICE_IS_NEWER, SAME)

    def replace_state(self, old: int, new: int) -> None:
        state = self._state()
        if state == old:
            self._set_state(new)
        elif state is None:
            states = self._states()
            states[states == old] = new
            self.mirror.changes += 1

    def _boxes(self, wanted: int) -> list[regions.Box]:
        state = self._state()
        if state is None:
            return regions.boxes(self._states() == wanted)
        return [((), None)] if state == wanted and self.host.size else []

    def _state(self) -> int | None:
        """None if its units differ."""
        mirror = self.mirror
        if isinstance(mirror.states, int):
            return mirror.states
        if not self.host.size:
            return SAME
        if self._known[0] != mirror.changes:
            states = self._states()
            if (lowest := int(states.min())) != states.max():
                return None
            self._known = mirror.changes, lowest
        return self._known[1]

    def _set_state(self, state: int) -> None:
        mirror = self.mirror
        if not self.host.size or self._state() == state:
            return
        if self.host.nbytes == mirror.host.nbytes:
            mirror.states = state
        else:
            if isinstance(mirror.states, int):
                mirror.states = np.full(mirror.host.nbytes // mirror.unit, mirror.states, np.uint8)
            self._states()[...] = state
        mirror.changes += 1
        self._known = mirror.changes, state

    def _states(self) -> NDArray[np.uint8]:
        states, (offset, strides) = self.mirror.states, self._region(())
        assert isinstance(states, np.ndarray)
        shape = (*self.host.shape, self.host.itemsize // self.mirror.unit)
        return np.ndarray(shape, np.uint8, states.data, offset, strides)

    def _units(self) -> NDArray[Any]:
        """The host's memory as unsigned integers, with a last axis for the units of an element."""
        host, device = self.host, self.mirror.device
        is_rounded = device and not device.has_float64 and dtypes.is_double(host.dtype)
        unit = dtypes.FLOAT64 if is_rounded else np.dtype(f"u{self.mirror.unit}")
        return host[..., None].view(unit if host.dtype.isnative else unit.newbyteorder())

    def _region(self, box: tuple[slice, ...]) -> tuple[int, Shape]:
        """The offset and strides in the device's buffer, in units, of a box of `_units()`."""
        unit = self.mirror.unit
        offset = self._byte_offset // unit
        strides = [*(stride // unit for stride in self._layout.strides), 1]
        for axis, part in enumerate(box):
            offset += part.start * strides[axis]
            strides[axis] *= part.step
        return offset, tuple(strides)

    @functools.cached_property
    def _byte_offset(self) -> int:
        return self._layout.ctypes.data - self.mirror.layout.ctypes.data


def _refuse_if_demoting(device: Target | None) -> None:
    if device and not device.has_float64:
        raise UnsupportedError(
            f"reinterpret: the {device.name} target holds float64 as float32, so a view's bytes "
            "cannot be seen both as float64 and as another dtype; make a view of each"
        )


class _Owner:
    """Held by all the views of one mirror, and by nothing else."""


def mirrored(host: NDArray[Any]) -> tuple[Section, object]:
    """All of a new mirror, and an object whose death writes it back."""
    mirror, owner = Mirror(host), _Owner()
    weakref.finalize(owner, mirror.close)
    return Section(mirror, host, mirror.layout), owner
