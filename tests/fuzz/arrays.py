"""Cases that run an array program, against NumPy."""

import random
import re
from typing import NamedTuple

import numpy as np

from fuzz.writers import StencilWriter, WideWriter

_UNTRACED = ["together"] * 5 + ["singly"] * 3 + ["threads"]
_TRACED = ["jit"] * 3 + ["vmap", "vmap", "jit_vmap", "loop", "jit_loop", "while_loop", "lazy_loop"]
_LIMITS = {
    "cpu": [60, 600, 600] + [6000] * 8 + [70_000] * 3 + [600_000],
    "dask": [60, 500, 500],
    "dask-cluster": [60, 500],
}
_NAME = re.compile(r"\bv\d+\b")
_IMPORTS = """\
from fuzz.oracle import assigned, at, cast, copied, rounded, rounded_sum, whole
from fuzz.ways import check
from numpy import s_ as s
"""
_SCRIPT = """

def program(sh, {parameters}):
{body}
    return [{outputs}]


inputs = [{inputs}]  # seed, shape, dtype, layout
check(program, inputs, way={way!r}, target={target!r}, seed={seed}{more})
"""


class Statements(NamedTuple):
    """Lines of Python, most of which define a name `v<n>`, and the names that are results."""

    lines: tuple
    outputs: tuple

    def pruned(self):
        """Without the definitions that nothing reads."""
        kept, wanted = [], set(self.outputs)
        for line in reversed(self.lines):
            name, _ = _definition(line)
            if name is None or name in wanted:
                kept.append(line)
                wanted.update(_NAME.findall(line))
        return Statements(tuple(reversed(kept)), self.outputs)

    def simpler(self):
        yield from (each for each in map(Statements.pruned, self._edits()) if each != self)

    def _edits(self):
        lines, outputs = self
        if len(outputs) > 1:
            yield from (Statements(lines, (name,)) for name in outputs)
            yield from (
                Statements(lines, outputs[:n] + outputs[n + 1 :]) for n in range(len(outputs))
            )
        for n, (name, _) in enumerate(map(_definition, lines)):
            if name and (name,) != outputs:
                yield Statements(lines[: n + 1], (name,))
        for n in reversed(range(len(lines))):
            (name, value), before, after = _definition(lines[n]), lines[:n], lines[n + 1 :]
            if name is None:
                yield Statements(before + after, outputs)
                continue
            for operand in dict.fromkeys(_NAME.findall(value)):
                yield Statements(
                    before + _renamed(after, name, operand), _renamed(outputs, name, operand)
                )
        yield from (self.edited(*edit) for edit in _shorter_texts("\n".join(lines)))

    def edited(self, pattern, replacement):
        return self._replace(lines=tuple(re.sub(pattern, replacement, line) for line in self.lines))


def _definition(line):
    found = re.match(r"(v\d+) = (.*)", line)
    return found.groups() if found else (None, None)


def _renamed(lines, old, new):
    return tuple(re.sub(rf"\b{old}\b", new, line) for line in lines)


def _shorter_texts(text):
    """Patterns and their replacements: plain layouts, fewer terms, and smaller numbers."""
    yield r"'(borrowed|transposed|strided|reversed|broadcast)'", "'owned'"
    for term in dict.fromkeys(re.findall(r" \+ (?:sh\.shift\(.*?'\)|v\d+\[[^]]*\]) \* \d", text)):
        yield re.escape(term), ""
    for extent in _extents(text):
        for smaller in sorted({2, extent // 2, extent - 1 - extent // 8}):
            if 1 < smaller < extent:
                yield _number(extent), str(smaller)


def _extents(text):
    shapes = " ".join(re.findall(r"\(\d+, (\(.*?\)), '", text))
    return sorted(set(map(int, re.findall(r"\d+", shapes))), reverse=True)


def _number(value):
    return rf"(?<![\w.]){value}\b"


def _variations(text, rng):
    """Edits that compiled code takes as arguments. Numbers below 5 keep results exact, and stay."""
    edits = [(r"(sh\.shift\(v\d+, \()-?\d+", rf"\g<1>{rng.randint(-9, 9)}")]
    for n in {*_extents(text), *map(int, re.findall(r"(\d+):", text))} - set(range(5)):
        edits += [
            (_number(n), str(rng.choice([n - 1, n + 1, rng.randint(1, 2 * n)]))) for _ in "ab"
        ]
    edits = sorted(edit for edit in edits if re.search(edit[0], text))
    return tuple(rng.sample(edits, min(len(edits), 3)))


class ArrayCase(NamedTuple):
    statements: Statements
    way: str
    target: str
    seed: int
    variations: tuple  # edits, each of which makes a program that meets the first one's caches

    def __str__(self):
        varied = (self.statements.edited(*edit) for edit in self.variations)
        later = (self._script(each, ", may_skip=True") for each in varied)
        return "".join([_IMPORTS, self._script(self.statements), *later])

    def _script(self, statements, more=""):
        given = [re.match(r"(v\d+) = given(.*)", line) for line in statements.lines]
        body = [line for line, is_input in zip(statements.lines, given) if not is_input]
        return _SCRIPT.format(
            parameters=", ".join(found[1] for found in given if found),
            body="\n".join(f"    {line}" for line in body),
            outputs=", ".join(statements.outputs),
            more=more,
            inputs=", ".join(found[2] for found in given if found),
            **self._asdict(),
        )

    def simpler(self):
        if self.variations:
            yield self._replace(variations=())
        for edit in self.variations:
            yield self._replace(statements=self.statements.edited(*edit), variations=())
            yield self._replace(variations=(edit,))
        if self.way != "together":
            yield self._replace(way="together")
        if self.seed:
            yield self._replace(seed=0)  # the target's usual settings
        yield from (self._replace(statements=each) for each in self.statements.simpler())


def generate(seed, target):
    rng = random.Random(seed)
    pick = rng.choice
    way, limit = pick(_UNTRACED + _TRACED), pick(_LIMITS.get(target, [600, 6000, 6000, 70_000]))
    writer = pick([WideWriter] * 4 + [StencilWriter])
    with np.errstate(all="ignore"):
        lines, outputs = writer(seed, limit, target == "webgpu-portable", way in _TRACED).write()
    statements = Statements(lines, tuple(f"v{n}" for n in outputs)).pruned()
    variations = _variations("\n".join(statements.lines), rng) if rng.random() < 0.5 else ()
    return ArrayCase(statements, way, target, seed, variations)
