"""The suite's writers of array programs, recording on NumPy, and one with many more operations."""

import math

import numpy as np

from fuzz.inputs import given
from fuzz.oracle import NAMES, NumPy
from shoal.testing.random_programs.graphs import GraphWriter
from shoal.testing.random_programs.stencils import _StencilWriter
from shoal.testing.random_programs.writer import DTYPES, INTEGERS, MODES, index_of

_NARROWED = {"float64": "float32", "complex128": "complex64"}
# Around the widths of vectors, unrolled loops, GPU blocks, tiles and the blocks of reductions.
_EDGES = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 16384, 32768, 65536]
_FUNCTIONS = (
    "exp exp2 expm1 log log2 log10 log1p sin cos tan tanh sinh cosh atan asin acos asinh cbrt"
)
_UNARY = {
    "biu": [
        "{x} << {small}", "{x} >> {small}", "{x} // {whole}", "{x} % {whole}", "{whole} // {x}",
        "{whole} - {x}", "{x} * {whole}", "{x} & {whole}", "{x} | {whole}",
        "sh.fmod({x}, {whole})", "{x} < {far}", "{x} == {far}", "{x} >= {real}", "{x} * {real}",
        "sh.sign({x})", "abs({x})", "sh.square({x})", "sh.clip({x}, 1, 90)", "sh.logical_not({x})",
    ],
    "iu": ["{x} ** {small}"],  # NumPy's `** 2` of bools has another dtype than its `pow`
    "f": [
        "sh.ceil({x})", "sh.trunc({x})", "sh.rint({x})", "sh.sign({x}) + 0", "sh.isinf({x})",
        "sh.isfinite({x})", "sh.nan_to_num({x})", "{x} / {real}", "{real} / {x}", "{x} // {real}",
        "{x} % {real}", "{x} + {real}", "{real} - {x}", "{x} * {real}", "{x} ** 2", "{x} <= {real}",
        "sh.reciprocal({x})", "sh.clip({x}, -3, 7.5) + 0", "sh.signbit(sh.nan_to_num({x}))",
        "sh.where({x} > {real}, {real}, {x})", "sh.round({x})", "sh.isclose({x}, {real}, 0, 0.5)",
    ],
    "c": ["{x}.real + 0", "{x}.imag * 1", "sh.isnan({x})", "sh.isfinite({x})", "{x} == 0"],
}  # fmt: skip
_BINARY = {
    "biu": ["{} << {}", "{} >> {}", "{} & {}", "{} | {}", "sh.fmod({}, {})", "{} ** ({} & 7)"],
    "f": [
        "{} // {}", "{} % {}", "sh.fmod({}, {})", "sh.fmax({}, {}) + 0", "sh.minimum({}, {}) + 0",
        "sh.copysign({}, sh.nan_to_num({}))", "sh.nextafter({}, {}) + 0",
    ],
    "c": ["whole({}) * ({} != 0) + 0", "{} == {}"],
    "biuf": ["{} >= {}", "{} == {}", "sh.logical_xor({}, {})", "sh.logical_and({}, {})"],
}  # fmt: skip
_ALONG_AN_AXIS = [
    "sh.cumsum({exact}, axis={axis})", "sh.cumsum({exact}, axis={axis})", "sh.cumsum({exact})",
    "sh.cumulative_sum({exact}, axis={axis}, include_initial=True)",
    "sh.flip(sh.cumsum(sh.flip({exact}, {axis}), axis={axis}), {axis})",
    "sh.cumprod({signs}, axis={axis})", "sh.maximum.accumulate({x}, axis={axis}) + 0",
    "sh.minimum.accumulate({x}, axis={axis}) + 0", "sh.logical_or.accumulate({x} > 9, axis={axis})",
    "sh.cumsum({x} > 0, axis={axis}, dtype='{integer}')",
    "sh.sum({x} > 0, axis={axis}, dtype='{integer}')",
    "sh.sort({x}, axis={axis}) + 0", "sh.argsort({x}, axis={axis}, stable=True)",
    "sh.diff({x}, n={few}, axis={axis})", "sh.flip({x}, {axis})",
    "sh.count_nonzero({x}, axis={axis})",
    "sh.sliding_window_view({x}, {window}, axis={axis})", "sh.ptp({x}, axis={axis}) + 0",
    "sh.sum(sh.sliding_window_view({exact}, {window}, axis={axis}), axis=-1)",
    "sh.max(sh.sliding_window_view({x}, {window}, axis={axis}), axis=-1) + 0",
    "sh.sum({exact}, axis={axis}, where={x} > 1)",
    "sh.max({x}, axis={axis}, initial=1, where={x} != 2)",
    "sh.tril(sh.atleast_2d({x}), {offset})", "sh.triu(sh.atleast_2d({x}), {offset})",
    "sh.diagonal({x}, {offset}).copy()",
    "sh.rot90({x}, {offset})", "sh.moveaxis({x}, {axis}, 0)", "{x}.ravel()[{few}::{window}]",
    "sh.vecdot({exact}, {exact}, axis={axis}) + 0", "sh.isin({x}, sh.arange({window}))",
    "sh.searchsorted(sh.arange(-3, {window}), {x})", "sh.mean({exact}, axis={axis})",
    "sh.argmax({x} > 0, axis={axis}) + sh.argmin({x}, axis={axis}) * sh.any({x}, axis={axis})",
    "sh.nanmax({x}, axis={axis}) + 0", "sh.nansum({exact}, axis={axis})", "sh.trace({exact})",
    "sh.repeat({x}, sh.arange({x}.shape[{axis}]) % 3, axis={axis})",
    "sh.outer({x}.ravel()[:9], {x})",
    "sh.take({x}, sh.arange(-9, {window}), axis={axis}, mode='{beyond}')",
    "sh.einsum('...i,...i->...', {exact}, sh.flip({exact})) + 0",
    "sh.convolve({exact}.ravel(), {exact}.ravel()[:{window}], '{overlap}') + 0",
    "sh.concat(sh.array_split({x}, {few}, axis={axis})[::-1], axis={axis})",
    "sh.stack([{x}[..., k::{few}][..., :{x}.shape[-1] // {few}] for k in range({few})])",
]  # fmt: skip


