"""Seeded random scalar functions over the subset that kernels take, with Python as the oracle.

A case prints as a module that can be pasted into a test. A wide case computes with Python's ints
and floats, and a narrow one with NumPy's int32 and float32. Every function ends, raises nothing and
has one right answer, bit for bit. `make fuzz` tries many seeds, and shrinks what fails.
"""

import itertools
import linecache
import math
import random
import re
import textwrap
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

import shoal as sh

# In a template, <kind> is a random tree of that kind, and $name is one random choice for the whole
# template. INT and FLOAT convert to the case's types. Products and stores keep integers small.
LEAVES = {
    "int": ["$i", "$i", "$i", "INT($whole)", "INT($k)"],
    "float": ["$f", "$f", "$f", "FLOAT($real)"],
    "bool": ["$p", "($i $compare $whole)", "($f $compare $real)", "($i % 2 == 0)", "$truth"],
}
EXPRESSIONS = {
    "int": [
        "(<int> + <int>)", "(<int> - <int>)", "($whole - <int>)", "(-<int>)", "(~<int>)",
        "(<int> * <int> % $modulus)", "(<int> // $divisor)", "(<int> % $divisor)",
        "(<int> // (<int> or INT(3)))", "(<int> % (<int> or INT(-3)))", "((<int> % 9) ** 2)",
        "(<int> $bitwise <int>)", "(<int> $shift (<int> & 3))", "(<int> $logical <int>)",
        "$extreme(<int>, <int>)", "$extreme(<int>, <int>, <int>)", "abs(<int>)", "INT(<bool>)",
        "(<int> if <bool> else <int>)", "(INT($round($f)) if -999 < $f < 999 else <int>)",
        "INT(table[<int> % 8 - 4])", "(<int>, <int>)[$end]", "CALL(<int>, <float>, <bool>)[0]",
    ],
    "float": [
        "(<float> $arithmetic <float>)", "(<float> $arithmetic <float>)", "(-<float>)",
        "(<float> $arithmetic $real)", "($real $arithmetic <float>)", "(<float> * $whole)",
        "(<float> $division (<float> or FLOAT(1.5)))", "(<float> $division $divisor)",
        "FLOAT(<int>)", "FLOAT(<int> / $divisor)", "FLOAT(<int> * <float>)", "abs(<float>)",
        "$extreme(<float>, <float>)", "FLOAT(math.sqrt(abs(<float>)))",
        "(<float> if <bool> else <float>)", "CALL(<int>, <float>, <bool>)[1]",
    ],
    "bool": [
        "(<int> $compare <int>)", "(<float> $compare <float>)", "(<int> $compare <float>)",
        "(<int> $compare <int> $compare <int>)", "(<float> < <float> <= <float>)",
        "(<bool> $logical <bool>)", "(<bool> and <bool> or <bool>)", "(<bool> $bitwise <bool>)",
        "(not <bool>)", "(not <int>)", "bool(<float>)", "math.isnan(<float>)",
        "(0 <= $i < 4 and table[$i] > <int>)",
    ],
}  # fmt: skip
SIMPLE = [
    "$i = <int> % 201 - 100", "$i = <int> % $modulus", "$i += <int> % 7", "$i //= $divisor",
    "$f = <float>", "$f = <float>", "$f $arithmetic= <float>", "$p = <bool>",
    "i0, i1 = i1, i0", "f0, (f1, $p) = f1, (<float>, <bool>)",
    "$i, $f = CALL(<int>, <float>, <bool>)",
    "table[<int> % 4] = <int> % 100", "table[$end] -= <int> % 5",
    "if <bool>:\n    return <result>",
]  # fmt: skip
JUMPS = ["if <bool>:\n    break", "if <bool>:\n    continue"]
BRANCHES = [
    "if <bool>:\n<block>",
    "if <bool>:\n<block>\nelse:\n<block>",
    "if <int>:\n<block>\nelif <bool>:\n<block>\nelse:\n<block>",
]
LOOPS = [
    "for $k in range($count):\n<body>",
    "for $k in range(<int> % 5):\n<body>",
    "for $k in range(<int> % 4 - 2, <int> % 7, $step):\n<body>",
    "for $k in range(<int> % 6, -2, -$step):\n<body>",
    "$n = 0\nwhile $n < 4 and <bool>:\n    $n += 1\n<body>",
    "$n = <int> % 5\nwhile True:\n    $n -= 1\n    if $n < 0:\n        break\n<body>",
]
CHOICES = {
    "i": "i0 i1 i2", "f": "f0 f1 f2", "p": "p0 p1", "k": "k0 k1", "truth": "True False",
    "whole": "0 1 2 3 -1 -4 7 25", "real": "0.0 1.0 0.5 -2.0 0.1 -3.7 1e3", "end": "0 1 -1",
    "divisor": "1 2 3 8 -1 -2 -5", "modulus": "64 101 -37", "count": "0 1 3 4", "step": "1 2 3",
    "compare": "< <= > >= == !=", "arithmetic": "+ - *", "division": "/ / // %",
    "bitwise": "& | ^", "shift": "<< >>", "logical": "and or", "extreme": "min max",
    "round": "int round math.floor math.ceil",
}  # fmt: skip
RESULTS = {"int": "<int>", "float": "<float>", "pair": "<int> % 101, <float>"}
# What a function returns at its end, so that most of what it did is seen.
_INTS = "i0 + 3 * i1 + 5 * i2 + INT(p0) - 2 * INT(p1) + INT(table[0] - table[3])"
ENDINGS = {
    "int": f"{_INTS} + INT(f0 < f1) + 2 * INT(f2 > 1)",
    "float": f"f0 + f1 / 3 - f2 + FLOAT({_INTS})",
    "pair": f"({_INTS}) % 101, f0 - f1 + f2",
}
FUNCTION = """\
@sh.{decorator}
def {name}(i0, f0, p0):
    i1, i2, f1, f2, p1, k0, k1 = i0 // 3, INT(2), f0 * f0, FLOAT(0.25), False, 0, 1
    table = sh.local_array(4, sh.{integer})
    table[0], table[1], table[2], table[3] = i0, 1, -2, i1
{body}
    return {ending}
"""
KERNEL = """\
@sh.kernel
def each(n, i, f, p, out):
    out[n] = function(i[n], f[n], p[n])
"""
_PLAIN_PYTHON = SimpleNamespace(
    kernel=lambda function: function,
    vectorize=lambda function: function,
    local_array=lambda length, dtype: [None] * length,
    int32=None,
    int64=None,
)
_files = itertools.count()


