"""Zarr arrays on targets that read and write them whole, and the boxes that workers use."""

import os
import sys

import numpy as np
import pytest
import zarr

import shoal as sh
from shoal.targets import boxes
from shoal.targets.files import zarr_sink
from shoal.targets.files.zarr_source import ZarrSource

GRID = np.arange(35.0).reshape(5, 7)
WHOLE = boxes.whole(GRID.shape)
FORMATS = [
    {"zarr_format": 2, "chunks": (2, 3)},
    {"zarr_format": 2, "chunks": (2, 3), "order": "F"},
    {"zarr_format": 3, "chunks": (2, 3)},
    {"zarr_format": 3, "chunks": (1, 2), "shards": (2, 4)},
]


@pytest.mark.parametrize("options", FORMATS)
def test_zarr_writes_and_shoal_reads_and_replaces(target, tmp_path, options):
    theirs = zarr.create_array(tmp_path / "a", shape=(5, 7), dtype=">i4", fill_value=9, **options)
    theirs[:4] = GRID[:4]
    x = sh.load(tmp_path / "a")
    assert (x.tolist(), x.dtype, x.device) == ([*GRID[:4].tolist(), [9] * 7], np.int32, target)
    sh.save(tmp_path / "a", x[:4].T)
    ours = zarr.open_array(tmp_path / "a")
    assert (ours[:].tolist(), ours.metadata.zarr_format) == (
        GRID[:4].T.tolist(), options["zarr_format"]
    )  # fmt: skip
    assert os.listdir(tmp_path) == ["a"]


@pytest.mark.parametrize(
    "values", [GRID > 4, GRID * 1j, GRID[:0], GRID[:, :0], np.array(3), -np.zeros(3, ">f4")]
)
def test_round_trips(reference, tmp_path, values):
    sh.save(f"{tmp_path}/a.ZARR/", values)
    native = values.astype(values.dtype.newbyteorder("="))
    for read in (zarr.open_array(tmp_path / "a.ZARR")[...], sh.load(tmp_path / "a.ZARR")):
        np.testing.assert_array_equal(np.asarray(read), native, strict=True)
        assert np.asarray(read).tobytes() == native.tobytes()


@pytest.mark.parametrize("version", [2, 3])
def test_arrays_in_a_group(reference, tmp_path, version):
    zarr.open_group(path := tmp_path / "g.zarr", zarr_format=version)["old"] = GRID
    sh.save(path / "new", sh.load(path / "old") + 1)
    assert np.array_equal(zarr.open_group(path)["new"][:], GRID + 1)
    with pytest.raises(ValueError, match=r"is a Zarr group.*\['new', 'old'\]"):
        sh.load(path)
    with pytest.raises(FileExistsError, match="is a Zarr group"):
        sh.save(path, GRID)


def test_refusals(reference, tmp_path, monkeypatch):
    (folder := tmp_path / "mine.zarr").mkdir()
    (folder / "thesis.txt").write_text("all of it")
    (tmp_path / "file.zarr").write_text("text")
    zarr.create_array(tmp_path / "half.zarr", shape=(2,), dtype="f2")
    zarr.open_group(tmp_path / "group", zarr_format=2)
    zarr.consolidate_metadata(tmp_path / "group")
    sh.save(tmp_path / "cut.zarr", GRID)
    os.truncate(tmp_path / "cut.zarr/c/0/0", 20)
    before = sorted(tmp_path.rglob("*"))
    for name, error, text in [
        ("mine.zarr", FileExistsError, "is a folder"),
        ("file.zarr", FileExistsError, "is a file"),
        ("group/a", ValueError, "consolidated"),
        ("half.zarr/a.zarr", ValueError, "inside a Zarr array"),
        ("missing/a.zarr", FileNotFoundError, r"missing/a\.zarr"),
    ]:
        with pytest.raises(error, match=text):
            sh.save(tmp_path / name, GRID)
    for name, error, text in [
        ("mine.zarr", ValueError, "not a Zarr array"),
        ("half.zarr", TypeError, "float16 is not supported"),
        ("cut.zarr", ValueError, "truncated or damaged"),
        ("missing.zarr", FileNotFoundError, r"missing\.zarr"),
    ]:
        with pytest.raises(error, match=text):
            sh.load(tmp_path / name)
    with pytest.raises(ValueError, match="mmap_mode"):
        sh.load(tmp_path / "cut.zarr", "r")
    monkeypatch.setitem(sys.modules, "zarr", None)
    for call in (sh.load, lambda path: sh.save(path, GRID)):
        with pytest.raises(sh.TargetUnavailableError, match="pip install zarr"):
            call(tmp_path / "cut.zarr")
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("natural", [((1, 3, 1), (7,)), ((5,), (2, 5)), ((5,), (7,))])
def test_no_two_boxes_share_a_chunk_and_a_late_one_does_nothing(tmp_path, monkeypatch, natural):
    monkeypatch.setattr(zarr_sink, "_CHUNK_BYTES", 112)
    with zarr_sink.replacing_zarr(str(tmp_path / "a"), GRID.shape, GRID.dtype) as sink:
        sink.lay_out(lambda: natural)
        places = list(boxes.places(sink.chunks))
        for box in (boxes.box_of(sink.chunks, place) for place in [*places, places[0]]):
            sink.write(box, GRID[boxes.slices_of(box)])
    with pytest.raises(FileNotFoundError, match="a worker cannot see the folder"):
        sink.write(WHOLE, -GRID)
    written = zarr.open_array(tmp_path / "a")
    assert np.array_equal(written[:], GRID)
    assert np.prod(written.chunks) * 8 <= 2 * 112
    assert os.listdir(tmp_path) == ["a"]


@pytest.mark.parametrize("options", FORMATS[1:])
@pytest.mark.parametrize("value", [0, -1], ids=["removed", "rewritten"])
def test_a_change_by_someone_else_is_seen(tmp_path, options, value):
    theirs = zarr.create_array(tmp_path / "a", data=GRID, **options)
    source = ZarrSource(str(tmp_path / "a"))
    assert np.array_equal(source.read(((1, 4), (2, 7))), GRID[1:4, 2:])
    theirs[4:] = value
    with pytest.raises(OSError, match="has changed"):
        source.read(WHOLE)
