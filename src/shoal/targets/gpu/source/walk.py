"""Walks a function's regions, and turns what they carry and yield into variables.

total = for i in range(0, n, 1) with t=0:     i32 total = 0;
    yield t + i                           ->  for (i32 i = 0; i < n; i += 1) {
                                                  const i32 t = total;
                                                  total = t + i;
                                              }
"""

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shoal.graph.dtypes import INT32, INT64, DType
from shoal.ir.checker import InvalidProgramError, check
from shoal.ir.program import ALIGNED, INDEX_MARGIN, LOOSE, Function, Instruction, Region, Table
from shoal.ir.value import Value
from shoal.targets.gpu.source.names import Names, entry_point_name
from shoal.targets.gpu.source.spelling import (
    Dialect,
    Place,
    Pointer,
    Space,
    Spelling,
    Variable,
    braced,
    indented,
    offsets_of,
)

_HOST_ONLY = ("pointer", "address", "call_address", "prefetch")
_WIDEST_ACCESS = 16  # bytes


class Source(NamedTuple):
    text: str
    name: str  # of the entry point
    scalars: struct.Struct  # packs the last parameter; of size 0 if there is no such parameter
    written: tuple[bool, ...] = ()  # for each pointer, whether the kernel may write through it


def write_source(
    function: Function, threads: int, dialect: Dialect, *, scalars_in_buffer: bool = False
) -> Source:
    """A kernel for blocks of `threads`. It takes the pointers, and then one struct of scalars.

    With `scalars_in_buffer` it takes a buffer that holds the struct, for a device with little room
    for parameters.
    """
    spelling = dialect.spelling(threads)
    walk = _Walk(function, _Module(spelling, Names(), {}, {}))
    params = function.region.params
    pointers = [walk.pointer(param, "global") for param in params if param.is_pointer]
    scalars = walk.variables([param for param in params if not param.is_pointer])
    name = entry_point_name(function.name)
    text = spelling.kernel(name, pointers, scalars, walk.body(function.region), scalars_in_buffer)
    packing = _packing([scalar.dtype for scalar in scalars])
    return Source(text, name, packing, tuple(pointer.is_written for pointer in pointers))


def _packing(dtypes: Sequence[DType]) -> struct.Struct:
    """The whole is a multiple of the largest field, as in C."""
    codes, size = "<", 0
    for dtype, offset in zip(dtypes, offsets_of(dtypes)):
        padding = offset - size
        is_long = dtype.itemsize == 8 and dtype.kind != "f"  # NumPy's letter varies by platform
        codes += "x" * padding + ({"i": "q", "u": "Q"}[dtype.kind] if is_long else dtype.char)
        size += padding + dtype.itemsize
    return struct.Struct(codes + "x" * (-size % max([d.itemsize for d in dtypes], default=1)))


class _Module(NamedTuple):
    """What a kernel shares with the functions that it calls."""

    spelling: Spelling
    names: Names
    subroutines: dict[Function, str]
    tables: dict[str, str]


