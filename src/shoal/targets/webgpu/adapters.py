"""Finds wgpu and its adapters, and opens devices. The first is shared with other libraries."""

import contextlib
import functools
import importlib
import os
from collections.abc import Iterator
from typing import Any

from shoal.errors import TargetUnavailableError
from shoal.targets.gpu.numbering import check_number

# What WebGPU promises of every adapter, among the limits that Shoal reads.
PORTABLE_LIMITS = {
    "max-buffer-size": 256 << 20,
    "max-storage-buffer-binding-size": 128 << 20,
    "max-storage-buffers-per-shader-stage": 8,
    "max-uniform-buffer-binding-size": 64 << 10,
    "max-compute-workgroup-storage-size": 16 << 10,
    "max-compute-invocations-per-workgroup": 256,
    "max-compute-workgroup-size-x": 256,
    "max-compute-workgroups-per-dimension": 65535,
}
_NATIVE_FEATURES = {
    "shader-f64",
    "shader-int64",
    "shader-int64-atomic-all-ops",
    "shader-int64-atomic-min-max",
}
_KINDS = ("DiscreteGPU", "IntegratedGPU", "Unknown", "CPU")  # the best first
_BACKENDS = ("Vulkan", "Metal", "D3D12")  # OpenGL's compute shaders are too limited
_RUNTIME_FOLDER = "XDG_RUNTIME_DIR"


@functools.cache
def wgpu() -> Any:
    try:
        importlib.import_module("wgpu.backends.auto")
        return importlib.import_module("wgpu")
    except (ImportError, OSError, RuntimeError) as error:
        raise TargetUnavailableError(
            f"the webgpu target needs wgpu ({error}); pip install 'shoal[webgpu]'"
        ) from error


@functools.cache
def adapters() -> list[Any]:
    """One for each card. That of wgpu's default device comes first, if it has been chosen."""
    with _without_complaints():
        found = [each for each in _offered() if _is_usable(each)]
        chosen = _chosen_default()
    found.sort(key=_rank)
    if chosen is not None:
        twin = next((each for each in found if each.summary == chosen.adapter.summary), None)
        found = [chosen.adapter, *(each for each in found if each is not twin)]
    backends: dict[tuple[int, int], str] = {}  # Windows offers a card through two of them
    return [
        each
        for each in found
        if backends.setdefault(_model(each), each.info["backend_type"]) == each.info["backend_type"]
    ]


@functools.cache
def numbered_device(index: int, portable: bool) -> Any:
    found = adapters()
    if not found:
        raise TargetUnavailableError(
            "the webgpu target found no Vulkan, Metal or Direct3D 12 adapter; install your GPU's "
            "driver, or, to run on the CPU, apt install mesa-vulkan-drivers libvulkan1"
        )
    check_number("webgpu", index, [each.info["device"] for each in found])
    adapter = found[index]
    if portable:
        return _request(adapter, required_limits=within_portable_limits(adapter.limits))
    chosen = None if index else _chosen_default()
    if chosen is not None and chosen.adapter.summary == adapter.summary:
        return chosen
    # Nothing can be added later, so this has all that pygfx or the user's shaders may want.
    features = adapter.features & {*_NATIVE_FEATURES, *wgpu().FeatureName}
    device = _request(adapter, required_features=features)
    if index == 0 and not _is_default_chosen():
        wgpu().preconfigure_default_device("shoal", adapter=_adapter_that_gives(device))
    return device


def within_portable_limits(limits: dict[str, int]) -> dict[str, int]:
    return {**limits, **{name: min(most, limits[name]) for name, most in PORTABLE_LIMITS.items()}}


def _offered() -> list[Any]:
    """Starting OpenGL is slow, and Mesa's puts an LLVM where other libraries collide with it."""
    gpu, native = wgpu().gpu, "wgpu.backends.wgpu_native"  # first, to say if it is missing
    try:
        importlib.import_module(f"{native}.extras").set_instance_extras(backends=["Primary"])
    except RuntimeError:  # wgpu has started already
        return list(gpu.enumerate_adapters_sync())
    if not (found := list(gpu.enumerate_adapters_sync())):
        # wgpu then starts again for its next user, who may be content with OpenGL.
        vars(importlib.import_module(f"{native}._helpers"))["_the_instance"] = None
    return found


def _request(adapter: Any, **requirements: Any) -> Any:
    try:
        return adapter.request_device_sync(label="shoal", **requirements)
    except (RuntimeError, wgpu().GPUError) as error:
        raise TargetUnavailableError(
            f"the webgpu target cannot open {adapter.summary} ({error}); install a newer driver"
        ) from None


def _is_default_chosen() -> bool:
    """Whether wgpu's default device exists, or its adapter was named. No public name tells."""
    state = wgpu().get_default_device.__self__
    return bool(getattr(state, "_the_device", None) or getattr(state, "_adapter_kwargs", None))


def _chosen_default() -> Any:
    """The default device that another library or the user has chosen, if Shoal can use it."""
    if not _is_default_chosen():
        return None
    with contextlib.suppress(RuntimeError):  # it exists already
        wanted = {*_NATIVE_FEATURES, "float32-filterable"}
        wgpu().preconfigure_default_device("shoal", preferred_features=wanted)
    try:
        device = wgpu().get_default_device()
    except (RuntimeError, wgpu().GPUError):
        return None
    return device if _is_usable(device.adapter) else None


def _adapter_that_gives(device: Any) -> Any:
    """Makes `device` the default once one is asked for.

    It cannot become the default at once, since pygfx can be imported only before there is one.
    """
    real = device.adapter

    def request_device_sync(_: object, **options: Any) -> Any:
        is_enough = device.features >= set(options.get("required_features", ()))
        if is_enough and not options.get("required_limits"):
            return device
        return real.request_device_sync(**options)

    standing_in = type(
        "Adapter", (wgpu().GPUAdapter,), {"request_device_sync": request_device_sync}
    )
    return standing_in(None, real.features, real.limits, real.info)


def _is_usable(adapter: Any) -> bool:
    return adapter.info["backend_type"] in _BACKENDS


def _model(adapter: Any) -> tuple[int, int]:
    return adapter.info["vendor_id"], adapter.info["device_id"]


def _rank(adapter: Any) -> tuple[int, int]:
    kind = adapter.info["adapter_type"]
    place = _KINDS.index(kind if kind in _KINDS else "Unknown")
    return place, _BACKENDS.index(adapter.info["backend_type"])


@contextlib.contextmanager
def _without_complaints() -> Iterator[None]:
    """Mesa looks for a Wayland display, and writes to stderr if it has no folder to look in."""
    is_set = _RUNTIME_FOLDER in os.environ
    os.environ.setdefault(_RUNTIME_FOLDER, os.devnull)
    try:
        yield
    finally:
        if not is_set:
            os.environ.pop(_RUNTIME_FOLDER, None)
