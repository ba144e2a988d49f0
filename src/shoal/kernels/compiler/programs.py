"""A whole compilation: of a kernel, or of an element-wise function."""

from __future__ import annotations

from collections.abc import Sequence

from shoal.errors import KernelError
from shoal.graph.dtypes import BOOL
from shoal.graph.ops import OperandType
from shoal.ir.checker import check
from shoal.ir.items import MAX_LOCAL_BYTES, MAX_SHARED_BYTES, ItemProgram
from shoal.ir.program import Function
from shoal.ir.value import Value
from shoal.kernels.compiled import CompiledKernel
from shoal.kernels.compiler import calls, flow
from shoal.kernels.compiler.captures import Captures
from shoal.kernels.compiler.context import Compute, Context
from shoal.kernels.compiler.conversions import as_scalar
from shoal.kernels.compiler.hoisting import hoist
from shoal.kernels.compiler.parameters import Parameters
from shoal.kernels.compiler.pruning import prune
from shoal.kernels.compiler.regions import RegionBuilder
from shoal.kernels.compiler.statements import compile_body
from shoal.kernels.compiler.terms import (
    Scalar,
    Spread,
    Term,
    describe,
    from_parts,
    held_as,
    is_number,
    part_dtypes,
    parts_of,
)
from shoal.kernels.functions import KernelFunction
from shoal.kernels.signature import Signature
from shoal.targets.interface import Target

_MEMORY_LIMITS = {
    "shared": (MAX_SHARED_BYTES, "a tile's tile_static arrays", "use a smaller tile"),
    "local": (MAX_LOCAL_BYTES, "an item's local arrays", "pass an array with a row for each item"),
}


def compile_kernel(
    kernel: KernelFunction, signature: Signature, target: Target, captures: Captures | None = None
) -> CompiledKernel:
    context = Context(
        _builder(kernel), target.compute, target.kinds, signature.fast_math, captures or Captures()
    )
    context.is_tiled = bool(signature.tile)
    code = kernel.body_for(target.kinds).__code__
    parameters = Parameters(context, signature)
    terms = parameters.terms(code.co_varnames[1 : code.co_argcount])
    _run(context, kernel, terms)
    unchanging = {p for n, p in enumerate(parameters.pointers) if n not in context.writes}
    function = _finish(context, (), unchanging)
    region = function.region
    used = list(region.walk())
    can_fail = any(instruction.op in ("bounded", "require") for instruction in used)
    prints = any(context.log in instruction.args for instruction in used)
    region.params = tuple([p for p in region.params if prints or p is not context.log])
    return CompiledKernel(
        ItemProgram(function, len(signature.extent), signature.tile, context.float64_at),
        frozenset(context.reads),
        frozenset(context.writes),
        tuple(context.failures) if can_fail else (),
        tuple(context.prints) if prints else (),
        context.captures,
    )


def compile_scalar(
    function: KernelFunction,
    types: Sequence[OperandType],
    kinds: Sequence[str],
    compute: Compute,
    fast: bool,
    captures: Captures,
) -> tuple[Function, tuple[OperandType, ...], str | None]:
    """A pure function that is safe for any operands, the type of each number that it returns, and
    the first line that has float64.

    A complex number is two parameters or results. A weak type is held as int64, float64 or
    complex128.
    """
    context = Context(_builder(function), compute, kinds, fast, captures, is_pure=True)
    terms = []
    for type_ in types:
        parts = [context.builder.parameter("", part) for part in part_dtypes(held_as(type_))]
        terms.append(Scalar(from_parts(parts), type_, Spread.VARYING))
    result = _run(context, function, terms)
    try:
        result = flow.usable("the result", result)
        items = result if isinstance(result, tuple) else (result,)
        if not items or not all(map(is_number, items)):
            raise KernelError(f"it returns {describe(result)}; return a number or a tuple of them")
        scalars = [as_scalar(context, item) for item in items]
    except KernelError as error:
        raise _located(context, function, error) from None
    results = [part for scalar in scalars for part in parts_of(scalar.number)]
    returned = tuple([BOOL if scalar.type is bool else scalar.type for scalar in scalars])
    return _finish(context, results, set()), returned, context.float64_at


def _builder(function: KernelFunction) -> RegionBuilder:
    name = function.__name__
    return RegionBuilder(name if name.isidentifier() else "anonymous")


def _run(context: Context, function: KernelFunction, terms: Sequence[Term]) -> Term:
    try:
        return calls.inline(context, function, terms, {}, compile_body)
    except KernelError as error:
        raise _located(context, function, error) from None
    except RecursionError:
        del context.calls[2:]
        advice = "use a loop or a table instead of a long chain of branches, calls or operators"
        too_deep = KernelError(f"it nests too deeply for Python's recursion limit; {advice}")
        raise _located(context, function, too_deep) from None


def _located(context: Context, function: KernelFunction, error: KernelError) -> KernelError:
    where = f"\n{context.where()}" if context.line else ""
    return KernelError(f"{function.__name__}: {error}{where}")


def _finish(context: Context, results: Sequence[Value], unchanging: set[Value]) -> Function:
    region = context.builder.scope.region
    region.results = tuple(results)
    prune(region)
    function = context.builder.finish(results)
    hoist(region, unchanging)
    for op, (limit, what, advice) in _MEMORY_LIMITS.items():
        total = 0
        for instruction in region.body:
            if instruction.op == op:
                pointer = instruction.results[0]
                total += instruction.attr * pointer.dtype.itemsize
                if total > limit:
                    raise KernelError(
                        f"{function.name}: {what} take {total} bytes, and the limit is {limit}; "
                        f"{advice}\n  at {context.allocations[pointer]}"
                    )
    check(function)
    return function
