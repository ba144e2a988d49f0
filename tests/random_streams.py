"""Seeded random graphs that read their inputs in order, and so can become circuits.

They are lines of Python, as in `random_programs`. A `port(...)` line is a parameter, which has new
values in each frame, and a `table(...)` line is a constant.
"""

import math
import re

import numpy as np
from circuit_frames import stream_frames

import shoal as sh
from shoal.testing.random_programs import NAMES, Program, differing, given
from shoal.testing.random_programs.graphs import GraphWriter
from shoal.testing.random_programs.writer import INTEGERS, index_of

DTYPES = ["bool", *INTEGERS, "int16", "uint8", "float32"]
MODES = ["edge", "reflect", "symmetric", "constant"]
_EXTENTS = [1, 2, 2, 3, 3, 4, 5, 5, 7, 8, 9, 13, 17, 37]
_PORT = re.compile(r"port\(")


def _values(seed, shape, dtype):
    with sh.target("reference"):
        return sh.to_numpy(given(seed, shape, dtype))


def _port(seed, shape, dtype):
    return sh.parameter(shape, dtype, name=f"p{seed}")


def _table(seed, shape, dtype):
    return sh.asarray(_values(seed, shape, dtype))


_NAMES = {**NAMES, "port": _port, "table": _table}


def compiled(program, target):
    """The program as a function from its ports to a tuple of its outputs."""
    names = dict(_NAMES)
    with sh.target("cpu"):
        for line in program.needed():
            names[f"v{line}"] = eval(program.lines[line], names)
    ports = [names[f"v{line}"] for line in _ports(program)]
    return sh.compile(ports, tuple(names[f"v{line}"] for line in program.outputs), target=target)


def frame(program, number):
    """The arguments of one frame."""
    names = {"port": lambda seed, *form: _values(seed + 1001 * number, *form)}
    return [eval(program.lines[line], names) for line in _ports(program)]


def _ports(program):
    return [line for line in program.needed() if _PORT.match(program.lines[line])]


