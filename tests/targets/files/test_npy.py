"""Boxes of .npy files, without a cluster."""

import os
import pickle
import threading

import numpy as np
import pytest

from shoal.array.npy import read_header
from shoal.targets import boxes
from shoal.targets.files import npy
from shoal.targets.files.staging import staged

CUBE = np.arange(4 * 5 * 6).reshape(4, 5, 6)
LAYOUTS = [
    CUBE, np.asfortranarray(CUBE), CUBE.astype(">i2"), CUBE % 3 == 0, CUBE[0, 0],
    np.asfortranarray(CUBE * (1 + 2j)).astype(">c8"), np.array(2.5, ">f8"),
]  # fmt: skip
COLUMNS = ((4,), (5,), (2, 2, 2))


def _source(path):
    with open(path, "rb") as stream:
        header = read_header(stream, "it", path.stat().st_size)
        return npy.NpySource(str(path), stream, *header)


@pytest.mark.parametrize("short_row", [0, 60, 1000])
@pytest.mark.parametrize("values", LAYOUTS)
def test_any_box_is_read(tmp_path, monkeypatch, values, short_row):
    monkeypatch.setattr(npy, "_SHORT_ROW_BYTES", short_row)
    monkeypatch.setattr(npy, "_BATCH_BYTES", 2 * short_row)
    np.save(tmp_path / "a.npy", values)
    source, rng = pickle.loads(pickle.dumps(_source(tmp_path / "a.npy"))), np.random.default_rng(0)
    for _ in range(40):
        box = tuple(tuple(sorted(rng.choice(n + 1, 2, False).tolist())) for n in values.shape)
        expected = np.asarray(values[boxes.slices_of(box)], values.dtype.newbyteorder("="))
        np.testing.assert_array_equal(source.read(box), expected, strict=True)


@pytest.mark.parametrize(
    "chunks", [((1, 3), (5,), (6,)), ((4,), (2, 3), (6,)), ((3, 1), (1, 4), (5, 1)), COLUMNS]
)
def test_boxes_are_written_in_any_order_and_twice(tmp_path, monkeypatch, chunks):
    monkeypatch.setattr(npy, "_SHORT_ROW_BYTES", 128)
    path = str(tmp_path / "a.npy")
    with staged("save", path) as draft:
        sink = npy.NpySink(draft, path, CUBE.shape, CUBE.dtype)
        sink.lay_out(lambda: chunks)
        for place in [*boxes.places(chunks)][::-1] * 2:
            box = boxes.box_of(chunks, place)
            sink.write(box, CUBE[boxes.slices_of(box)])
    np.testing.assert_array_equal(np.load(path), CUBE, strict=True)
    assert np.load(path).flags.f_contiguous == (chunks is COLUMNS)
    with pytest.raises(FileNotFoundError, match="a worker cannot see the folder"):
        sink.write(boxes.whole(CUBE.shape), -CUBE)
    assert np.array_equal(np.load(path), CUBE)
    assert os.listdir(tmp_path) == ["a.npy"]


def test_a_save_waits_for_a_write_that_has_begun(tmp_path, monkeypatch):
    path, begun, seen = str(tmp_path / "a.npy"), threading.Event(), []

    def slowly(*args, runs=npy._runs):
        begun.set()
        threading.Event().wait(0.05)
        seen.append(os.path.exists(path))
        return runs(*args)

    monkeypatch.setattr(npy, "_runs", slowly)
    with staged("save", path) as draft:
        sink = npy.NpySink(draft, path, CUBE.shape, CUBE.dtype)
        sink.lay_out(lambda: boxes.one_chunk(CUBE.shape))
        writer = threading.Thread(target=sink.write, args=(boxes.whole(CUBE.shape), CUBE))
        writer.start()
        begun.wait(10)
    writer.join()
    assert seen == [False]


@pytest.mark.parametrize(
    ("change", "text"),
    [
        (lambda path: np.save(path, -CUBE), "has changed"),
        (lambda path: os.truncate(path, 200), "has changed"),
        (os.remove, "cannot see"),
    ],
)
def test_a_change_by_someone_else_is_seen(tmp_path, change, text):
    np.save(path := tmp_path / "a.npy", CUBE)
    source = _source(path)
    change(path)
    with pytest.raises(OSError, match=text):
        source.read(boxes.whole(CUBE.shape))
