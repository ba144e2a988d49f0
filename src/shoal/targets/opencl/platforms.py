"""Finds PyOpenCL and the devices that its drivers offer."""

import ctypes
import functools
import importlib
import os
from pathlib import Path
from typing import Any

from shoal.errors import TargetUnavailableError
from shoal.targets.gpu.numbering import check_number

_NO_CACHE = "PYOPENCL_NO_CACHE"


@functools.cache
def pyopencl() -> Any:
    """Shoal caches kernels itself. Unless the user has chosen, PyOpenCL then keeps no files."""
    is_chosen = _NO_CACHE in os.environ
    os.environ.setdefault(_NO_CACHE, "1")
    try:
        module = importlib.import_module("pyopencl")
        _keep_llvms_apart(Path(module.__path__[0]))
        return module
    except (ImportError, OSError) as error:
        raise TargetUnavailableError(
            f"the opencl target needs PyOpenCL ({error}); pip install 'shoal[opencl]'"
        ) from error
    finally:
        if not is_chosen:
            os.environ.pop(_NO_CACHE, None)


def _keep_llvms_apart(package: Path) -> None:
    """Drivers from PyPI have their own LLVM, and abort if they bind to that of Mesa's OpenGL."""
    if hasattr(os, "RTLD_DEEPBIND") and hasattr(ctypes.CDLL(None), "LLVMContextCreate"):
        for listing in package.glob(".libs/*.icd"):
            driver = listing.parent / listing.read_text("utf-8").strip()
            ctypes.CDLL(str(driver), os.RTLD_DEEPBIND)


def devices() -> list[Any]:
    """Those of every platform that can compile. GPUs come first, and discrete ones first of all."""
    cl = pyopencl()
    found = [
        device
        for platform in _listed(cl.get_platforms)
        for device in _listed(platform.get_devices)
        if device.available and device.compiler_available
    ]
    # A debugger that poses as a GPU, and is far too slow to be picked up beside a real device.
    found = [device for device in found if device.platform.name != "Oclgrind"] or found
    return sorted(found, key=lambda d: (not d.type & cl.device_type.GPU, d.host_unified_memory))


def numbered_device(index: int) -> Any:
    found = devices()
    if not found:
        raise TargetUnavailableError(
            "the opencl target found no OpenCL driver with a device; install your GPU's driver, "
            "or, to run on the CPU, pip install 'shoal[opencl]' 'pyopencl[pocl]'"
        )
    check_number("opencl", index, [each.name.strip() for each in found])
    return found[index]


def _listed(ask: Any) -> list[Any]:
    try:
        return list(ask())
    except pyopencl().Error:  # which is how OpenCL says that there are none
        return []
