"""IEEE arithmetic, in a language that does not promise it.

Note [Hidden operands]. A WGSL compiler may treat floats as real numbers: Mesa turns `(x + c) - c`
into `x`, and `x * 0` into 0. So each operand's bits are first combined with a zero that is known
only at run time. There are two such zeros, or `x - x` could still be recognised. A compiler may
also assume that there is no NaN, so signs and NaNs are read from the bits.
"""

import math
from collections.abc import Sequence

import numpy as np

from shoal.graph.dtypes import BOOL, FLOAT32, FLOAT64, DType, of_kind
from shoal.ir.operations.layout import DOUBLE, SINGLE
from shoal.targets.gpu.source.spelling import bits_of, unsigned
from shoal.targets.gpu.source.wgsl_integers import INFIX, WgslIntegers

# Features of our own, which an adapter is seen to have.
FUSED_FMA = "fused-fma"
ROUNDED_DIVISION = "rounded-division"  # float32 `/` and `sqrt`, which may be 2.5 ULP out
_ROUNDINGS = {"floor": "floor", "ceil": "ceil", "trunc": "trunc", "rint": "round"}


class WgslFloats(WgslIntegers):
    """Each operation is a function, since WGSL refuses a constant expression that overflows."""

    def literal(self, number: float, dtype: DType) -> str:
        if dtype.kind != "f":
            return super().literal(number, dtype)
        if number and not float(np.finfo(dtype).smallest_normal) <= abs(number) < math.inf:
            bits = self._integer(bits_of(number, dtype), dtype)
        elif math.copysign(1, number) < 0 and not number:
            bits = self._sign(dtype)
        else:
            text = f"{number!r}{'f' if dtype is FLOAT32 else 'lf'}"
            return f"({text})" if number < 0 else text
        return f"{self._float(f'{bits} ^ {self._zero(dtype, 0)}', dtype)} /* {number} */"

    def native(self, name: str, args: Sequence[str]) -> str:
        hidden = [self._hidden(arg, FLOAT32, side) for side, arg in enumerate(args)]
        if name == "fast_divide":
            return " / ".join(hidden)
        return f"{name.removeprefix('fast_')}({', '.join(hidden)})"

    def multiply_add(self, args: Sequence[str], dtype: DType) -> str:
        if FUSED_FMA in self.features or self._can_widen(dtype):
            return super().multiply_add(args, dtype)
        product = self.compute("mul", args[:2], dtype, dtype)
        return self.compute("add", [product, args[2]], dtype, dtype)

    def compute(self, op: str, args: Sequence[str], source: DType, result: DType) -> str:
        if op == "select" or "f" not in (source.kind, result.kind):
            return super().compute(op, args, source, result)
        if source is result and op in ("convert", "bitcast"):
            return args[0]
        if op == "bitcast":
            if result.kind == "f" and args[0] in self.literals:
                args = [self._at_run_time(args[0], source)]
            return f"bitcast<{self.type(result)}>({args[0]})"
        if op == "convert" and source is BOOL:
            return super().compute(op, args, source, result)
        if op == "convert" and result.kind != "f" and result.itemsize < 4:
            word = of_kind(result.kind, 4)
            return self.compute(op, [self.compute(op, args, source, word)], word, result)
        type_ = self.type(source)
        name = f"{type_}_to_{self.type(result)}" if op == "convert" else f"{op}_{type_}"
        if name not in self.definitions:
            params = ", ".join(f"{param}: {type_}" for param in "abc"[: len(args)])
            self.helper(name, params, self.type(result), self._body(op, source, result))
        return f"{name}({', '.join(args)})"

    def _body(self, op: str, dtype: DType, result: DType) -> list[str]:
        if op == "fma":
            return self._fma(dtype)
        if op in _ROUNDINGS and dtype is FLOAT64:
            return self._whole_double(op)
        if op in ("div", "sqrt") and dtype is FLOAT32 and ROUNDED_DIVISION not in self.features:
            return self._corrected(op)
        return [f"return {self._of(op, dtype, result)};"]

    def _whole_double(self, op: str) -> list[str]:
        """llvmpipe's own `trunc` leaves a float64 above 2**24 as it is."""

        def do(op: str, *args: str) -> str:
            return self.compute(op, args, FLOAT64, BOOL if op == "lt" else FLOAT64)

        whole, size = self.literal(2.0**DOUBLE.fraction_bits, FLOAT64), do("abs", "a")
        nearest = do("copysign", do("sub", do("add", size, whole), whole), "a")
        step = do("copysign", "1.0lf", "a") if op == "trunc" else "1.0lf"
        moved = do("add" if op == "ceil" else "sub", "nearest", step)
        is_past = {
            "rint": "false",
            "floor": do("lt", "a", "nearest"),
            "ceil": do("lt", "nearest", "a"),
            "trunc": do("lt", size, do("abs", "nearest")),
        }[op]
        result = do("copysign", f"select(nearest, {moved}, {is_past})", "a")
        return [
            f"let nearest = {nearest};",
            f"return select(a, {result}, {do('lt', size, whole)});",
        ]

    def _corrected(self, op: str) -> list[str]:
        """One step of Newton's method, which makes exact what can be."""
        factor, slope = ("b", "b") if op == "div" else ("rough", "(rough + rough)")
        rest = self.compute("fma", ["-rough", factor, "a"], FLOAT32, FLOAT32)
        better = self.compute("add", ["rough", "step"], FLOAT32, FLOAT32)
        # The residual of a tiny operand underflows.
        is_large = f"({self._size('a', FLOAT32)} > {bits_of(2.0**-100, FLOAT32):#x}u)"
        return [
            f"let rough = {self._of(op, FLOAT32, FLOAT32)};",
            f"let step = {self._hidden(rest, FLOAT32, 0)} / {slope};",
            f"return select(rough, {better}, {is_large} & {self._is_ordinary('step', FLOAT32)});",
        ]

    def _of(self, op: str, dtype: DType, result: DType) -> str:
        """The operation on `a` and `b`."""
        if dtype.kind != "f":
            return f"{self.type(result)}(a ^ {self.type(dtype)}(zeros.x))"
        a, b = self._hidden("a", dtype, 0), self._hidden("b", dtype, 1)
        sign, size = self._sign(dtype), self._size("a", dtype)
        match op:
            case "convert":
                return f"{self.type(result)}({a})"
            case "sqrt":
                return f"sqrt({a})"
            case "neg":
                return self._float(f"{self._bits('a', dtype)} ^ {sign}", dtype)
            case "abs":
                return self._float(size, dtype)
            case "copysign":
                return self._float(f"{size} | ({self._bits('b', dtype)} & {sign})", dtype)
            case "floor" | "ceil" | "trunc" | "rint":
                return self.compute("copysign", [f"{_ROUNDINGS[op]}({a})", "a"], dtype, dtype)
            case "min" | "max":
                is_first = self.compute("lt", "ab" if op == "min" else "ba", dtype, BOOL)
                return f"select(b, a, {is_first})"
            case "ne":
                return f"!{self.compute('eq', 'ab', dtype, BOOL)}"
            case "eq" | "lt" | "le":
                larger = f"max({size}, {self._size('b', dtype)})"
                return f"(a {INFIX[op]} b) & ({larger} <= {self._infinity(dtype)})"
        return f"{a} {INFIX[op]} {b}"

    def _fma(self, dtype: DType) -> list[str]:
        """An imitation is exact wherever a float can be, unless the product is nearly subnormal."""
        hidden = [self._hidden(name, dtype, side % 2) for side, name in enumerate("abc")]
        if FUSED_FMA in self.features:
            return [f"return fma({', '.join(hidden)});"]
        if self._can_widen(dtype):
            return ["return f32(f64({}) * f64({}) + f64({}));".format(*hidden)]
        layout, type_ = SINGLE if dtype is FLOAT32 else DOUBLE, self.type(dtype)
        dropped = layout.fraction_bits // 2 + 1
        half = self._integer(1 << dropped - 1, dtype)
        kept = self._integer((1 << layout.width) - (1 << dropped), dtype)
        huge = self._integer(layout.bits_of(layout.largest / 4), dtype)
        x_bits, y_bits = self._bits("x", dtype), self._bits("y", dtype)

        def let(name: str, value: str) -> str:
            return f"let {name} = {self._hidden(value, dtype, 0)};"

        return [
            f"let is_huge = {self._size('c', dtype)} > {huge};  // the product alone may overflow",
            f"let scale = select({type_}(1), {type_}(0.25), is_huge);",
            let("x", "a * scale"),
            let("y", "b"),
            let("z", "c * scale"),
            # Dekker's product, from halves whose own products are exact, and then Knuth's sum.
            f"let xh = {self._float(f'({x_bits} + {half}) & {kept}', dtype)};",
            f"let yh = {self._float(f'{y_bits} & {kept}', dtype)};",
            let("product", "x * y"),
            let("first", "xh * yh - product"),
            let("second", "first + (x - xh) * yh"),
            let("third", "second + xh * (y - yh)"),
            let("lost", "third + (x - xh) * (y - yh)"),
            let("total", "product + z"),
            let("z_share", "total - product"),
            let("share", "total - z_share"),
            let("rest", "lost + ((product - share) + (z - z_share))"),
            f"let sum = select(total, total + rest, {self._is_ordinary('rest', dtype)});",
            f"return sum * select({type_}(1), {type_}(4), is_huge);",
        ]

    def _can_widen(self, dtype: DType) -> bool:
        return dtype is FLOAT32 and {"shader-f64", "shader-int64"} <= self.features

    def _hidden(self, value: str, dtype: DType, side: int) -> str:
        """See Note [Hidden operands]."""
        return self._float(f"{self._bits(value, dtype)} ^ {self._zero(dtype, side)}", dtype)

    def _zero(self, dtype: DType, side: int) -> str:
        return f"zeros.{'xy'[side]}" if dtype is FLOAT32 else f"u64(zeros.{'xy'[side]})"

    def _bits(self, value: str, dtype: DType) -> str:
        return f"bitcast<{self.type(unsigned(dtype))}>({value})"

    def _float(self, bits: str, dtype: DType) -> str:
        return f"bitcast<{self.type(dtype)}>({bits})"

    def _integer(self, bits: int, dtype: DType) -> str:
        return f"{bits:#x}{'u' if dtype is FLOAT32 else 'lu'}"

    def _sign(self, dtype: DType) -> str:
        return self._integer(bits_of(-0.0, dtype), dtype)

    def _infinity(self, dtype: DType) -> str:
        return self._integer(bits_of(math.inf, dtype), dtype)

    def _is_ordinary(self, value: str, dtype: DType) -> str:
        """Neither zero, infinite nor NaN."""
        size = self._size(value, dtype)
        return f"({size} != {self._integer(0, dtype)}) & ({size} < {self._infinity(dtype)})"

    def _size(self, value: str, dtype: DType) -> str:
        """The bits of its magnitude."""
        return f"({self._bits(value, dtype)} & {self._integer(bits_of(-0.0, dtype) - 1, dtype)})"
