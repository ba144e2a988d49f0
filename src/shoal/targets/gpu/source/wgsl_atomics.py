"""Atomics in WGSL, which has them for 32-bit integers, and for 64-bit ones on some adapters.

Floats and narrow elements swap the cell that holds them. Without 64-bit atomics, sums and bitwise
operations go word by word: the element ends up exact, but no item can be told its old value.
"""

from collections.abc import Sequence

from shoal.errors import UnsupportedError
from shoal.graph.dtypes import BOOL, UINT32, UINT64, DType, of_kind
from shoal.targets.gpu.source.spelling import Place, braced
from shoal.targets.gpu.source.wgsl_memory import Words, narrow_position
from shoal.targets.gpu.source.wgsl_statements import WgslStatements

WIDE_ATOMICS = frozenset(("shader-int64", "shader-int64-atomic-all-ops"))
_BY_WORDS = ("add", "and", "or", "xor")


class WgslAtomics(WgslStatements):
    def __init__(self, threads: int, features: frozenset[str]) -> None:
        super().__init__(threads, features)
        self._cells: dict[str, DType] = {}  # of the arrays that take atomics, by name

    def atomic(self, op: str, place: Place, operands: Sequence[str], is_used: bool) -> str:
        array, dtype = self.array(place.pointer), place.pointer.dtype
        name, type_ = array.pointer.name, self.type(dtype)
        array.is_atomic = True
        if dtype.itemsize == 8 and not self.features >= WIDE_ATOMICS:
            _refuse_unless_by_words(op, dtype, is_used)
            body = self._by_words(op, name, dtype)
        else:
            is_native = dtype.kind in "iu" and dtype.itemsize >= 4
            cell = dtype if is_native else of_kind("u", max(dtype.itemsize, 4))
            self._cells[name] = cell
            if is_native and op != "compare_exchange":
                body = [f"return atomic{op.title()}(&{name}[i], value);"]
            else:
                body = self._swapping(op, name, dtype, cell)
        params = f"i: u32, {f'expected: {type_}, ' * (len(operands) - 1)}value: {type_}"
        function = self.helper(f"{name}_atomic_{op}", params, type_, body)
        return f"{function}({self.element(place)}, {', '.join(operands)})"

    def fence(self) -> str:
        raise UnsupportedError(
            "memory_fence: the webgpu target orders memory only at a tile's barrier; "
            "use t.barrier(), or read the other tiles' results in a second launch"
        )

    def cell(self, array: Words) -> tuple[str, int]:
        if (cell := self._cells.get(array.pointer.name)) is None:
            return super().cell(array)
        return f"atomic<{self.type(cell)}>", cell.itemsize // 4

    def access(self, array: Words, name: str) -> tuple[str, str]:
        cell = self._cells.get(array.pointer.name, UINT32)
        if cell is UINT32:
            return super().access(array, name)
        type_ = self.type(cell)
        if cell.itemsize == 4:
            return f"u32(atomicLoad(&{name}[i]))", f"atomicStore(&{name}[i], i32(bits));"
        whole, shift = f"&{name}[i / 2u]", "(i % 2u * 32u)"
        word = f"{type_}(u64(bits) << {shift})"
        others = f"{type_}(~(0xfffffffflu << {shift}))"
        put = f"atomicAnd({whole}, {word} | {others}); atomicOr({whole}, {word});"
        return f"u32(atomicLoad({whole}) >> {shift})", put

    def _by_words(self, op: str, name: str, dtype: DType) -> list[str]:
        low, high = self.words("value", dtype)
        function, is_sum = f"atomic{op.title()}", op == "add"
        upper = f"{function}(&{name}[2u * i + 1u], high);"
        return [
            f"let old = {function}(&{name}[2u * i], {low});",
            f"let high = {high}{f' + u32(old > ~{low})' * is_sum};",
            f"if (high != 0u) {{ {upper} }}" if is_sum else upper,
            "return value;  // which nothing reads",
        ]

    def _swapping(self, op: str, name: str, dtype: DType, cell: DType) -> list[str]:
        """WGSL's compare-exchange may fail for no reason, so even that needs a loop."""
        if dtype.itemsize < 4:
            index, shift = narrow_position("i", dtype)
            old = self.from_words([f"(seen >> {shift})"], dtype)
            (bits,) = self.words("updated", dtype)
            mask = f"({(1 << 8 * dtype.itemsize) - 1:#x}u << {shift})"
            wanted = f"(seen & ~{mask}) | ({bits} << {shift})"
        else:
            index, old = "i", self.compute("bitcast", ["seen"], cell, dtype)
            wanted = self.compute("bitcast", ["updated"], dtype, cell)
        attempt = [
            f"old = {old};",
            f"let updated = {self._updated(op, dtype)};",
            f"let wanted = {wanted};",
            "if (wanted == seen) { break; }",
            f"let found = atomicCompareExchangeWeak(&{name}[{index}], seen, wanted);",
            "if (found.exchanged) { break; }",
            "seen = found.old_value;",
        ]
        return [
            f"var old: {self.type(dtype)};",
            f"var seen = atomicLoad(&{name}[{index}]);",
            *braced(self.forever(), attempt),
            "return old;",
        ]

    def _updated(self, op: str, dtype: DType) -> str:
        if op == "exchange":
            return "value"
        if op == "compare_exchange":
            bits = dtype if dtype.kind != "f" else UINT32 if dtype.itemsize == 4 else UINT64
            both = [self.compute("bitcast", [each], dtype, bits) for each in ("old", "expected")]
            return f"select(old, value, {self.compute('eq', both, bits, BOOL)})"
        combined = self.compute(op, ["old", "value"], dtype, dtype)
        if dtype.kind != "f" or op == "add":
            return combined
        return f"select({combined}, old, {self.compute('ne', ['old', 'old'], dtype, BOOL)})"


def _refuse_unless_by_words(op: str, dtype: DType, is_used: bool) -> None:
    is_possible = op in _BY_WORDS and dtype.kind != "f"
    if is_possible and not is_used:
        return
    narrower = "float32" if dtype.kind == "f" else "int32 or uint32"
    raise UnsupportedError(
        f"atomic_{op}: the webgpu target has no 64-bit atomics on this adapter, so it cannot "
        f"{'return the old value of' if is_possible else 'do this to'} an element of {dtype}; "
        f"use an array of {narrower}"
    )
