"""Irregular loops and very wide graphs run one operation at a time, with few plans."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shoal as sh
from benchmarks.loads import long_programs as loops
from shoal.runtime import growth, piecewise
from shoal.targets.cpu.executable import CpuExecutable
from shoal.testing.random_programs import disagreement, random_graph, random_stencils

ROWS = np.random.default_rng(0).integers(0, 99, (1100, 5)).astype(np.float32)


@pytest.fixture
def prepared(monkeypatch):
    """The graphs that `cpu` plans. Unlike compiles, they do not depend on the disk cache."""
    graphs, cpu = [], type(sh.target("cpu"))
    prepare = cpu.prepare
    monkeypatch.setattr(cpu, "prepare", lambda self, g: graphs.append(g) or prepare(self, g))
    return graphs


@pytest.fixture
def always(monkeypatch):
    monkeypatch.setattr(piecewise, "_MIN_ENTRIES", 0)
    monkeypatch.setattr(piecewise, "_is_wide", lambda graph: True)


@pytest.mark.parametrize("loop", loops.LOOPS)
def test_a_loop_stops_making_plans(loop, prepared, monkeypatch):
    monkeypatch.setattr(growth, "MAX_DEPTH", 24)
    monkeypatch.setattr(growth.watch, "depth", 24)
    monkeypatch.setattr(growth.watch, "limit", 24)
    steps = loop(sh)
    loops.advance(steps, 250)
    prepared.clear()
    last = loops.advance(steps, 250)
    assert len(prepared) <= 2
    assert_allclose(last, loops.advance(loop(np), 500), rtol=1e-12)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("make", [random_graph, random_stencils])
def test_random_programs(make, seed, always):
    program = make(seed)
    assert disagreement(program, [sh.target("cpu")]) is None, str(program)


def _tree(arrays):
    while len(arrays) > 1:
        arrays = [sum(arrays[n + 1 : n + 2], arrays[n]) for n in range(0, len(arrays), 2)]
    return arrays[0]


WIDE = {
    "tree": lambda xp, rows: [_tree(rows)],
    "stack": lambda xp, rows: [xp.stack([row.sum() for row in rows])],
    "concat": lambda xp, rows: [xp.concat([row[n % 4 :][:2] for n, row in enumerate(rows)])],
    "outputs": lambda xp, rows: [row * n for n, row in enumerate(rows)] + rows[:1],
}


@pytest.mark.parametrize("name", WIDE)
def test_a_thousand_arrays_at_once(name, prepared):
    results = WIDE[name](sh, [sh.asarray(row) for row in ROWS])
    sh.evaluate(*results)
    assert sum(len(graph.entries) for graph in prepared) < 400
    assert_array_equal([np.asarray(x) for x in results], WIDE[name](np, list(ROWS)))


def test_positions_on_a_gpu(always):
    def program(x):
        for i in range(1, 5):
            x[i, 1:] += x[i - 1, :-1]
        return x

    x = program(sh.asarray(ROWS[:6], device="webgpu"))
    assert_array_equal(sh.to_numpy(x), program(ROWS[:6].copy()))


def test_only_what_nothing_else_sees_is_overwritten(always):
    x = sh.asarray(np.zeros(1 << 16))
    first = x.copy()
    x[1] = 1
    second = x.copy()
    x[2] = 2
    sh.evaluate(x, second)
    x[1:4] = x[:3]
    assert [a[:4].tolist() for a in sh.evaluate(x, second, first)] == [
        [0, 0, 1, 2], [0, 1, 0, 0], [0, 0, 0, 0],
    ]  # fmt: skip


def test_an_error_names_its_line(always):
    picked = (sh.arange(4) * 2)[sh.asarray([1, 2]) * 3]
    with pytest.raises(IndexError, match=r"(?s)index 6 .*picked = "):
        sh.evaluate(picked + 1)


def _updates_among_other_work(xp):
    x = xp.asarray(np.zeros(1 << 16))
    x[:3] += 1
    joined = xp.concat([x[n % 3 :][:2] * 2 for n in range(66)])
    x[1:4] += joined[:3]
    return x, joined + 1, xp.broadcast_to(x, (8, len(x))) + 1


@pytest.mark.parametrize("failing", range(15))
def test_running_out_of_memory_repeats_no_update(failing, always, monkeypatch):
    runs = itertools.count()

    def run(*args, run=CpuExecutable.run):
        if next(runs) == failing:
            raise MemoryError
        return run(*args)

    results = _updates_among_other_work(sh)
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(CpuExecutable, "run", run)
        sh.evaluate(*results)
    for result, wanted in zip(results, _updates_among_other_work(np)):
        assert_array_equal(result, wanted)
