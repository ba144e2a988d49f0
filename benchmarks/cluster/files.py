"""Harris corners from file to file, on an image larger than the workers' memory."""

import os
import re
import resource
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import zarr

import shoal as sh
from benchmarks.cluster.clusters import seconds
from benchmarks.cluster.speed import on_numpy
from benchmarks.libraries import shoal_namespace
from benchmarks.workload import Array, WrongAnswerError
from benchmarks.workloads.images import harris

FORMATS = (".npy", ".zarr")
_ZARR_CHUNK = 1024  # on each side
_BAND, _REACH = 32, 2  # the thickness of a band that is checked, and how far Harris looks


@dataclass(frozen=True)
class Passage:
    suffix: str
    side: int
    seconds: float
    peaks: list[int]  # each worker's greatest resident memory since it started, in bytes
    limits: list[int]
    restarts: int

    @property
    def is_within_limits(self) -> bool:
        return not self.restarts and all(p <= limit for p, limit in zip(self.peaks, self.limits))


def file_to_file(client: Any, suffix: str, side: int) -> Passage:
    """The files go in the temporary folder, which must have room for both."""
    target = sh.target("dask", client=client, progress=False)
    before = client.run(os.getpid)
    with tempfile.TemporaryDirectory(prefix="shoal-bench-") as folder:
        source, result = Path(folder, "image" + suffix), Path(folder, "corners" + suffix)
        _write_noise(source, side)
        xp = shoal_namespace(target)
        elapsed = seconds(lambda: sh.save(result, harris(xp, sh.load(source, device=target))), 1)
        check(_opened(source), _opened(result))
    restarts = len(set(before.values()) - set(client.run(os.getpid).values()))
    peaks, workers = client.run(_peak_bytes), client.scheduler_info()["workers"]
    limits = [workers[address]["memory_limit"] for address in peaks]
    return Passage(suffix, side, elapsed, list(peaks.values()), limits, restarts)


def check(image: Array, corners: Array) -> None:
    """Wants NumPy's bits in bands along both axes, which between them cross every seam."""
    if corners.shape != image.shape:
        raise WrongAnswerError(f"the shape is {corners.shape}, and should be {image.shape}")
    for axis, extent in enumerate(image.shape):
        for start in (0, max(0, (extent - _BAND) // 2), max(0, extent - _BAND)):
            first, skipped = max(0, start - _REACH), (slice(None),) * axis
            around = image[(*skipped, slice(first, start + _BAND + _REACH))]
            answer = on_numpy(harris, np.asarray(around))
            answer = answer[(*skipped, slice(start - first, start - first + _BAND))]
            if not np.array_equal(corners[(*skipped, slice(start, start + _BAND))], answer):
                raise WrongAnswerError(f"the band from {start} on axis {axis} is not NumPy's")


def _write_noise(path: Path, side: int) -> None:
    image: Array
    if path.suffix == ".npy":
        image = np.lib.format.open_memmap(path, "w+", np.float32, (side, side))
    else:
        chunks = (min(side, _ZARR_CHUNK),) * 2
        image = zarr.create_array(path, shape=(side, side), chunks=chunks, dtype=np.float32)
    rng = np.random.default_rng(0)
    for top in range(0, side, _ZARR_CHUNK):
        rows = min(_ZARR_CHUNK, side - top)
        image[top : top + rows] = rng.random((rows, side), dtype=np.float32)
    if path.suffix == ".npy":
        image.flush()  # or the timed run would wait for this to reach the disk


def _opened(path: Path) -> Array:
    return np.load(path, "r") if path.suffix == ".npy" else zarr.open_array(path, mode="r")


def _peak_bytes() -> int:
    """The kernel's high-water mark, which misses no peak and counts mapped files too."""
    status = Path("/proc/self/status")
    if status.exists():  # Linux's `ru_maxrss` may be that of the parent process
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+) kB", status.read_text())[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # bytes, on macOS
