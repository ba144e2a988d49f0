"""Evaluating on `fpga`."""

import functools

import numpy as np
import pytest
from circuit_frames import stream_frames

import shoal as sh
from shoal.targets.fpga import tools
from shoal.targets.registry import survey

SAMPLES = np.random.default_rng(0).integers(-1000, 1000, (3, 24), np.int32)


def difference(length=24, target="fpga"):
    x = sh.parameter((length,), sh.int32)
    return sh.compile([x], x - sh.shift(x, 1), target=target)


def differences(samples):
    return np.diff(samples, prepend=samples[..., :1])


@pytest.fixture
def kept_builds(tmp_path, monkeypatch):
    """An empty cache, and the back end of Debian's GHDL that makes executables to keep in it."""
    monkeypatch.setenv("SHOAL_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("GHDL_BACKEND", "llvm")
    monkeypatch.setattr(tools, "_version_at", functools.cache(tools._version_at.__wrapped__))


def test_it_describes_itself():
    target = sh.target("fpga")
    assert target in sh.targets() and target.is_emulated and "GHDL" in target.description
    assert sh.float32 in target.dtypes and sh.float64 not in target.dtypes


def test_a_program_is_built_once_and_profiled(kept_builds):
    program = difference()
    with sh.profile() as profile:
        results = [program(frame) for frame in SAMPLES]
    assert (profile.compiles, profile.launches) == (1, 3)
    assert results[0].device is sh.target("fpga")
    np.testing.assert_array_equal([sh.to_numpy(each) for each in results], differences(SAMPLES))


def test_frames_follow_with_no_gap_and_stalls_change_only_the_time():
    program, frames = difference(), [[frame] for frame in SAMPLES]
    (steady,), clocks = stream_frames(program, frames)
    (stalled,), more_clocks = stream_frames(program, frames, stalls=0.5, seed=3)
    np.testing.assert_array_equal([steady, stalled], [differences(SAMPLES)] * 2)
    assert clocks == program.report().latency + SAMPLES.size
    assert more_clocks > 2 * SAMPLES.size


def test_a_large_input_goes_through_verilator():
    samples = np.random.default_rng(1).integers(-(2**31), 2**31, 1_000_000, np.int32)
    with sh.profile() as profile:
        result = sh.to_numpy(difference(samples.size)(samples))
    np.testing.assert_array_equal(result, differences(samples))
    assert "Verilator" in str(profile)


def test_new_scalars_give_new_results_and_soon_share_a_circuit(kept_builds):
    x = sh.asarray(SAMPLES[0], device="fpga")
    with sh.profile() as profile:
        for k in (2, 3, 2, 4, 5, 6, -7, 8):
            np.testing.assert_array_equal(sh.to_numpy((x ^ k) + 1), (SAMPLES[0] ^ k) + 1)
    assert profile.compiles == 4


def test_a_new_table_gives_a_new_result():
    indices = np.array([3, 0, 2, 2, 1], np.uint8)
    for table in SAMPLES[:2, :4]:
        found = sh.asarray(table, device="fpga")[sh.asarray(indices, device="fpga")]
        np.testing.assert_array_equal(sh.to_numpy(found), table[indices])


def test_an_index_out_of_bounds_names_its_line():
    table, indices = (sh.asarray(each, device="fpga") for each in (SAMPLES[0, :4], [1, -9, 2]))
    with pytest.raises(IndexError, match=r"(?s)index -9 is out of bounds.*table\[indices\]"):
        sh.to_numpy(table[indices])


def test_jit_follows_its_floats():
    above = sh.jit(lambda x, level: x > level)
    samples = SAMPLES[0].astype(np.float32)
    for level in (0.5, -300.0, 700.25, 20.0, 400.0):
        found = above(sh.asarray(samples, device="fpga"), level)
        np.testing.assert_array_equal(sh.to_numpy(found), samples > level)


def test_strided_and_bool_arguments():
    x, mask = sh.parameter((8, 3), sh.int32), sh.parameter((8, 3), sh.bool)
    negate = sh.parameter((), sh.bool)
    outputs = sh.where(mask ^ negate, x, 0), x > 0
    samples = SAMPLES[:, ::3].T
    found = sh.compile([x, mask, negate], outputs, target="fpga")(samples, samples % 2 == 0, True)
    np.testing.assert_array_equal(sh.to_numpy(found[0]), np.where(samples % 2, samples, 0))
    np.testing.assert_array_equal(sh.to_numpy(found[1]), samples > 0, strict=True)


def test_without_ghdl_all_but_running_works(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    program, x = difference(), sh.asarray(SAMPLES, device="fpga")
    assert "entity" in program.source and "entity" in sh.explain(x + 1).kernels[0].source
    assert program.export(tmp_path) and program.report().latency > 0
    assert "ghdl-llvm" in str(survey()["fpga"])
    with pytest.raises(sh.TargetUnavailableError, match="apt install ghdl-llvm"):
        program(SAMPLES[0])
    for found, expected in [
        (x.copy(), SAMPLES),
        (x[1], SAMPLES[1]),
        (x[:0] * 2, SAMPLES[:0]),
        (sh.full((2, 3), 1.5, device="fpga"), np.full((2, 3), 1.5)),
        (sh.jit(lambda x: x)(x), SAMPLES),
    ]:
        np.testing.assert_array_equal(sh.to_numpy(found), expected, strict=True)


@pytest.mark.parametrize("use", ["call", "source", "export", "report", "evaluate", "explain"])
def test_what_cannot_stream_names_its_line(use, tmp_path):
    x = sh.parameter((24,), sh.int32)
    program = sh.compile([x], sh.sort(x), target="fpga")
    lazy = sh.sort(sh.asarray(SAMPLES[0], device="fpga"))
    uses = {
        "call": lambda: program(SAMPLES[0]),
        "source": lambda: program.source,
        "export": lambda: program.export(tmp_path),
        "report": program.report,
        "evaluate": lambda: sh.to_numpy(lazy),
        "explain": lambda: sh.explain(lazy),
    }
    with pytest.raises(sh.UnsupportedError, match=r"(?s)sort.*test_fpga_target.py:\d+: .*sh.sort"):
        uses[use]()


@pytest.mark.parametrize(
    "option", [{"simulator": "x"}, {"stalls": 1}, {"stalls": "a"}, {"seed": -1}]
)
def test_bad_options(option):
    with pytest.raises(ValueError, match=f"target: {next(iter(option))} must be"):
        sh.target("fpga", **option)
