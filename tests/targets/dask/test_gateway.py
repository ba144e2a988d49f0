"""Files and dask arrays on a cluster."""

import gc
import os
import tempfile

import dask.array as da
import distributed
import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

import shoal as sh

GRID = np.arange(70.0).reshape(10, 7)
NAMES = ["a.npy", "a.zarr"]


def _write(path, values):
    if path.suffix == ".npy":
        np.save(path, values)
    else:
        zarr.create_array(path, data=values, chunks=(4, 3)[: values.ndim], overwrite=True)


def _read(path):
    return np.load(path) if path.suffix == ".npy" else np.asarray(zarr.open_array(path)[...])


@pytest.fixture
def tiled(on_cluster):
    yield (target := on_cluster(chunks=(6, 4)))
    distributed.client._del_global_client(target.client)  # which `to_dask` may have set


@pytest.mark.parametrize(("source", "result"), [NAMES, NAMES[::-1]])
def test_a_stencil_from_file_to_file(tiled, tmp_path, monkeypatch, source, result):
    _write(tmp_path / source, GRID)
    monkeypatch.chdir(tmp_path)  # which the workers do not
    with sh.profile() as profile:
        x = sh.load(source, device=tiled)
        sh.save(result, sh.roll(x, (1, -2), (0, 1)) + x)
    assert_array_equal(_read(tmp_path / result), np.roll(GRID, (1, -2), (0, 1)) + GRID)
    assert (profile.bytes_copied, sorted(os.listdir())) == (0, NAMES)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "values", [np.asfortranarray(GRID, ">f8"), GRID > 9, GRID * 1j, GRID[:0], np.array(1.5)]
)
def test_layouts(tiled, tmp_path, name, values):
    _write(tmp_path / name, values)
    x, native = sh.load(tmp_path / name, device=tiled), values.astype(values.dtype.char)
    sh.save(tmp_path / f"copy-{name}", x)
    assert_array_equal(sh.to_numpy(x), native, strict=True)
    assert_array_equal(_read(tmp_path / f"copy-{name}"), native, strict=True)


@pytest.mark.parametrize("name", NAMES)
def test_saving_over_a_file_keeps_what_was_loaded(tiled, tmp_path, monkeypatch, name):
    (folder := tmp_path / "data").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    _write(folder / name, GRID)
    x = sh.load(folder / name, device=tiled)
    sh.save(folder / name, x + 1)
    assert_array_equal(_read(folder / name), GRID + 1)
    assert_array_equal(sh.to_numpy(x + 2), GRID + 2)
    assert os.listdir(folder) == [name]
    y = sh.evaluate(x + 2)
    del x
    gc.collect()
    assert len(os.listdir(tmp_path)) == 2  # a lost chunk of y would be computed from the old file
    del y
    gc.collect()
    assert os.listdir(tmp_path) == ["data"]


@pytest.mark.parametrize("name", NAMES)
def test_a_changed_source_raises_and_the_old_result_is_whole(tiled, tmp_path, name):
    source, result = tmp_path / name, tmp_path / f"result-{name}"
    _write(source, GRID)
    _write(result, GRID)
    x = sh.load(source, device=tiled)
    _write(source, -GRID)
    with pytest.raises(OSError, match="has changed since it was loaded"):
        sh.save(result, x + 1)
    assert_array_equal(_read(result), GRID)
    assert sorted(tmp_path.iterdir()) == [source, result]


def test_a_truncated_file_is_refused_when_it_is_loaded(tiled, tmp_path):
    np.save(tmp_path / "a.npy", GRID)
    os.truncate(tmp_path / "a.npy", 300)
    with pytest.raises(ValueError, match="truncated"):
        sh.load(tmp_path / "a.npy", device=tiled)


def test_uneven_dask_chunks_go_there_and_back_and_into_zarr(cluster, tiled, tmp_path):
    theirs = da.from_array(GRID, chunks=((1, 0, 6, 3), (7,)))
    with sh.profile() as profile:
        x = sh.from_dask(theirs, device=cluster)
        theirs[0] = -1
        back = sh.to_dask(x)
        sh.save(tmp_path / "a.zarr", x + 1)
    assert (profile.bytes_copied, back.chunks) == (0, ((1, 6, 3), (7,)))
    assert_array_equal((back + 1).compute(), GRID + 1)
    assert_array_equal(_read(tmp_path / "a.zarr"), GRID + 1)
    assert sh.from_dask(back + 1).device is cluster
    assert (sh.asarray(back) + sh.ones(7)).device.name == "cpu"


def test_a_persisted_array_stays_on_its_cluster(cluster):
    x = sh.from_dask(cluster.client.persist(da.arange(4, chunks=3)))
    assert (x.device.client, x.tolist()) == (cluster.client, [0, 1, 2, 3])


def test_other_spellings(tiled, tmp_path):
    np.save(tmp_path / "a.npy", GRID)
    x, theirs = sh.load(tmp_path / "a.npy", device=tiled), da.from_array(GRID, chunks=5)
    with tiled:
        assert_array_equal(np.asarray(sh.asarray(theirs, sh.int8)), GRID.astype("i1"), strict=True)
        assert (sh.asarray(theirs[:0]).shape, float(sh.asarray(theirs.sum()))) == ((0, 7), 2415)
    assert_array_equal(da.asarray(x).compute(), GRID)
    assert_array_equal(da.asarray(x + theirs).compute(), 2 * GRID)
    assert_array_equal(np.asarray(da.from_array(x, chunks=5).compute()), GRID)
    assert float(sh.to_dask(x.max()).compute()) == 69


def test_to_dask_of_another_target_is_a_copy(target):
    x = sh.asarray(GRID)
    theirs = sh.to_dask(x.T)
    x += 1
    assert_array_equal(theirs.compute(scheduler="sync"), GRID.T, strict=True)


def test_bad_dask_arrays(tiled):
    theirs = da.from_array(GRID[0], chunks=4)
    with pytest.raises(ValueError, match=r"unknown chunk sizes.*compute_chunk_sizes"):
        sh.from_dask(theirs[theirs > 2], device=tiled)
    with pytest.raises(TypeError, match="not ndarray"):
        sh.from_dask(GRID, device=tiled)
    with pytest.raises(TypeError, match="float16"):
        sh.from_dask(theirs.astype("f2"), device=tiled)
    for bad, error, text in [
        (theirs.map_blocks(np.sqrt, dtype="i8"), ValueError, "declares a chunk of int64"),
        (theirs.map_blocks(np.diff, dtype="f8"), ValueError, "declares a chunk"),
        (da.ma.masked_less(theirs, 2), TypeError, "masked"),
    ]:
        x = sh.from_dask(bad, device=tiled)  # which computes nothing
        with pytest.raises(error, match=text):
            sh.to_numpy(x)


def test_an_array_that_dask_pickles_starts_no_cluster_on_a_worker(tiled):
    x = sh.asarray(GRID, device=tiled)
    seen = tiled.client.submit(lambda held: (held[0].device.name, held[0].tolist()), [x])
    assert seen.result(60) == ("cpu", GRID.tolist())
    assert x.__reduce__()[1][1] == "dask"  # as any other pickler is told
