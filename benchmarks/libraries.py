"""Adapters that let one program run on each library, spelt as that library's users would.

A namespace has the Array API's names, NumPy's `pad` and `copy`, and these:

    shifts(x, amounts, axis)    a list of `x` moved by each amount, with its ends repeated
    set_at(x, index, value)     `x[index] = value`; returns the array to use from then on
    add_at(x, index, value)     likewise for `x[index] += value`
    vmap(f)                     `f` on each slice along the first axis, with the results stacked
    roll_by(x, amount, axis)    `roll` by a 0-d array, which may be mapped
    vmap_is_a_loop              true of a library that has no `vmap` of its own
    kernels(tiled=False)        its versions of the examples of explicit kernels
    ndimage, vision             `scipy.ndimage`, and scikit-image's functions in one namespace
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import metadata
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from benchmarks.workload import Array, Host, Namespace, Program
from benchmarks.workloads.kernels import NumpyKernels


@dataclass(frozen=True)
class Library:
    version: str
    prepare: Callable[[Program], Callable[..., Any]]  # the result may return before it is done
    wait: Callable[[tuple[Array, ...]], object] = lambda results: None
    from_numpy: Callable[[Host], Array] = np.asarray  # returns when the copy is done
    to_numpy: Callable[[Array], Host] = np.asarray

    def run(self, prepared: Callable[..., Any], inputs: Sequence[Array]) -> tuple[Array, ...]:
        """Returns when the results are in memory."""
        returned = prepared(*inputs)
        results = returned if isinstance(returned, tuple) else (returned,)
        self.wait(results)
        return results


def _set_at(x: Array, index: Any, value: Array) -> Array:
    x[index] = value
    return x


def _add_at(x: Array, index: Any, value: Array) -> Array:
    x[index] += value
    return x


def _shifts_of_padding(pad: Program, x: Array, amounts: Sequence[int], axis: int) -> list[Array]:
    """All are views of one padded array, so an eager library copies only once."""
    margins = [(0, 0)] * x.ndim
    margins[axis] = (max(max(amounts), 0), max(-min(amounts), 0))
    padded = pad(x, margins, mode="edge")
    index = [slice(None)] * x.ndim
    views = []
    for amount in amounts:
        start = margins[axis][0] - amount
        index[axis] = slice(start, start + x.shape[axis])
        views.append(padded[tuple(index)])
    return views


def _shifts_by_gather(module: Any, x: Array, amounts: Sequence[int], axis: int) -> list[Array]:
    """A compiler that stores a padded array may fuse this instead, or may not vectorize it."""
    length, skipped = x.shape[axis], [slice(None)] * axis
    sources = [module.clip(module.arange(length) - amount, 0, length - 1) for amount in amounts]
    return [x[(*skipped, source)] for source in sources]


def _loop_and_stack(module: ModuleType, function: Program) -> Program:
    return lambda *arrays: module.stack([function(*slices) for slices in zip(*arrays)])


def _namespace(module: ModuleType, **spellings: Any) -> Namespace:
    names = {"set_at": _set_at, "add_at": _add_at, **vars(module), **spellings}
    names.setdefault("roll_by", names["roll"])
    names.setdefault("vmap_is_a_loop", "vmap" not in names)
    names.setdefault("vmap", partial(_loop_and_stack, module))
    names.setdefault("shifts", partial(_shifts_of_padding, names["pad"]))
    return SimpleNamespace(**names)


def _numpy(_target: str) -> Library:
    xp = _namespace(np, fft=np.fft, kernels=NumpyKernels)  # NumPy imports `fft` on first use
    return Library(np.__version__, lambda program: partial(program, xp))


def _scipy(_target: str) -> Library:
    """NumPy, with SciPy's routines where it has its own. Its FFTs get every core."""
    import scipy.fft
    from scipy.linalg import get_blas_funcs

    def matmul(a: Array, b: Array) -> Array:
        # BLAS takes columns first, so the transposes save copies.
        return get_blas_funcs("gemm", (a, b))(1.0, b.T, a.T).T

    fft = SimpleNamespace(rfft=partial(scipy.fft.rfft, workers=-1))
    xp = _namespace(np, fft=fft, matmul=matmul)
    return Library(scipy.__version__, lambda program: partial(program, xp))


