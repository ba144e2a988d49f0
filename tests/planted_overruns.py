"""Runs programs that stray by one element, and prints how each process ended.

Each has a twin that does not stray, so that a crash shows the guard page and no other fault.
"""

import os
import resource
from unittest import mock

import numpy as np
from guard_pages import guarded_copy, guarded_cpu
from guarded_programs import blurred

import shoal as sh
from shoal.schedule import sweeps
from shoal.targets.cpu.llvm.memory import Access


@sh.kernel(check_bounds=False)
def stray(t, x, y, moves):
    (i,), read, written, in_tile, in_local = t.local, moves[0], moves[1], moves[2], moves[3]
    shared, own = sh.tile_static(8, x.dtype), sh.local_array(1, x.dtype)
    shared[i], own[0] = x[i + read], 1
    t.barrier()
    y[i + written] = shared[i + in_tile] + own[in_local]


def launch(place):
    """An index that wraps round is no overrun, so these leave by the end."""

    def run(side, is_planted):
        moves = np.eye(4, dtype=int)[place] * is_planted
        x = guarded_copy(np.ones(16, np.float32)[::2], side)
        sh.parallel_for_each(8, stray, x, sh.zeros(8, sh.float32), moves, tile=8)

    return run


def before_the_start(side, is_planted):
    x = guarded_copy(np.ones(8), side)
    early = np.lib.stride_tricks.as_strided(x, (1 + is_planted,), (-8,))
    sh.evaluate(sh.asarray(early, copy=False) + 1)


@sh.kernel
def copy(i, x, y):
    y[i] = x[i]


def vector_tail(side, is_planted):
    def load_whole(access, first, mask):
        return access._load(first, mask.type.width)

    with mock.patch.object(Access, "load_masked", load_whole if is_planted else Access.load_masked):
        sh.parallel_for_each(9, copy, sh.ones(9, sh.float32), sh.ones(9, sh.float32))


def scratch(side, is_planted):
    sides_of = sweeps._scratch_sides

    def too_small(*args):
        sides, nbytes = sides_of(*args)
        return sides, nbytes // 2 if is_planted else nbytes

    with mock.patch.object(sweeps, "_scratch_sides", too_small):
        sh.evaluate(blurred(sh, sh.asarray(np.ones((400, 500), np.float32))))


PLANTS = {
    "input": (launch(0), "last"),
    "output": (launch(1), "last"),
    "tile": (launch(2), "last"),
    "local": (launch(3), "last"),
    "start": (before_the_start, "first"),
    "tail": (vector_tail, "last"),
    "scratch": (scratch, "last"),
}


def status_of(run, side, is_planted):
    if not (child := os.fork()):
        with guarded_cpu(side, threads=1):
            run(side, is_planted)
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with guarded_cpu("last", threads=1):  # loads the compilers once, for all the children
        launch(0)("last", False)
    for name, (run, side) in PLANTS.items():
        print(name, status_of(run, side, False), status_of(run, side, True), flush=True)
