"""WGSL's types, and its arithmetic on integers and bools.

An 8- or 16-bit integer is held in 32 bits, extended as its sign says, and wrapped after each step.
"""

from collections.abc import Iterable, Sequence

from shoal.graph.dtypes import BOOL, INT32, INT64, UINT32, UINT64, DType, of_kind
from shoal.targets.gpu.source.spelling import Spelling, braced

INFIX = {
    "add": "+", "sub": "-", "mul": "*", "div": "/", "and": "&", "or": "|", "xor": "^",
    "eq": "==", "ne": "!=", "lt": "<", "le": "<=",
}  # fmt: skip
_SUFFIXES = {"i32": "i", "u32": "u", "i64": "li", "u64": "lu"}


class WgslIntegers(Spelling):
    """`compute` takes identifiers, literals, calls and anything in parentheses."""

    def __init__(self, threads: int, features: frozenset[str]) -> None:
        super().__init__(threads)
        self.features = features
        self.definitions: dict[str, list[str]] = {}  # by name; WGSL takes them in any order
        self.literals: dict[str, int] = {}

    def type(self, dtype: DType) -> str:
        return "bool" if dtype is BOOL else f"{dtype.kind}{8 * max(dtype.itemsize, 4)}"

    def helper(self, name: str, params: str, result: str, body: Iterable[str]) -> str:
        """Defines a function, and gives its name. With an empty `result` it returns nothing."""
        self.definitions[name] = braced(f"fn {name}({params}){result and f' -> {result}'}", body)
        return name

    def literal(self, number: float, dtype: DType) -> str:
        type_ = self.type(dtype)
        if dtype is BOOL:
            text = "true" if number else "false"
        elif number < 0:  # the lowest integer has no positive twin
            text = f"{type_}({number})" if number > -(1 << 63) else f"i64({number + 1} - 1)"
        else:
            text = f"{number}{_SUFFIXES[type_]}"
        self.literals[text] = int(number)
        return text

    def words(self, value: str, dtype: DType) -> list[str]:
        """Its bits as u32s, the low one first. A narrow value has zeros above it."""
        if dtype.itemsize == 8:
            bits = self.compute("bitcast", [value], dtype, UINT64)
            upper = self.compute("shr", [bits, self.literal(32, UINT64)], UINT64, UINT64)
            return [self._convert(half, UINT64, UINT32) for half in (bits, upper)]
        if dtype.kind == "f":
            return [f"bitcast<u32>({value})"]
        return [self._convert(value, dtype, of_kind("u", dtype.itemsize))]

    def from_words(self, words: Sequence[str], dtype: DType) -> str:
        """The reverse. It ignores the bits above a narrow value."""
        if dtype.itemsize == 8:
            bits = f"(u64({words[0]}) | (u64({words[1]}) << 32u))"
            return self.compute("bitcast", [bits], UINT64, dtype)
        if dtype is BOOL:
            return f"(({words[0]} & 0xffu) != 0u)"
        if dtype.kind == "f":
            return f"bitcast<f32>({words[0]})"
        return self._convert(words[0], UINT32, dtype)

    def index(self, value: str, dtype: DType) -> str:
        index = self.compute("convert", [value], dtype, UINT32)
        return self._at_run_time(index, UINT32) if self.literals.get(index, 0) >> 28 else index

    def compute(self, op: str, args: Sequence[str], source: DType, result: DType) -> str:
        if op == "select":
            return f"select({args[2]}, {args[1]}, {args[0]})"
        if op in ("convert", "bitcast"):
            return self._convert(args[0], source, result)
        a, b, width = args[0], args[-1], 8 * source.itemsize
        if source is BOOL:
            if op in ("lt", "le"):
                return f"(!{a} {'&' if op == 'lt' else '|'} {b})"
            return f"({a} {'!=' if op == 'xor' else INFIX[op]} {b})"
        if all(arg in self.literals for arg in args):
            a = self._at_run_time(a, source)
        match op:
            case "add" | "sub" | "mul":
                return self._wrapped(f"({a} {INFIX[op]} {b})", source)
            case "div" | "rem":
                if b == self.literal(0, source):
                    b = self._at_run_time(b, source)
                # Vulkan leaves `%` undefined for a negative operand.
                exact = f"({a} / {b})" if op == "div" else f"({a} - {a} / {b} * {b})"
                return self._wrapped(exact, source)
            case "shl" | "shr":
                count, most = self._convert(b, source, UINT32), max(width, 32) - 1
                if self.literals.get(count, most + 1) > most:
                    count = f"({count} & {most}u)"
                return self._wrapped(f"({a} {'<<' if op == 'shl' else '>>'} {count})", source)
            case "lt" | "le" if source is INT64:
                # Mesa 22 gets a signed comparison of a widened i32 with a constant wrong.
                sign = self.literal(1 << 63, UINT64)
                a, b = (f"({self._convert(each, INT64, UINT64)} ^ {sign})" for each in (a, b))
            case "min" | "max":
                return f"{op}({a}, {b})"
            case "mulhi" if width < 32:
                return f"(({a} * {b}) >> {width}u)"
            case "mulhi":
                return f"{self._upper_product(source)}({a}, {b})"
        return f"({a} {INFIX[op]} {b})"

    def _at_run_time(self, literal: str, dtype: DType) -> str:
        """WGSL refuses a constant expression that overflows or divides by zero."""
        type_ = self.type(dtype)
        return f"{self.helper(f'late_{type_}', f'a: {type_}', type_, ['return a;'])}({literal})"

    def _wrapped(self, value: str, dtype: DType) -> str:
        spare = 32 - 8 * dtype.itemsize
        if spare <= 0:
            return value
        if dtype.kind == "u":
            return f"({value} & {0xFFFFFFFF >> spare:#x}u)"
        return f"(({value} << {spare}u) >> {spare}u)"

    def _convert(self, value: str, source: DType, result: DType) -> str:
        if source is result:
            return value
        type_ = self.type(result)
        if source is BOOL:
            return f"select({type_}(0), {type_}(1), {value})"
        if value in self.literals:
            return self.literal(int(source.type(self.literals[value]).astype(result)), result)
        if source.itemsize < result.itemsize == 8 and source.kind != result.kind:
            value = f"{source.kind}64({value})"  # the source's sign decides how it is extended
        if self.type(source) != type_:
            value = f"{type_}({value})"
        fits = source.itemsize < result.itemsize and (source.kind, result.kind) != ("i", "u")
        return value if fits else self._wrapped(value, result)

    def _upper_product(self, dtype: DType) -> str:
        type_, half = self.type(dtype), 4 * dtype.itemsize
        if dtype in (INT32, UINT32) and "shader-int64" in self.features:
            wide = self.type(INT64 if dtype is INT32 else UINT64)
            body = [f"return {type_}(({wide}(a) * {wide}(b)) >> 32u);"]
        elif dtype.kind == "i":
            bits = of_kind("u", dtype.itemsize)
            upper = f"{self._upper_product(bits)}({self.type(bits)}(a), {self.type(bits)}(b))"
            sign = f"{2 * half - 1}u"
            body = [f"return {type_}({upper}) - ((a >> {sign}) & b) - ((b >> {sign}) & a);"]
        else:
            mask = self.literal((1 << half) - 1, dtype)
            body = [
                f"let carry = ((a & {mask}) * (b & {mask})) >> {half}u;",
                f"let low = (a >> {half}u) * (b & {mask}) + carry;",
                f"let middle = (a & {mask}) * (b >> {half}u) + (low & {mask});",
                f"return (a >> {half}u) * (b >> {half}u) + (low >> {half}u) + (middle >> {half}u);",
            ]
        return self.helper(f"mulhi_{type_}", f"a: {type_}, b: {type_}", type_, body)