class _StreamWriter(GraphWriter):
    def write(self):
        self.names.update(_NAMES)
        shape = [self.pick(_EXTENTS) for _ in range(self.pick([1, 1, 2, 2, 2, 3]))]
        while math.prod(shape) > self.limit // 2:
            shape[self.random.randrange(len(shape))] = self.between(1, 4)
        self.values = [self.input(shape)]
        steps = [self.unary, self.binary, self.binary, self.where, self.sliced, self.written]
        steps += [self.shifted, self.shifted, self.padded, self.stencil, self.differenced]
        for _ in range(self.between(1, 7)):
            x = self.values[-1] if self.chance(0.8) else self.pick(self.values)
            result = self.pick(steps)(x)
            if self.shape(result) and 0 < self.names[result].size <= self.limit:
                self.values.append(result)
        outputs = [self.values[-1], *self.random.choices(self.values, k=self.pick([0, 0, 1, 2]))]
        outputs = [self.reduced(x) if self.chance(0.2) else x for x in outputs]
        return Program(tuple(self.lines), tuple(dict.fromkeys(int(x[1:]) for x in outputs)))

    def input(self, shape, dtype=None, source="port"):
        seed = 10 * len(self.lines) + self.between(0, 9)  # distinct, since it names the port
        return self.add(f"{source}({seed}, {tuple(shape)}, '{dtype or self.pick(DTYPES)}')")

    def like(self, shape, broadcasts=False):
        """An earlier value, another stream, a run-time scalar, a constant or an index."""
        shape = tuple(shape)
        if broadcasts and self.chance(0.15):
            return self.input(())
        if broadcasts and self.chance(0.15):
            small = [n if self.chance(0.6) else 1 for n in shape[self.between(0, 1) :]]
            return self.input(small, source="table")
        if shape and self.chance(0.08):
            return self.add(f"sh.indices({shape})[{self.random.randrange(len(shape))}]")
        same = [x for x in self.values if self.shape(x) == shape]
        return self.pick(same) if same and self.chance(0.7) else self.input(shape)

    def promoted(self, x, y):
        """`y`, cast if it would make float64 with `x`."""
        is_too_wide = sh.result_type(self.names[x], self.names[y]) == sh.float64
        return self.cast(y, self.names[x].dtype) if is_too_wide else y

    def unary(self, x):
        if self.chance(0.4):
            return self.cast(x, self.pick(DTYPES))
        integer = ["~{}", "-{}", "abs({})", "{} // 3", "{} % 7", "{} >> 2", "{} << 3", "{} * 5"]
        forms = {
            "b": ["~{}"],
            "f": ["-{}", "abs({})", "sh.sqrt(abs({}))", "sh.floor({})", "{} * 0.3", "sh.isnan({})"],
        }.get(self.kind(x), [*integer, "{} & 21", "{} - 100", "sh.clip({}, 2, 90)", "{} >= 3"])
        return self.add(self.pick(forms).format(x))

    def binary(self, x):
        y = self.promoted(x, self.like(self.shape(x), broadcasts=True))
        dtype = sh.result_type(self.names[x], self.names[y])
        forms = ["{} + {}", "{} * {}", "{} != {}", "{} < {}", "{} >= {}", "sh.maximum({}, {})"]
        if dtype.kind == "f":
            forms[-1:] = ["sh.maximum({}, {}) + 0", "{} - {}", "{} / {}"]
        else:
            forms += ["{} ^ {}", "{} & {}", "{} | {}", "sh.minimum({}, {})"]
        if dtype.kind in "iu":
            forms += ["{} - {}", "{} + {}", "{} >> {}", "{} << {}"]
            forms += ["{} // {}", "{} % {}"] * (dtype.itemsize <= 2)  # a wide divider is slow
        return self.add(self.pick(forms).format(*self.random.sample([x, y], 2)))

    def where(self, x):
        test, other = (self.like(self.shape(x), broadcasts=True) for _ in range(2))
        return self.add(f"sh.where({test} > 0, {x}, {self.promoted(x, other)})")

    def region(self, x):
        parts = []
        for n in self.shape(x):
            start = self.between(0, n // 2)
            stop, step = self.between(start + 1, n), self.pick([1, 2, 2, 3, 5])
            forms = [":", ":", f"{start}:{stop}:{step}", f"{start}:", f"::{step}"]
            forms += [str(self.between(-n, n - 1))] * self.chance(0.5)
            parts.append(self.pick(forms + ["1:-1", ":-1"] * (n > 2)))
        return parts

    def sliced(self, x):
        return self.add(f"{x}[{index_of(self.region(x))}]")

    def shift(self, x):
        axes, mode = self.axes(x), self.pick([*map(repr, MODES), "'constant', fill=1"])
        amounts = tuple(self.amount(self.shape(x)[axis]) for axis in axes)
        return f"sh.shift({x}, {amounts}, axis={axes}, mode={mode})"

    def shifted(self, x):
        return self.add(self.shift(x))

    def stencil(self, x):
        terms = [f"{self.shift(x)} * {n}" for n in range(1, self.between(3, 5))]
        return self.add(" + ".join(terms))

    def padded(self, x):
        widths = [(max(0, self.amount(n)), max(0, self.amount(n))) for n in self.shape(x)]
        return self.add(f"sh.pad({x}, {widths}, mode='{self.pick(MODES)}')")

    def differenced(self, x):
        """Slices of one shape at different offsets: a stencil with no boundary, perhaps strided."""
        reaches = [self.between(0, min(2, n - 1)) for n in self.shape(x)]
        steps = [self.pick([1, 1, 1, 2, 3]) for _ in reaches]
        windows = []
        for _ in range(self.between(2, 3)):
            starts = [self.between(0, reach) for reach in reaches]
            parts = [f"{a}:{a - r or ''}:{step}" for a, r, step in zip(starts, reaches, steps)]
            windows.append(f"{x}[{', '.join(parts)}]")
        return self.add(" + ".join(windows))

    def written(self, x):
        writes, dtype = [], self.names[x].dtype
        for _ in range(self.pick([1, 1, 2])):
            index = index_of(self.region(x))
            other = self.cast(self.like(self.shape(x)), dtype)
            doubled, scalar = f"lambda u: u[{index}] + u[{index}]", self.input((), dtype)
            values = ["1", scalar, doubled, f"{other}[{index}]", f"{self.shift(x)}[{index}]"]
            writes.append(f"({index}, {self.pick(values)})")
        return self.add(f"assigned({x}, {', '.join(writes)})")

    def reduced(self, x):
        return self.reduction(x, self.axes(x), keepdims=self.chance(0.3))


def random_stream(seed, limit=400):
    """A graph on arrays of up to `limit` elements."""
    return _StreamWriter(seed, limit).write()


def disagreement(program, frames=3, **options):
    """How frames sent back to back to `fpga` differ from `cpu`'s; None if they do not."""
    software = compiled(program, "cpu")
    arguments = [frame(program, number) for number in range(frames)]
    # A scalar port keeps the first frame's value.
    arguments = [[x if x.ndim else kept for x, kept in zip(a, arguments[0])] for a in arguments]
    recorded, _ = stream_frames(compiled(program, "fpga"), arguments, **options)
    for number, given_now in enumerate(arguments):
        for n, wanted in enumerate(map(sh.to_numpy, software(*given_now))):
            got = recorded[n][number, ...]
            if (wrong := differing(got, wanted)).any():
                at = tuple(np.argwhere(wrong)[0].tolist())
                name = f"v{program.outputs[n]}{list(at)}"
                return f"{name} of frame {number} is {got[at]}, not {wanted[at]}"
    return None
