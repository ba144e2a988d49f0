"""LLVM assembly as text: types, constants, blocks and declarations.

Writing text is several times faster than building `llvmlite.ir` objects, which print text anyway.
"""

import itertools
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from shoal.graph.dtypes import DType


class Type(NamedTuple):
    """A scalar type, or a vector of `width` of them."""

    scalar: str
    width: int = 0

    def __str__(self) -> str:
        return f"<{self.width} x {self.scalar}>" if self.width else self.scalar

    @property
    def suffix(self) -> str:
        """The type as it appears in an intrinsic's name."""
        name = {"float": "f32", "double": "f64", "ptr": "p0"}.get(self.scalar, self.scalar)
        return f"v{self.width}{name}" if self.width else name

    def of(self, scalar: str) -> "Type":
        return Type(scalar, self.width)


class Register(NamedTuple):
    """A typed operand: a name or a constant. It prints as LLVM wants operands, type first."""

    type: Type
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


def scalar_type(dtype: DType) -> str:
    if dtype.kind == "f":
        return "float" if dtype.itemsize == 4 else "double"
    return "i1" if dtype.kind == "b" else f"i{8 * dtype.itemsize}"


def constant(type_: Type, number: float) -> Register:
    if type_.scalar in ("float", "double"):
        text = "0x" + struct.pack(">d", number).hex()
    else:
        text = str(int(number))
    return Register(type_, f"splat ({type_.scalar} {text})" if type_.width else text)


def sequence(scalar: str, numbers: Iterable[int]) -> Register:
    entries = [f"{scalar} {number}" for number in numbers]
    return Register(Type(scalar, len(entries)), f"<{', '.join(entries)}>")


@dataclass(eq=False)
class Block:
    label: str
    lines: list[str] = field(default_factory=list)
    exit: str = ""


class Writer:
    """Writes the blocks of one function. `declarations` is shared by its module."""

    def __init__(self, declarations: dict[str, str]) -> None:
        self.declarations = declarations
        self._numbers = itertools.count()
        self.blocks: list[Block] = []
        self.entry = self.block = self.enter(self.new_block())

    def new_block(self) -> Block:
        return Block(f"b{next(self._numbers)}")

    def enter(self, block: Block) -> Block:
        self.blocks.append(block)
        self.block = block
        return block

    def jump(self, target: Block) -> Block:
        """Ends the current block, and returns it."""
        self.block.exit = f"br label %{target.label}"
        return self.block

    def fork(self, condition: Register, taken: Block, other: Block) -> Block:
        """Ends the current block, and returns it."""
        self.block.exit = f"br {condition}, label %{taken.label}, label %{other.label}"
        return self.block

    def fresh(self, type_: Type) -> Register:
        return Register(type_, f"%r{next(self._numbers)}")

    def emit(self, type_: Type, text: str, block: Block | None = None) -> Register:
        result = self.fresh(type_)
        (block or self.block).lines.append(f"{result.name} = {text}")
        return result

    def do(self, text: str) -> None:
        self.block.lines.append(text)

    def phi(self, block: Block, result: Register, *incoming: tuple[Register, Block]) -> Register:
        edges = ", ".join(f"[{value.name}, %{source.label}]" for value, source in incoming)
        block.lines.insert(0, f"{result.name} = phi {result.type} {edges}")
        return result

    def binary(self, opcode: str, left: Register, right: Register) -> Register:
        return self.emit(left.type, f"{opcode} {left}, {right.name}")

    def compare(self, predicate: str, left: Register, right: Register) -> Register:
        return self.emit(left.type.of("i1"), f"{predicate} {left}, {right.name}")

    def cast(self, opcode: str, value: Register, type_: Type) -> Register:
        return self.emit(type_, f"{opcode} {value} to {type_}")

    def select(self, condition: Register, chosen: Register, otherwise: Register) -> Register:
        return self.emit(chosen.type, f"select {condition}, {chosen}, {otherwise}")

    def intrinsic(self, name: str, type_: Type, *args: Register) -> Register:
        signature = ", ".join(str(arg.type) for arg in args)
        self.declarations[name] = f"declare {type_} @{name}({signature})"
        call = f"call {type_} @{name}({', '.join(map(str, args))})"
        if type_.scalar == "void":
            self.do(call)
            return Register(type_, "")
        return self.emit(type_, call)

    def lane(self, vector: Register, lane: int | str) -> Register:
        return self.emit(Type(vector.type.scalar), f"extractelement {vector}, i64 {lane}")

    def vector(self, lanes: Sequence[Register]) -> Register:
        result = Register(Type(lanes[0].type.scalar, len(lanes)), "poison")
        for position, lane in enumerate(lanes):
            result = self.emit(result.type, f"insertelement {result}, {lane}, i64 {position}")
        return result

    def splat(self, value: Register, width: int, block: Block | None = None) -> Register:
        type_ = Type(value.type.scalar, width)
        if not value.name.startswith("%"):
            return Register(type_, f"splat ({value})")
        first = self.emit(type_, f"insertelement {type_} poison, {value}, i64 0", block)
        text = f"shufflevector {first}, {type_} poison, <{width} x i32> zeroinitializer"
        return self.emit(type_, text, block)

    def shuffle(self, left: Register, right: Register, order: Iterable[int]) -> Register:
        mask = sequence("i32", order)
        return self.emit(mask.type.of(left.type.scalar), f"shufflevector {left}, {right}, {mask}")

    def text(self) -> str:
        return "\n".join(
            "\n  ".join([f"{block.label}:", *block.lines, block.exit]) for block in self.blocks
        )
