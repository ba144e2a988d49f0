"""Runs the outside programs: GHDL, Verilator, a C++ compiler, Yosys and nextpnr."""

import contextlib
import functools
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from shoal.errors import ShoalError, TargetUnavailableError

_DEBIAN_PACKAGES = {"ghdl": "ghdl-llvm", "verilator": "verilator", "g++": "g++"}
_GUARD = 'read line || kill -s KILL -- "-$0"'  # its input ends when its parent does
_POLL_SECONDS = 0.1
_MAX_QUOTED_LINES = 15


class ToolError(ShoalError):
    """An outside program failed, or a simulated circuit broke the rules of its ports."""


def is_installed(program: str) -> bool:
    return shutil.which(program) is not None


def require(program: str) -> str:
    """The program's path."""
    if path := shutil.which(program):
        return path
    raise TargetUnavailableError(
        f"the fpga target needs {program} for this, and it is not on PATH; install it, on Debian "
        f"or Ubuntu with `sudo apt install {_DEBIAN_PACKAGES[program]}`. Export works without it"
    )


def version(program: str) -> str:
    return _version_at(require(program))


@functools.cache
def _version_at(path: str) -> str:
    return run([path, "--version"])


def yowasp(tool: str) -> list[str]:
    """The command for `yosys` or `nextpnr_ecp5`, whose scripts may not be on PATH."""
    module = f"yowasp_{tool}"
    if importlib.util.find_spec(module) is None:
        raise TargetUnavailableError(
            f"synthesis needs {module.replace('_', '-')}; install it with `pip install shoal[fpga]`"
        )
    script = f"import sys, {module}; sys.exit({module}.run_{tool}(sys.argv[1:]))"
    return [sys.executable, "-c", script]


@contextlib.contextmanager
def workspace() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="shoal-fpga-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def run(
    command: Sequence[str], folder: Path | None = None, poll: Callable[[], None] | None = None
) -> str:
    """What the command printed. If `poll` raises, or on Ctrl-C, it is ended with its children."""
    scratch = {"TMPDIR": str(folder)} if folder else {}  # so that a killed compiler leaves nothing
    with subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | scratch,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            with _guarded(process):
                printed, complaints = _wait(process, poll)
        except BaseException:
            _kill(process)
            raise
    if process.returncode:
        lines = (printed + complaints).strip().splitlines()[-_MAX_QUOTED_LINES:]
        name = command[2].split()[2].rstrip(";") if "-c" in command[1:2] else Path(command[0]).name
        raise ToolError("\n  ".join([f"fpga: {name} failed ({process.returncode}):", *lines]))
    return printed


@contextlib.contextmanager
def _guarded(process: "subprocess.Popen[str]") -> Iterator[None]:
    """A shell kills the tool if this process dies first, even by SIGTERM or SIGKILL."""
    if not hasattr(os, "killpg"):
        yield
        return
    command = ["/bin/sh", "-c", _GUARD, str(process.pid)]
    quiet = subprocess.DEVNULL
    guard = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    )
    try:
        yield
    finally:
        guard.communicate(b"\n")


def _wait(process: "subprocess.Popen[str]", poll: Callable[[], None] | None) -> tuple[str, str]:
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=_POLL_SECONDS)
        if poll:
            poll()


def _kill(process: "subprocess.Popen[str]") -> None:
    with contextlib.suppress(ProcessLookupError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
    process.wait()
