"""int64 and uint64 in WGSL without `shader-int64`: a `vec2<u32>`, whose `x` is the lower word.

Nothing here loops, because llvmpipe counts every iteration against one allowance.
"""

import re
from collections.abc import MutableMapping, Sequence

from shoal.graph.dtypes import BOOL, INT64, DType
from shoal.targets.gpu.source.spelling import braced

PAIR = "vec2<u32>"
_ONE, _TWO, _SHIFT = f"a: {PAIR}", f"a: {PAIR}, b: {PAIR}", f"a: {PAIR}, n: u32"
_INFIX = {"and": "&", "or": "|", "xor": "^"}

# Each function's parameters, result and body. Those for int64 alone end in `_signed`.
_FUNCTIONS: dict[str, tuple[str, str, str]] = {
    "extend": ("a: i32", PAIR, "return bitcast<vec2<u32>>(vec2(a, a >> 31u));"),
    "add": (_TWO, PAIR, """
        let low = a.x + b.x;
        return vec2(low, a.y + b.y + u32(low < a.x));"""),
    "sub": (_TWO, PAIR, "return vec2(a.x - b.x, a.y - b.y - u32(a.x < b.x));"),
    "is_negative": (_ONE, "bool", "return a.y >= 0x80000000u;"),
    "negate_if": (f"{_ONE}, condition: bool", PAIR,
        "return select(a, pair_sub(vec2(0u), a), condition);"),
    "magnitude": (_ONE, PAIR, "return pair_negate_if(a, pair_is_negative(a));"),
    "lt": (_TWO, "bool", "return select(a.y < b.y, a.x < b.x, a.y == b.y);"),
    "lt_signed": (_TWO, "bool",
        "return select(bitcast<i32>(a.y) < bitcast<i32>(b.y), a.x < b.x, a.y == b.y);"),
    "clz": (_ONE, "u32",
        "return select(countLeadingZeros(a.y), 32u + countLeadingZeros(a.x), a.y == 0u);"),
    # A word cannot be shifted by 32, so the bits that cross over move in two steps.
    "shl": (_SHIFT, PAIR, """
        let s = n & 31u;
        let high = (a.y << s) | ((a.x >> 1u) >> (31u - s));
        return select(vec2(a.x << s, high), vec2(0u, a.x << s), n >= 32u);"""),
    "shr": (_SHIFT, PAIR, """
        let s = n & 31u;
        let low = (a.x >> s) | ((a.y << 1u) << (31u - s));
        return select(vec2(low, a.y >> s), vec2(a.y >> s, 0u), n >= 32u);"""),
    "shr_signed": (_SHIFT, PAIR, """
        let signs = vec2(bitcast<u32>(bitcast<i32>(a.y) >> 31u));
        return pair_shr(a ^ signs, n) ^ signs;"""),
    "product": ("a: u32, b: u32", PAIR, """
        let lowest = (a & 0xffffu) * (b & 0xffffu);
        let first = (a >> 16u) * (b & 0xffffu) + (lowest >> 16u);
        let second = (a & 0xffffu) * (b >> 16u) + (first & 0xffffu);
        return vec2(a * b, (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u));"""),
    "mul": (_TWO, PAIR, "return pair_product(a.x, b.x) + vec2(0u, a.x * b.y + a.y * b.x);"),
    "mulhi": (_TWO, PAIR, """
        let first = pair_add(pair_product(a.y, b.x), vec2(pair_product(a.x, b.x).y, 0u));
        let second = pair_add(pair_product(a.x, b.y), vec2(first.x, 0u));
        let carries = pair_add(vec2(first.y, 0u), vec2(second.y, 0u));
        return pair_add(pair_product(a.y, b.y), carries);"""),
    "mulhi_signed": (_TWO, PAIR, """
        let for_a = select(vec2(0u), b, pair_is_negative(a));
        let for_b = select(vec2(0u), a, pair_is_negative(b));
        return pair_sub(pair_mulhi(a, b), pair_add(for_a, for_b));"""),
    # Long division in 16-bit digits (Knuth's algorithm D). `d` has its highest bit set and is more
    # than `top`, so a guess from its leading digit is at most 2 too large.
    "digit": ("top: u32, next: u32, d: u32", "u32", """
        let guess = top / (d >> 16u);
        let needed = guess * (d & 0xffffu);
        let left = ((top - guess * (d >> 16u)) << 16u) | next;
        return guess - select(0u, select(1u, 2u, needed - left > d), needed > left);"""),
    "word_quotient": (f"{_ONE}, d: u32", "u32", """
        let first = pair_digit(a.y, a.x >> 16u, d);
        let rest = ((a.y << 16u) | (a.x >> 16u)) - first * d;
        return (first << 16u) | pair_digit(rest, a.x & 0xffffu, d);"""),
    "div": (_TWO, PAIR, """
        if ((a.y | b.y) == 0u) { return vec2(a.x / b.x, 0u); }
        let is_short = b.y == 0u;
        let n = countLeadingZeros(select(b.y, b.x, is_short));
        let scaled = pair_shl(b, n);
        let high = a.y / select(1u, b.x, is_short);
        let rest = select(pair_shr(a, 1u), pair_shl(vec2(a.x, a.y - high * b.x), n), is_short);
        let low = pair_word_quotient(rest, select(scaled.y, scaled.x, is_short));
        // From the leading word of a long divisor, this is the quotient or 1 less.
        let guess = vec2(max(low >> (31u - n), 1u) - 1u, 0u);
        let is_right = pair_lt(pair_sub(a, pair_mul(guess, b)), b);
        return select(vec2(guess.x + u32(!is_right), 0u), vec2(low, high), is_short);"""),
    "div_signed": (_TWO, PAIR, """
        let quotient = pair_div(pair_magnitude(a), pair_magnitude(b));
        return pair_negate_if(quotient, pair_is_negative(a ^ b));"""),
    "rem": (_TWO, PAIR, "return pair_sub(a, pair_mul(pair_div(a, b), b));"),
    "rem_signed": (_TWO, PAIR, "return pair_sub(a, pair_mul(pair_div_signed(a, b), b));"),
    # Rounded here, since WGSL lets a conversion choose either neighbour.
    "to_f32": (_ONE, "f32", """
        let n = pair_clz(a);
        let scaled = pair_shl(a, n);
        let digits = scaled.y >> 8u;
        let dropped = (scaled.y & 0xffu) | u32(scaled.x != 0u) | (digits & 1u);
        let bits = ((189u - n) << 23u) + digits + u32(dropped > 0x80u);
        return bitcast<f32>(select(bits, 0u, n == 64u));"""),
    "to_f32_signed": (_ONE, "f32", """
        let bits = bitcast<u32>(pair_to_f32(pair_magnitude(a)));
        return bitcast<f32>(bits | (a.y & 0x80000000u));"""),
    "from_f32": ("a: f32", PAIR, """
        let bits = bitcast<u32>(a);
        let exponent = (bits >> 23u) & 0xffu;
        let whole = pair_shr(vec2(0u, (bits << 8u) | 0x80000000u), (190u - exponent) & 63u);
        return pair_negate_if(select(whole, vec2(0u), exponent < 127u), bits >= 0x80000000u);"""),
}  # fmt: skip


