"""The targets that tests run on."""

import pytest

import shoal as sh

# A folder named `sparse` would be imported by dask.array, as the package of that name.
_LIBRARY = {
    "linalg", "ndimage", "random", "signal", "sparse_matrices", "special", "statistics", "vision",
}  # fmt: skip


def pytest_generate_tests(metafunc):
    marks = metafunc.definition.iter_markers("parametrize")
    is_chosen = any("target" in str(mark.args[0]).replace(",", " ").split() for mark in marks)
    if "target" in metafunc.fixturenames and not is_chosen:
        is_on_host = metafunc.definition.get_closest_marker("host_memory")
        names = "reference,cpu" if is_on_host else metafunc.config.option.targets
        metafunc.parametrize("target", names.split(","), indirect=True)


@pytest.fixture
def target(request):
    """Runs the test once on each target, with new arrays going there."""
    with sh.target(request.param) as entered:
        yield entered


@pytest.fixture(params=["opencl", "cuda", "webgpu"])
def gpu(request):
    """Like `target`, on each GPU API. PoCL and lavapipe run OpenCL and WebGPU on the CPU."""
    yield from _entered_unless_no_gpu(request)


@pytest.fixture(params=["reference", "cpu", "opencl", "cuda", "webgpu"])
def any_target(request):
    """Like `target`, for the suite that every target must pass."""
    yield from _entered_unless_no_gpu(request)


def _entered_unless_no_gpu(request):
    try:
        found = sh.target(request.param)
    except sh.TargetUnavailableError as error:
        if request.param != "cuda" or "cuda" in request.config.option.targets.split(","):
            raise
        pytest.skip(f"no GPU: {error}")
    with found:
        yield found


@pytest.fixture
def reference():
    """For tests of what is recorded, which is the same on every target."""
    with sh.target("reference") as entered:
        yield entered


@pytest.fixture
def unoptimised_pocl(monkeypatch):
    """Builds are several times quicker, but a fault that only the optimiser exposes is missed."""
    monkeypatch.setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable")


@pytest.fixture(autouse=True)
def _quick_builds_for_the_library(request):
    """It has hundreds of kernels, made by a compiler whose own tests are optimised."""
    if request.path.parent.name in _LIBRARY:
        request.getfixturevalue("unoptimised_pocl")


@pytest.fixture(scope="session")
def cluster():
    """The dask target on two local workers, which every test shares."""
    return sh.target("dask", workers=2, threads=1, memory_limit="1GB", progress=False)


@pytest.fixture
def on_cluster(cluster):
    """`on_cluster(chunks=(3, 5))` is a target with other options, on the same workers."""
    return lambda **options: sh.target("dask", client=cluster.client, **options)
