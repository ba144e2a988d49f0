"""The IR's pure operations in LLVM, on scalars or vectors alike.

No instruction carries a fast-math flag, so LLVM neither contracts nor reassociates.
"""

from shoal.graph.dtypes import DType
from shoal.targets.cpu.llvm.text import Register, Writer, constant, scalar_type

# Opcodes for signed, unsigned and floating operands.
_BINARY = {
    "add": ("add", "add", "fadd"),
    "sub": ("sub", "sub", "fsub"),
    "mul": ("mul", "mul", "fmul"),
    "div": ("sdiv", "udiv", "fdiv"),
    "rem": ("srem", "urem"),
    "shl": ("shl", "shl"),
    "shr": ("ashr", "lshr"),
    "and": ("and", "and"),
    "or": ("or", "or"),
    "xor": ("xor", "xor"),
}
_PREDICATES = {
    "eq": ("icmp eq", "icmp eq", "fcmp oeq"),
    "ne": ("icmp ne", "icmp ne", "fcmp une"),
    "lt": ("icmp slt", "icmp ult", "fcmp olt"),
    "le": ("icmp sle", "icmp ule", "fcmp ole"),
}
# Not `roundeven` for `rint`: without SSE4.1 it is a call, which macOS and Windows cannot link.
_RENAMED_INTRINSICS = {"abs": "fabs"}
_COLUMN = {"i": 0, "u": 1, "b": 1, "f": 2}


def compute(out: Writer, op: str, source: DType, result: DType, *args: Register) -> Register:
    """One operation, whose last operand has dtype `source`."""
    column, type_ = _COLUMN[source.kind], args[-1].type
    if op in _BINARY:
        return out.binary(_BINARY[op][column], *args)
    if op in _PREDICATES:
        return out.compare(_PREDICATES[op][column], *args)
    match op:
        case "select":
            return out.select(*args)
        case "min" | "max" if source.kind == "f":
            return out.select(out.compare(f"fcmp o{'lt' if op == 'min' else 'gt'}", *args), *args)
        case "min" | "max":
            return out.intrinsic(f"llvm.{'su'[column]}{op}.{type_.suffix}", type_, *args)
        case "neg":
            return out.emit(type_, f"fneg {args[0]}")
        case "mulhi":
            wide = type_.of(f"i{16 * source.itemsize}")
            left, right = (out.cast(("sext", "zext")[column], arg, wide) for arg in args)
            product = out.binary("mul", left, right)
            upper = out.binary("lshr", product, constant(wide, 8 * source.itemsize))
            return out.cast("trunc", upper, type_)
        case "bitcast":
            return out.cast("bitcast", args[0], type_.of(scalar_type(result)))
        case "convert":
            return _convert(out, args[0], source, result)
    return out.intrinsic(f"llvm.{_RENAMED_INTRINSICS.get(op, op)}.{type_.suffix}", type_, *args)


def _convert(out: Writer, value: Register, source: DType, result: DType) -> Register:
    type_ = value.type.of(scalar_type(result))
    if type_ == value.type:
        return value
    widens = source.itemsize < result.itemsize or source.kind == "b"
    if source.kind == "f" and result.kind == "f":
        return out.cast("fpext" if widens else "fptrunc", value, type_)
    if source.kind == "f":
        converted = out.cast("fptosi" if result.kind == "i" else "fptoui", value, type_)
        return out.emit(type_, f"freeze {converted}")  # out of range is arbitrary, not undefined
    if result.kind == "f":
        return out.cast("sitofp" if source.kind == "i" else "uitofp", value, type_)
    return out.cast(("sext" if source.kind == "i" else "zext") if widens else "trunc", value, type_)
