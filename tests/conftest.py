"""Fixtures for every test: a private kernel cache, and the targets that tests run on."""

import pytest

import shoal as sh


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHOAL_CACHE_DIR", str(tmp_path_factory.mktemp("kernels")))
        yield


@pytest.fixture(params=["reference", "cpu"])
def target(request):
    """Runs the test once on each target, with new arrays going there."""
    with sh.target(request.param) as entered:
        yield entered


@pytest.fixture
def reference():
    """For tests of what is recorded, which is the same on every target."""
    with sh.target("reference") as entered:
        yield entered
