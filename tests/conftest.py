"""The targets that tests run on."""

import pytest

import shoal as sh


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
