import json

import numpy as np

import shoal as sh


def test_explain_runs_nothing_and_shows_lines_bytes_and_reasons():
    a = sh.asarray(np.ones((100, 100)))
    with sh.profile() as p:
        doubled = a * 2
        explanation = sh.explain(sh.sqrt(doubled @ a))
    assert (p.launches, p.compiles) == (0, 0)
    first, product, last = explanation.kernels
    assert (first.bytes_read, first.bytes_written) == (80_000, 80_000)
    assert first.lines[0].endswith("test_inspection.py:11: doubled = a * 2")
    assert "matmul" in product.source
    assert "sqrt" in last.source
    assert "stored because matmul reads it" in str(explanation)


def test_profile_counts_and_saves_a_timeline(tmp_path):
    with sh.profile() as p:
        x = sh.asarray(np.ones(1000))
        y = sh.evaluate(x + x)
        sh.to_numpy(y)
    assert (p.launches, p.bytes_copied, p.peak_bytes) == (1, 16_000, 24_000)
    assert "launch" in str(p)
    p.save(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events if event["cat"] == "launch"] == ["add"]


def test_evaluating_on_another_target_leaves_the_original_pending():
    y = sh.asarray([1, 2]) * 3
    moved = sh.evaluate(y, target="reference")
    assert (moved.device.name, moved.tolist()) == ("reference", [3, 6])
    assert len(sh.explain(y).kernels) == 1
