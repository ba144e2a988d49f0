"""Exported code computes what `cpu` does, inside the memory that it is given."""

import ctypes
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from exported_programs import PLACEMENTS, Exported
from scipy import ndimage

import shoal as sh
from shoal.testing import random_programs
from shoal.testing.random_programs import differing, given, random_graph, random_stencils

SUCCESS, BAD_INDEX, OUT_OF_MEMORY, BAD_ARGUMENT, FAILED_CHECK = range(5)


def exportable(generate, count, limit):
    """The first programs with no matrix product, which may be a library call."""
    programs = (generate(seed, limit) for seed in itertools.count())
    return itertools.islice((each for each in programs if " @ " not in str(each)), count)


PROGRAMS = [
    *exportable(random_graph, 20, 6000),
    *exportable(random_stencils, 2, 6000),
    *exportable(random_stencils, 4, 300_000),
]


def compiled(lines, monkeypatch):
    """Two of every three inputs become parameters, and the rest are captured."""
    parameters, values = [], []

    def parameter(seed, shape, dtype, layout="owned"):
        array = given(seed, shape, dtype, layout)
        if seed % 3 == 0:
            return array
        values.append(sh.to_numpy(array))
        parameters.append(sh.parameter(shape, dtype))
        return parameters[-1]

    with monkeypatch.context() as patch:
        patch.setitem(random_programs.NAMES, "given", parameter)
        patch.setattr(sh, "evaluate", sh.materialize)
        outputs = tuple(lines.record())
    return sh.compile(parameters, outputs, target="cpu"), values


@pytest.mark.parametrize("number", range(len(PROGRAMS)))
def test_random_programs_give_the_bits_of_cpu(number, tmp_path, monkeypatch):
    lines, cpu = PROGRAMS[number], ("native", "x86-64-v2", "native", "x86-64")[number % 4]
    program, values = compiled(lines, monkeypatch)
    wanted = [sh.to_numpy(result) for result in program(*values)]
    exported = Exported(program, tmp_path, cpu=cpu)
    for placement, workers in zip(PLACEMENTS * 2, (None, 3, None, 2, 1, 5)):
        status, results = exported(values, wanted, placement, workers)
        assert status == SUCCESS
        for line, got, right in zip(lines.outputs, results, wanted):
            if cpu == "native" or not lines.lines[line].startswith("rounded_sum"):
                assert not differing(got, right).any(), f"v{line} of\n{lines}"


@pytest.mark.parametrize("cpu", ["x86-64", "x86-64-v2"])
def test_math_functions_need_no_fma_instruction(cpu, tmp_path):
    x, y = sh.parameter((101,), sh.float32), sh.parameter((101,), sh.float64)
    outputs = (sh.exp(x), sh.fma(x, x, -x * x), sh.sin(y * 1e9), sh.round(x) + sh.floor(y))
    program = sh.compile([x, y], outputs)
    values = [np.linspace(-30, 30, 101).astype(dtype) for dtype in ("f4", "f8")]
    wanted = [sh.to_numpy(result) for result in program(*values)]
    _, results = Exported(program, tmp_path, cpu=cpu)(values, wanted)
    assert [got.tobytes() for got in results] == [right.tobytes() for right in wanted]
    assert results[1].any()  # the product's rounding error, which only one rounding leaves


def after_a_larger_array(x):
    middle = sh.materialize(sh.materialize(x + 1)[::-1] * 2)
    return (middle[:3:-1] - 1,)


@pytest.mark.parametrize(
    ("function", "oracle"),
    [
        (lambda x: (x,), None),
        (lambda x: (x.reshape(10, 10),), None),
        (lambda x: (y := x + 1, y, y.reshape(4, 25)), None),
        (lambda x: (x[:0], x[:0].sum(), x[3]), None),
        (lambda x: (), None),
        (lambda x: (sh.asarray(np.arange(6)).reshape(2, 3),), None),
        (after_a_larger_array, lambda x: (((x + 1)[::-1] * 2)[:3:-1] - 1,)),
        (
            lambda x: (sh.vectorize(lambda v: v if v > 9 else -v)(x),),
            lambda x: (x * np.where(x > 9, 1, -1),),
        ),
    ],
)
def test_outputs_that_share_a_buffer_or_have_none(function, oracle, tmp_path):
    x, values = sh.parameter((100,), sh.int64), np.arange(100)
    wanted = [np.asarray(result) for result in (oracle or function)(values)]
    status, results = Exported(sh.compile([x], function(x)), tmp_path)([values], wanted, "last")
    assert status == SUCCESS
    assert [got.tolist() for got in results] == [right.tolist() for right in wanted]


