"""Times Shoal beside its peers, after checking each answer against NumPy's or its namesake's."""

import argparse
import importlib.util
import math
import sys
from collections.abc import Sequence
from pathlib import Path

import shoal as sh
from benchmarks import contest
from benchmarks.libraries import FIELDS, ON_REQUEST, SHOALS
from benchmarks.results import Failure, load
from benchmarks.table import markdown
from benchmarks.workloads import GROUPS, WORKLOADS


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", help=f"any of {', '.join(WORKLOADS)}")
    add("--group", choices=[group.title for group in GROUPS], help="add a whole table's workloads")
    where = "where to run (default: %(default)s); dask has options of its own"
    add("--target", choices=[*FIELDS, "dask"], default="cpu", help=where)
    fields = "; ".join(f"on {target}, {', '.join(names)}" for target, names in FIELDS.items())
    add("--libraries", help=f"with commas: {fields} (default: all but {' and '.join(ON_REQUEST)})")
    add("--scale", type=float, default=1.0, help="multiplies the work in each workload")
    add("--limit", type=float, default=40.0, help="seconds for one cell (default: %(default)g)")
    add("--json", type=Path, metavar="FILE", help="save the results")
    add("--chart", type=Path, metavar="FILE.svg", help="draw the results")
    add("--from-json", type=Path, metavar="FILE", nargs="+", help="merge saved runs; time nothing")
    return parser


def _workloads(options: argparse.Namespace) -> list[str]:
    if options.workloads or options.group:
        groups = [group for group in GROUPS if group.title == options.group]
    else:
        groups = [group for group in GROUPS if group.target in (None, options.target)]
    return [*options.workloads, *(each.name for group in groups for each in group.workloads)]


def _libraries(options: argparse.Namespace) -> list[str]:
    usual = [name for name in FIELDS[options.target] if name not in ON_REQUEST]
    return options.libraries.split(",") if options.libraries else usual


def _check(options: argparse.Namespace) -> None:
    """Finds mistakes now, not after minutes of timing."""
    for kind, names, known in (
        ("workload", options.workloads, WORKLOADS),
        (f"library on {options.target}", _libraries(options), FIELDS[options.target]),
    ):
        if unknown := [name for name in names if name not in known]:
            raise ValueError(f"no {kind} is named {unknown[0]!r}; choose from {', '.join(known)}")
    if not (0 < options.scale < math.inf and 0 < options.limit < math.inf):
        raise ValueError("--scale and --limit must be positive numbers")
    for path in (options.json, options.chart):
        if path and not path.parent.is_dir():
            raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if options.chart and not importlib.util.find_spec("matplotlib"):
        raise ValueError("--chart needs matplotlib, which `make bench` installs")
    if not options.from_json:
        sh.target(options.target)


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 1 if Shoal failed on a workload. A peer's failure is only reported."""
    chooser = argparse.ArgumentParser(add_help=False)
    chooser.add_argument("--target")
    chosen, others = chooser.parse_known_args(arguments)
    if chosen.target == "dask":
        from benchmarks.cluster import command

        return command.main(others)
    parser = _parser()
    options = parser.parse_args(arguments)
    try:
        _check(options)
        saved = load(options.from_json) if options.from_json else None
    except (ValueError, OSError, sh.TargetUnavailableError) as error:
        parser.error(str(error))
    results = saved or contest.run(
        _workloads(options), _libraries(options), options.target, options.scale, options.limit
    )
    if options.json:
        results.save(options.json)
    print(markdown(results))
    if options.chart:
        from benchmarks.chart import draw

        draw(results, options.chart)
    cells = [row.cells.get(name) for row in results.rows.values() for name in SHOALS]
    return int(any(isinstance(cell, Failure) for cell in cells))


if __name__ == "__main__":
    sys.exit(main())
