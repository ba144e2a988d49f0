"""WGSL, for an adapter with any features."""

import functools
from collections.abc import Sequence

from shoal.graph.dtypes import FLOAT32, INT32, UINT32, DType
from shoal.targets.gpu.source.spelling import Dialect
from shoal.targets.gpu.source.wgsl_atomics import WgslAtomics
from shoal.targets.gpu.source.wgsl_loops import WgslLoops
from shoal.targets.gpu.source.wgsl_wide import PAIR, WordPairs, is_wide, pair_literal


class _Wgsl(WgslAtomics, WgslLoops):
    pass


class _WgslWithPairs(_Wgsl):
    """For an adapter without 64-bit integers."""

    def type(self, dtype: DType) -> str:
        return PAIR if is_wide(dtype) else super().type(dtype)

    def literal(self, number: float, dtype: DType) -> str:
        return pair_literal(number) if is_wide(dtype) else super().literal(number, dtype)

    def words(self, value: str, dtype: DType) -> list[str]:
        return [f"{value}.x", f"{value}.y"] if is_wide(dtype) else super().words(value, dtype)

    def from_words(self, words: Sequence[str], dtype: DType) -> str:
        return f"{PAIR}({', '.join(words)})" if is_wide(dtype) else super().from_words(words, dtype)

    def compute(self, op: str, args: Sequence[str], source: DType, result: DType) -> str:
        pairs, value = WordPairs(self.definitions), args[0]
        if not is_wide(source) and not is_wide(result):
            return super().compute(op, args, source, result)
        if op not in ("convert", "bitcast"):
            return f"({pairs.compute(op, args, source)})"
        if is_wide(result):
            return value if is_wide(source) else pairs.widen(value, source)
        if result is FLOAT32:
            return pairs.to_float32(value, source)
        low = f"bitcast<i32>({value}.x)" if result.kind == "i" else f"{value}.x"
        return super().compute(op, [low], INT32 if result.kind == "i" else UINT32, result)


@functools.cache
def wgsl(features: frozenset[str]) -> Dialect:
    """For wgpu's feature names. float64 needs both `shader-f64` and `shader-int64`."""
    spelling = _Wgsl if "shader-int64" in features else _WgslWithPairs
    return Dialect("wgsl", (), functools.partial(spelling, features=features))
