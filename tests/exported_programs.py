"""Builds exported programs, and calls them on memory that lies between guard pages."""

import ctypes
import subprocess
import threading

import numpy as np
from guard_pages import Guarded

_STRICT = ("-Wall", "-Wextra", "-pedantic", "-Werror", "-Wl,--fatal-warnings")
C99 = ("gcc", "-std=c99", *_STRICT)
CPP = ("g++", "-std=c++11", *_STRICT)
FORTRAN = ("gfortran", "-std=f2008", *_STRICT)

PLACEMENTS = ("first", "last", "odd")
_TASK = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int)
_PARALLEL_FOR = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, _TASK, ctypes.c_void_p)


def output_of(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Exported:
    """A program in a shared library. `counts` are those that its parallel-for was given."""

    def __init__(self, program, folder, name="exported", **options):
        program.export(folder, name=name, **options)
        output_of(folder, "gcc", "-shared", "-Wl,-z,text,-z,defs", f"{name}.o", "-lm", "-o", "a.so")
        library = ctypes.CDLL(str(folder / "a.so"))
        self.plain, self.with_workspace = library[name], library[f"{name}_with_workspace"]
        self.workspace_size = library[f"{name}_workspace_size"]
        self.workspace_size.restype = ctypes.c_size_t
        self.counts = []

    def __call__(self, inputs, like, placement="odd", workers=None):
        """The status, and outputs with the shapes and dtypes of `like`."""
        memories = [Guarded(array.nbytes, placement) for array in (*inputs, *like)]
        args = [ctypes.c_void_p(memory.pointer) for memory in memories]
        for n, array in enumerate(inputs):
            memories[n].bytes[:] = np.frombuffer(array.tobytes(), np.uint8)
            if not array.shape:
                args[n] = _by_value(array)
        if workers is None:
            status = self.plain(*args)
        else:
            memories.append(workspace := Guarded(self.workspace_size(workers), placement))
            extras = ctypes.c_void_p(workspace.pointer), workers, _PARALLEL_FOR(self._spread), None
            status = self.with_workspace(*args, *extras)
        assert all(memory.is_intact for memory in memories)
        assert all(m.bytes.tobytes() == array.tobytes() for m, array in zip(memories, inputs))
        results = zip(memories[len(inputs) :], like)
        return status, [m.bytes.copy().view(x.dtype).reshape(x.shape) for m, x in results]

    def _spread(self, _, count, task, job):
        self.counts.append(count)
        threads = [threading.Thread(target=task, args=(job, n)) for n in reversed(range(count))]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()


def _by_value(array):
    if array.dtype.kind != "c":
        return np.ctypeslib.as_ctypes_type(array.dtype)(array.item())
    part = np.ctypeslib.as_ctypes_type(array.real.dtype)
    pair = type("Pair", (ctypes.Structure,), {"_fields_": [("real", part), ("imag", part)]})
    return pair(array.real.item(), array.imag.item())
