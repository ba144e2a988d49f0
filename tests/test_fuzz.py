"""The fuzzer passes what is right, and catches, shrinks and groups what is wrong."""

import os
import pathlib
import runpy
import sys

import numpy as np
import pytest
from fuzz import arrays, functions, launches, oracle, worker
from fuzz.supervisor import Campaign, shrunk
from fuzz.worker import UNTRIED, Fault, Worker

import shoal as sh


class InProcess:
    """A worker that sees what a test has patched."""

    def run(self, case):
        return worker.answer(worker.run_script, str(case))


@pytest.mark.parametrize(
    ("family", "name", "count"),
    [(arrays, "reference", 40), (arrays, "cpu", 4), (functions, "cpu", 2), (launches, "cpu", 2)],
)
def test_right_answers_pass(family, name, count):
    for seed in range(count):
        case = family.generate(seed, name)
        fault = InProcess().run(case)
        assert fault is None, f"{fault.details}\n{case}"


def test_a_planted_fault_is_caught_shrunk_and_reported_once(monkeypatch, tmp_path):
    cases = [arrays.generate(seed, "reference") for seed in range(60)]
    cases = [case for case in cases if "'reflect'" in str(case) and "sh.pad" in str(case)]
    pad, campaign = sh.pad, Campaign(["reference"], 1, tmp_path, patience=60)
    with monkeypatch.context() as patch:
        patch.setattr(
            sh, "pad", lambda x, widths, mode: pad(x, widths, mode.replace("reflect", "symmetric"))
        )
        failing = [(case, fault) for case in cases if (fault := InProcess().run(case))]
        case, fault = max(failing, key=lambda pair: len(pair[0].statements.lines))
        for _ in range(2):
            campaign.record(InProcess(), "reference", case, fault)
        (script,) = tmp_path.iterdir()
        patch.setattr(sys, "path", sys.path.copy())
        with pytest.raises(AssertionError, match="wrong value"):
            runpy.run_path(str(script))
    assert script.read_text().count("\n    v") <= 3 < str(case).count("\n    v")
    assert "2 on reference: AssertionError in compare: wrong value" in campaign.summary()


def test_a_function_is_shrunk_to_the_statement_at_fault():
    def run(case):
        return Fault("planted", "") if "break" in str(case.function.body) else None

    case = next(case for seed in range(99) if run(case := functions.generate(seed, "cpu")))
    smallest, _ = shrunk(run, case, run(case))
    assert run(smallest) and len(str(smallest.function.body).splitlines()) <= 2
    assert len(str(case.function.body).splitlines()) > 6


def test_a_crash_or_a_hang_is_a_finding_and_the_run_goes_on(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(pathlib.Path(__file__).parent), prepend=os.pathsep)
    process = Worker(patience=1)
    try:
        assert process.run("import os; os._exit(3)") == Fault("crash", "exit code 3")
        assert process.run("import time; time.sleep(60)").kind == "hang"
        process.patience = 60
        assert process.run("from fuzz.targets import Untried; raise Untried") == UNTRIED
        assert process.run("pass") is None
    finally:
        process.stop()


def test_only_sums_and_math_functions_may_differ_in_their_last_bits():
    x = np.float32([0.1, 0.7, 3])
    for right in oracle.rounded("exp", x), oracle.rounded_sum(x[None], 0):
        oracle.compare([np.nextafter(np.asarray(right), 99)], [right], ["near"])
        with pytest.raises(AssertionError, match="wrong value"):
            oracle.compare([np.asarray(right) * 1.0001], [right], ["far"])
    for got, right in (np.nextafter(x, 99), x), (x * -0.0, x * 0.0), (x * np.nan, x):
        with pytest.raises(AssertionError, match="wrong value"):
            oracle.compare([got], [right], ["exact"])
