"""The whole suite, and its random programs."""

import itertools
from collections.abc import Callable

import pytest

import shoal as sh
from shoal.testing.numbers import NumberTests
from shoal.testing.random_programs import Program, disagreement, random_graph, random_stencils
from shoal.testing.running import RunningTests
from shoal.testing.shapes import ShapeTests

_MAX_SEEDS_PER_PROGRAM = 100


class TargetSuite(ShapeTests, RunningTests, NumberTests):
    """The tests that every target must pass, for pytest to collect from a subclass.

    `target` is anything that `sh.target` takes, and `programs` is the number of random programs
    of each kind. The tests follow the target's own account of its dtypes, operations and accuracy.
    What it lacks must raise `UnsupportedError`, so nothing is skipped.

    >>> from shoal.testing import TargetSuite
    >>> class TestMyTarget(TargetSuite):
    ...     target = "reference"
    """

    programs = 10

    @pytest.mark.parametrize("generate", [random_graph, random_stencils])
    def test_random_programs(self, generate: Callable[[int], Program]) -> None:
        candidates = map(generate, range(self.programs * _MAX_SEEDS_PER_PROGRAM))
        chosen = list(itertools.islice(filter(self._has_one_answer, candidates), self.programs))
        assert chosen, "no random program is within this target's dtypes and operations"
        for program in chosen:
            problem = disagreement(program, [self._device])
            assert problem is None, f"{problem}\n{program}"

    def _has_one_answer(self, program: Program) -> bool:
        """Whether the target claims to give NumPy's bits at every line."""
        with sh.target("reference"):
            return all(map(self._is_exact, program.steps()))