class Tree(NamedTuple):
    kind: str
    parts: tuple  # text and trees. A block's are statements

    def __str__(self):
        if self.kind == "block":
            return textwrap.indent("\n".join(map(str, self.parts)) or "pass", "    ")
        return "".join(map(str, self.parts))

    def simpler(self):
        """Each tree that is one step smaller."""
        if self.kind in LEAVES and len(self.parts) > 1:
            yield Tree(self.kind, (self.kind[0].replace("b", "p") + "0",))
        for n, part in enumerate(self.parts):
            if isinstance(part, str):
                continue
            before, after = self.parts[:n], self.parts[n + 1 :]
            if self.kind == "block":
                blocks = [each.parts for each in part.parts if getattr(each, "kind", 0) == "block"]
                yield from (Tree("block", before + inner + after) for inner in [(), *blocks])
            elif part.kind == self.kind:
                yield part
            yield from (Tree(self.kind, (*before, each, *after)) for each in part.simpler())


class Writer:
    simple, expressions = SIMPLE, EXPRESSIONS

    def __init__(self, rng, result, can_call):
        self.rng, self.result, self.can_call = rng, result, can_call

    def block(self, depth, is_in_loop=False):
        templates = self.simple + JUMPS * 2 * is_in_loop + (BRANCHES * 2 + LOOPS) * (depth > 0)
        count = self.rng.randint(1, 3 + depth)
        statements = [self.fill("statement", templates, depth, is_in_loop) for _ in range(count)]
        return Tree("block", tuple(statements))

    def fill(self, kind, templates, depth, is_in_loop=False):
        text = self.rng.choice([each for each in templates if self.can_call or "CALL" not in each])
        text = text.replace("<result>", RESULTS[self.result]).replace("$n", f"n{depth}")
        for name in sorted(CHOICES, key=len, reverse=True):
            text = text.replace(f"${name}", self.rng.choice(CHOICES[name].split()))
        parts = re.split(r"<(int|float|bool|block|body)>", text)
        for n in range(1, len(parts), 2):
            if parts[n] in LEAVES:
                below = self.rng.randint(0, 3 if kind == "statement" else depth) - 1
                table = LEAVES if below < 0 else self.expressions
                parts[n] = self.fill(parts[n], table[parts[n]], below)
            else:
                parts[n] = self.block(depth - 1, is_in_loop or parts[n] == "body")
        return Tree(kind, tuple(parts))


