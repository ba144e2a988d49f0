"""Programs that run between guard pages, and are compared with NumPy or with `reference`.

    python tests/guarded_programs.py VECTOR_BYTES [STEP [FIRST [STOP]]]

runs every STEP-th case and prints its name first, so the last line names one that crashes. Each
case's longest new module is also compiled for another processor with such vectors.
"""

import faulthandler
import itertools
import random
import sys

import numpy as np
import pytest
import random_functions
from guard_pages import SIDES, guarded_copy, guarded_cpu, replaced
from miniature_machines import shrink_caches, shrink_thresholds
from numpy.testing import assert_array_equal
from other_processors import PROCESSORS, missing_functions

import shoal as sh
from shoal.targets.cpu.llvm.emit import emit_module
from shoal.testing.random_programs import disagreement, random_graph, random_stencils
from shoal.testing.random_programs.writer import DTYPES

# A loop takes from 2 to 256 elements at a time.
LENGTHS = sorted({2**power + more for power in range(1, 9) for more in (-1, 0, 1)} | {47, 515})
RANDOM_SEEDS = 200


def assigned(x, index, values):
    x = x.copy()
    x[index] = values
    return x


def added_at(xp, x, at):
    total = xp.zeros_like(x)
    xp.add.at(total, at, x)
    return total


def blurred(xp, x):
    for _ in range(3):
        x = xp.pad(x, 1, mode="edge")
        x = x[2:, 1:-1] + x[:-2, 1:-1] + x[1:-1, 2:] + x[1:-1, :-2]
    return x


# The shape and the step of `x` for a length n, and a function of `x` and a permutation of n.
ARRAY_CODE = {
    "dense": ("n", 1, lambda xp, x, at: xp.where(at > 3, x + x, x)),
    "widened": ("n", 1, lambda xp, x, at: (x != 1) * 1.5),
    "reversed": ("n", -1, lambda xp, x, at: x + x),
    **{f"step {s}": ("n", s, lambda xp, x, at: x + x) for s in (2, 3, 4, 5, -2)},
    "strided store": ("n", 1, lambda xp, x, at: assigned(xp.repeat(x, 3)[2:], np.s_[::3], x)),
    "rolled": ("n", 1, lambda xp, x, at: xp.roll(x, 1) + xp.roll(x, -2)),
    "padded": ("n", 1, lambda xp, x, at: xp.pad(x, 2)[4:] + xp.pad(x, 1, "symmetric")[:-2]),
    "joined": ("n", 1, lambda xp, x, at: xp.concatenate([x, x[::-1], x[1:]])),
    "sum": ("n", 1, lambda xp, x, at: x.sum()),
    "strided sum": ("n", 3, lambda xp, x, at: x.sum()),
    "argmax": ("n", 1, lambda xp, x, at: xp.real(x).argmax()),
    "scan": ("n", 1, lambda xp, x, at: xp.cumsum(x)),
    "gather": ("n", 1, lambda xp, x, at: x[at] + x[-1 - at]),
    "scatter": ("n", 1, lambda xp, x, at: assigned(x, at, x)),
    "add.at": ("n", 1, lambda xp, x, at: added_at(xp, x, at)),
    "compaction": ("n", 1, lambda xp, x, at: x[at % 3 == 0][::-1]),
    "channels": ("n3", 1, lambda xp, x, at: x[:, ::-1] + x[:, :1]),
    "last channel": ("n4", 1, lambda xp, x, at: x[:, 3] + x[:, 3]),
    "first channel": ("n2", 1, lambda xp, x, at: x[:, 0] + x[:, 0]),
    "gathered rows": ("n3", 1, lambda xp, x, at: x[at]),
    "column sums": ("7n", 1, lambda xp, x, at: x.sum(0)),
    "row sums": ("7n", 1, lambda xp, x, at: x + x.sum(1, keepdims=True)),
    "transposed": ("n9", 1, lambda xp, x, at: x.T + x.T),
    "stencils": ("9n", 1, lambda xp, x, at: blurred(xp, x)),
}


@sh.kernel
def copy(i, x, at, y):
    y[i] = x[i]


@sh.kernel
def from_the_end(i, x, at, y):
    y[-1 - i] = x[i - 1]


@sh.kernel
def masked(i, x, at, y):
    if 0 < i < len(x) - 1 and at[i] % 3:
        y[i + 1] = x[i - 1] + x[i + 1]


@sh.kernel
def indirect(i, x, at, y):
    far = at[i] * 2 - 3  # outside the array in lanes that are idle
    if 0 <= far < len(x):
        y[at[i]] = x[far]


@sh.kernel
def ragged(i, x, at, y):
    own = sh.local_array(3, x.dtype)
    own[0], own[1], own[2] = x[i], x[0], x[-1]
    for k in range(min(3, len(x) - i)):
        own[k] = x[i + k]
    y[i] = own[at[i] % 3] + own[2]


