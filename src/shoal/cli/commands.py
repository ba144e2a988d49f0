"""Parses the command line, runs the command, and turns failures into an exit status."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from shoal.cli.demo import run_demo
from shoal.cli.failure import CommandError
from shoal.cli.info import print_info, shoal_version
from shoal.errors import ShoalError
from shoal.targets.interface import Target
from shoal.targets.registry import resolve, target

_INTERRUPTED = 130  # what a shell reports for Ctrl-C


def main(argv: Sequence[str] | None = None) -> int:
    """Runs `shoal` with these arguments, or the process's own, and returns its exit status."""
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot spell every file's name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if arguments.command == "info":
            print_info(_choose_target(None))
        else:
            run_demo(arguments.image, arguments.output, _choose_target(arguments.target))
    except (CommandError, ShoalError, MemoryError) as error:
        message = " ".join(str(error).splitlines()) or "out of memory"
        print(f"shoal: {message}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="shoal",
        description="NumPy-style array code, fused and compiled at run time.",
        epilog="environment: SHOAL_TARGET, SHOAL_NUM_THREADS, SHOAL_CACHE_DIR",
    )
    parser.add_argument("--version", action="version", version=f"shoal {shoal_version()}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="list the targets, and what each missing one needs")
    demo = commands.add_parser("demo", help="blur a picture, and check and time it against NumPy")
    demo.add_argument(
        "image",
        metavar="IMAGE",
        nargs="?",
        type=Path,
        help="a picture in any format that Pillow reads (default: a test picture)",
    )
    demo.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("shoal-demo.png"),
        help="the PNG file to write (default: %(default)s)",
    )
    demo.add_argument(
        "-t",
        "--target",
        metavar="NAME",
        help="where to run, such as cuda or opencl:1 (default: SHOAL_TARGET, or cpu)",
    )
    return parser


def _choose_target(name: str | None) -> Target:
    """Reads the environment first, so that a bad setting is not taken for a bug later."""
    try:
        target("cpu")
    except ValueError as error:
        raise CommandError(str(error)) from error
    try:
        return resolve(name)
    except (ValueError, ShoalError) as error:
        reason = str(error).removeprefix("target: ")
        variable = f"SHOAL_TARGET={os.environ.get('SHOAL_TARGET')}"
        setting = variable if name is None else f"--target {name}"
        raise CommandError(f"{setting}: {reason}") from error
