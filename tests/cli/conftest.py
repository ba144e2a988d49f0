"""Runs the command line in this process, in an empty folder."""

import pytest

from shoal.cli import main


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SHOAL_TARGET", raising=False)


@pytest.fixture
def succeeds(capfd):
    """Gives what the command printed."""

    def run(*arguments):
        status = main(arguments)
        printed, complaint = capfd.readouterr()
        assert (status, complaint) == (0, "")
        return printed

    return run


@pytest.fixture
def fails(capfd):
    """Gives the one line that the command failed with."""

    def run(*arguments):
        assert main(arguments) == 1
        [line] = capfd.readouterr().err.splitlines()
        return line

    return run