@sh.kernel
def tiled(t, x, at, y):
    (i,), (mine,) = t.index, t.local
    shared = sh.tile_static(13, x.dtype)
    own = x[i] if t.inside else x[0]
    shared[mine] = own
    t.barrier()
    if t.inside:
        y[i] = shared[12 - mine] + own + (shared[mine + 1] if mine < 12 else own)


@sh.kernel
def counted(i, x, at, y):
    sh.atomic_add(y, at[i] % 2 - 1, x[i])


def kernel_oracle(kernel, x, at):
    i, y, n = np.arange(len(x)), np.zeros_like(x), len(x)
    if kernel is copy:
        y[:] = x
    elif kernel is from_the_end:
        y[::-1] = np.roll(x, 1)
    elif kernel is masked:
        i = i[1:-1][at[1:-1] % 3 > 0]
        y[i + 1] = x[i - 1] + x[i + 1]
    elif kernel is indirect:
        at = at[(at * 2 >= 3) & (at * 2 - 3 < n)]
        y[at] = x[at * 2 - 3]
    elif kernel is ragged:
        own = [x, np.append(x[1:], x[:1]), x[np.minimum(i + 2, n - 1)]]
        y[:] = np.choose(at % 3, own) + own[2]
    elif kernel is tiled:
        rows = np.append(x, np.repeat(x[0], -n % 13)).reshape(-1, 13)
        y[:] = (rows[:, ::-1] + rows + rows[:, [*range(1, 13), 12]]).ravel()[:n]
    else:
        np.add.at(y, at % 2 - 1, x)
    return y


def inputs(form, step, dtype):
    """Small whole numbers, whose sums are exact."""
    rng = np.random.default_rng(0)
    for n in LENGTHS:
        first, *rest = (n if side == "n" else int(side) for side in form)
        x = rng.integers(0, 4, (first * abs(step), *rest)).astype(dtype)
        yield x[::step], rng.permutation(n)


def check_array_code(name, dtype, side, target):
    form, step, function = ARRAY_CODE[name]
    for x, at in inputs(form, step, dtype):
        borrowed = (sh.asarray(guarded_copy(each, side), copy=False) for each in (x, at))
        assert_array_equal(sh.to_numpy(function(sh, *borrowed)), function(np, x, at), strict=True)


def check_kernel(kernel, step, dtype, side, target):
    for x, at in inputs("n", step, dtype):
        y = np.zeros(len(x) * abs(step), dtype)[::step]
        args = [guarded_copy(each, side) for each in (x, at, y)]
        sh.parallel_for_each(len(x), kernel, *args, tile=13 if kernel is tiled else None)
        assert_array_equal(args[-1], kernel_oracle(kernel, x, at))


def check_program(generate, seed, limit, side, target):
    program, pick = generate(seed, limit), random.Random(seed).choice
    with pytest.MonkeyPatch.context() as patch:
        if limit < 100_000 and seed % 4:
            shrink_thresholds(patch, pick)
            shrink_caches([target], pick)
        problem = disagreement(program, [target])
    assert problem is None, f"{problem}\n{program}"


def check_function(seed, side, target):
    random_functions.generate(seed).check(("kernel", "vectorize")[seed % 2], target)


def cases():
    """Each is a check, and its arguments before the side and the target."""
    for dtype in dict.fromkeys(DTYPES):
        yield from ((check_array_code, name, dtype) for name in ARRAY_CODE)
        kernels = [copy, from_the_end, masked, indirect, ragged, tiled]
        kernels += [counted] * (dtype[-2:] in ("32", "64") and "complex" not in dtype)
        yield from ((check_kernel, kernel, 1, dtype) for kernel in kernels)
        yield from ((check_kernel, masked, step, dtype) for step in (-1, 2))
    for generate in random_graph, random_stencils:
        seeds = range(1000, 1000 + RANDOM_SEEDS)
        yield from ((check_program, generate, s, 6000 if s % 25 else 400_000) for s in seeds)
    yield from ((check_function, seed) for seed in range(RANDOM_SEEDS // 4))


def main(vector_bytes, step=1, first=0, stop=None):
    faulthandler.enable()
    others = itertools.cycle(each for each in PROCESSORS if each.vector_bytes == vector_bytes)
    written = []

    def emit_and_keep(function, **options):
        written.append(emit_module(function, **options))
        return written[-1]

    modules = 0
    for check, *args in itertools.islice(cases(), first, stop, step):
        for side in SIDES:
            print(check.__name__, *(getattr(a, "__name__", a) for a in args), side, flush=True)
            with guarded_cpu(side, vector_bytes) as target, replaced(emit_module, emit_and_keep):
                check(*args, side, target)
        if written:
            assembly, processor = max(written, key=len), next(others)
            assert not (missing := missing_functions(assembly, processor)), (missing, processor)
            modules += 1
        written.clear()
    print(modules, "modules were compiled for other processors")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
