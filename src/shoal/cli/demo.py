"""`shoal demo`: blurs a picture, saves it, and checks and times the blur against NumPy."""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

import shoal as sh
from shoal.cli.blur import WEIGHTS, blur_with_numpy, blur_with_shoal
from shoal.cli.decoding import read_picture
from shoal.cli.failure import CommandError
from shoal.cli.picture import Picture, Pixels, draw_rings
from shoal.targets.files.png import encode_png

_TIMED_RUNS = 3
_In = TypeVar("_In")
_Out = TypeVar("_Out")


def run_demo(source: Path | None, output: Path, target: sh.Target) -> None:
    _check_output(source, output)
    picture = draw_rings() if source is None else read_picture(source)
    pixels = picture.colour

    placed, upload_time = _best_time(partial(_upload, target), pixels, _TIMED_RUNS)
    with sh.profile() as first_run:
        _, first_time = _best_time(blur_with_shoal, placed, runs=1)
    result, shoal_time = _best_time(blur_with_shoal, placed, _TIMED_RUNS)
    blurred, download_time = _best_time(sh.to_numpy, result, _TIMED_RUNS)
    expected, numpy_time = _best_time(blur_with_numpy, pixels, _TIMED_RUNS)
    _save(Picture(blurred, picture.alpha), output)

    rows, columns, channels = pixels.shape
    kind = f"{8 * pixels.itemsize}-bit {'grey' if channels == 1 else 'colour'}"
    launches = f"{first_run.launches} launch{'' if first_run.launches == 1 else 'es'}"
    preparation = "compiling" if first_run.compiles else "warming up; nothing to compile"
    print(f"Picture  {source or 'test rings'}, {columns} x {rows}, {kind}")
    print(f"Filter   a {len(WEIGHTS)} x {len(WEIGHTS)} blur made of shifts, in {launches}")
    print(f"Target   {target.name}: {target.description}")
    print(f"NumPy    {numpy_time * 1e3:.2f} ms, best of {_TIMED_RUNS}")
    print(f"Shoal    {shoal_time * 1e3:.2f} ms, {numpy_time / shoal_time:.1f}x NumPy's speed")
    print(f"Copies   {(upload_time + download_time) * 1e3:.2f} ms more, to the target and back")
    print(f"Once     {max(first_time - shoal_time, 0) * 1e3:.0f} ms {preparation}")
    print(f"Saved    {output}")
    if wrong := np.count_nonzero(blurred != expected):
        raise CommandError(
            f"{wrong} of {expected.size} values differ from NumPy's; this is a bug in Shoal, "
            "so please report it with the output of `shoal info`"
        )
    print("Check    identical to NumPy's result")


def _check_output(source: Path | None, output: Path) -> None:
    # `samefile` sees through links, and through a file system that ignores case.
    if source and os.path.exists(source) and os.path.exists(output) and source.samefile(output):
        raise CommandError(f"{output} is the input; name another file with --output")
    if output.suffix.lower() != ".png":
        raise CommandError(f"cannot write {output}: the demo writes PNG, so end the name in .png")


def _upload(target: sh.Target, pixels: Pixels) -> sh.Array:
    placed = sh.asarray(pixels, device=target)
    target.synchronize()
    return placed


def _best_time(work: Callable[[_In], _Out], pixels: _In, runs: int) -> tuple[_Out, float]:
    """The result, and the seconds that the fastest run took."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        result = work(pixels)
        times.append(time.perf_counter() - start)
    return result, min(times)


def _save(picture: Picture, output: Path) -> None:
    pixels = picture.colour if picture.alpha is None else np.dstack([picture.colour, picture.alpha])
    try:
        output.write_bytes(encode_png(pixels))
    except OSError as error:
        raise CommandError(
            f"cannot write {output}: {error.strerror}; name another file with --output"
        ) from error
