"""Measures the dask target on a local cluster of two workers, and prints Markdown."""

import argparse
import math
from collections.abc import Iterable, Sequence
from importlib import metadata
from typing import Any

from benchmarks import machine
from benchmarks.cluster import files, model, speed
from benchmarks.cluster.clusters import CALLS, WORKERS, local_cluster
from benchmarks.table import aligned

PARTS = (*speed.SPELLINGS, "model", "npy", "zarr")
_ROOMY, _TIGHT = 4 * 10**9, 400 * 10**6  # a worker's memory limit: for speed, and for files
_TIMES_MEMORY = 4  # the image's size over the workers' combined limit
# The run that is predicted: its side and steps, the workers, and the memory of each.
_FAR_SIDE, _FAR_STEPS, _FAR_WORKERS, _FAR_MEMORY = 100_000, 20, 100, 4 * 10**9


def main(arguments: Sequence[str]) -> int:
    """Returns 1 if a worker passed its memory limit. A wrong answer raises."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks --target dask", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies each array's size")
    options = parser.parse_args(arguments)
    parts, scale = options.parts or PARTS, options.scale
    if unknown := [part for part in parts if part not in PARTS]:
        parser.error(f"no part is named {unknown[0]!r}; choose from {', '.join(PARTS)}")
    if not 0 < scale < math.inf:
        parser.error("--scale must be a positive number")

    versions = [f"{name} {metadata.version(name)}" for name in ("dask", "numpy", "zarr")]
    _show("; ".join([machine.description(), f"scale {scale:g}", *versions]) + ".")
    if set(parts) - {"npy", "zarr"}:
        with local_cluster(int(_ROOMY * max(1, scale)), keeps_pages=True) as client:
            if names := [part for part in parts if part in speed.SPELLINGS]:
                _show(speed_report([speed.race(name, client, scale) for name in names]))
            if "model" in parts:
                _show(model_report(client, scale))
    passages = []
    if suffixes := [suffix for suffix in files.FORMATS if suffix[1:] in parts]:
        side = math.ceil(math.sqrt(scale * _TIMES_MEMORY * WORKERS * _TIGHT / 4))
        for suffix in suffixes:  # a high-water mark never falls, so each has new workers
            with local_cluster(_TIGHT, keeps_pages=False) as client:
                passages.append(files.file_to_file(client, suffix, side))
            _show(files_report(passages[-1:]))
    return int(not all(passage.is_within_limits for passage in passages))


def speed_report(races: Sequence[speed.Race]) -> str:
    heading = ["Workload", "Size", "dask.array", "Its best chunks", "Shoal (first call)", "Lead"]
    rows = [
        [
            race.name,
            " x ".join(map(str, race.shape)),
            _ms(race.peer_seconds),
            race.peer_setup,
            f"{_ms(race.shoal_seconds)} ({_ms(race.first_seconds)})",
            f"{race.peer_seconds / race.shoal_seconds:.1f}x",
        ]
        for race in races
    ]
    tried = [
        f"- dask.array on {race.name}: "
        + "; ".join(f"{setup}: {_ms(elapsed)}" for setup, elapsed in race.tried.items())
        for race in races
    ]
    return "\n\n".join([aligned([heading, *rows]), "\n".join(tried)])


def files_report(passages: Iterable[files.Passage]) -> str:
    heading = ["Format", "Image", "Over memory", "Time", "Peaks", "Limits", "Restarts", "Within"]
    rows = [
        [
            each.suffix,
            f"{each.side} x {each.side}, {4 * each.side**2 / 1e9:.1f} GB",
            f"{4 * each.side**2 / sum(each.limits):.1f}x",
            f"{each.seconds:.1f} s",
            *(
                ", ".join(f"{n / 1e6:.0f}" for n in row) + " MB"
                for row in (each.peaks, each.limits)
            ),
            str(each.restarts),
            "yes" if each.is_within_limits else "NO",
        ]
        for each in passages
    ]
    return aligned([heading, *rows])


def model_report(
    client: Any, scale: float, cases: Sequence[model.Case] = model.CHECKED, calls: int = CALLS
) -> str:
    costs = model.calibrate(client, scale, calls)
    constants = [
        ["Constant", "Measured"],
        ["per_kernel", f"{1e3 * costs.per_kernel:.1f} ms"],
        ["per_step", f"{1e3 * costs.per_step:.2f} ms"],
        ["scheduling", f"{1e3 * costs.scheduling:.2f} ms"],
        ["per_task", f"{1e3 * costs.per_task:.2f} ms"],
        ["per_element", f"{1e9 * costs.per_element:.2f} ns"],
        ["per_update", f"{1e9 * costs.per_update:.2f} ns"],
        ["per_byte", f"{1e9 * costs.per_byte:.2f} ns"],
    ]
    checks = [["Side", "Steps", "Kernels", "Tasks", "Sent", "Model", "Measured", "Error"]]
    for case in cases:
        run = model.run(case, client, scale, calls)
        expected = costs.seconds(run.work, WORKERS)
        counts = (run.case.side, case.steps, run.work.kernels, run.work.tasks)
        times = [_ms(expected), _ms(run.seconds), f"{expected / run.seconds - 1:+.0%}"]
        checks.append([*map(str, counts), f"{run.work.bytes_sent / 1e6:.1f} MB", *times])
    return "\n\n".join([aligned(constants), aligned(checks), _prediction(costs)])


def _prediction(costs: model.Model) -> str:
    work = model.planned(_FAR_SIDE, _FAR_STEPS, _FAR_WORKERS, _FAR_MEMORY)
    terms = costs.terms(work, _FAR_WORKERS)
    return (
        f"A prediction, not a measurement: {_FAR_STEPS} steps of heat with a side of {_FAR_SIDE:,} "
        f"on {_FAR_WORKERS} workers of {_FAR_MEMORY / 1e9:g} GB make {work.tasks:,} tasks, send "
        f"{work.bytes_sent / 1e9:.1f} GB and take {sum(terms.values()):.2f} s: "
        + ", ".join(f"{name} {elapsed:.2f} s" for name, elapsed in terms.items())
        + "."
    )


def _ms(elapsed: float) -> str:
    return f"{1000 * elapsed:.0f} ms"


def _show(text: str) -> None:
    print(text, end="\n\n", flush=True)
