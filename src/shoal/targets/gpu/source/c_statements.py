"""Variables, memory and functions, in the C that CUDA and OpenCL share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from shoal.graph.dtypes import BOOL, UINT32, DType
from shoal.ir.program import Table
from shoal.targets.gpu.source.c_arithmetic import CArithmetic, stored
from shoal.targets.gpu.source.spelling import (
    Place,
    Pointer,
    Space,
    Variable,
    bits_of,
    braced,
    unsigned,
)

_COMPONENTS = "xyzw"
_ENTRIES_IN_A_LINE = 4


class CStatements(CArithmetic):
    # Qualifiers, each with the space that follows it.
    pointer_spaces: ClassVar[Mapping[Space, str]]
    constant_array: ClassVar[str]
    inline_function: ClassVar[str]
    outlined_function: ClassVar[str]
    restrict: ClassVar[str]

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.definitions: dict[str, list[str]] = {}  # by name, each after those that it uses
        self._team_slots: dict[str, int] = {}  # the lengths of the arrays that `across`es share

    @abstractmethod
    def preamble(self) -> list[str]:
        """Pragmas, and the integer types `i8` to `u64`."""

    @abstractmethod
    def entry_point(self) -> str:
        """What precedes the kernel's name."""

    @abstractmethod
    def shared_array(self, element: str, name: str, length: int) -> str:
        """Declares one that is aligned to 16 bytes."""

    @abstractmethod
    def vector_type(self, dtype: DType, length: int) -> str: ...

    @abstractmethod
    def vector(self, dtype: DType, components: Sequence[str]) -> str: ...

    def constant(self, variable: Variable, value: str) -> str:
        return f"const {self.mutable(variable, value)}"

    def mutable(self, variable: Variable, value: str | None = None) -> str:
        return f"{self._declared(variable)}{'' if value is None else f' = {value}'};"

    def count(self, index: Variable, start: str, stop: str, step: str) -> str:
        return f"for ({self.mutable(index, start)} {index.name} < {stop}; {index.name} += {step})"

    def forever(self) -> str:
        return "while (true)"

    def pointer_type(self, dtype: DType, space: Space) -> str:
        return f"{self.pointer_spaces[space]}{self.type(stored(dtype))}*"

    def allocate(self, pointer: Pointer, length: int) -> str:
        element = self.type(stored(pointer.dtype))
        if pointer.space == "local":
            return f"{element} {pointer.name}[{max(length, 1)}];"
        # Whole words, because an atomic on a narrow element swaps the word that holds it.
        length = max(length, 1)
        length += -length % max(4 // pointer.dtype.itemsize, 1)
        return self.shared_array(element, pointer.name, length)

    def advance(self, pointer: Pointer, place: Place) -> str:
        return f"{self._pointer_to(pointer)} const {pointer.name} = {address(place)};"

    def load(self, place: Place, names: Sequence[str], is_aligned: bool) -> list[str]:
        dtype, lines = place.pointer.dtype, []
        if is_aligned and place.pointer.space != "local":
            whole, (part, packed) = f"{names[0]}_all", _parts(dtype, len(names))
            vector = self.vector_type(part, len(names) // packed)
            space = self.pointer_spaces[place.pointer.space]
            lines.append(f"const {vector} {whole} = *(const {space}{vector}*)({address(place)});")
            values = [f"{whole}.{_COMPONENTS[n // packed]}" for n in range(len(names))]
            if packed > 1:
                values = [
                    self.cast(f"({word} >> {n % packed * 32 // packed})", stored(dtype))
                    for n, word in enumerate(values)
                ]
        else:
            values = [_element(place, n) for n in range(len(names))]
        return lines + [
            self.constant(Variable(name, dtype), from_memory(value, dtype))
            for name, value in zip(names, values)
        ]

    def store(self, place: Place, values: Sequence[str], is_aligned: bool) -> list[str]:
        if not is_aligned or place.pointer.space == "local":
            return [f"{_element(place, n)} = {value};" for n, value in enumerate(values)]
        dtype = place.pointer.dtype
        part, packed = _parts(dtype, len(values))
        if packed > 1:
            shifted = [
                f"(u32){self.cast(value, unsigned(dtype))} << {n % packed * 32 // packed}"
                for n, value in enumerate(values)
            ]
            values = [" | ".join(shifted[n : n + packed]) for n in range(0, len(values), packed)]
        elif dtype is BOOL:
            values = [self.cast(value, part) for value in values]
        vector = self.pointer_spaces[place.pointer.space] + self.vector_type(part, len(values))
        return [f"*({vector}*)({address(place)}) = {self.vector(part, values)};"]

    def lookup(self, name: str, table: Table, index: str) -> str:
        """The table holds bits, because no constant expression gives every float."""
        dtype, bits = table.dtype, unsigned(table.dtype)
        entries = [f"{bits_of(entry, dtype):#x}u," for entry in table.entries]
        starts = range(0, len(entries), _ENTRIES_IN_A_LINE)
        rows = [" ".join(entries[start : start + _ENTRIES_IN_A_LINE]) for start in starts]
        opening = f"{self.constant_array}{self.type(bits)} {name}[{len(entries)}] ="
        self.definitions[name] = [*braced(opening, rows)[:-1], "};"]
        return self.bitcast(f"{name}[{index}]", bits, dtype)

    def helper(self, name: str, result: DType, params: Sequence[str], body: Sequence[str]) -> None:
        opening = f"{self.inline_function}{self.type(result)} {name}({', '.join(params)})"
        self.definitions[name] = braced(opening, body)

    def subroutine(
        self, name: str, params: Sequence[Variable], body: list[str], results: Sequence[Variable]
    ) -> None:
        """Its results are a struct, which stays in registers where pointers to them would not."""
        fields = [Variable(f"r{n}", result.dtype) for n, result in enumerate(results)]
        listed = ", ".join(map(self._declared, params))
        gather = f"const {name}_results results = {{{', '.join(r.name for r in results)}}};"
        self.definitions[f"{name}_results"] = self._struct(f"{name}_results", fields)
        self.definitions[name] = braced(
            f"{self.outlined_function}{name}_results {name}({listed})",
            [*body, gather, "return results;"],
        )

    def call(self, name: str, args: Sequence[str], results: Sequence[Variable]) -> list[str]:
        whole = f"{results[0].name}_all"
        return [
            f"const {name}_results {whole} = {name}({', '.join(args)});",
            *(self.constant(result, f"{whole}.r{n}") for n, result in enumerate(results)),
        ]

    def team_slots(self, dtype: DType, length: int) -> str:
        """Never cast: a compiler may reorder accesses of two types, even across a barrier."""
        self._team_slots[self.type(stored(dtype))] = length
        return f"teams_{self.type(stored(dtype))}"

    def kernel(
        self,
        name: str,
        pointers: Sequence[Pointer],
        scalars: Sequence[Variable],
        body: list[str],
        scalars_in_buffer: bool,
    ) -> str:
        params = [
            f"{self._pointer_to(p)} {'' if p.is_written else self.restrict}{p.name}"
            for p in pointers
        ]
        opening = [self.shared_array(t, f"teams_{t}", n) for t, n in self._team_slots.items()]
        if scalars:
            fields = [Variable(field, stored(dtype)) for field, dtype in scalars]
            self.definitions["Scalars"] = self._struct("Scalars", fields)
            buffer = f"const {self.pointer_spaces['global']}Scalars* {self.restrict}scalars"
            params.append(buffer if scalars_in_buffer else "const Scalars scalars")
            owner = "scalars->" if scalars_in_buffer else "scalars."
            opening += [self.constant(s, from_memory(owner + s.name, s.dtype)) for s in scalars]
        listed = ",".join(f"\n    {param}" for param in params)
        kernel = braced(f"{self.entry_point()} {name}({listed}\n)", opening + body)
        sections = [self.preamble(), *self.definitions.values(), kernel]
        return "\n\n".join("\n".join(lines) for lines in sections) + "\n"

    def _declared(self, variable: Variable) -> str:
        return f"{self.type(variable.dtype)} {variable.name}"

    def _pointer_to(self, pointer: Pointer) -> str:
        type_ = self.pointer_type(pointer.dtype, pointer.space)
        return type_ if pointer.is_written else f"const {type_}"

    def _struct(self, name: str, fields: Sequence[Variable]) -> list[str]:
        return [*braced("typedef struct", map(self.mutable, fields))[:-1], f"}} {name};"]


def address(place: Place) -> str:
    return f"{place.pointer.name} + {place.start}{f' + {place.offset}' if place.offset else ''}"


def from_memory(value: str, dtype: DType) -> str:
    return f"{value} != 0" if dtype is BOOL else value


def _element(place: Place, field: int) -> str:
    name, offset = place.pointer.name, place.offset + field
    return f"({name} + {place.start})[{offset}]" if offset else f"{name}[{place.start}]"


def _parts(dtype: DType, fields: int) -> tuple[DType, int]:
    """A vector's component, and the fields in each. Hardware vectors have at most four."""
    return (UINT32, 4 // dtype.itemsize) if fields > len(_COMPONENTS) else (stored(dtype), 1)
