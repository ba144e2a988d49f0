"""Cases that simulate a streaming program as a circuit, against `cpu`."""

from typing import NamedTuple

import random_streams

from fuzz.arrays import Statements
from fuzz.targets import entered
from shoal.runtime.blame import blaming
from shoal.testing.random_programs import Program

_SCRIPT = '''\
from fuzz.streams import check

lines = """
{lines}
"""
check(lines, outputs={outputs}, seed={seed})
'''


class StreamCase(NamedTuple):
    statements: Statements
    seed: int

    def __str__(self):
        lines, outputs = self.statements
        return _SCRIPT.format(lines="\n".join(lines), outputs=outputs, seed=self.seed)

    def simpler(self):
        return (self._replace(statements=each) for each in self.statements.simpler())


def generate(seed, target):
    lines, outputs = random_streams.random_stream(seed)
    lines = tuple(f"v{n} = {line}" for n, line in enumerate(lines))
    return StreamCase(Statements(lines, tuple(f"v{n}" for n in outputs)).pruned(), seed)


def check(lines, outputs, seed):
    values = dict(line[1:].split(" = ", 1) for line in lines.strip().splitlines())
    numbered = tuple(values.get(str(n), "") for n in range(max(map(int, values)) + 1))
    program = Program(numbered, tuple(int(name[1:]) for name in outputs))
    # The frames go in beneath the runtime, which would otherwise unwrap a refusal.
    with entered("fpga", seed), entered("reference", seed), blaming({}):
        stalls = [0.1, 0.3, 0.7][seed % 3]
        problem = random_streams.disagreement(program, simulator="ghdl", stalls=stalls, seed=seed)
    assert problem is None, f"wrong value: {problem}"
