"""`vmap` of a random program agrees with running it on each set of inputs."""

import pytest
from numpy.testing import assert_array_equal

import shoal as sh
from shoal.testing import random_programs

LANES = 3


def _on_inputs(program, inputs):
    """The program's exact outputs, with `inputs` in place of the lines that they are keyed by."""
    names = dict(random_programs.NAMES)
    for line in program.needed():
        source = program.lines[line].replace("sh.evaluate(", "sh.materialize(")
        names[f"v{line}"] = inputs[line] if line in inputs else eval(source, names)
    return [names[f"v{n}"] for n in program.outputs if "rounded_sum" not in program.lines[n]]


@pytest.mark.parametrize("seed", range(30))
def test_agrees_with_a_loop(seed, target):
    program = random_programs.random_graph(seed, limit=500)
    given = [n for n in program.needed() if program.lines[n].startswith("given(")]
    with sh.target("reference"):
        first = {n: eval(program.lines[n], random_programs.NAMES) for n in given[:: 1 + seed % 2]}
        lanes = [{n: sh.roll(x, lane) for n, x in first.items()} for lane in range(LANES)]
        expected = [sh.stack(x) for x in zip(*(_on_inputs(program, lane) for lane in lanes))]
        stacked = {n: sh.to_numpy(sh.stack([lane[n] for lane in lanes])) for n in first}
    found = sh.vmap(lambda inputs, _: _on_inputs(program, inputs))(stacked, sh.arange(LANES))
    for got, right in zip(found, expected, strict=True):
        assert_array_equal(sh.to_numpy(got), sh.to_numpy(right), strict=True)
