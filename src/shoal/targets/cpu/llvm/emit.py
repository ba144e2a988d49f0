"""Kernel IR to LLVM assembly. The body of `lanes` becomes explicit vectors, its branches masks."""

from collections.abc import Callable, Iterable

from shoal.ir.checker import check
from shoal.ir.program import COMPARISONS, Function, Instruction
from shoal.ir.value import Value
from shoal.targets.cpu.llvm import accesses, atomics, checks, control, narrowing
from shoal.targets.cpu.llvm.arithmetic import compute
from shoal.targets.cpu.llvm.lockstep import Lockstep
from shoal.targets.cpu.llvm.memory import I64, POINTER
from shoal.targets.cpu.llvm.stopping import StopTests
from shoal.targets.cpu.llvm.text import Register, Type, constant, scalar_type

# Without the second attribute, LLVM splits 512-bit vectors on some processors that have them.
_ATTRIBUTES = 'nounwind "min-legal-vector-width"="512"'


def emit_module(function: Function, can_stop: bool = False) -> str:
    """A module that exports `function` under its name. To stop, it takes the slots second."""
    declarations: dict[str, str] = {}
    definition = _define(function, "", declarations, can_stop)
    return "\n".join([definition, *declarations.values()])


def emit_internal(functions: Iterable[Function]) -> str:
    """Part of a module, which exports none of `functions`."""
    declarations: dict[str, str] = {}
    definitions = [_define(function, "internal", declarations) for function in functions]
    return "\n".join([*definitions, *declarations.values()])


def _type(value: Value) -> Type:
    return POINTER if value.is_pointer else Type(scalar_type(value.dtype))


def _return_type(function: Function) -> Type:
    fields = ", ".join(str(_type(value)) for value in function.region.results)
    return Type(f"{{{fields}}}" if fields else "void")


def _define(
    function: Function, linkage: str, declarations: dict[str, str], can_stop: bool = False
) -> str:
    check(function)
    code = Lockstep(function, declarations, _emit)
    out, region = code.out, function.region
    params = [out.fresh(_type(value)) for value in region.params]
    for value, register in zip(region.params, params):
        code.values[value] = register
    if can_stop:
        code.test_for_stop = StopTests(function, out, params[1]).write
    code.run(region)
    result = Register(_return_type(function), "poison" if region.results else "")
    for n, value in enumerate(region.results):
        result = out.emit(result.type, f"insertvalue {result}, {code.values.scalar(value)}, {n}")
    out.block.exit = f"ret {result}"
    if code.failures:
        checks.report_failures(code)
    header = f"define {linkage} {result.type} @{function.name}({', '.join(map(str, params))})"
    return f"{header} {_ATTRIBUTES} {{\n{out.text()}\n}}"


def _emit(code: Lockstep, instruction: Instruction) -> None:
    if special := _EMITTERS.get(instruction.op):
        special(code, instruction)
    else:
        code.values.compute(instruction.op, instruction.args, instruction.results[0])


def _emit_across(code: Lockstep, instruction: Instruction) -> None:
    out, dtype = code.out, instruction.results[0].dtype
    vectors = list(code.values.vectors(instruction.args[0]))
    while len(vectors) > 1 or vectors[0].type.width > 1:
        if len(vectors) == 1:
            whole, half = vectors[0], vectors[0].type.width // 2
            vectors = [out.shuffle(whole, whole, range(n, n + half)) for n in (0, half)]
        vectors = [*vectors[2:], compute(out, instruction.attr, dtype, dtype, *vectors[:2])]
    code.values[instruction.results[0]] = out.lane(vectors[0], 0)


def _emit_prefetch(code: Lockstep, instruction: Instruction) -> None:
    pointer, index = instruction.args
    address = code.access(pointer).at(code.values.scalar(index))
    read, keep, data = (constant(Type("i32"), n) for n in (0, 2, 1))
    code.out.intrinsic("llvm.prefetch.p0", Type("void"), address, read, keep, data)


def _emit_pointer(code: Lockstep, instruction: Instruction) -> None:
    address = code.values.scalar(instruction.args[0])
    code.values[instruction.results[0]] = code.out.cast("inttoptr", address, POINTER)


def _emit_address(code: Lockstep, instruction: Instruction) -> None:
    pointer = code.values.scalar(instruction.args[0])
    code.values[instruction.results[0]] = code.out.cast("ptrtoint", pointer, I64)


def _emit_advance(code: Lockstep, instruction: Instruction) -> None:
    pointer, elements = instruction.args
    code.values[instruction.results[0]] = code.access(pointer).at(code.values.scalar(elements))


def _emit_local(code: Lockstep, instruction: Instruction) -> None:
    (result,) = instruction.results
    code.values[result] = code.stack(result.dtype.itemsize * instruction.attr)


def _emit_call_address(code: Lockstep, instruction: Instruction) -> None:
    address, *args = map(code.values.scalar, instruction.args)
    callee = code.out.cast("inttoptr", address, POINTER)
    code.out.do(f"call void {callee.name}({', '.join(map(str, args))})")


def _emit_call(code: Lockstep, instruction: Instruction) -> None:
    out, values, function = code.out, code.values, instruction.attr
    args, results = instruction.args, instruction.results
    if function.name not in out.declarations:
        out.declarations[function.name] = _define(function, "internal", out.declarations)

    def call(*args: Register) -> list[Register]:
        type_ = _return_type(function)
        record = out.emit(type_, f"call {type_} @{function.name}({', '.join(map(str, args))})")
        return [out.emit(_type(v), f"extractvalue {record}, {n}") for n, v in enumerate(results)]

    if values.are_uniform(*args):
        for result, register in zip(results, call(*map(values.scalar, args))):
            values[result] = register
        return
    for result, vectors in zip(results, code.lane_by_lane(args, [v.dtype for v in results], call)):
        values.bind(result, vectors)


_EMITTERS: dict[str, Callable[[Lockstep, Instruction], None]] = {
    "lanes": control.emit_lanes,
    "loop": control.emit_loop,
    "while": control.emit_while,
    "branch": control.emit_branch,
    "load": accesses.emit_load,
    "lookup": accesses.emit_lookup,
    "store": accesses.emit_store,
    "atomic": atomics.emit_atomic,
    "update": atomics.emit_atomic,
    "fence": lambda code, _: code.out.do("fence seq_cst"),
    "bounded": checks.emit_bounded,
    "require": checks.emit_require,
    "convert": narrowing.emit_convert,
    **dict.fromkeys(COMPARISONS, narrowing.emit_comparison),
    "across": _emit_across,
    "prefetch": _emit_prefetch,
    "pointer": _emit_pointer,
    "address": _emit_address,
    "advance": _emit_advance,
    "local": _emit_local,
    "call_address": _emit_call_address,
    "call": _emit_call,
}
