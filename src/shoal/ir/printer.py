"""Prints IR as indented, Python-like text.

The text identifies a vectorized function in the caches, so a name never stands for two things.
"""

from collections.abc import Iterator, Sequence

from shoal.ir.program import Function, Instruction, Region
from shoal.ir.value import Value

_INFIX = {
    "add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%", "and": "&", "or": "|", "xor": "^",
    "shl": "<<", "shr": ">>", "eq": "==", "ne": "!=", "lt": "<", "le": "<=",
}  # fmt: skip


def format_function(function: Function) -> str:
    printer = _Printer()
    params = ", ".join(printer.declared(value) for value in function.region.params)
    return "\n".join([f"def {function.name}({params}):", *printer.block(function.region, "return")])


class _Printer:
    def __init__(self) -> None:
        self._names: dict[Value, str] = {}
        self._taken = {"", "inf", "nan", "True", "False"}

    def name(self, value: Value) -> str:
        if value.literal is not None:
            return repr(value.literal)
        if value not in self._names:
            name = value.name
            while name in self._taken:
                name = f"{name}_{len(self._names)}" if name else f"v{len(self._names)}"
            self._names[value] = name
            self._taken.add(name)
        return self._names[value]

    def names(self, values: Sequence[Value]) -> str:
        return ", ".join(map(self.name, values))

    def declared(self, value: Value) -> str:
        return f"{self.name(value)}: {value.dtype.name}{'*' if value.is_pointer else ''}"

    def block(self, region: Region, verb: str = "yield") -> Iterator[str]:
        lines = [line for instruction in region.body for line in self.lines(instruction)]
        if region.results:
            lines.append(f"{verb} {self.names(region.results)}")
        return (f"    {line}" for line in lines or ["pass"])

    def lines(self, instruction: Instruction) -> Iterator[str]:
        args, regions = instruction.args, instruction.regions
        assign = ", ".join(map(self.declared, instruction.results))
        assign += " = " if assign else ""
        match instruction.op:
            case "loop":
                index, *carried = regions[0].params
                header = f"for {self.name(index)} in range({self.names(args[:3])})"
                yield f"{assign}{header}{self.carrying(carried, args[3:])}:"
                yield from self.block(regions[0])
            case "while":
                yield f"{assign}while{self.carrying(regions[0].params, args)}:"
                yield from self.block(regions[0], "test")
                yield f"do with {self.names(regions[1].params)}:"
                yield from self.block(regions[1])
            case "branch":
                yield f"{assign}if {self.name(args[0])}:"
                yield from self.block(regions[0])
                if regions[1].body or regions[1].results:
                    yield "else:"
                    yield from self.block(regions[1])
            case "lanes":
                lane = self.names(regions[0].params)
                yield f"{assign}for {lane} in lanes({instruction.attr.items}):"
                yield from self.block(regions[0])
            case _:
                yield assign + self.expression(instruction)

    def carrying(self, params: Sequence[Value], initial: Sequence[Value]) -> str:
        pairs = [f"{self.name(p)}={self.name(i)}" for p, i in zip(params, initial)]
        return f" with {', '.join(pairs)}" if pairs else ""

    def expression(self, instruction: Instruction) -> str:
        op, attr = instruction.op, instruction.attr
        args = [self.name(arg) for arg in instruction.args]
        match op:
            case "load":
                return f"{args[0]}[{args[1]}]"
            case "store":
                return f"{args[0]}[{args[1]}] = {', '.join(args[2:])}{attr and f'  # {attr}'}"
            case "select":
                return f"{args[1]} if {args[0]} else {args[2]}"
            case "call":
                op = attr.name
            case "across" | "local" | "shared" | "native":
                args.append(str(attr))
            case "atomic" | "update" | "bounded" | "require":
                args.append(str(attr))
            case "lookup":
                args.insert(0, f"<{len(attr.entries)} constants>")
        return f" {_INFIX[op]} ".join(args) if op in _INFIX else f"{op}({', '.join(args)})"
