"""Seeded random programs, written as lines of Python against the public interface.

A failure prints as a program that can be pasted into a test. Every line has one right answer, bit
for bit, except for the float sums that end a program: sums that feed other lines add small whole
numbers, which no order can round, and the sign of a zero from min or max is cleared.
"""

from shoal.testing.random_programs.graphs import random_graph
from shoal.testing.random_programs.program import NAMES, Program, differing, disagreement, given
from shoal.testing.random_programs.stencils import random_stencils

__all__ = [
    "NAMES",
    "Program",
    "differing",
    "disagreement",
    "given",
    "random_graph",
    "random_stencils",
]