class _Walk:
    def __init__(self, function: Function, module: _Module) -> None:
        check(function)
        self._module, self._spelling = module, module.spelling
        self._names: dict[Value, str] = {}
        self._pointers: dict[Value, Pointer] = {}
        self._team = 1
        instructions = list(function.region.walk())
        self._sums = {i.results[0]: i.args for i in instructions if i.op == "add"}
        has_atomics = any(i.op == "atomic" for i in instructions)
        self._used = function.region.uses() if has_atomics else set()
        self._written: set[Value] = set()
        for i in reversed(instructions):
            if i.op in ("store", "atomic") or (i.op == "advance" and i.results[0] in self._written):
                self._written.add(i.args[0])

    def name(self, value: Value) -> str:
        if value not in self._names:
            self._names[value] = (
                self._module.names.fresh(value.name)
                if value.literal is None
                else self._spelling.literal(value.literal, value.dtype)
            )
        return self._names[value]

    def names(self, values: Sequence[Value]) -> list[str]:
        return [self.name(value) for value in values]

    def variable(self, value: Value) -> Variable:
        return Variable(self.name(value), value.dtype)

    def variables(self, values: Sequence[Value]) -> list[Variable]:
        return [self.variable(value) for value in values]

    def pointer(self, value: Value, space: Space) -> Pointer:
        pointer = Pointer(self.name(value), value.dtype, space, value in self._written)
        self._pointers[value] = pointer
        return pointer

    def body(self, region: Region) -> list[str]:
        return [line for instruction in region.body for line in self._statements(instruction)]

    def _statements(self, instruction: Instruction) -> Sequence[str]:
        op, args, results = instruction.op, instruction.args, instruction.results
        attr, say = instruction.attr, self._spelling
        match op:
            case "loop":
                return list(self._loop(instruction))
            case "while":
                return list(self._while(instruction))
            case "branch":
                return list(self._branch(instruction))
            case "lanes":
                return list(self._lanes(instruction))
            case "local" | "shared":
                space: Space = "local" if op == "local" else "shared"
                return [say.allocate(self.pointer(results[0], space), attr)]
            case "advance":
                place = Place(self._pointers[args[0]], self._index(args[1]))
                return [say.advance(self.pointer(results[0], place.pointer.space), place)]
            case "load":
                return say.load(self._place(args), self.names(results), _is_vector(attr, results))
            case "store":
                fields = args[2:]
                return say.store(self._place(args), self.names(fields), _is_vector(attr, fields))
            case "exit":
                return ["return;"]
            case "barrier":
                return [say.barrier()]
            case "fence":
                return [say.fence()]
            case "call":
                return say.call(self._subroutine(attr), self.names(args), self.variables(results))
        if op in _HOST_ONLY:
            raise InvalidProgramError(f"a GPU has no {op}")
        return [say.constant(self.variable(results[0]), self._expression(instruction))]

    def _expression(self, instruction: Instruction) -> str:
        op, args, attr, say = instruction.op, instruction.args, instruction.attr, self._spelling
        match op:
            case "thread" | "block":
                return say.position(op)
            case "lookup":
                return say.lookup(self._table(attr), attr, self._index(args[0]))
            case "atomic":
                if self._pointers[args[0]].space == "local":
                    raise InvalidProgramError("atomic needs global or shared memory")
                is_used = instruction.results[0] in self._used
                return say.atomic(attr, self._place(args), self.names(args[2:]), is_used)
            case "across" if self._team == 1:
                return self.name(args[0])
            case "across":
                return say.across(attr, self.variable(args[0]), self._team)
            case "fma" if attr == LOOSE:
                return say.multiply_add(self.names(args), args[0].dtype)
            case "native":
                return say.native(attr, self.names(args))
        return say.compute(op, self.names(args), args[-1].dtype, instruction.results[0].dtype)

    def _place(self, args: Sequence[Value]) -> Place:
        """Splits off literal terms, which a compiler cannot move out of a sum that may wrap."""
        index, offset = args[1], 0
        while index in self._sums:
            rest, term = self._sums[index]
            if term.literal is None or abs(offset + term.literal) > INDEX_MARGIN:
                break
            index, offset = rest, offset + int(term.literal)
        pointer = self._pointers[args[0]]
        if pointer.space != "global":  # an index into an array must itself lie in the array
            index, offset = args[1], 0
        return Place(pointer, self._index(index), offset)

    def _index(self, value: Value) -> str:
        return self._spelling.index(self.name(value), value.dtype)

    def _loop(self, instruction: Instruction) -> Iterator[str]:
        (region,), state = instruction.regions, instruction.results
        yield from self._declare(state, instruction.args[3:])
        index, *carried = region.params
        opening = self._spelling.count(self.variable(index), *self.names(instruction.args[:3]))
        yield from braced(opening, [*self._copy(carried, state), *self._yielding(region, state)])

    def _while(self, instruction: Instruction) -> Iterator[str]:
        (test, step), state = instruction.regions, instruction.results
        yield from self._declare(state, instruction.args)
        lines = [*self._copy(test.params, state), *self.body(test)]
        lines.append(f"if (!{self.name(test.results[0])}) {{ break; }}")
        lines += [*self._copy(step.params, state), *self._yielding(step, state)]
        yield from braced(self._spelling.forever(), lines)

    def _branch(self, instruction: Instruction) -> Iterator[str]:
        results = instruction.results
        yield from map(self._spelling.mutable, self.variables(results))
        then, otherwise = (self._yielding(region, results) for region in instruction.regions)
        yield f"if ({self.name(instruction.args[0])}) {{"
        yield from indented(then)
        if otherwise:
            yield "} else {"
            yield from indented(otherwise)
        yield "}"

    def _lanes(self, instruction: Instruction) -> Iterator[str]:
        (region,), team, say = instruction.regions, instruction.attr.items, self._spelling
        if team.bit_count() != 1 or say.threads % team:
            raise InvalidProgramError(f"a block of {say.threads} cannot form teams of {team}")
        self._team = team
        masked = [say.position("thread"), say.literal(team - 1, INT32)]
        lane = say.compute(
            "convert", [f"({say.compute('and', masked, INT32, INT32)})"], INT32, INT64
        )
        yield say.constant(self.variable(region.params[0]), lane)
        yield from self.body(region)
        yield from self._copy(instruction.results, region.results)

    def _declare(self, state: Sequence[Value], initial: Sequence[Value]) -> Iterator[str]:
        return map(self._spelling.mutable, self.variables(state), self.names(initial))

    def _copy(self, copies: Sequence[Value], originals: Sequence[Value]) -> Iterator[str]:
        """A region reads copies of its state, so it can yield them in any order."""
        return map(self._spelling.constant, self.variables(copies), self.names(originals))

    def _yielding(self, region: Region, state: Sequence[Value]) -> list[str]:
        lines = self.body(region)
        return lines + [f"{self.name(a)} = {self.name(b)};" for a, b in zip(state, region.results)]

    def _table(self, table: Table) -> str:
        tables, key = self._module.tables, repr(table)  # equality would confuse 0.0 and -0.0
        if key not in tables:
            tables[key] = self._module.names.fresh("table")
        return tables[key]

    def _subroutine(self, function: Function) -> str:
        known, region = self._module.subroutines, function.region
        if function not in known:
            known[function] = self._module.names.fresh(function.name)
            walk = _Walk(function, self._module)
            params, body = walk.variables(region.params), walk.body(region)
            self._spelling.subroutine(known[function], params, body, walk.variables(region.results))
        return known[function]


def _is_vector(how: str, fields: Sequence[Value]) -> bool:
    if how != ALIGNED or len(fields) == 1:
        return False
    size = len(fields) * fields[0].dtype.itemsize
    if size.bit_count() != 1 or size > _WIDEST_ACCESS:
        raise InvalidProgramError(f"an aligned access cannot be of {size} bytes")
    return True
