"""The bar appears where and when a person would want it, and nowhere else."""

import io
import itertools
import sys

import pytest

from shoal.targets.dask.progress import ProgressBar


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


def _watch(monkeypatch, name, stream, wanted, step, failure=None):
    """What four tasks of `step` seconds each print."""
    for each in ("stdout", "stderr"):
        monkeypatch.setattr(sys, each, stream if each == name else io.StringIO())
    now = [0.0]
    with ProgressBar(4, wanted, lambda: now[0]) as bar:
        for done in range(1, 5):
            now[0] += step
            bar.update(done)
            if failure and done == 3:
                raise failure


@pytest.mark.parametrize(
    ("name", "kind", "wanted", "step", "is_shown"),
    [
        ("stderr", Terminal, None, 1, True),
        ("stderr", Terminal, None, 0.4, False),
        ("stderr", Terminal, False, 100, False),
        ("stderr", Terminal, True, 0, True),
        ("stdout", Notebook, None, 1, True),
        ("stdout", Notebook, None, 0.4, False),
        ("stderr", io.StringIO, None, 100, False),
        ("stderr", io.StringIO, True, 0, True),
    ],
)
def test_when_it_is_shown(monkeypatch, name, kind, wanted, step, is_shown):
    stream = kind()
    _watch(monkeypatch, name, stream, wanted, step)
    text = stream.getvalue()
    assert "100% 4/4 tasks" in text and text.endswith("\n") if is_shown else text == ""
    assert ("\r" in text) == (is_shown and kind is not io.StringIO)


@pytest.mark.parametrize("columns", [30, 60, 200])
def test_it_stays_on_one_line_and_covers_the_last(monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    _watch(monkeypatch, "stderr", stream := Terminal(), None, 50)
    lines = stream.getvalue().removesuffix("\n").split("\r")[1:]
    assert len(lines) == 4
    assert all(len(a.rstrip()) <= len(b) < columns for a, b in itertools.pairwise(lines))
    assert columns == 30 or "25% 1/4 tasks, 50 s, about 2 min 30 s left" in lines[0]


def test_an_interrupt_ends_the_line_where_the_work_stopped(monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        _watch(monkeypatch, "stderr", stream := Terminal(), None, 1, KeyboardInterrupt)
    assert stream.getvalue().rstrip(" \n").endswith("75% 3/4 tasks, stopped after 3 s")
    assert stream.getvalue().endswith("\n")


def test_a_closed_stream_does_not_stop_the_work(monkeypatch):
    stream = io.StringIO()
    stream.close()
    with pytest.raises(KeyError):
        _watch(monkeypatch, "stderr", stream, True, 1, KeyError)
