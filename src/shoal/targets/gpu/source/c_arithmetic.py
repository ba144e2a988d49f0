"""The IR's scalars and their arithmetic, in the C that CUDA and OpenCL share."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from shoal.graph.dtypes import BOOL, FLOAT32, FLOAT64, INT32, UINT8, UINT32, DType, of_kind
from shoal.targets.gpu.source.spelling import Spelling, bits_of, unsigned

_WRAPPING = {"add": "+", "sub": "-", "mul": "*", "shl": "<<"}
_INFIX = {
    **_WRAPPING, "div": "/", "rem": "%", "shr": ">>", "and": "&", "or": "|", "xor": "^",
    "eq": "==", "ne": "!=", "lt": "<", "le": "<=",
}  # fmt: skip


def stored(dtype: DType) -> DType:
    """C's bool must be 0 or 1, and OpenCL's has no set size."""
    return UINT8 if dtype is BOOL else dtype


class CArithmetic(Spelling):
    natives: ClassVar[Mapping[str, str]]  # a format for each of the IR's NATIVES

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.uses_float64 = False

    @abstractmethod
    def builtin(self, name: str, dtype: DType) -> str:
        """The function for a float operation, or for `mulhi` of 32 or 64 bits."""

    @abstractmethod
    def reinterpreter(self, dtype: DType, to_float: bool) -> str:
        """The function between a float dtype and its bits."""

    def type(self, dtype: DType) -> str:
        self.uses_float64 |= dtype is FLOAT64
        if dtype.kind == "f":
            return "float" if dtype is FLOAT32 else "double"
        return "bool" if dtype is BOOL else f"{dtype.kind}{8 * dtype.itemsize}"

    def cast(self, value: str, dtype: DType) -> str:
        return f"({self.type(dtype)}){value}"

    def literal(self, number: float, dtype: DType) -> str:
        """Of exactly this type, as built-in functions are overloaded."""
        if dtype is BOOL:
            return "true" if number else "false"
        if dtype.kind == "f":
            return self._float_literal(number, dtype)
        if dtype.kind == "u":
            return f"{number}u" if dtype is UINT32 else self.cast(f"{number}u", dtype)
        # C has no negative literals, and the lowest integer has no positive twin.
        is_lowest = number == np.iinfo(dtype).min
        text = f"({number + 1} - 1)" if is_lowest else f"({number})" if number < 0 else f"{number}"
        return text if dtype is INT32 else self.cast(text, dtype)

    def _float_literal(self, number: float, dtype: DType) -> str:
        self.uses_float64 |= dtype is FLOAT64
        if number and not float(np.finfo(dtype).smallest_normal) <= abs(number) < math.inf:
            bits = self.bitcast(f"{bits_of(number, dtype):#x}u", unsigned(dtype), dtype)
            return f"{bits} /* {number} */"
        # Nine digits name one float32, even for a compiler that reads them as a double first.
        text = f"{float(f'{number:.9g}')!r}f" if dtype is FLOAT32 else repr(number)
        return f"({text})" if text.startswith("-") else text

    def bitcast(self, value: str, source: DType, result: DType) -> str:
        if source is result:
            return value
        if result.kind == "f":
            return f"{self.reinterpreter(result, True)}({self.cast(value, unsigned(result))})"
        if source.kind == "f":
            value = f"{self.reinterpreter(source, False)}({value})"
        return self.cast(value, result)

    def native(self, name: str, args: Sequence[str]) -> str:
        return self.natives[name].format(*args)

    def compute(self, op: str, args: Sequence[str], source: DType, result: DType) -> str:
        a, b, width = args[0], args[-1], 8 * source.itemsize
        if op in _WRAPPING and source.kind != "f":
            # Signed overflow is undefined, and C promotes even a u16 to a signed int.
            wide = of_kind("u", max(source.itemsize, 4))
            if wide is not source:
                return self.cast(f"({self.cast(a, wide)} {_WRAPPING[op]} {b})", result)
        if op in _INFIX:
            return f"{a} {_INFIX[op]} {b}"
        match op:
            case "select":
                return f"{a} ? {args[1]} : {b}"
            case "min" | "max":
                return f"{a} {'<' if op == 'min' else '>'} {b} ? {a} : {b}"
            case "neg":
                return f"-{a}"
            case "convert":
                return self.cast(a, result)
            case "bitcast":
                return self.bitcast(a, source, result)
            case "mulhi" if width < 32:
                return f"({self.cast(a, of_kind(source.kind, 4))} * {b}) >> {width}"
        return f"{self.builtin('fabs' if op == 'abs' else op, source)}({', '.join(args)})"
