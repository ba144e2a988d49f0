"""Chunk by chunk, a program gives the bits that it gives whole."""

import itertools

import numpy as np
import pytest
from serial_plans import ROOMY, SerialTarget, uneven_chunks

import shoal as sh
from shoal.testing.random_programs import disagreement, random_graph, random_stencils

MODES = ("edge", "wrap", "reflect", "symmetric", "constant")


def numbers(*shape):
    return np.random.default_rng(0).integers(1, 1000, shape)


def check(program, *arrays, chunks, worker="reference"):
    """`program(xp, ...)` against NumPy. Gives the plan."""
    target = SerialTarget(ROOMY._replace(chunks=chunks), worker=worker)
    with target:
        got = sh.to_numpy(program(sh, *map(sh.asarray, arrays)))
    np.testing.assert_array_equal(got, program(np, *arrays), strict=True)
    return target.plans[-1]


@pytest.mark.parametrize("mode", MODES)
def test_a_pad_of_any_width_in_chunks_of_any_size(mode):
    for length, widths, extent in itertools.product((1, 2, 9), ((1, 2), (19, 21)), (1, 3, 7)):
        for step in (1, -2):
            check(
                lambda xp, x: xp.pad(x, widths, mode=mode)[::step] + 1,  # noqa: B023
                numbers(length),
                chunks=(extent,),
            )


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(MODES, 2)))
def test_mixed_modes_on_one_axis(first, second):
    def program(xp, x):
        for mode, width in ((first, 1), (second, 4), (first, 2)):
            padded = xp.pad(x, width, mode=mode)
            x = padded[: -2 * width] + 3 * padded[2 * width :] + xp.roll(x, 1)
        return x

    check(program, numbers(41), chunks=(3,))


def assigned(x, *writes):
    x = x.copy()
    for index, value in writes:
        x[index] = value(x)
    return x


def jacobi(xp, u):
    for _ in range(3):
        inside = np.s_[1:-1, 1:-1], lambda u: u[2:, 1:-1] + u[:-2, 1:-1] - u[1:-1, 2:]
        u = assigned(u, inside, (0, lambda u: u[-2]), (np.s_[:, -1], lambda u: u[:, -2]))
    return u


def windows(xp, x, shape):
    return (np.lib.stride_tricks if xp is np else sh).sliding_window_view(x, shape)


PROGRAMS = {
    "steps and flips": lambda xp, x: x[::-3, 1::2] + x[1::3, -2::-2],
    "a transpose": lambda xp, x: x + x.T,
    "a flip": lambda xp, x: x[::-1] * 2 + x,
    "broadcasts": lambda xp, x: x[3] * x[:, 4:5] + x[5, 6],
    "a diagonal": lambda xp, x: xp.diagonal(x + 1, offset=2),
    "sliding windows": lambda xp, x: windows(xp, x, (3, 5)).sum(axis=(2, 3)),
    "a ravel": lambda xp, x: (x + 1).reshape(-1)[5:],
    "an unaligned reshape": lambda xp, x: x.reshape(9, 64).T.reshape(32, 18) + 1,
    "long rows joined": lambda xp, x: (x.reshape(2, 288) + 1).reshape(36, 16),
    "a rolled reshape": lambda xp, x: xp.roll(xp.roll(x, 5).reshape(12, 48), -3, 0),
    "joins": lambda xp, x: xp.roll(xp.concatenate([x[:1], x * 2, x[:, ::-1][:7]]), 2, 0),
    "a stack": lambda xp, x: xp.stack([xp.roll(x, n, 0) for n in range(3)], axis=1).argmax(1),
    "assigned stencils": jacobi,
    "a strided write": lambda xp, x: assigned(x, (np.s_[1::5, 2::3], lambda x: x[:5, :8])),
    "positions": lambda xp, x: x + xp.arange(24) * xp.arange(24, dtype="int8")[:, None],
    "float positions": lambda xp, x: xp.roll(xp.arange(24.0)[:, None] + x, 1, 0),
    "a table": lambda xp, x: (x[0] * 2)[x % 24],
    "chosen columns": lambda xp, x: x[:, x[0, :9] % 24],
    "along an axis": lambda xp, x: xp.take_along_axis(x, x % 24, axis=1),
    "a tile": lambda xp, x: xp.tile(x[:5], (3, 2)),
    "no axes": lambda xp, x: x[3, 4] + x[20, 1],
    "no elements": lambda xp, x: x[:0] + 1,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(name):
    for chunks in ((2, 24), (5, 7), (24, 3), 300):
        check(PROGRAMS[name], numbers(24, 24), chunks=chunks)


@pytest.mark.parametrize("name", ["assigned stencils", "float positions", "chosen columns"])
def test_programs_with_cpu_workers(name):
    check(PROGRAMS[name], numbers(24, 24), chunks=(8, 24), worker="cpu")


def test_constants_of_two_slots():
    check(lambda xp, x: (x * (1 + 2j) + xp.arange(9)) * 3 - 4j, numbers(9), chunks=(2,))


def test_random_numbers_do_not_depend_on_the_chunks():
    def drawn(target):
        with target:
            return sh.to_numpy(sh.random.default_rng(1).normal(size=(12, 10)).T[1:])

    whole = drawn(sh.target("cpu"))
    for chunks in ((3, 12), (3, 4)):
        target = SerialTarget(ROOMY._replace(chunks=chunks), worker="cpu")
        np.testing.assert_array_equal(drawn(target), whole)
        assert len(target.plans[-1].programs) == 1


def test_a_bad_index_is_raised_with_its_line():
    with SerialTarget(ROOMY._replace(chunks=(2,))):
        taken = sh.asarray([1, 2, 3])[sh.arange(7) // 2]
        with pytest.raises(IndexError, match="index 3 is out of bounds") as raised:
            sh.evaluate(taken + 1)
    assert "sh.arange(7) // 2" in "".join(
        [str(raised.value), *getattr(raised.value, "__notes__", ())]
    )


@pytest.mark.parametrize("write", [random_graph, random_stencils])
@pytest.mark.parametrize("seed", range(24))
def test_random_programs_in_uneven_chunks(write, seed):
    rng = np.random.default_rng(seed)
    settings = ROOMY._replace(chunks=[None, 500, (4, 5)][seed % 3])
    worker = "reference" if seed % 12 else "cpu"
    target = SerialTarget(settings, lambda shape: uneven_chunks(shape, rng), worker)
    program = write(seed, 500)
    assert (difference := disagreement(program, [target])) is None, f"{difference}\n{program}"
