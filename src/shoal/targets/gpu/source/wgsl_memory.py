"""Memory in WGSL: arrays of 32-bit words, which hold elements as NumPy lays them out.

WGSL has no pointer arithmetic, and an array's type depends on all that the kernel does with it. So
a pointer is an array and an offset, and statements call accessors, which are defined last:

    x_0_get(word) -> u32     x_0_set(word, bits)     x_0_get4(vector) -> vec4<u32>
    x_0_patch(word, mask, bits), which leaves the other bits to other threads
"""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field

from shoal.graph.dtypes import DType
from shoal.ir.program import Table
from shoal.targets.gpu.source.spelling import (
    Place,
    Pointer,
    Variable,
    bits_of,
    braced,
    indented,
)
from shoal.targets.gpu.source.wgsl_floats import WgslFloats

SLOW_TABLES = "slow-tables"  # a feature of our own: llvmpipe takes seconds to compile an array
_MAX_SELECTED = 64  # entries of a table
_SPACES = {"shared": "workgroup", "local": "private"}


@dataclass
class Words:
    """The array behind a pointer, and behind those that advance from it."""

    pointer: Pointer
    length: int = 0  # in words; unknown for a binding
    is_atomic: bool = False
    accessors: set[str] = field(default_factory=set)

    def call(self, accessor: str, *args: str) -> str:
        self.accessors.add(accessor)
        return f"{self.pointer.name}_{accessor}({', '.join(args)})"

    @property
    def has_vectors(self) -> bool:
        """Writing one component of a vector may rewrite the others, under another thread."""
        return "get4" in self.accessors and not self.pointer.is_written