def _scipy_and_skimage(_target: str) -> Library:
    import scipy.ndimage
    from skimage.exposure import equalize_hist
    from skimage.feature import canny, corner_harris, match_template
    from skimage.restoration import denoise_bilateral
    from skimage.transform import resize

    functions = (canny, corner_harris, denoise_bilateral, equalize_hist, match_template, resize)
    vision = SimpleNamespace(**{function.__name__: function for function in functions})
    xp = SimpleNamespace(ndimage=scipy.ndimage, vision=vision)
    version = f"{scipy.__version__} and {metadata.version('scikit-image')}"
    return Library(version, lambda program: partial(program, xp))


def _opencv(_target: str) -> Library:
    import cv2

    from benchmarks.opencv_filters import FILTERS

    return Library(cv2.__version__, lambda program: FILTERS[program.__name__])


def _numba(_target: str) -> Library:
    import numba

    from benchmarks import numba_kernels

    xp = SimpleNamespace(kernels=lambda tiled=False: numba_kernels)
    return Library(numba.__version__, lambda program: partial(program, xp))


def _cupy(_target: str) -> Library:
    import cupy

    def from_numpy(host: Host) -> Array:
        return cupy.asarray(host, blocking=True)

    xp = _namespace(
        cupy,
        astype=lambda x, dtype: x.astype(dtype),
        roll_by=lambda x, amount, axis: cupy.roll(x, int(amount), axis),
    )
    device = cupy.cuda.Device()
    return Library(
        cupy.__version__,
        lambda program: partial(program, xp),
        lambda results: device.synchronize(),
        from_numpy,
        cupy.asnumpy,
    )


def _cuda_c(target: str) -> Library:
    from benchmarks import cuda_kernels

    xp = SimpleNamespace(kernels=lambda tiled: cuda_kernels)
    return replace(_cupy(target), prepare=lambda program: partial(program, xp))


def _jax(target: str, *, gathers: bool = False) -> Library:
    import jax

    jax.config.update("jax_platforms", target)
    jax.config.update("jax_default_matmul_precision", "highest")  # or a GPU rounds to TF32
    jax.config.update("jax_enable_x64", True)  # or float64 inputs would be halved in size
    xp = _namespace(
        jax.numpy,
        vmap=jax.vmap,
        set_at=lambda x, index, value: x.at[index].set(value),
        add_at=lambda x, index, value: x.at[index].add(value),
    )
    if gathers:
        xp.shifts = partial(_shifts_by_gather, jax.numpy)
    return Library(
        jax.__version__,
        lambda program: jax.jit(partial(program, xp)),
        jax.block_until_ready,
        lambda host: jax.device_put(host).block_until_ready(),
    )


def _torch(target: str, *, gathers: bool = False) -> Library:
    import torch

    def arange(length: int) -> Array:
        return torch.arange(length, device=target)

    def pad(x: Array, margins: Sequence[tuple[int, int]], mode: str) -> Array:
        # Torch's own "replicate" mode is only for the last axes of a batch.
        assert mode == "edge"
        for axis, (before, after) in enumerate(margins):
            if before or after:
                sources = arange(x.shape[axis] + before + after) - before
                x = torch.index_select(x, axis, torch.clip(sources, 0, x.shape[axis] - 1))
        return x

    def roll_by(x: Array, amount: Array, axis: int) -> Array:
        return torch.index_select(x, axis, (arange(x.shape[axis]) - amount) % x.shape[axis])

    xp = _namespace(
        torch,
        arange=arange,
        pad=pad,
        roll_by=roll_by,
        copy=torch.clone,
        astype=lambda x, dtype: x.to(dtype),
        min=torch.amin,
        max=torch.amax,
        std=lambda x, axis: torch.std(x, axis, correction=0),
    )
    if gathers:
        xp.shifts = partial(_shifts_by_gather, xp)

    def prepare(program: Program) -> Any:
        # With `fullgraph`, what cannot be compiled fails instead of being timed as eager code.
        return partial(torch.compile(program, fullgraph=True, dynamic=False), xp)

    return Library(
        torch.__version__,
        prepare,
        lambda results: torch.cuda.synchronize() if target == "cuda" else None,
        lambda host: torch.from_numpy(host).to(target),
        lambda x: x.cpu().numpy(),
    )