class _OnNumPy:
    """A line that NumPy rejects raises, and the step that wrote it is dropped."""

    def __init__(self, seed, limit, is_narrow, is_traced):
        super().__init__(seed, limit)
        self.is_narrow, self.is_traced = is_narrow, is_traced
        self.names = {**NAMES, "sh": NumPy(), "given": given}

    def add(self, line):
        name, value = f"v{len(self.lines)}", eval(line, self.names)
        if value.dtype.name not in DTYPES or (self.is_narrow and value.dtype.name in _NARROWED):
            raise TypeError(f"the target has no {value.dtype}")
        self.names[name] = value
        self.lines.append(f"{name} = {line}")
        return name

    def do(self, statement):
        exec(statement, self.names)
        self.lines.append(statement)

    def narrowed(self, dtype):
        return _NARROWED.get(str(dtype), dtype) if self.is_narrow else dtype

    def input(self, shape, dtype=None):
        return super().input(shape, self.narrowed(dtype or self.pick(DTYPES)))

    def cast(self, x, dtype):
        dtype = self.narrowed(dtype)
        if self.names[x].dtype == dtype:
            return x
        return self.add(f"cast({x if 'complex' in str(dtype) else self.real(x)}, '{dtype}')")

    def real(self, x):
        return self.add(f"{x}.{self.pick(['real', 'imag'])}.copy()") if self.kind(x) == "c" else x


class StencilWriter(_OnNumPy, _StencilWriter):
    pass