@pytest.fixture(scope="module")
def blur(tmp_path_factory):
    """It has scratch, and a result that is large enough to be streamed."""
    x = image = sh.parameter((1600, 2001), sh.int32)
    values = wanted = np.random.default_rng(0).integers(0, 256, x.shape, np.int32)
    for axis in (1, 0, 1, 0):
        image = sh.shift(image, 1, axis=axis) + image + sh.shift(image, -1, axis=axis)
        wanted = ndimage.convolve1d(wanted, [1, 1, 1], axis, mode="nearest")
    return Exported(sh.compile([x], image), tmp_path_factory.mktemp("blur")), values, wanted


@pytest.mark.parametrize(("placement", "workers"), [*zip(PLACEMENTS, (2, 7, 3))])
def test_a_parallel_for_gets_every_worker(blur, placement, workers):
    exported, values, wanted = blur
    assert exported.workspace_size(workers) > exported.workspace_size(1)
    status, (got,) = exported([values], [wanted], placement, workers)
    assert (status, exported.counts[-1]) == (SUCCESS, workers)
    assert np.array_equal(got, wanted)


def test_calls_may_overlap_in_time(blur):
    exported, values, wanted = blur
    with ThreadPoolExecutor(3) as pool:
        calls = [*pool.map(lambda n: exported([values * n], [wanted]), (1, 2, 3))]
    assert all(np.array_equal(got, wanted * n) for n, (_, (got,)) in enumerate(calls, 1))


def test_a_bad_index_is_a_status_of_that_call_alone(tmp_path):
    x, at = sh.parameter((5,), sh.int64), sh.parameter((40,), sh.int64)
    exported, values = Exported(sh.compile([x, at], x[at]), tmp_path), np.arange(5) * 3
    for last, wanted in (5, BAD_INDEX), (-5, SUCCESS), (-(2**62), BAD_INDEX), (4, SUCCESS):
        indices = np.append(np.arange(39) % 5, last)
        status, (got,) = exported([values, indices], [indices], "last")
        assert status == wanted
        assert status or got.tolist() == values[indices].tolist()


def test_check_finite_is_a_status(tmp_path):
    x = sh.parameter((3,), sh.float64)
    with sh.check_finite():
        exported = Exported(sh.compile([x], 1 / x), tmp_path)
    cases = np.array([[1.0, 2, 4], [1, 0, 4]])
    assert [exported([values], [values])[0] for values in cases] == [SUCCESS, FAILED_CHECK]


def test_a_failed_allocation_is_a_status(tmp_path):
    x = sh.parameter((), sh.float64)
    program = sh.compile([x], sh.materialize(sh.broadcast_to(x, (1 << 46,)) + 1)[:: 1 << 45])
    assert Exported(program, tmp_path)([np.array(1.0)], [np.zeros(2)])[0] == OUT_OF_MEMORY


def test_unusable_arguments_are_a_status(tmp_path):
    x, y = (sh.parameter((8,), sh.uint8) for _ in "xy")
    exported = Exported(sh.compile([x, y], (x + y, x - y)), tmp_path)
    memory = np.zeros(64 + exported.workspace_size(1), np.uint8)

    def status(*offsets, workers=1):
        args = [ctypes.c_void_p(None if n is None else memory.ctypes.data + n) for n in offsets]
        return exported.with_workspace(*args, workers, None, None)

    assert status(0, 0, 8, 16, 24) == status(8, 9, 0, 17, 25, workers=1) == SUCCESS
    overlapping = (0, 8, 8, 24, 32), (0, 8, 15, 24, 32), (0, 8, 16, 23, 32), (0, 8, 16, 24, 31)
    for offsets in (*overlapping, (None, 8, 16, 24, 32), (0, 8, 16, 24, None)):
        assert status(*offsets) == BAD_ARGUMENT
    assert status(0, 8, 16, 24, 32, workers=0) == BAD_ARGUMENT


@pytest.mark.parametrize(
    ("operation", "function"),
    [
        ("matmul", lambda x: x @ x),
        ("matmul", lambda x: x @ x[0]),
        ("fft", lambda x: abs(sh.fft.fft(x))),
        ("sort", lambda x: sh.sort(x) + 1),
        ("inv", lambda x: sh.linalg.inv(x)),
    ],
)
def test_library_calls_are_refused_on_their_line(operation, function, tmp_path):
    x = sh.parameter((512, 512), sh.float32)
    line = rf"test_results.py:{function.__code__.co_firstlineno}:"
    with pytest.raises(sh.UnsupportedError, match=rf"(?s)export: {operation} of .* cpu .*{line}"):
        sh.compile([x], function(x)).export(tmp_path / "build", name="refused")
    assert not (tmp_path / "build").exists()
