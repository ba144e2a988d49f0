"""A save that fails, is interrupted or is killed at any step leaves the old array or the new."""

import errno
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import shoal as sh
from shoal.targets.files import locks, staging
from shoal.targets.files.zarr_source import ZarrSource

KILLED = """
import os, sys
from shoal.targets.files import staging

def rename(source, destination, rename=os.rename):
    rename(source, destination)
    if destination.endswith(sys.argv[2]):
        os.kill(os.getpid(), 9)

os.rename, staging._exchange = rename, lambda *paths: False
with staging.staged("save", sys.argv[1]) as draft:
    os.mkdir(draft)
"""


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "disk full")])
@pytest.mark.parametrize("name", ["a.npy", "a.zarr", "portable.zarr"])
def test_a_failure_at_each_step(reference, tmp_path, monkeypatch, name, failure):
    path = tmp_path / name
    sh.save(path, [0])
    if name == "portable.zarr":
        monkeypatch.setattr(staging, "_exchange", lambda *paths: False)
    for step in itertools.count(1):
        calls, old = itertools.count(1), sh.load(path).tolist()

        def failing(call, calls=calls, step=step):
            def instead(*args, **options):
                if next(calls) == step:
                    raise failure
                return call(*args, **options)

            return instead

        with monkeypatch.context() as patch:
            for call in ("mkdir", "rename", "replace", "fsync", "chmod"):
                patch.setattr(os, call, failing(getattr(os, call)))
            try:
                sh.save(path, [step])
                allowed = [[step]]
            except type(failure):
                allowed = [old, [step]] if type(failure) is KeyboardInterrupt else [old]
        assert os.listdir(tmp_path) == [name]
        assert sh.load(path).tolist() in allowed
        if next(calls) <= step:
            break
    assert step > 6


@pytest.mark.parametrize("moment", ["sealed", "old"])
def test_the_next_use_clears_up_after_a_kill(reference, tmp_path, moment):
    sh.save(path := tmp_path / "a.zarr", [1])
    assert subprocess.run([sys.executable, "-c", KILLED, path, moment]).returncode == -9
    assert path.exists() == (moment == "sealed")
    assert sh.load(path).tolist() == [1]
    sh.save(path, [2])
    assert os.listdir(tmp_path) == ["a.zarr"]


def test_a_save_leaves_alone_another_that_is_running(reference, tmp_path):
    with staging.replacing("save", str(tmp_path / "a.npy")) as stream:
        sh.save(tmp_path / "a.npy", [1])
        np.save(stream, [2])
    assert (sh.load(tmp_path / "a.npy").tolist(), os.listdir(tmp_path)) == ([2], ["a.npy"])


def test_folders_are_exchanged_in_one_step(tmp_path):
    for name in "ab":
        (tmp_path / name / name).mkdir(parents=True)
    assert staging._exchange(str(tmp_path / "a"), str(tmp_path / "b"))
    assert os.listdir(tmp_path / "a") == ["b"]


@pytest.mark.parametrize("refuge", ["temporary", "out of reach"])
def test_a_replaced_array_is_kept_while_it_is_needed(reference, tmp_path, monkeypatch, refuge):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / refuge))
    sh.save(path := tmp_path / "a.zarr", [1])
    abandoned = tmp_path / "temporary" / f".shoal-{locks.domain()}-0.old"
    if refuge == "temporary":
        abandoned.mkdir()
        (abandoned / "owner").touch()  # as a killed process leaves it
    source = ZarrSource(str(path))
    sh.save(path, [2])
    sh.save(path, [3])
    assert source.read(((0, 1),)).tolist() == [1]
    (kept,) = tmp_path.rglob("*.old")
    assert kept.parent == Path(tmp_path, refuge if refuge == "temporary" else "")
    del source
    assert not kept.exists()
