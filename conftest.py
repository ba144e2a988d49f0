"""Rules for every test, the doctests under src included."""

import gc
import os
import signal

import pytest

# Before collection: if pytest imported a module of `shoal.array` first, it would run it twice.
import shoal.namespace  # noqa: F401

os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads it once, when it is imported
os.environ.setdefault("POCL_DEVICES", "pthread pthread")  # so that there is an opencl:1
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # idle threads leave the cores to other tests
# A run that a shell starts in the background ignores SIGINT, and the tests of Ctrl-C would hang.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption(
        "--targets",
        default="reference,cpu",
        help="the targets of the `target` fixture, as in --targets cuda,opencl",
    )


def pytest_collection_modifyitems(items):
    """Long tests start first, so that the workers finish together."""
    items.sort(key=lambda item: not item.get_closest_marker("long"))


def pytest_collection_finish():
    """Spares the garbage collector from walking all the tests and their tables again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHOAL_CACHE_DIR", str(tmp_path_factory.mktemp("kernels")))
        patch.setenv("POCL_CACHE_DIR", str(tmp_path_factory.mktemp("pocl")))
        yield


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_if_skipped_in_ci((yield))


def _fail_if_skipped_in_ci(report):
    """CI has everything but a GPU, so any other skip there means that the set-up is broken."""
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        *_, reason = report.longrepr
        if reason.startswith("Skipped: no GPU"):
            return report
        report.outcome = "failed"
        report.longrepr = f"{reason} (with CI=true, a skipped test is a failure)"
    return report
