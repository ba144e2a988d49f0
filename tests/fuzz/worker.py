"""A process that writes and runs cases, so that a crash or a hang ends only it."""

import faulthandler
import importlib
import linecache
import multiprocessing
import os
import re
import signal
import tempfile
import traceback
import warnings
from typing import NamedTuple

import psutil

from fuzz.targets import Untried

_MAX_BYTES = 2500 << 20
_RESTART_BYTES = 1000 << 20  # so that no case is blamed for what earlier ones left in the caches


class Fault(NamedTuple):
    kind: str  # stays the same while a case is shrunk
    details: str


UNTRIED = Fault("untried", "")


class Worker:
    def __init__(self, patience, is_over=lambda: False):
        self._is_over = is_over
        self.patience, self._process = patience, None

    def generate(self, family, seed, target):
        """The case, or a `Fault`."""
        return self._ask(_generate, family, seed, target)

    def run(self, case):
        """None, or a `Fault`."""
        return self._ask(run_script, str(case))

    def stop(self):
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._folder.cleanup()
            self._process = None

    def _start(self):
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._folder = tempfile.TemporaryDirectory(prefix="shoal-fuzz-", ignore_cleanup_errors=True)
        self._process = context.Process(target=_serve, args=(theirs, self._folder.name))
        self._process.start()
        theirs.close()
        self._pipe.recv()  # start-up is not the first case's time

    def _ask(self, *request):
        if self._process is not None and self._resident_bytes() > _RESTART_BYTES:
            self.stop()
        if self._process is None:
            self._start()
        self._pipe.send(request)
        try:
            fault = self._wait()
            if fault is None:
                return self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            fault = Fault("crash", f"exit code {self._process.exitcode}")
        self.stop()
        return fault

    def _resident_bytes(self):
        return psutil.Process(self._process.pid).memory_info().rss

    def _wait(self):
        """In short spells, so that time spent suspended is not taken for a hang."""
        for _ in range(4 * self.patience):
            if self._pipe.poll(0.25):
                return None
            if self._is_over():
                return UNTRIED
            if self._resident_bytes() > _MAX_BYTES:
                return Fault("memory", f"over {_MAX_BYTES >> 20} MB")
        return Fault("hang", f"no answer in {self.patience} s")


def _serve(pipe, folder):
    faulthandler.enable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Thousands of kernels that are never seen again would flush the user's caches.
    os.environ.update(SHOAL_CACHE_DIR=folder, POCL_CACHE_DIR=folder, MESA_SHADER_CACHE_DISABLE="1")
    tempfile.tempdir = folder
    warnings.simplefilter("error", RuntimeWarning)  # Shoal promises none
    pipe.send(None)
    while True:
        try:
            function, *arguments = pipe.recv()
        except EOFError:
            return
        pipe.send(answer(function, *arguments))


def answer(function, *arguments):
    try:
        return function(*arguments)
    except Untried:
        return UNTRIED
    except Exception as error:
        return Fault(_kind(error), "".join(traceback.format_exception(error, limit=-4)))


def _generate(family, seed, target):
    try:
        return importlib.import_module(f"fuzz.{family}").generate(seed, target)
    except (TypeError, ValueError) as error:  # NumPy rejects a line, or the target its dtype
        raise Untried from error


def run_script(script):
    linecache.cache["<case>"] = (len(script), None, script.splitlines(keepends=True), "<case>")
    exec(compile(script, "<case>", "exec"), {})


def _kind(error):
    place = traceback.extract_tb(error.__traceback__)[-1]
    words = re.match(r"[A-Za-z_ ]*", str(error).strip())[0].strip()[:40]
    return f"{type(error).__name__} in {place.name}: {words}"
