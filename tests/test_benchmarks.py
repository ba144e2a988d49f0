"""The benchmarks give the right answers on Shoal, and their report hides nothing."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest

from benchmarks.__main__ import main
from benchmarks.cluster import command, files, model, speed
from benchmarks.libraries import LIBRARIES, SHOALS, outputs
from benchmarks.processes import MissingLibraryError, Runner
from benchmarks.results import Failure, Results, Row, Timing, load, mean_speed
from benchmarks.table import markdown
from benchmarks.workload import Host, Workload, WrongAnswerError
from benchmarks.workloads import GROUPS, WORKLOADS

TINY = 0.001


@pytest.mark.parametrize("library", SHOALS)
@pytest.mark.parametrize("name", WORKLOADS)
def test_workload_agrees_with_its_oracle(name: str, library: str) -> None:
    workload = WORKLOADS[name]
    inputs = workload.inputs(TINY)
    answers = outputs(LIBRARIES[workload.oracle]("cpu"), workload.program, inputs)
    results = outputs(LIBRARIES[library]("cpu"), workload.program, inputs)
    workload.check(results, answers)
    assert [x.dtype for x in results] == [x.dtype for x in answers]
    # Timed calls reuse their inputs, so a workload must not write to them.
    assert all(map(np.array_equal, inputs, workload.inputs(TINY)))


@pytest.mark.long
@pytest.mark.parametrize("workload", GROUPS[0].workloads, ids=lambda each: each.name)
def test_core_workload_is_right_on_webgpu(workload: Workload) -> None:
    inputs = workload.inputs(TINY)
    answers = outputs(LIBRARIES[workload.oracle]("cpu"), workload.program, inputs)
    workload.check(outputs(LIBRARIES["shoal"]("webgpu"), workload.program, inputs), answers)


@pytest.mark.parametrize("wrong", [np.array([1, 2.001]), np.array([1, np.nan]), np.ones(3)])
def test_one_wrong_element_is_caught(wrong: Host) -> None:
    with pytest.raises(WrongAnswerError):
        WORKLOADS["blur"].check([wrong], [np.array([1.0, 2.0])])


def _results() -> Results:
    win = {"numpy": Timing(9, 9), "jax": Timing(90, 8), "shoal": Timing(50, 1)}
    loss = {"numpy": Timing(2, 2), "jax": Failure("too slow"), "shoal": Timing(70, 4)}
    rows = {"blur": Row("All", 10**6, 10**6, {**win}), "life": Row("All", 10**6, 0, {**loss})}
    return Results("a CPU", 1, rows, {}, {"torch.compile": "torch"}, {"read": 1e9, "copy": 1e9})


def test_report_shows_losses_failures_and_missing_peers() -> None:
    report = markdown(_results())
    for text in ("8.00x", "0.50x", "2.00x", "jax failed on life: too slow", "pip install torch"):
        assert text in report


def test_opencv_is_shown_but_sets_no_lead() -> None:
    results = _results()
    results.rows["blur"].cells["opencv"] = Timing(3, 0.25)
    report = markdown(results)
    assert "0.250 (3)" in report
    assert "8.00x" in report


def test_a_device_report_gives_the_share_of_its_bandwidth() -> None:
    report = markdown(dataclasses.replace(_results(), target="cuda", bandwidth={"copy": 4e9}))
    blur, life = (line for line in report.splitlines() if line.endswith("% |"))
    assert (blur.split()[-2], life.split()[-2]) == ("50%", "6%")
    assert "Memory copies at 4.0 GB/s" in report


def test_a_run_on_opencl(tmp_path: Path) -> None:
    saved = tmp_path / "run.json"
    options = ["--target=opencl", "--libraries=shoal-lazy", f"--scale={TINY}", f"--json={saved}"]
    assert main(["stack", *options]) == 0
    results = load([saved])
    assert results.machine.startswith("opencl")
    assert results.bandwidth["copy"] > 0
    assert isinstance(results.rows["stack"].cells["shoal-lazy"], Timing)


def test_a_peer_that_cannot_run_on_the_target_is_refused(
    capsys: pytest.CaptureFixture[str],
) -> None:
    with pytest.raises(SystemExit):
        main(["--target=opencl", "--libraries=jax"])
    assert "no library on opencl is named 'jax'" in capsys.readouterr().err


def test_there_is_no_mean_when_shoal_failed() -> None:
    rows = _results().rows
    rows["life"].cells["shoal"] = Failure("wrong")
    assert mean_speed(rows.values(), "shoal") is None


def test_later_files_win_and_scales_do_not_mix(tmp_path: Path) -> None:
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    _results().save(first)
    rerun = dataclasses.replace(_results(), rows={"life": Row("All", 1, 0, {"jax": Timing(5, 1)})})
    rerun.save(second)
    assert load([first, second]).rows["life"].speed("shoal") == 0.25
    dataclasses.replace(rerun, scale=2).save(second)
    with pytest.raises(ValueError, match="at scale 2"):
        load([first, second])


def test_a_saved_run_gives_the_same_report(
    tmp_path: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    saved = str(tmp_path / "run.json")
    assert main(["fir", "--libraries=numpy,shoal", f"--scale={TINY}", "--json", saved]) == 0
    report = capsys.readouterr().out
    assert load([Path(saved)]).rows["fir"].speed("shoal")
    assert main(["--from-json", saved]) == 0
    assert capsys.readouterr().out == report


def test_a_slow_cell_does_not_stop_the_next(tmp_path: Path) -> None:
    for name in ("fir", "blur"):
        workload = WORKLOADS[name]
        answers = outputs(LIBRARIES["numpy"]("cpu"), workload.program, workload.inputs(TINY))
        np.savez(tmp_path / f"{name}.npz", *answers)
    cells = dict(Runner("numpy", "cpu", TINY, tmp_path, limit=0.01).cells(["fir", "blur"]))
    assert cells == dict.fromkeys(["fir", "blur"], Failure("not finished after 0.01 s"))


def test_a_missing_peer_is_named(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "jax.py").write_text("raise ModuleNotFoundError(name='jax')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(MissingLibraryError, match="jax"):
        list(Runner("jax", "cpu", TINY, tmp_path, limit=10).cells(["fir"]))


@pytest.mark.parametrize("name", speed.SPELLINGS)
def test_dask_and_map_overlap_both_give_the_answer(name, cluster, monkeypatch):
    monkeypatch.setattr(speed, "GRIDS", [(2, 1)])
    race = speed.race(name, cluster.client, TINY, calls=1)
    assert len(race.tried) == len(speed.SPELLINGS[name])
    assert race.tried[race.peer_setup] == min(race.tried.values())
    assert f"{race.peer_seconds / race.shoal_seconds:.1f}x" in command.speed_report([race])


@pytest.mark.parametrize("suffix", files.FORMATS)
def test_harris_from_file_to_file(suffix, cluster):
    passage = files.file_to_file(cluster.client, suffix, 200)
    assert (passage.restarts, passage.limits) == (0, [10**9] * 2)
    assert min(passage.peaks) > 50e6  # Python and Dask alone take more
    for change in ({"peaks": [1, 10**9 + 1]}, {"peaks": [1, 1], "restarts": 1}):
        assert command.files_report([dataclasses.replace(passage, **change)]).endswith("NO |")


@pytest.mark.parametrize("seam", [np.s_[50], np.s_[:, 140]])
def test_a_wrong_seam_in_a_file_is_caught(seam):
    image = np.random.default_rng(0).random((200, 200), np.float32)
    corners = speed.on_numpy(WORKLOADS["harris"].program, image)
    files.check(image, corners)
    corners[seam] += 1
    with pytest.raises(WrongAnswerError):
        files.check(image, corners)


def test_the_cost_model_is_checked_and_its_prediction_says_what_it_is(cluster):
    report = command.model_report(cluster.client, TINY, [model.Case(2048, 4, 1)], calls=1)
    assert "\n| 64 " in report
    assert "A prediction, not a measurement" in report


def test_the_cost_model_shares_only_the_work_of_workers():
    costs, work = model.Model(1, 2, 3, 4, 5, 6, 7), model.Work(1, 1, 10, 10, 10, 10)
    assert [costs.seconds(work, workers) for workers in (1, 10)] == [33 + 220, 33 + 22]


def test_a_mistake_is_found_before_a_cluster_starts(capsys):
    with pytest.raises(SystemExit):
        main(["--target", "dask", "blur"])
    assert "no part is named 'blur'" in capsys.readouterr().err
