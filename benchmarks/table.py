"""Results as Markdown."""

import statistics
from collections.abc import Iterator

from benchmarks.libraries import BYSTANDERS, SHOALS
from benchmarks.machine import floor_ms
from benchmarks.results import Cell, Failure, Results, Row, Timing, libraries_in, mean_speed

_INSTALL = {
    ("cpu", "torch"): "uv pip install torch --torch-backend cpu",
    ("cpu", "cv2"): "uv pip install opencv-python-headless",
    ("cuda", "jax"): "uv pip install 'jax[cuda13]'",
}


def cell_text(cell: Cell | None) -> str:
    match cell:
        case Timing(cold, warm):
            return f"{_figure(warm)} ({cold:.0f})"
        case Failure():
            return "failed"
    return "-"


def markdown(results: Results) -> str:
    versions = [f"{name} {version}" for name, version in results.versions.items() if version]
    parts = [
        "; ".join([results.machine, f"scale {results.scale:g}", *versions]) + ".",
        "Milliseconds for a warm call (and for the first). Memory is the time to move only the\n"
        "inputs and outputs. A lead is the fastest peer's time over Shoal's: under 1 is a loss.",
    ]
    is_on_device = results.target != "cpu"
    if is_on_device:
        parts.append(
            "Inputs and results are on the device. A share is Shoal's rate for those bytes over\n"
            "the device's copy bandwidth: a memory-bound workload should be near 100%."
        )
    for title, rows in results.groups().items():
        parts += [f"### {title}", _table(rows, results.bandwidth, is_on_device)]
    return "\n\n".join([*parts, "\n".join(f"- {note}" for note in _notes(results))])


def _figure(ms: float) -> str:
    return f"{ms:.0f}" if ms >= 100 else f"{ms:#.3g}"


def _lead(speed: float | None) -> str:
    return "-" if speed is None else f"{speed:.2f}x"


def _share(row: Row, bandwidth: dict[str, float]) -> str:
    cell = row.cells.get("shoal")
    if not isinstance(cell, Timing):
        return "-"
    return f"{(row.bytes_in + row.bytes_out) / (cell.warm_ms / 1000) / bandwidth['copy']:.0%}"


def _table(rows: dict[str, Row], bandwidth: dict[str, float], has_shares: bool) -> str:
    libraries = libraries_in(rows.values())
    shoals = [name for name in libraries if name in SHOALS]
    lines = [["Workload", *libraries, "Memory", *(f"{name} lead" for name in shoals)]]
    for name, row in rows.items():
        times = [cell_text(row.cells.get(library)) for library in libraries]
        floor = _figure(floor_ms(bandwidth, row.bytes_in, row.bytes_out))
        lines.append([name, *times, floor, *(_lead(row.speed(each)) for each in shoals)])
    if shoals:
        means = [_lead(mean_speed(rows.values(), each)) for each in shoals]
        lines.append(["Geometric mean", *[""] * (len(libraries) + 1), *means])
    if has_shares:
        shares = ["shoal share", *(_share(row, bandwidth) for row in rows.values()), ""]
        lines = [[*line, share] for line, share in zip(lines, shares)]
    return aligned(lines)


def aligned(lines: list[list[str]]) -> str:
    """A table whose first line is its heading."""
    first, *widths = (max(map(len, column)) for column in zip(*lines))
    lines = [lines[0], ["-" * first, *("-" * (width - 1) + ":" for width in widths)], *lines[1:]]
    padded = ([name.ljust(first), *map(str.rjust, rest, widths)] for name, *rest in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)


def _notes(results: Results) -> Iterator[str]:
    read, copy = (results.bandwidth.get(kind, 0) / 1e9 for kind in ("read", "copy"))
    reads = f"reads at {read:.1f} GB/s and " if read else ""
    yield f"Memory {reads}copies at {copy:.1f} GB/s, counting both ways."
    if api := {"opencl": "OpenCL", "webgpu": "WebGPU"}.get(results.target):
        yield f"The peers run on the host, since none runs on {api}."
    for library in libraries_in(results.rows.values()):
        if library in BYSTANDERS:
            yield f"{library} is shown for comparison, and no lead counts it."
    cells = [row.cells.get("shoal") for row in results.rows.values()]
    if colds := [cell.cold_ms for cell in cells if isinstance(cell, Timing)]:
        median, worst = statistics.median(colds), max(colds)
        yield f"Shoal's first call takes {median:.0f} ms at the median and {worst:.0f} ms at worst."
    for what, microseconds in results.overheads.items():
        yield f"Shoal's cost for {what} is {microseconds:.1f} µs."
    for library, module in results.missing.items():
        command = _INSTALL.get((results.target, module), f"uv pip install {module}")
        yield f"{library} is left out because {module} is not installed. To add it: `{command}`."
    for name, row in results.rows.items():
        for library, cell in row.cells.items():
            if isinstance(cell, Failure):
                yield f"{library} failed on {name}: {cell.reason}"