class WideWriter(_OnNumPy, GraphWriter):
    def write(self):
        self.values, self.writable = [self.input(self.first_shape())], []
        steps = [self.unary, self.binary, self.binary, self.where, self.sliced, self.transposed]
        steps += [self.reshaped, self.joined, self.repeated, self.shifted, self.padded]
        steps += [self.written, self.filled, self.reduced, self.reduced, self.product, self.stored]
        steps += [self.with_scalar, self.paired, self.gathered, self.scattered, self.masked] * 2
        steps += [self.along_an_axis, self.viewed, self.overwritten] * 3 + [self.moved]
        steps = self.random.sample(steps, self.pick([4, 8, len(steps)]))  # a few kinds meet often
        for _ in range(self.between(2, 14)):
            x = self.values[-1] if self.chance(0.7) else self.pick(self.values)
            try:
                result = self.pick(steps)(x)
            except (ArithmeticError, IndexError, RuntimeWarning, TypeError, ValueError):
                continue
            if result and self.names[result].size <= self.limit and len(self.shape(result)) <= 5:
                self.values.append(result)
        outputs = [self.values[-1], *self.random.choices(self.values, k=self.pick([0, 1, 1, 2, 4]))]
        outputs += self.writable[:1]
        if self.kind(outputs[0]) == "f" and self.chance(0.2):
            outputs.append(self.add(f"rounded('{self.pick(_FUNCTIONS.split())}', {outputs[0]})"))
        return self.finish(outputs)

    def first_shape(self):
        shape, room = [], self.limit // 2
        for _ in range(self.pick([0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4, 5])):
            edges = [n for n in _EDGES if n <= max(room, 1)]
            edge = self.pick(edges[-3:] if self.limit > 50_000 else edges)
            shape.append(max(int(self.chance(0.9)), edge + self.pick([-1, 0, 0, 1, 1, 3])))
            room //= max(shape[-1], 1)
        self.random.shuffle(shape)
        return shape

    def form(self, table, kind):
        return self.pick([form for kinds in table if kind in kinds for form in table[kinds]])

    def with_scalar(self, x):
        scalars = {
            "small": self.pick([0, 1, 2, 3, 7, 8, 31, 32, 63, 64]),
            "whole": self.pick([0, 1, -1, 2, 3, -3, 8, -8, 10, 127, 255, 641, 2**31 - 1, -(2**31)]),
            "far": self.pick([-1, 128, 256, 2**31, 2**63, -(2**63), 2**64 - 1]),
            "real": self.pick(
                [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, 0.1, -3.7, 1e30, 1e-30, 3, 2**24 + 1]
            ),
        }
        return self.add(self.form(_UNARY, self.kind(x)).format(x=x, **scalars))

    def paired(self, x):
        y = self.like(self.shape(x), broadcasts=True)
        kind = np.result_type(self.names[x], self.names[y]).kind
        return self.add(self.form(_BINARY, kind).format(*self.random.sample([x, y], 2)))

    def exact(self, x):
        return self.add(f"whole({x}, 4)") if self.kind(x) in "fc" else x

    def along_an_axis(self, x):
        x, form = self.real(x), self.pick(_ALONG_AN_AXIS)
        if "repeat" in form and self.is_traced:  # its shape depends on data
            return None
        if "mean" in form and self.kind(x) != "f":
            x = self.cast(x, "float32")
        choices = {
            "x": x,
            "exact": self.exact(x),
            "signs": f"whole({x}, 2) * 2 - 1" if self.kind(x) == "f" else x,
            "axis": self.random.randrange(len(self.shape(x))),
            "integer": self.pick(INTEGERS),
            "few": self.pick([1, 2, 2, 3, 4]),
            "window": self.pick([1, 2, 3, 3, 5, 9, 17]),
            "beyond": self.pick(["wrap", "clip"]),
            "overlap": self.pick(["full", "same", "valid"]),
            "offset": self.between(-3, 3),
        }
        return self.add(form.format(**choices))

    def indices(self, shape, extent):
        """In range, perhaps negative, and from data or in a regular pattern."""
        if not extent:
            raise IndexError("there is nothing to index")
        source = self.cast(self.like(shape), self.pick(["int64", "int32"]))
        if self.chance(0.2):
            source = (
                f"sh.arange({math.prod(shape)}).reshape({tuple(shape)}) * {self.pick([1, -1, 3])}"
            )
        if extent < 128 and self.chance(0.3):
            return self.add(f"cast({source} % {extent}, '{self.pick(INTEGERS[:-1])}')")
        return self.add(f"{source} % {extent}" + self.pick(["", "", f" - {extent}", " - 1"]))

    def fancy_index(self, x):
        parts, own = self.region(x), self.shape(x)
        shape = self.pick(
            [(), (3,), (17,), (4, 5), own[-1:], own[:1], own, self.shape(self.values[0])]
        )
        for axis in self.axes(x):
            parts[axis] = self.indices(shape, own[axis])
        selected = [*shape, *(n for n, part in zip(own, parts) if ":" in part)]
        if math.prod(filter(None, selected)) > self.limit:  # a value may lack the empty axis
            raise ValueError("too large")
        return ", ".join(parts) or "..."

    def gathered(self, x):
        if self.chance(0.7):
            return self.add(f"{x}[{self.fancy_index(x)}]")
        axis = self.random.randrange(len(self.shape(x)))
        indices = self.indices(self.shape(x), self.shape(x)[axis])
        return self.add(f"sh.take_along_axis({x}, {indices}, axis={axis})")

    def value_for(self, x, index):
        shape = np.shape(eval(f"{x}[{index}]", self.names))
        return self.cast(self.like(shape, broadcasts=True), self.names[x].dtype)

    def owned(self, x):
        """`x` or a copy, which statements may write to. Inputs stay as they are."""
        if x not in self.writable:
            x = self.add(f"sh.evaluate(copied({x}))" if self.chance(0.4) else f"copied({x})")
            self.writable.append(x)
        return x

    def scattered(self, x):
        operation = self.pick([None, None, "add", "add", "minimum", "maximum", "bitwise_xor"])
        if operation and self.kind(x) in "fc":
            x = self.exact(self.real(x))
        x = self.owned(x)
        index = self.fancy_index(x)
        value = self.add(f"copied({self.value_for(x, index)})")
        if operation:
            self.do(f"at(sh.{operation}, {x}, s[{index}], {self.exact(value)})")
        else:
            self.do(f"{x}[{index}] = {self.pick([value, value, value, 1])}")
        return x

    def masked(self, x):
        leading = self.shape(x)[: self.pick([1, 9, 9])]
        # NumPy lets an empty mask index any shape, so the reshapes reject variations that differ.
        test = f"{self.real(self.like(leading))} > {self.pick([0, 0, 5])}"
        mask = self.add(f"({test}).reshape({x}.shape[:{len(leading)}])")
        forms = ["sh.sum({exact}[{mask}])", "sh.any({x}[{mask}] != 1)", *[None] * 3]
        if not self.is_traced:
            forms += ["{x}[{mask}]", "{x}[{mask}][::-1]", "sh.argwhere({mask})"]
            forms += ["sh.unique({exact}[{mask}])", "sh.bincount(cast({mask}, 'uint8').ravel())"]
        if form := self.pick(forms):
            return self.add(form.format(x=x, exact=self.exact(x), mask=mask))
        other, x = self.cast(self.like(self.shape(x)), self.names[x].dtype), self.owned(x)
        other = f"{other}.reshape({x}.shape)"
        value = self.pick(["1", f"{other}[{mask}]", f"{x}[{mask}] + {other}[{mask}]"])
        self.do(f"{x}[{mask}] {self.pick(['=', '=', '+='])} {value}")
        return x

    def moved(self, x):
        """A shift whose amount is data."""
        amount = self.add(f"{self.cast(self.like(()), 'int32')} % 11 - 5")
        axis = self.random.randrange(len(self.shape(x)))
        return self.add(f"sh.shift({x}, {amount}, axis={axis}, mode='{self.pick(MODES)}')")

    def viewed(self, x):
        x = self.pick(self.writable) if self.writable and self.chance(0.7) else self.owned(x)
        view = self.pick([self.sliced, self.sliced, self.transposed, self.reshaped])(x)
        self.writable += [view] * bool(self.shape(view))
        return view

    def overwritten(self, x):
        x = self.pick(self.writable) if self.writable and self.chance(0.7) else self.owned(x)
        index = index_of(self.region(x))
        value = self.pick([self.value_for(x, index)] * 3 + [f"sh.flip({x}[{index}])"])
        operators = ["=", "=", "+="] + ["-=", "*="] * (self.kind(x) in "iuf")
        # NumPy's own results depend on the order of its loops where the two sides overlap.
        self.do(f"{x}[{index}] {self.pick(operators)} {value}.copy()")
        return self.pick(self.writable)
