"""Runs a launch at once: finds a buffer for each memory, and hands back what was written."""

import sys
from collections.abc import Collection, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from shoal.array import operands
from shoal.array.handle import Array, assign, node_of
from shoal.graph.elementwise import op_table
from shoal.graph.node import BUFFER, Buffer, Shape, stored
from shoal.graph.ops import FAST_OPS
from shoal.kernels import mirrors
from shoal.kernels.functions import KernelFunction
from shoal.kernels.launch.binding import NAME, Binding, holder_of, leaves, place_on_host
from shoal.kernels.launch.plans import Plan, plan_for
from shoal.kernels.launch.recording import record
from shoal.kernels.views import View
from shoal.runtime.evaluation import evaluate
from shoal.runtime.growth import note_new_buffer
from shoal.runtime.launches import dense_on, private_copy
from shoal.runtime.retention import is_sole_owner
from shoal.targets.host.memory import BorrowedBuffer, PooledBuffer, strided_view
from shoal.targets.interface import Target, entered_targets
from shoal.targets.registry import resolve
from shoal.transforms.tracing import current_trace

_UNSHARED = SimpleNamespace(_node=object())  # counted as a node that one array holds would be


def launch(
    kernel: KernelFunction,
    extent: Shape,
    tile: Shape | None,
    is_bare: bool,
    args: Sequence[Any],
    chosen: Target | None,
) -> None:
    home, is_traced = _survey(args)
    target = chosen or home or _default_target(args)
    is_traced = is_traced or current_trace.get() is not None
    binding = Binding(args, not (target.is_remote or is_traced))
    if 0 in extent:
        return
    plan = plan_for(
        (kernel, extent, tile, is_bare, op_table.get() is FAST_OPS, binding.forms), target
    )
    if is_traced:
        record(plan, binding, home or resolve(None), chosen)
    elif binding.has_views:
        with mirrors.lock:
            _run(plan, binding, home)
    else:
        _run(plan, binding, home)


def _survey(args: Sequence[Any]) -> tuple[Target | None, bool]:
    """Where the Shoal arrays live, and whether any is traced."""
    home, is_traced = None, False
    for value in args:
        if isinstance(value, Array):
            if home is not value._target:
                home = operands.shared_target(NAME, leaves(args)) if home else value._target
            is_traced = is_traced or (value._node or value._view.read()).is_traced
        elif isinstance(value, tuple):
            return _survey([*leaves(args)])
    return home, is_traced


def _default_target(args: Sequence[Any]) -> Target:
    """Outside any `with target:`, a view stays where it is."""
    if not entered_targets.get():
        for value in args:
            if type(value) is View and value._section.mirror.last_target:
                return value._section.mirror.last_target
    return resolve(None)


def _run(plan: Plan, binding: Binding, home: Target | None) -> None:
    target, writes, memories = plan.target, plan.writes, binding.memories
    snapshots = binding.snapshots(writes) if binding.overlaps else ()
    buffers: list[Any] = [None] * len(memories)
    copies = []
    for number, memory in enumerate(memories):
        if type(memory) is View:
            if target.is_remote:
                buffers[number] = memory._section.on_device(target, number in snapshots)
                continue
            memory = memory._section.on_host(target)
        if type(memory) is np.ndarray:
            buffers[number] = buffer = _host_buffer(memory, target, number in snapshots)
            if number in writes and not buffer.is_borrowed:
                copies.append((buffer, memory))
    if binding.has_views:
        for number in writes:
            if type(memories[number]) is View:
                memories[number]._section.note_written(target)
    if home is None:
        plan.run(buffers, binding.numbers)
    else:
        # A thread that reads an array after it has been claimed must wait for its new contents.
        with home.write_lock, home.lock if home is target else home.write_lock:
            _run_with_arrays(plan, binding, buffers, home, snapshots)
    for buffer, memory in copies:
        buffer.copy_to(memory)


def _host_buffer(host: NDArray[Any], target: Target, is_snapshot: bool) -> Buffer:
    """Laid out as the binding said: as `host` is if kernels could use that, or else dense."""
    if target.is_remote:
        return target.upload(host)
    flags = host.flags
    if flags.c_contiguous:
        return target.upload(host, flags.aligned and not is_snapshot)
    if (place := place_on_host(host)) is None:
        return target.upload(host)
    if not is_snapshot:
        return BorrowedBuffer(host, host.ctypes.data - place[0] * host.itemsize, None)
    lowest, highest = byte_bounds(host)
    snapshot = PooledBuffer(highest - lowest)
    strided_view(snapshot, host.dtype, host.shape, *place)[...] = host
    return snapshot


def _run_with_arrays(
    plan: Plan, binding: Binding, buffers: list[Any], home: Target, snapshots: Collection[int]
) -> None:
    """Fills in the buffers of the Shoal arrays, runs, and assigns those that were written."""
    target, writes = plan.target, plan.writes
    holders: dict[int, Any] = {}
    detached: list[tuple[Array, Array]] = []  # views with no place in their base, and their copies
    is_pending = False
    for number, x in enumerate(binding.memories):
        if buffers[number] is None:
            if not x._node and not (x := holder_of(x))._node:
                view, x = x, x.copy()
                if number in writes:
                    detached.append((view, x))
            holders[number] = x
            is_pending = is_pending or x._node.buffer is None
    if is_pending:
        evaluate([*map(node_of, holders.values())], home)
    own: dict[int, Buffer] = {}  # by the id of an array that is written
    copied = []
    # A snapshot takes the old buffer first, and so it is not written in place.
    for number in (*snapshots, *writes, *holders):
        if buffers[number] is not None:
            continue
        x = holders[number]
        buffer = own.get(id(x))
        if buffer is None and number in writes:
            buffer = _claimed(x, target)
            if buffer is None:
                buffer = private_copy(x._node.buffer, x.shape, x.dtype, target)
                copied.append((x, buffer))
            own[id(x)] = buffer
        if buffer is None:
            node = x._node
            buffer = dense_on(node.buffer, node.shape, node.dtype, target)
        buffers[number] = buffer
    plan.run(buffers, binding.numbers)
    for x, buffer in copied:
        assign(x, stored(dense_on(buffer, x.shape, x.dtype, home), x.shape, x.dtype))
        note_new_buffer(x.nbytes)
    for view, x in detached:
        assign(view, node_of(x))


def _claimed(x: Array, target: Target) -> Buffer | None:
    """The array's buffer, if nothing else can see it. The array then counts as assigned."""
    if sys.getrefcount(x._node) > sys.getrefcount(_UNSHARED._node):
        return None
    node = node_of(x)
    if not is_sole_owner(node):
        return None
    buffer = node.buffer
    if buffer is None or buffer.is_borrowed or not target.holds(buffer):
        return None
    if node.kind is not BUFFER:  # a constant would still be taken for its old value
        assign(x, stored(buffer, node.shape, node.dtype))
    x._version += 1
    return buffer
