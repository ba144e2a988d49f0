"""Atomics in C: the API's own where it has one, and otherwise a loop of compare-and-swap."""

from abc import abstractmethod
from collections.abc import Sequence

from shoal.graph.dtypes import BOOL, DType, of_kind
from shoal.targets.gpu.source.c_arithmetic import stored
from shoal.targets.gpu.source.c_statements import CStatements, address, from_memory
from shoal.targets.gpu.source.spelling import Place, Space, braced, unsigned


class CAtomics(CStatements):
    @abstractmethod
    def native_atomic(self, op: str, dtype: DType) -> str | None:
        """The API's function, for 32 or 64 bits. Only `min` and `max` ask for a signed dtype."""

    @abstractmethod
    def peek(self, word: str, dtype: DType) -> str:
        """Reads a word that other threads are swapping."""

    def atomic(self, op: str, place: Place, operands: Sequence[str], is_used: bool) -> str:
        dtype, space = place.pointer.dtype, place.pointer.space
        needs_only_bits = "exchange" in op or (dtype.kind != "f" and op not in ("min", "max"))
        seen_as = unsigned(dtype) if needs_only_bits else dtype
        function = self.native_atomic(op, seen_as) if dtype.itemsize >= 4 else None
        if function is None:
            function = self._swapping(op, dtype, space)
            return f"{function}({address(place)}, {', '.join(operands)})"
        pointer = f"({self.pointer_type(seen_as, space)})({address(place)})"
        args = ", ".join(self.bitcast(operand, dtype, seen_as) for operand in operands)
        return self.bitcast(f"{function}({pointer}, {args})", seen_as, dtype)

    def _swapping(self, op: str, dtype: DType, space: Space) -> str:
        """Defines the atomic as a function that swaps the element's word, and names it."""
        word, bits = of_kind("u", max(dtype.itemsize, 4)), unsigned(dtype)
        type_, word_type = self.type(dtype), self.type(word)
        word_pointer = self.pointer_type(word, space)
        new_bits = self.bitcast("updated", dtype, bits)
        if word is bits:
            lines = [f"{word_pointer} const word = ({word_pointer})element;"]
            old, wanted = self.bitcast("seen", word, dtype), new_bits
        else:
            bytes_ = f"({self.pointer_type(BOOL, space)})element"
            lines = [
                "const u32 byte = (u32)(size_t)element & 3u, shift = 8 * byte;",
                f"{word_pointer} const word = ({word_pointer})({bytes_} - byte);",
            ]
            old = from_memory(self.cast("(seen >> shift)", stored(dtype)), dtype)
            mask = f"{(1 << 8 * dtype.itemsize) - 1:#x}u"
            wanted = f"(seen & ~({mask} << shift)) | (u32){new_bits} << shift"
        swap = self.native_atomic("compare_exchange", word)
        attempt = [
            f"const {type_} old = {old};",
            f"const {type_} updated = {self._updated(op, dtype)};",
            f"const {word_type} wanted = {wanted};",
            f"const {word_type} found = wanted == seen ? seen : {swap}(word, seen, wanted);",
            "if (found == seen) { return old; }",
            "seen = found;",
        ]
        lines += [
            f"{word_type} seen = {self.peek('word', word)};",
            *braced("while (true)", attempt),
        ]
        operands = ["expected", "value"] if op == "compare_exchange" else ["value"]
        params = [f"{self.pointer_type(dtype, space)} element", *(f"{type_} {o}" for o in operands)]
        name = f"{space}_{op}_{dtype.name}"
        self.helper(name, dtype, params, lines)
        return name

    def _updated(self, op: str, dtype: DType) -> str:
        if op == "exchange":
            return "value"
        if op == "compare_exchange":
            return "old == expected ? value : old"
        combined = self.compute(op, ["old", "value"], dtype, dtype)
        keeps_nan = dtype.kind == "f" and op != "add"
        return f"old != old ? old : {combined}" if keeps_nan else combined