class Case(NamedTuple):
    seed: int
    is_narrow: bool
    result: str
    callee: Tree
    body: Tree

    def __str__(self):
        integer, real = (dtype.__name__ for dtype in self.dtypes())
        functions = [
            FUNCTION.format(
                decorator=decorator, name=name, integer=integer, body=body, ending=ENDINGS[result]
            )
            for decorator, name, body, result in [
                ("kernel", "callee", self.callee, "pair"),
                ("vectorize", "function", self.body, self.result),
            ]
        ]
        text = "\n".join([*functions["CALL" not in functions[1] :], KERNEL])
        to_int, to_float = (f"np.{integer}", f"np.{real}") if self.is_narrow else ("int", "float")
        return text.replace("INT", to_int).replace("FLOAT", to_float).replace("CALL", "callee")

    def dtypes(self):
        return (np.int32, np.float32) if self.is_narrow else (np.int64, np.float64)

    def inputs(self, count=37):
        rng, (integer, real) = np.random.default_rng(self.seed), self.dtypes()
        reals = rng.normal(0, 4, count)
        reals[::3] = reals[::3].round()
        reals[:4] = 0.0, -0.0, math.inf, math.nan
        ints = rng.integers(-6, 7, count) * rng.choice([1, 1, 13], count)
        return ints.astype(integer), reals.astype(real), rng.random(count) < 0.5

    def expected(self):
        function = define(str(self), _PLAIN_PYTHON)["function"]
        columns = self.inputs() if self.is_narrow else [each.tolist() for each in self.inputs()]
        with np.errstate(all="ignore"):
            results = [function(*row) for row in zip(*columns)]
        return np.array(results, self.dtypes()[self.result == "float"])

    def check(self, form, target):
        """The form is "kernel" or "vectorize"."""
        expected, names = self.expected(), define(str(self))
        inputs = [sh.asarray(each, device=target) for each in self.inputs()]
        if form == "kernel":
            found = np.zeros_like(expected)
            sh.parallel_for_each(len(found), names["each"], *inputs, found, target=target)
        else:
            found = sh.to_numpy(names["function"](*inputs))
        message = f"seed {self.seed}, as {form}:\n{self}"
        np.testing.assert_array_equal(found, expected, message, strict=True)
        is_zero = expected == 0
        np.testing.assert_array_equal(*np.signbit([found[is_zero], expected[is_zero]]), message)

    def simpler(self):
        yield from (self._replace(body=body) for body in self.body.simpler())
        if "CALL" in str(self.body):
            yield from (self._replace(callee=callee) for callee in self.callee.simpler())


def generate(seed):
    rng = random.Random(seed)
    result = rng.choice(["int", "float"])
    callee = Writer(rng, "pair", can_call=False).block(1)
    body = Writer(rng, result, can_call=True).block(rng.randint(1, 3))
    return Case(seed, rng.random() < 0.4, result, callee, body)


def define(source, shoal=sh):
    """Runs a module's text, which has no file, and returns its names."""
    name = f"<random function {next(_files) % 64}>"
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    names = {"sh": shoal, "np": np, "math": math}
    exec(compile(source, name, "exec"), names)
    return names
