"""Saving and loading .npy and .npz files."""

import io
import os
import pickle
import tracemalloc

import numpy as np
import pytest

import shoal as sh
from shoal.array import npy
from shoal.targets.host.memory import pool

GRID = np.arange(12.0).reshape(3, 4)
LAYOUTS = [GRID, np.asfortranarray(GRID), GRID.astype(">i2"), GRID > 4, GRID[:0], np.array(1j)]
LAYOUTS += [np.asfortranarray(GRID.reshape(2, 3, 2) * 1j, ">c8")]


def _bytes(save, *arrays):
    file = io.BytesIO()
    save(file, *arrays)
    return file.getvalue()


@pytest.mark.parametrize("values", LAYOUTS)
def test_numpy_reads_what_shoal_writes_and_back(target, tmp_path, values):
    native = values.astype(values.dtype.newbyteorder("="))
    np.save(tmp_path / "theirs", values)
    np.savez_compressed(tmp_path / "theirs", v=values)
    with sh.load(tmp_path / "theirs.npz") as archive:
        loaded = [archive["v"], *(sh.load(tmp_path / "theirs.npy", mode) for mode in (None, "r"))]
    for x in loaded:
        assert x.device is target
        sh.save(tmp_path / "ours", x)
        np.testing.assert_array_equal(np.load(tmp_path / "ours.npy"), native, strict=True)


@pytest.mark.parametrize("save", [sh.savez, sh.savez_compressed])
def test_archives(reference, tmp_path, save):
    save(str(tmp_path / "a"), sh.arange(2) + 1, grid=sh.asarray(GRID).T, step=3)
    with np.load(tmp_path / "a.npz") as theirs, sh.load(tmp_path / "a.npz") as ours:
        assert ours.files == theirs.files == ["grid", "step", "arr_0"]
        assert [x.tolist() for x in ours.values()] == [GRID.T.tolist(), 3, [1, 2]]
        assert theirs["grid"].tolist() == GRID.T.tolist()
        with pytest.raises(KeyError, match="no array 'other'"):
            ours["other"]


def test_arrays_follow_each_other_in_a_stream(reference):
    file = io.BytesIO(_bytes(sh.save, [1, 2]) + _bytes(sh.save, 3.5))
    assert [sh.load(file).tolist(), sh.load(file).tolist()] == [[1, 2], 3.5]
    with pytest.raises(EOFError):
        sh.load(file)


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
def test_every_truncation_is_named(reference, save):
    whole = _bytes(save, GRID)
    for length in range(2, len(whole)):
        with pytest.raises(ValueError, match="truncated"):
            sh.load(io.BytesIO(whole[:length]))


@pytest.mark.parametrize(
    ("contents", "error", "text"),
    [
        (b"x,y\n1,2\n", ValueError, "neither .npy nor .npz"),
        (_bytes(np.save, np.array([None])), ValueError, "never unpickles"),
        (_bytes(np.save, np.array(["a"])), TypeError, "dtype <U1 is not supported"),
        (_bytes(np.save, GRID).replace(b"(3, 4), }" + b" " * 12, b"(3, 4000000000000), }"),
         ValueError, "96,000,000,000,000 bytes, but 96 follow"),
        (_bytes(np.save, GRID).replace(b"}", b"{"), ValueError, "header"),
        (_bytes(np.savez, GRID).replace(GRID.tobytes(), bytes(96)), ValueError, "damaged"),
        (_bytes(np.save, GRID.astype("f2")), TypeError, "float16 is not supported; convert"),
        (_bytes(np.save, np.zeros(2, "i4,f4")), TypeError, "'f1', '<f4'.* is not supported"),
        (_bytes(np.savez, np.zeros(2, "i4,O")), ValueError, "never unpickles"),
        (pickle.dumps(GRID), ValueError, "is a pickle, and Shoal never unpickles"),
        (b"\x89PNG\r\n\x1a\n", ValueError, "imread"),
        (_bytes(np.save, GRID).replace(b"\n", b"\r\n"), ValueError, "line ends"),
    ],
    ids=["text", "objects", "strings", "huge", "header", "checksum", "half", "records",
         "objects in records", "pickle", "picture", "copied as text"],
)  # fmt: skip
def test_bad_files(reference, contents, error, text):
    with pytest.raises(error, match=text):
        sh.load(io.BytesIO(contents))["arr_0"]


def test_a_failed_save_keeps_the_old_file(reference, tmp_path, monkeypatch):
    path = tmp_path / "a.npy"
    sh.save(path, [1])

    def fill_the_disk(stream, *args, **options):
        stream.write(b"half")
        raise OSError("no space left")

    monkeypatch.setattr(np.lib.format, "write_array", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        sh.save(path, [2])
    assert (sh.load(path).tolist(), list(tmp_path.iterdir())) == ([1], [path])


def test_a_save_keeps_links_permissions_and_mapped_arrays(reference, tmp_path):
    path, link = tmp_path / "a.npy", tmp_path / "link.npy"
    sh.save(path, [1])
    path.chmod(0o600)
    link.symlink_to(path)
    mapped = sh.load(path, "r")
    sh.save(link, mapped + 1)
    assert (mapped.tolist(), sh.load(path).tolist()) == ([1], [2])
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600


def test_refusals(reference, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing/a\.npy"):
        sh.save(tmp_path / "missing" / "a", [1])
    with pytest.raises(ValueError, match="arr_0"):
        sh.savez(tmp_path / "a", 1, arr_0=2)
    with pytest.raises(ValueError, match="never unpickles"):
        sh.load(tmp_path / "a.npy", allow_pickle=True)
    with pytest.raises(ValueError, match="mmap_mode"):
        sh.load(tmp_path / "a.npy", "r+")


def test_files_that_cannot_be_read_as_bytes():
    with pytest.raises(TypeError, match='opened with "rb"'):
        sh.load(io.StringIO("text"))
    reading, writing = os.pipe()
    os.close(writing)
    with open(reading, "rb") as pipe, pytest.raises(ValueError, match="cannot seek"):
        sh.load(pipe)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("chunk_bytes", [8, 24, 100, 400])
def test_a_file_is_read_in_parts(reference, monkeypatch, order, chunk_bytes):
    monkeypatch.setattr(npy, "_CHUNK_BYTES", chunk_bytes)
    values = np.arange(105.0).reshape(3, 5, 7).astype(">f8", order)
    np.testing.assert_array_equal(sh.load(io.BytesIO(_bytes(np.save, values))), values)


@pytest.mark.parametrize("order", "CF")
def test_loading_holds_one_copy(reference, monkeypatch, tmp_path, order):
    monkeypatch.setattr(npy, "_CHUNK_BYTES", 1 << 16)
    values = np.arange(1 << 19).reshape(512, -1).copy(order)
    np.save(tmp_path / "a.npy", values)
    pool.clear()  # so that the array's own memory is counted
    tracemalloc.start()
    try:
        x = sh.load(tmp_path / "a.npy")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * values.nbytes
    np.testing.assert_array_equal(x, values)
