"""Each kind of GPU schedule is chosen, is right, is free of races, and compiles as CUDA."""

import numpy as np
import oclgrind
import pytest
from gpu_programs import PROGRAMS, check, in_miniature, pending

import shoal as sh
from shoal.array.handle import node_of
from shoal.graph.capture import capture
from shoal.graph.dtypes import INT32, INT64
from shoal.ir.program import ALIGNED
from shoal.targets.cuda.compiler import compile_source
from shoal.targets.gpu.launch import Limits
from shoal.targets.gpu.lowering import lower_kernel, plan_for
from shoal.targets.gpu.source import CUDA, write_source
from shoal.testing.random_programs import disagreement, random_graph, random_stencils


def launches(*arrays):
    nodes, limits = [node_of(array) for array in arrays], Limits()
    kernels = plan_for(capture(nodes).graph(nodes), limits).kernels
    return [each for kernel in kernels for each in lower_kernel(kernel, limits, True).launches]


def text(launch):
    return write_source(launch.function, launch.threads, CUDA).text


@pytest.mark.parametrize("name", PROGRAMS)
def test_agrees_with_numpy(gpu, name):
    check(name)


@pytest.mark.parametrize("name", PROGRAMS)
def test_is_launched_as_meant_and_compiles_as_cuda(reference, name):
    found = launches(*pending(name))
    assert [launch.function.name for launch in found] == PROGRAMS[name][2]
    for launch in found:
        assert compile_source(text(launch), "sm_90").startswith(b"\x7fELF")


@pytest.mark.long
def test_no_schedule_has_a_race_or_a_bad_access():
    script = "from gpu_programs import PROGRAMS, check\nfor name in PROGRAMS: check(name)"
    assert oclgrind.findings(script) == ""


SEEDS = [*range(22), 23, 24]  # PoCL takes 24 s to build 22
RUNS = [(api, n) for api in ("opencl", "cuda") for n in SEEDS] + [("webgpu", n) for n in range(10)]


@pytest.mark.parametrize(("gpu", "seed"), RUNS, indirect=["gpu"])
@pytest.mark.parametrize("generate", [random_graph, random_stencils])
def test_random_programs(gpu, generate, seed, request):
    if seed >= 8:
        request.getfixturevalue("unoptimised_pocl")
    program = generate(seed)
    with in_miniature(gpu, seed):
        problem = disagreement(program, [gpu])
    assert problem is None, f"{problem}\n{program}"


def _accesses(launch, op):
    return [i for i in launch.function.region.walk() if i.op == op and i.attr == ALIGNED]


def test_a_filter_loads_each_vector_of_its_window_once(reference):
    (launch,) = launches(*pending("long filter"))
    assert [len(load.results) for load in _accesses(launch, "load")] == [4] * 6  # 8 + 2 * 7 values
    assert len(_accesses(launch, "store")) == 2


def test_a_transpose_reads_and_writes_whole_vectors(reference):
    (launch,) = launches(*pending("transpose"))
    assert (len(_accesses(launch, "load")), len(_accesses(launch, "store"))) == (4, 4)


@pytest.mark.parametrize(("length", "dtype"), [(1 << 29, INT32), (1 << 32, INT64)])
def test_indices_are_as_narrow_as_the_arrays_allow(reference, length, dtype):
    (launch,) = launches(sh.arange(length, dtype=sh.int64).astype(sh.uint8))
    stores = [i for i in launch.function.region.walk() if i.op == "store"]
    assert {store.args[1].dtype for store in stores} == {dtype}


def test_another_size_gives_the_same_code(reference):
    def code(rows, columns):
        x = sh.asarray(np.zeros((rows, columns), np.float32))
        for axis in (1, 0):
            x = sum(sh.shift(x, n, axis) * 0.2 for n in range(-2, 3))
        return list(map(text, launches(x)))

    assert code(700, 1200) == code(910, 1640)


def test_more_scalars_than_fit_among_a_kernels_parameters(gpu):
    x, weights = np.arange(50.0), np.linspace(1, 2, 140).tolist()

    def program(x):
        return sum(sum(x * w for w in weights[n::10]) for n in range(10))

    np.testing.assert_array_equal(program(sh.asarray(x)), program(x))
