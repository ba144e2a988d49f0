"""The suite fails a target that is wrong, and allows no more than a target declares."""

import dataclasses
import subprocess
import sys

import numpy as np
import pytest

import shoal as sh
from shoal.extend import Accuracy
from shoal.graph.node import MAP, REINDEX, SCAN
from shoal.targets.interface import Executable
from shoal.targets.reference import ReferenceTarget
from shoal.targets.vocabulary import operation_of
from shoal.testing import TargetSuite
from shoal.testing.__main__ import main
from shoal.testing.random_programs import random_stencils

CAUGHT = (AssertionError, pytest.fail.Exception)
SINGLE = np.dtype("float32")


class Rewritten(ReferenceTarget):
    """Changes the attr of each node."""

    def __init__(self, rewrite=lambda kind, attr: attr, **declared):
        super().__init__()
        self._rewrite = rewrite
        vars(self).update(declared)

    def prepare(self, graph):
        entries = [(kind, self._rewrite(kind, attr), *rest) for kind, attr, *rest in graph.entries]
        return super().prepare(graph._replace(entries=tuple(entries)))


class Scribbling(ReferenceTarget):
    """Its results are right, but it then uses its first input as scratch."""

    def prepare(self, graph):
        honest = super().prepare(graph)

        class Scribbler(Executable):
            def run(self, inputs, scalars, before_kernel=None):
                results = honest.run(inputs, scalars)
                inputs[0].to_host((1,), SINGLE)[0] = 99
                return results

        return Scribbler()


def run(target, test, *arguments):
    suite = TargetSuite()
    suite.programs = 4
    with target as suite._device:
        getattr(suite, f"test_{test}")(*arguments)


def computing(name, function):
    """Another definition of one operation on floats."""

    def rewrite(kind, op):
        if kind != MAP or op.name != name:
            return op
        return dataclasses.replace(
            op, reference=lambda *xs: (function if xs[0].dtype.kind == "f" else op.reference)(*xs)
        )

    return rewrite


def mirrored_wrongly(kind, axes):
    if kind != REINDEX:
        return axes
    return tuple(a._replace(mode="symmetric") if a.mode == "reflect" else a for a in axes)


def flushed(x):
    return np.where(abs(x) < np.finfo(x.dtype).tiny, x * 0, x)


def nudged(x, steps):
    return np.where(np.isfinite(x * 2) & (x != 0), x + steps * np.spacing(x), x)


@pytest.mark.parametrize(
    ("rewrite", "test"),
    [
        (mirrored_wrongly, ["every_boundary_mode"]),
        (mirrored_wrongly, ["random_programs", random_stencils]),
        (computing("round", lambda x: np.floor(x + 0.5)), ["every_operation_and_cast", SINGLE]),
        (computing("exp", lambda x: nudged(np.exp(x), 6)), ["every_operation_and_cast", SINGLE]),
        (computing("divide", lambda a, b: a * (1 / b)), ["fused_arithmetic_rounds_at_each_step"]),
        (computing("maximum", np.fmax), ["every_operation_and_cast", SINGLE]),
        (lambda kind, a: a._replace(axis=0) if kind == SCAN else a, ["scans", (67, 301), 1]),
    ],
)
def test_a_wrong_result_is_caught(rewrite, test):
    run(Rewritten(), *test)
    with pytest.raises(CAUGHT):
        run(Rewritten(rewrite), *test)


def test_a_changed_input_is_caught():
    with pytest.raises(AssertionError, match="Mismatched elements: 1 /"):
        run(Scribbling(), "inputs_are_left_as_they_were")


@pytest.mark.parametrize(
    ("name", "function", "enough", "too_little"),
    [
        ("divide", lambda a, b: nudged(a / b, 2), {"ulps": {"divide": 3}}, {"ulps": {"divide": 1}}),
        (
            "multiply",
            lambda a, b: flushed(a * b),
            {"flushes_subnormals": True},
            {"contracts": True},
        ),
        ("negative", lambda x: 0 - x, {"signed_zeros": False}, {"non_finite": False}),
        ("maximum", np.fmax, {"non_finite": False}, {"signed_zeros": False}),
    ],
)
def test_a_declared_difference_is_allowed_and_no_other(name, function, enough, too_little):
    test = "every_operation_and_cast", SINGLE
    declared = Rewritten(computing(name, function), accuracy=Accuracy(**enough))
    run(declared, *test)
    run(declared, "fused_arithmetic_rounds_at_each_step")
    with pytest.raises(AssertionError, match=f"{name} to float32"):
        run(Rewritten(computing(name, function), accuracy=Accuracy(**too_little)), *test)


@pytest.mark.parametrize(
    "test",
    [
        ["gathers"],
        ["masks"],
        ["vmap"],
        ["a_bad_index_names_its_line_and_spoils_nothing", 301],
        ["sorts_are_stable_with_nans_last"],
        ["fourier_transforms", 64],
    ],
)
def test_what_a_target_says_that_it_refuses_must_raise(test):
    refuses = frozenset({"gather", "sort", "argsort", "rfft", "irfft"})

    def refuse(kind, attr):
        if operation_of(kind, attr) in refuses:
            raise sh.UnsupportedError("not on this reference")
        return attr

    run(Rewritten(refuse, refuses=refuses), *test)
    with pytest.raises(pytest.fail.Exception, match="DID NOT RAISE"):
        run(Rewritten(refuses=refuses), *test)
    with pytest.raises(sh.UnsupportedError):
        run(Rewritten(refuse), *test)


def test_a_missing_dtype_must_raise():
    with pytest.raises(pytest.fail.Exception, match="DID NOT RAISE"):
        run(Rewritten(dtypes=(SINGLE,)), "every_operation_and_cast", np.dtype("float64"))


def test_the_command_gives_pytests_report_and_status(capfd):
    assert main(["reference", "-q", "-k", "scans"]) == 0
    assert "3 passed" in capfd.readouterr().out
    with pytest.raises(SystemExit, match="2"):
        main(["abacus"])
    assert "no target is named 'abacus'" in capfd.readouterr().err


def test_without_pytest_it_says_what_to_install():
    program = "import sys; sys.modules['pytest'] = None; import shoal.extend, shoal.testing"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "pip install 'shoal[testing]'" in done.stderr
