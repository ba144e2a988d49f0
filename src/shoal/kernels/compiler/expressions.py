"""Python's expressions."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Sequence
from types import FunctionType

from shoal.errors import KernelError
from shoal.graph import dtypes
from shoal.kernels.compiler import calls, flow, iteration, memory, operators
from shoal.kernels.compiler.arithmetic import OPERATOR_NAMES
from shoal.kernels.compiler.attributes import attribute
from shoal.kernels.compiler.context import Context
from shoal.kernels.compiler.conversions import negation, truth
from shoal.kernels.compiler.source import Definition
from shoal.kernels.compiler.subset import refusal
from shoal.kernels.compiler.terms import UNASSIGNED, Array, Field, Scalar, Term, Text, describe


class Expressions:
    """Those of one call of one function."""

    def __init__(
        self,
        context: Context,
        function: FunctionType,
        definition: Definition,
        compile_body: calls.BodyCompiler,
    ) -> None:
        self.context, self.function, self.definition = context, function, definition
        self.compile_body = compile_body

    def value(self, node: ast.expr) -> Term:
        outer = self.context.line
        self.context.line = self.definition.line(node)
        term = self._value(node)
        if self.context.float64_at is None and self._is_float64(node, term):
            self.context.float64_at = self.context.where()
        self.context.line = outer
        return term

    def _is_float64(self, node: ast.expr, term: Term) -> bool:
        """An array argument, or a number that is made here. A draw's own working is left out."""
        if isinstance(term, Array):
            return term.memory.pointer is not None and dtypes.is_double(term.dtype)
        if not isinstance(term, Scalar) or not isinstance(node, ast.BinOp | ast.Call):
            return False
        is_strong = not isinstance(term.type, type) and dtypes.is_double(term.type)
        return is_strong and not str(self.function.__module__).startswith("shoal.random.")

    def condition(self, node: ast.expr) -> Term:
        """Just the truth of a value, so the operands of `and` and `or` need no common type."""
        if isinstance(node, ast.BoolOp):
            return self._logical(node.op, node.values, self.condition)
        return truth(self.context, self.value(node))

    def _value(self, node: ast.expr) -> Term:
        context, value = self.context, self.value
        match node:
            case ast.Constant():
                return node.value
            case ast.Name():
                return self._variable(node.id)
            case ast.Tuple():
                return tuple(self._spread(node.elts))
            case ast.Attribute():
                return attribute(context, value(node.value), node.attr, ast.unparse(node))
            case ast.Subscript():
                return self.item(value(node.value), value(node.slice))
            case ast.Slice():
                return slice(
                    *[part and value(part) for part in (node.lower, node.upper, node.step)]
                )
            case ast.UnaryOp(op=ast.Not()):
                return negation(context, self.condition(node.operand))
            case ast.UnaryOp():
                return operators.unary(context, OPERATOR_NAMES[type(node.op)], value(node.operand))
            case ast.BinOp():
                return self.binary(node.op, value(node.left), value(node.right))
            case ast.BoolOp():
                return self._logical(node.op, node.values, value)
            case ast.Compare():
                return self._chain(value(node.left), node.ops, node.comparators)
            case ast.IfExp():
                sides = [functools.partial(value, side) for side in (node.body, node.orelse)]
                return flow.either(context, self.condition(node.test), *sides)
            case ast.NamedExpr():
                term = value(node.value)
                context.variables[node.target.id] = term
                return term
            case ast.Call():
                return flow.usable(f"the result of {ast.unparse(node.func)}", self.call(node))
            case ast.JoinedStr():
                return Text(tuple(map(self._piece, node.values)))
        raise refusal(node)

    def _variable(self, name: str) -> Term:
        code = self.function.__code__
        if name in code.co_varnames or name in code.co_cellvars:
            return flow.usable(name, self.context.variables.get(name, UNASSIGNED))
        return self.context.captures.name(self.function, name)

    def item(self, owner: Term, key: Term) -> Term:
        if isinstance(owner, Array):
            return memory.load(self.context, owner, key)
        if isinstance(owner, tuple):
            return memory.item_of(self.context, owner, key)
        raise KernelError(
            f"{describe(owner)} cannot be indexed; only arrays and tuples can, and the index of a "
            "launch is a tuple only if its extent is one"
        )

    def binary(self, op: ast.operator, left: Term, right: Term) -> Term:
        if type(op) not in OPERATOR_NAMES:
            raise refusal(op)
        return operators.binary(self.context, OPERATOR_NAMES[type(op)], left, right)

    def _logical(
        self, op: ast.boolop, nodes: Sequence[ast.expr], evaluate: Callable[[ast.expr], Term]
    ) -> Term:
        first = evaluate(nodes[0])
        if len(nodes) == 1:
            return first
        rest = functools.partial(self._logical, op, nodes[1:], evaluate)
        return flow.short_circuit(self.context, isinstance(op, ast.And), first, rest)

    def _chain(self, left: Term, ops: Sequence[ast.cmpop], nodes: Sequence[ast.expr]) -> Term:
        right = self.value(nodes[0])
        first = operators.compare(self.context, ops[0], left, right)
        if len(ops) == 1:
            return first
        rest = functools.partial(self._chain, right, ops[1:], nodes[1:])
        return flow.short_circuit(self.context, True, first, rest)

    def call(self, node: ast.Call) -> Term:
        function, args = self.value(node.func), self._spread(node.args)
        keywords = {}
        for keyword in node.keywords:
            if keyword.arg is None:
                raise KernelError("a kernel cannot pass **keywords; name each argument")
            keywords[keyword.arg] = self.value(keyword.value)
        return calls.call(self.context, function, args, keywords, self.compile_body)

    def _spread(self, nodes: Sequence[ast.expr]) -> list[Term]:
        terms = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                terms += iteration.items(self.context, self.value(node.value))
            else:
                terms.append(self.value(node))
        return terms

    def _piece(self, node: ast.expr) -> str | Field:
        if not isinstance(node, ast.FormattedValue):
            return str(self.value(node))
        pieces = self.value(node.format_spec).pieces if node.format_spec else ()
        if not all(isinstance(piece, str) for piece in pieces):
            raise KernelError(
                "a format in a kernel cannot have fields; write it out, as in {x:.3f}"
            )
        spec = "".join(pieces)
        return Field(self.value(node.value), node.conversion, spec, ast.unparse(node.value))
