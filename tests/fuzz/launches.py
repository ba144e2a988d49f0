"""Cases that launch a kernel with arrays, atomics, tiles and barriers, against the interpreter."""

import random
from typing import NamedTuple

import numpy as np
from guard_pages import SIDES, guarded_copy
from random_functions import ENDINGS, EXPRESSIONS, SIMPLE, Tree, Writer, define

import shoal as sh
from fuzz.inputs import given
from fuzz.oracle import compare
from fuzz.targets import Untried, entered

_MAX_CHARACTERS = 2500
_EXTENTS = [(1, 1), (1, 37), (2, 64), (3, 33), (5, 8), (9, 7), (33, 2), (40, 3), (1, 130), (17, 1)]
_TILES = [None] * 6 + [(1, 4), (1, 8), (2, 2), (3, 5), (1, 32), (4, 8), (8, 1)]
_READS = [
    "{}[<int> % height, <int> % width]",
    "{}[row % height, (col + $whole) % width]",
    "{}[row % height - height, col % width - $i % 2 * width]",
    "{}[min(max(row + $whole, 0), height - 1), min(max(col - $end, 0), width - 1)]",
    "{}[row, col + $whole] if inside and -width <= col + $whole < width else 1",
    "{}[row, col * $step] if row < height and col * $step < width else 0",
    "{}[0, $k % width]",
]
_WRITES = [
    "if inside:\n    ints[row, col, $end] = <int> % 1000",
    "if inside and <bool>:\n    ints[row, col, <int> % 3] += <int> % 50",
    "if inside:\n    reals[row, col] = <float>",
    "if inside:\n    $i = INT(ints[row, col, $end] % 100)",
    "sh.atomic_add(sums, <int> % 5, <int> % 9)",
    "sh.atomic_add(sums, $end, 1)",
    "sh.atomic_max(highs, <int> % 5, <int> % 120)",
]
_EXCHANGE = "shared[place] = <int> % 100\nt.barrier()\n$i = INT(shared[<int> % size])\nt.barrier()"
_PHASES = [
    _EXCHANGE,
    "shared[place] = 0\nt.barrier()\nsh.atomic_add(shared, <int> % size, <int> % 7)\nt.barrier()\n"
    "$i = INT(shared[(place + $whole) % size])\nt.barrier()",
    *(
        f"{header}:\n<block>\n    " + _EXCHANGE.replace("\n", "\n    ") + "\n<block>"
        for header in ("for k2 in range($count)", "for k2 in range(t.tile[1] % 3)", "if width > 7")
    ),
]
_TILED = """\
(row, col), inside = t.index, t.inside
    place, size = t.local[0] * {1} + t.local[1], {0} * {1}
    shared = sh.tile_static({0} * {1}, sh.int32)"""
_SCRIPT = '''\
from fuzz.launches import check

source = """
@sh.kernel
def each(t, a, x, ints, reals, sums, highs):
    {start}
    height, width = a.shape
    i0, f0 = INT(a[row % height, col % width]), FLOAT(x[row % height, col % width])
    i1, i2, f1, f2, p0, p1, k0, k1 = i0 // 3, INT(col), f0 * f0, FLOAT(0.25), i0 > 2, False, 0, 1
    table = sh.local_array(4, sh.{integer})
    table[0], table[1], table[2], table[3] = i0, 1, -2, i1
{body}
    if inside:
        ints[row, col, 0] += {endings[int]}
        reals[row, col] += f0 + f1 / 3 - f2
"""
check(source, extent={extent}, tile={tile}, target={target!r}, seed={seed})
'''


class _Writer(Writer):
    def __init__(self, rng, is_tiled):
        super().__init__(rng, "int", can_call=False)
        self.simple = [each for each in SIMPLE if "return" not in each] + _WRITES
        self.simple += ["if <bool>:\n    return"] * (not is_tiled)
        self.expressions = {
            **EXPRESSIONS,
            "int": [*EXPRESSIONS["int"], "INT(row)", "INT(col)", "INT(width)"]
            + [f"INT({read.format('a')})" for read in _READS],
            "float": EXPRESSIONS["float"] + [f"FLOAT({read.format('x')})" for read in _READS],
        }


class LaunchCase(NamedTuple):
    body: Tree
    extent: tuple
    tile: tuple | None
    is_narrow: bool
    target: str
    seed: int

    def __str__(self):
        start = _TILED.format(*self.tile) if self.tile else "(row, col), inside = t, True"
        integer = "int32" if self.is_narrow else "int64"
        text = _SCRIPT.format(start=start, integer=integer, endings=ENDINGS, **self._asdict())
        to_int, to_float = ("np.int32", "np.float32") if self.is_narrow else ("int", "float")
        return text.replace("INT", to_int).replace("FLOAT", to_float)

    def simpler(self):
        return (self._replace(body=body) for body in self.body.simpler())


def generate(seed, target):
    rng = random.Random(seed)
    tile, extent = rng.choice(_TILES), rng.choice(_EXTENTS)
    writer, is_narrow = _Writer(rng, bool(tile)), target == "webgpu-portable" or rng.random() < 0.5
    while True:
        parts = writer.block(rng.randint(0, 2)).parts
        for _ in range(rng.randint(1, 2) if tile else 0):
            parts += (writer.fill("statement", _PHASES, 1), *writer.block(0).parts)
        if len(str(body := Tree("block", parts))) <= _MAX_CHARACTERS:
            return LaunchCase(body, extent, tile, is_narrow, target, seed)


def _results(kernel, extent, tile, target, seed):
    pick = random.Random(seed).choice
    layouts = ["owned", "owned", "transposed", "strided", "reversed"]
    a = given(seed, extent, pick(["int8", "uint8"]), pick(layouts))
    x = given(seed, extent, "float32", pick(layouts))
    written = [
        np.zeros((*extent, 3), pick([np.int32, np.int64])),
        np.zeros(extent[::-1], np.float32).T if seed % 2 else np.zeros(extent, np.float32),
        np.zeros(5, pick([np.int32, np.int64])),
        np.zeros(5, pick([np.int8, np.int16, np.int32])),
    ]
    a, x, *written = (guarded_copy(each, pick(SIDES)) for each in (a, x, *written))
    sh.parallel_for_each(extent, kernel, a, x, *written, tile=tile, target=target)
    return written


def check(source, extent, tile, target, seed):
    try:
        kernel = define(source)["each"]
        expected = _results(kernel, extent, tile, "reference", seed)
    except (SyntaxError, sh.KernelError) as error:  # shrinking may break the rules of kernels
        raise Untried(str(error)) from error
    with entered(target, seed) as opened:
        found = _results(kernel, extent, tile, opened, seed)
    compare(found, expected, ["ints", "reals", "sums", "highs"])
