"""The form of plans. Most are for arrays far too large to make, and are never run."""

import functools
import pickle

import numpy as np
import pytest
from serial_plans import ROOMY, SerialTarget

import shoal as sh
from shoal.array.handle import node_of, wrap
from shoal.graph.capture import capture
from shoal.graph.node import parameter
from shoal.targets import boxes
from shoal.targets.dask.planning import cutting, windows
from shoal.targets.dask.planning.chunking import default_chunks
from shoal.targets.dask.planning.plan import Layout, Settings
from shoal.targets.dask.planning.planner import make_plan
from shoal.targets.failures import LateError

MB = 1 << 20
SMALL = Settings(workers=2, memory=256 * MB)


def plan_of(program, *shapes, settings=SMALL, chunks=None, dtype="f", wanted=()):
    """Inputs are files, unless they have `chunks`."""
    nodes = [parameter(shape, np.dtype(dtype), "x") for shape in shapes]
    results = program(*(wrap(node, sh.target("cpu")) for node in nodes))
    roots = [node_of(each) for each in (results if isinstance(results, tuple) else [results])]
    inputs = [Layout(shape, dtype, chunks, chunks is None) for shape in shapes]
    return make_plan(capture(roots, nodes).graph(roots), inputs, settings, wanted)


def most_read(plan):
    tasks = (task for group in plan.groups for task in group.tasks)
    return 4 * max(sum(boxes.size_of(box) for _, box in task.reads) for task in tasks)


def stored_bytes(plan):
    return sum(
        a.nbytes for n, a in enumerate(plan.arrays) if not a.is_lazy and n not in plan.outputs
    )


def diffused(u, steps, mode="edge"):
    for _ in range(steps):
        u = 0.6 * u + 0.1 * sum(sh.shift(u, n, axis=a, mode=mode) for n in (1, -1) for a in (0, 1))
    return u


@pytest.fixture
def walked(monkeypatch):
    """Has an entry for each window that planning works out."""
    calls, recipe = [], windows.recipe
    monkeypatch.setattr(windows, "recipe", lambda *args: calls.append(1) or recipe(*args))
    return calls


@pytest.mark.parametrize(
    ("shape", "settings", "file", "expected"),
    [
        ((10, 10), SMALL, None, ((10,), (10,))),
        ((), SMALL, None, ()),
        ((0, 5), SMALL, None, ((0,), (5,))),
        ((1001, 1000), SMALL, None, ((501, 500), (1000,))),
        ((7, 9), SMALL._replace(chunks=(3, -1)), None, ((3, 3, 1), (9,))),
        ((7,), SMALL._replace(chunks=(3, 3)), None, ((7,),)),
        ((7, 9), SMALL._replace(chunks=100), None, ((2, 2, 2, 1), (9,))),
        ((2, 9), SMALL._replace(chunks=16), None, ((1, 1), (4, 4, 1))),
        ((1000, 1000), SMALL, ((64,) * 15 + (40,), (100,) * 10), ((512, 488), (1000,))),
    ],
)
def test_default_chunks(shape, settings, file, expected):
    assert default_chunks(shape, 4, settings, file) == expected


def test_pieces_of_a_box_that_wraps_round():
    x, chunks = np.arange(7), ((3, 0, 4),)
    parts = [
        x[boxes.slices_of(boxes.box_of(chunks, place))][boxes.slices_of(inside)]
        for place, inside, _ in boxes.pieces(((-2, 11),), chunks)
    ]
    np.testing.assert_array_equal(np.concatenate(parts), np.arange(-2, 11) % 7)


@pytest.mark.parametrize(("mode", "programs"), [("edge", 3), ("constant", 3), ("wrap", 1)])
def test_time_steps_share_an_exchange_and_chunks_share_programs(mode, programs):
    chunks = (512,) * 8, (4096,)
    plan = plan_of(lambda u: diffused(u, 5, mode), (4096, 4096), chunks=chunks)
    (group,) = plan.groups
    assert (group.halo, len(plan.programs)) == (((5, 5), (0, 0)), programs)
    assert group.tasks[3].reads[0].box == ((1536 - 5, 2048 + 5), (0, 4096))
    assert plan.arrays[plan.outputs[0]].chunks == chunks
    assert all(len(sh.target("cpu").outline(each.graph)) == 1 for each in plan.programs)
    assert pickle.loads(pickle.dumps(plan)) == plan


def test_a_long_chain_is_cut_into_groups_that_repeat_and_is_planned_in_linear_time(walked):
    counts = []
    for steps in (40, 80):
        settings, chunks = Settings(2, 1 << 34, (64, -1)), ((64,) * 3, (1 << 19,))
        program = functools.partial(diffused, steps=steps)
        plan = plan_of(program, (192, 1 << 19), settings=settings, chunks=chunks)
        counts.append(len(walked) - sum(counts))
    assert 3 <= len(plan.groups) <= 20
    assert len({tuple(plan.programs[t.program].graph for t in g.tasks) for g in plan.groups}) <= 2
    assert counts[1] < 2.5 * counts[0]


