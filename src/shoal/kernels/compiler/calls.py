"""Calls: of the library's functions, of types, and of kernel functions, which are inlined."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from types import FunctionType, MethodType
from typing import Any, TypeAlias

import numpy as np

from shoal.errors import KernelError
from shoal.ir.items import MAX_INLINED_CALLS
from shoal.kernels.compiler import attributes, flow, library
from shoal.kernels.compiler.context import Context
from shoal.kernels.compiler.source import Definition, definition_of
from shoal.kernels.compiler.terms import Method, Term, describe, tuple_like
from shoal.kernels.functions import KernelFunction, split_operands

# Compiles a function's body, with its parameters among the context's variables.
BodyCompiler: TypeAlias = Callable[[Context, FunctionType, Definition], flow.Outcome]

_signature = functools.lru_cache(maxsize=512)(inspect.signature)


def call(
    context: Context,
    function: Term,
    args: Sequence[Term],
    keywords: dict[str, Term],
    compile_body: BodyCompiler,
) -> Term:
    if isinstance(function, Method):
        function, args = function.function, (function.owner, *args)
    elif isinstance(function, MethodType):
        function, args = function.__func__, (function.__self__, *args)
    if isinstance(function, KernelFunction):
        return inline(context, function, args, keywords, compile_body)
    if isinstance(function, type) and issubclass(function, tuple) and hasattr(function, "_fields"):
        return tuple_like(function, _bound(context, function, args, keywords).values())
    meaning, name = _meaning(function), describe(function)
    try:
        _signature(meaning).bind(context, *args, **keywords)
    except TypeError as error:
        raise KernelError(f"{name}, in a kernel: {error}; pass just the numbers") from None
    return meaning(context, *args, **keywords)


def _meaning(function: Term) -> Callable[..., Term]:
    if isinstance(function, type) and issubclass(function, np.generic):
        return functools.partial(library.cast, library.dtype_named(function))
    if function is attributes.conjugate or function is attributes.replaced:
        return function
    if isinstance(function, Hashable) and function in library.FUNCTIONS:
        return library.FUNCTIONS[function]
    name, module = describe(function), getattr(function, "__module__", None) or ""
    if not callable(function):
        advice = "for a dtype, call its .type" if isinstance(function, np.dtype) else "index it"
        raise KernelError(f"{name} is not a function; {advice} instead")
    if name in ("zeros", "ones", "empty", "full", "array", "asarray", "list"):
        advice = "make a tuple, or a small array with sh.local_array(shape, dtype)"
    elif isinstance(function, FunctionType) and module.split(".")[0] not in ("shoal", "numpy"):
        advice = "mark it with @sh.kernel"
    else:
        advice = (
            "use math's and Shoal's element-wise functions on numbers, or compute it before the "
            "launch and pass the result"
        )
    raise KernelError(f"a kernel cannot call {name}; {advice}")


def inline(
    context: Context,
    marked: KernelFunction,
    args: Sequence[Term],
    keywords: dict[str, Term],
    compile_body: BodyCompiler,
) -> Term:
    if any(active is marked for active, _ in context.calls):
        raise KernelError(f"{marked.__name__} calls itself; write the recursion as a loop")
    context.inlined_calls += 1
    if context.inlined_calls > MAX_INLINED_CALLS:
        raise KernelError(
            f"every call is inlined, and it makes over {MAX_INLINED_CALLS:,}, which is the limit; "
            "write repeated calls as a loop"
        )
    function = marked.body_for(context.kinds)
    if context.is_pure and not context.calls:
        args, keywords = split_operands(function, args)
    definition = definition_of(function)
    line, variables, checks_bounds = context.line, context.variables, context.checks_bounds
    context.line = line or definition.line(definition.node)
    context.variables = _bound(context, function, args, keywords)
    context.calls.append((marked, line))
    context.checks_bounds &= marked.check_bounds
    outcome = compile_body(context, function, definition)
    if flow.NEXT in outcome:
        ending = replace(outcome.pop(flow.NEXT), variables={flow.RESULT: None})
        outcome = flow.reroute(context, outcome | {flow.NEXT: ending}, flow.NEXT, flow.RETURN)
    context.calls.pop()
    context.line = line or definition.line(definition.node)
    if not outcome:
        raise KernelError(f"{marked.__name__} never returns; give its loop a break or a return")
    context.variables, context.checks_bounds = variables, checks_bounds
    context.facts = outcome[flow.RETURN].facts
    return outcome[flow.RETURN].variables[flow.RESULT]


def _bound(
    context: Context, function: Any, args: Sequence[Term], keywords: dict[str, Term]
) -> dict[str, Term]:
    signature, name = inspect.signature(function, follow_wrapped=False), function.__name__
    try:
        given = signature.bind(*args, **keywords).arguments
    except TypeError as error:
        names = ", ".join(signature.parameters)
        advice = "" if context.calls or context.is_pure else "; a kernel's first is its index"
        raise KernelError(
            f"{name}({names}) cannot take these {len(args) + len(keywords)} arguments: "
            f"{error}{advice}"
        ) from None
    variables = {}
    for key, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            raise KernelError(f"{name} cannot take **{key} in a kernel; name each parameter")
        default = () if parameter.kind is parameter.VAR_POSITIONAL else parameter.default
        variables[key] = given[key] if key in given else context.captures.term(key, default)
    return variables