@cache
def _example_kernels(tiled: bool = False) -> Namespace:
    from examples.kernels import histogram, mandelbrot, matmul, nbody, reduction, transpose

    return SimpleNamespace(
        multiply=matmul.multiply_tiled if tiled else matmul.multiply,
        histogram=histogram.histogram_tiled if tiled else histogram.histogram,
        transpose=transpose.transpose_tiled if tiled else transpose.transpose,
        accelerations=nbody.accelerations_tiled if tiled else nbody.accelerations,
        mandelbrot=mandelbrot.mandelbrot,
        total=reduction.total,
    )


def shoal_namespace(device: Any) -> Namespace:
    import shoal as sh

    return _namespace(
        sh,
        vmap=sh.vmap,
        kernels=_example_kernels,
        ndimage=sh.ndimage,
        vision=sh.vision,
        arange=partial(sh.arange, device=device),
        copy=sh.Array.copy,
        shifts=lambda x, amounts, axis: [sh.shift(x, amount, axis) for amount in amounts],
    )


def _shoal(target: str, *, is_jitted: bool) -> Library:
    import shoal as sh

    device = sh.target(target)

    def finish(*arrays: Array) -> Array:
        sh.evaluate(*arrays)
        device.synchronize()
        return arrays[0]

    xp = shoal_namespace(device)
    return Library(
        "",
        lambda program: sh.jit(partial(program, xp)) if is_jitted else partial(program, xp),
        lambda results: finish(*results),
        lambda host: finish(sh.asarray(host, device=device)),
    )


# Each takes a target's name, and only then imports its library, so that a process holds just one.
LIBRARIES: dict[str, Callable[[str], Library]] = {
    "numpy": _numpy,
    "scipy": _scipy,
    "scipy-skimage": _scipy_and_skimage,
    "opencv": _opencv,
    "numba": _numba,
    "cupy": _cupy,
    "cuda-c": _cuda_c,
    "jax": _jax,
    "torch.compile": _torch,
    "jax-gather": partial(_jax, gathers=True),
    "torch-gather": partial(_torch, gathers=True),
    "shoal": partial(_shoal, is_jitted=True),
    "shoal-lazy": partial(_shoal, is_jitted=False),
}
SHOALS = ("shoal", "shoal-lazy")
# Timed beside the peers, but left out of leads: their functions are not the ones Shoal follows.
BYSTANDERS = ("opencv",)
# Second spellings of `shifts`, which would double the length of a run.
ON_REQUEST = ("jax-gather", "torch-gather")
# What can be timed with each `--target`. OpenCL and WebGPU meet their peers on the host.
FIELDS = {
    "cpu": (
        "numpy",
        "scipy",
        "scipy-skimage",
        *BYSTANDERS,
        "numba",
        "jax",
        "torch.compile",
        *ON_REQUEST,
        *SHOALS,
    ),
    "opencl": ("numpy", "scipy-skimage", *SHOALS),
    "webgpu": ("numpy", "scipy-skimage", *SHOALS),
    "cuda": ("cupy", "cuda-c", "jax", "torch.compile", *ON_REQUEST, *SHOALS),
}


def outputs(library: Library, program: Program, inputs: Sequence[Host]) -> list[Host]:
    """Runs `program` once, from NumPy arrays to NumPy arrays."""
    results = library.run(library.prepare(program), [library.from_numpy(x) for x in inputs])
    return [library.to_numpy(result) for result in results]