class WgslMemory(WgslFloats):
    def __init__(self, threads: int, features: frozenset[str]) -> None:
        super().__init__(threads, features)
        self.arrays: dict[str, Words] = {}
        self._advanced: dict[str, Words] = {}  # by the name of the offset

    def array(self, pointer: Pointer) -> Words:
        if pointer.name in self._advanced:
            return self._advanced[pointer.name]
        return self.arrays.setdefault(pointer.name, Words(pointer))

    def element(self, place: Place) -> str:
        """Its number in its array, as a u32."""
        terms = [place.pointer.name] * (place.pointer.name in self._advanced) + [place.start]
        offset = f" {'-' if place.offset < 0 else '+'} {abs(place.offset)}u" * bool(place.offset)
        return f"({' + '.join(terms)}{offset})" if offset or len(terms) > 1 else place.start

    def allocate(self, pointer: Pointer, length: int) -> str:
        self.array(pointer).length = max(-(-length * pointer.dtype.itemsize // 4), 1)
        return f"// {pointer.name} holds {length} of {pointer.dtype}"

    def advance(self, pointer: Pointer, place: Place) -> str:
        self._advanced[pointer.name] = self.array(place.pointer)
        return f"let {pointer.name} = {self.element(place)};"

    def load(self, place: Place, names: Sequence[str], is_aligned: bool) -> list[str]:
        array, dtype, first = self.array(place.pointer), place.pointer.dtype, self.element(place)
        size, whole, lines = dtype.itemsize, f"{names[0]}_all", []
        if is_aligned and size * len(names) == 16:
            lines = [f"let {whole} = {array.call('get4', f'{first} / {len(names)}u')};"]
            words = [f"{whole}.{component}" for component in "xyzw"]
        elif size >= 4 or (is_aligned and size * len(names) >= 4):
            count = size * len(names) // 4
            words = [array.call("get", _word(first, dtype, n)) for n in range(count)]
        else:
            for n, name in enumerate(names):
                word, shift = narrow_position(_plus(first, n), dtype)
                value = self.from_words([f"({array.call('get', word)} >> {shift})"], dtype)
                lines.append(self.constant(Variable(name, dtype), value))
            return lines
        return lines + [
            self.constant(Variable(name, dtype), self.field(words, n * size, dtype))
            for n, name in enumerate(names)
        ]

    def field(self, words: Sequence[str], offset: int, dtype: DType) -> str:
        """The value that lies `offset` bytes into the words."""
        if offset % 4:
            return self.from_words([f"({words[offset // 4]} >> {offset % 4 * 8}u)"], dtype)
        return self.from_words(words[offset // 4 :][: -(-dtype.itemsize // 4)], dtype)

    def store(self, place: Place, values: Sequence[str], is_aligned: bool) -> list[str]:
        array, dtype, first = self.array(place.pointer), place.pointer.dtype, self.element(place)
        size, words = dtype.itemsize, [w for value in values for w in self.words(value, dtype)]
        if size < 4 and not (is_aligned and size * len(values) >= 4):
            array.is_atomic |= place.pointer.space != "local"
            lines = []
            for n, bits in enumerate(words):
                word, shift = narrow_position(_plus(first, n), dtype)
                mask = f"{(1 << 8 * size) - 1:#x}u << {shift}"
                lines.append(f"{array.call('patch', word, mask, f'{bits} << {shift}')};")
            return lines
        if size < 4:
            shifted = [f"({bits} << {n * size % 4 * 8}u)" for n, bits in enumerate(words)]
            words = [" | ".join(shifted[n:][: 4 // size]) for n in range(0, len(words), 4 // size)]
        return [f"{array.call('set', _word(first, dtype, n), w)};" for n, w in enumerate(words)]

    def lookup(self, name: str, table: Table, index: str) -> str:
        """A short one is a tree of selections, and a long one a constant array."""
        dtype, type_ = table.dtype, self.type(table.dtype)
        choices, body = [self.literal(entry, dtype) for entry in table.entries], []
        if len(choices) > _MAX_SELECTED and SLOW_TABLES not in self.features:
            words = [word for entry in table.entries for word in _words_of(entry, dtype)]
            rows = textwrap.wrap(", ".join(f"{word:#x}u" for word in words), 92)
            self.definitions[f"{name}_words"] = [
                f"const {name}_words = array(",
                *indented(rows),
                ");",
            ]
            count = len(words) // len(choices)
            return self.from_words(
                [f"{name}_words[{count}u * {index} + {n}u]" for n in range(count)], dtype
            )
        for bit in range((len(choices) - 1).bit_length()):
            body.append(f"let bit{bit} = (i & {1 << bit}u) != 0u;")
            for n, (even, odd) in enumerate(zip(choices[::2], choices[1::2])):
                choices[2 * n] = f"part{len(body)}"
                body.append(f"let {choices[2 * n]} = select({even}, {odd}, bit{bit});")
            choices = choices[::2]
        return f"{self.helper(name, 'i: u32', type_, [*body, f'return {choices[0]};'])}({index})"

    def declaration(self, array: Words, binding: int | None = None) -> list[str]:
        """The array, and those of its accessors that were called."""
        name, space = array.pointer.name, array.pointer.space
        cell, words = self.cell(array)
        if binding is None:
            length = -(-array.length // words)
            lines = [f"var<{_SPACES[space]}> {name}: array<{cell}, {length}>;"]
        else:
            storage = f"var<storage, {'read_write' if array.pointer.is_written else 'read'}>"
            lines = [f"@group(0) @binding({binding}) {storage} {name}: array<{cell}>;"]
        return lines + self.accessors(array, name)

    def cell(self, array: Words) -> tuple[str, int]:
        """The type of the array's items, and the words in each."""
        if array.has_vectors:
            return "vec4<u32>", 4
        return "atomic<u32>" if array.is_atomic else "u32", 1

    def access(self, array: Words, name: str) -> tuple[str, str]:
        """What reads word `i`, and what sets it to `bits`."""
        if array.is_atomic:
            return f"atomicLoad(&{name}[i])", f"atomicStore(&{name}[i], bits);"
        return (
            f"{name}[i / 4u][i % 4u]" if array.has_vectors else f"{name}[i]",
            f"{name}[i] = bits;",
        )

    def accessors(self, array: Words, name: str) -> list[str]:
        """Functions on the variable `name`, whose own names begin with that."""
        cell, (get, put) = f"{name}[i]", self.access(array, name)
        patch = [f"{cell} = ({cell} & ~mask) | bits;"]
        if array.is_atomic:
            # Threads that all store one value never disturb it.
            patch = [f"atomicAnd(&{cell}, bits | ~mask);", f"atomicOr(&{cell}, bits);"]
        four = f"vec4({', '.join(f'{name}_get(4u * i + {n}u)' for n in range(4))})"
        if array.has_vectors:
            four = cell
        elif "get4" in array.accessors:
            array.accessors.add("get")
        known = {
            "get": ("(i: u32) -> u32", [f"return {get};"]),
            "get4": ("(i: u32) -> vec4<u32>", [f"return {four};"]),
            "set": ("(i: u32, bits: u32)", [put]),
            "patch": ("(i: u32, mask: u32, bits: u32)", patch),
        }
        return [
            line
            for accessor, (signature, body) in known.items()
            if accessor in array.accessors
            for line in braced(f"fn {name}_{accessor}{signature}", body)
        ]


def narrow_position(element: str, dtype: DType) -> tuple[str, str]:
    """The word that holds an 8- or 16-bit element, and the bits below it there."""
    per_word = 4 // dtype.itemsize
    return f"{element} / {per_word}u", f"({element} % {per_word}u * {8 * dtype.itemsize}u)"


def _words_of(number: float, dtype: DType) -> list[int]:
    """No constant expression gives every float, so a table holds bits."""
    bits = bits_of(number, dtype)
    return [bits >> shift & 0xFFFFFFFF for shift in range(0, 8 * dtype.itemsize, 32)]


def _word(element: str, dtype: DType, further: int) -> str:
    """For an element that starts a word."""
    scale = {1: " / 4u", 2: " / 2u", 4: "", 8: " * 2u"}[dtype.itemsize]
    return _plus(element + scale, further)


def _plus(number: str, more: int) -> str:
    return f"({number} + {more}u)" if more else number
