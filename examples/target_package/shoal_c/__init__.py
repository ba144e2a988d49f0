"""The `c` target: each graph becomes a C function, built by GCC or Clang and run on one core."""

import ctypes
import math
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal import TargetUnavailableError
from shoal.extend import Accuracy, Backend, Graph
from shoal_c.elementwise import C_TYPES, ELEMENTWISE
from shoal_c.program import STRUCTURAL, stored_nodes, write_program

# Integers wrap, and each float operation rounds by itself, as in NumPy.
_FLAGS = ("-shared", "-fPIC", "-pipe", "-w", "-O1", "-fwrapv", "-ffp-contract=off")


class CBackend(Backend):
    """Its arrays are NumPy vectors, which serve only as memory."""

    dtypes = tuple(C_TYPES)
    # "host" lets Shoal run sorts, solvers and large matrix products for us.
    operations = (*ELEMENTWISE, *STRUCTURAL, "host")
    accuracy = Accuracy(ulps={"cbrt": 4})  # the C library's

    def __init__(self, compiler: str = "cc") -> None:
        found = shutil.which(compiler)
        if found is None:
            raise TargetUnavailableError(f"the c target needs {compiler}; install GCC or Clang")
        self._compiler = found
        self.description = f"C, built by {found}"
        self.memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")

    def upload(self, elements: NDArray[Any]) -> NDArray[Any]:
        return elements

    def download(self, array: NDArray[Any], start: int, stop: int) -> NDArray[Any]:
        return array[start:stop]

    def copy(self, array: Any, size: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        if not isinstance(array, np.ndarray) or array.dtype != dtype:
            raise TypeError(f"expected a NumPy array of {dtype}")
        return array.flatten().reshape(size)

    def source(self, graph: Graph) -> str:
        return write_program(graph)

    def compile(self, graph: Graph) -> Callable[[Sequence[Any], Sequence[Any]], list[Any]]:
        library, stored = self._build(write_program(graph)), stored_nodes(graph)

        def run(inputs: Sequence[Any], scalars: Sequence[Any]) -> list[Any]:
            arrays, given = {}, {"input": inputs, "scalar": scalars}
            addresses = (ctypes.c_void_p * len(graph.nodes))()
            for n in stored:
                node = graph.nodes[n]
                if node.op in given:
                    arrays[n] = np.atleast_1d(given[node.op][node.attributes["number"]])
                else:
                    arrays[n] = np.empty(math.prod(node.shape), node.dtype)
                addresses[n] = arrays[n].ctypes.data
            index = ctypes.c_int64()
            if (failed := library.run(addresses, ctypes.byref(index))) >= 0:
                check = graph.nodes[failed]
                problem = f"index {index.value} is out of bounds for an axis of length"
                raise check.blame(IndexError(f"{problem} {check.attributes['length']}"))
            return [arrays[n] for n in graph.outputs]

        return run

    def _build(self, source: str) -> ctypes.CDLL:
        with tempfile.TemporaryDirectory() as folder:
            built = Path(folder, "graph.so")
            command = [self._compiler, *_FLAGS, "-x", "c", "-", "-o", str(built), "-lm"]
            subprocess.run(command, input=source, text=True, check=True)
            return ctypes.CDLL(str(built))