def test_groups_that_were_cut_give_the_same_bits(monkeypatch):
    monkeypatch.setattr(cutting, "OPERATION", 1e-5)

    def waves(target):
        with target:
            u, v = sh.asarray(np.random.default_rng(0).random((2, 30, 8)))
            for _ in range(8):
                u, v = diffused(u, 1, "wrap") + v, v - diffused(u, 1)
            return [sh.to_numpy(each) for each in sh.evaluate(u, v)]

    target = SerialTarget(ROOMY._replace(chunks=(7, 8)))
    np.testing.assert_array_equal(waves(target), waves(sh.target("reference")))
    assert len(target.plans[0].groups) > 2


@pytest.mark.parametrize(
    "program",
    [
        lambda x: diffused(x, 2),
        lambda x: x + x.T,
        lambda x: x[::-1] + x,
        lambda x: x + sh.roll(x, 40_000, axis=0),
        lambda x: x[::100, ::3],
        lambda x: x.reshape(-1) + 1,
        lambda x: x - x[0] * x[:, :1],
        lambda x: x - x.max(axis=1, keepdims=True),
        lambda x: x + sh.random.default_rng(0).random(x.shape, dtype="float32"),
    ],
)
def test_thousands_of_chunks_fit_in_memory_and_need_few_walks(program, walked):
    plan = plan_of(program, (100_000, 100_000))
    assert [len(group.tasks) >= 1000 for group in plan.groups] == [True]
    assert most_read(plan) <= SMALL.memory // 8
    assert len(plan.programs) <= 9
    assert len(walked) < 2000


@pytest.mark.parametrize(
    ("program", "shape"),
    [
        (lambda x: diffused(x, 12), (100_000, 100_000)),
        (lambda x: diffused(x, 4) + sh.shift(x, 4, axis=2), (2000, 2000, 2000)),
    ],
)
def test_slabs_that_would_be_mostly_halo_become_tiles(program, shape):
    (group,) = plan_of(program, shape).groups
    read = sum(boxes.size_of(box) for task in group.tasks for _, box in task.reads)
    assert read < 1.6 * np.prod(shape)


def test_a_file_is_transposed_in_tiles_and_stored_chunks_where_they_are():
    plan = plan_of(lambda x: x.T, (100_000, 100_000))
    assert min(boxes.shape_of(plan.groups[0].tasks[0].reads[0].box)) > 500
    plan = plan_of(lambda x: x.T, (1024, 8192), chunks=((64,) * 16, (8192,)))
    assert plan.arrays[plan.outputs[0]].chunks == ((8192,), (64,) * 16)


def test_distant_boxes_do_not_multiply(walked):
    def butterflies(x):
        for bit in range(24):
            x = x * 0.5 + sh.roll(x, 3 << bit)
        return x

    plan = plan_of(butterflies, (1 << 26,), settings=Settings(8, 1 << 30, (1 << 16,)))
    assert most_read(plan) <= 64 * (4 << 16)
    assert len(walked) < 20_000


def test_chunks_shrink_for_many_inputs_and_grow_in_number_for_much_work():
    plan = plan_of(lambda *xs: sum(xs), *[(10_000, 10_000)] * 20)
    assert most_read(plan) <= SMALL.memory // 8
    plan = plan_of(lambda x: sh.sum(sh.sqrt(x[:, None] - x), axis=1), (50_000,))
    assert [len(group.tasks) for group in plan.groups] == [SMALL.workers]


def test_what_is_costly_is_stored_between_passes_only_if_it_fits():
    def normalised(x):
        y = sh.sin(sh.exp(x)) ** x
        return y / y.max()

    assert stored_bytes(plan_of(normalised, (2048, 2048))) >= 4 * 2048 * 2048
    assert stored_bytes(plan_of(normalised, (50_000, 50_000))) < MB
    assert stored_bytes(plan_of(lambda x: (x + 1) / (x + 1).max(), (2048, 2048))) < MB


def test_reductions_and_outputs_share_their_passes():
    plan = plan_of(lambda x: (x - x.min() + x.max(), x * x.sum()), (10_000, 10_000))
    assert sum(any(r.array == 0 for r in group.tasks[0].reads) for group in plan.groups) == 2


def test_a_row_summary_that_every_task_reads_is_computed_once():
    plan = plan_of(lambda x: x - x.sum(axis=1), (20_000, 20_000))
    assert len(plan.groups) == 2
    assert most_read(plan) <= SMALL.memory // 8


def test_a_file_gets_the_chunks_that_it_wants_even_if_no_task_could_compute_one():
    wanted = (1000,), (1000,)
    plan = plan_of(lambda x: x[::100, ::100], (100_000, 100_000), wanted=[wanted])
    assert plan.arrays[plan.outputs[0]].chunks == wanted
    assert most_read(plan) <= SMALL.memory // 8


def test_a_table_that_no_task_can_hold_is_refused():
    with pytest.raises(LateError) as raised:
        plan_of(lambda x: x[x.astype("int64")], (10**9,))
    assert isinstance(raised.value.error, sh.UnsupportedError)
    assert 'to_device("cpu")' in str(raised.value.error)
