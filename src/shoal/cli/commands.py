"""Parses the command line, runs the command, and turns failures into an exit status."""

import argparse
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
    try:
        default = _default_target()
        if arguments.command == "info":
            print_info(default)
        else:
            run_demo(arguments.image, arguments.output, default)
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
    return parser


def _default_target() -> Target:
    """Reads the environment first, so that a bad setting is not taken for a bug later."""
    try:
        target("cpu")
    except ValueError as error:
        raise CommandError(str(error)) from error
    try:
        return resolve(None)
    except (ValueError, ShoalError) as error:
        reason = str(error).removeprefix("target: ")
        raise CommandError(f"SHOAL_TARGET={os.environ.get('SHOAL_TARGET')}: {reason}") from error