def is_wide(dtype: DType) -> bool:
    return dtype.kind in "iu" and dtype.itemsize == 8


def pair_literal(number: float) -> str:
    high, low = divmod(int(number) % (1 << 64), 1 << 32)
    return f"{PAIR}({low}u, {high:#x}u)"


class WordPairs:
    """Words expressions, and adds the functions that they call to a kernel's definitions."""

    def __init__(self, definitions: MutableMapping[str, list[str]]) -> None:
        self._definitions = definitions

    def compute(self, op: str, args: Sequence[str], dtype: DType) -> str:
        """Arithmetic, a comparison or `select`."""
        a, b = args[0], args[-1]
        if op in _INFIX:
            return f"{a} {_INFIX[op]} {b}"
        match op:
            case "select":
                return f"select({b}, {args[1]}, {a})"
            case "eq":
                return f"all({a} == {b})"
            case "ne":
                return f"any({a} != {b})"
            case "le":
                return f"!{self._call('lt', dtype, b, a)}"
            case "min":
                return f"select({b}, {a}, {self._call('lt', dtype, a, b)})"
            case "max":
                return f"select({a}, {b}, {self._call('lt', dtype, a, b)})"
            case "shl" | "shr":
                return self._call(op, dtype, a, f"{b}.x")
        return self._call(op, dtype, a, b)

    def widen(self, value: str, source: DType) -> str:
        """From float32, a bool, or a narrower integer in an `i32` or `u32`."""
        if source is BOOL or source.kind == "u":
            return f"{PAIR}(u32({value}), 0u)"
        return self._call("from_f32" if source.kind == "f" else "extend", source, value)

    def to_float32(self, value: str, source: DType) -> str:
        return self._call("to_f32", source, value)

    def _call(self, name: str, dtype: DType, *args: str) -> str:
        if dtype is INT64 and f"{name}_signed" in _FUNCTIONS:
            name += "_signed"
        self._define(name)
        return f"pair_{name}({', '.join(args)})"

    def _define(self, name: str) -> None:
        if f"pair_{name}" not in self._definitions:
            params, result, body = _FUNCTIONS[name]
            for callee in re.findall(r"pair_(\w+)", body):
                self._define(callee)
            lines = map(str.strip, body.strip().splitlines())
            opening = f"fn pair_{name}({params}) -> {result}"
            self._definitions[f"pair_{name}"] = braced(opening, lines)
