"""Turns each `a ** b` of a function into a call, since NumPy raises for `int64 ** int64(-1)`."""

import ast
import copy
import dis
from types import CodeType, FunctionType
from typing import Any

from shoal.kernels.compiler.source import definition_of

POWER = "<power>"  # the global that is called; no variable can hide it


class _Rewriter(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        # Python must still fold literals, since `2**64 - 1` would wrap if it were computed.
        if isinstance(node.op, ast.Pow) and any(isinstance(n, ast.Name) for n in ast.walk(node)):
            return _call(node, node.left, node.right)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.op, ast.Pow):
            return node
        base = copy.copy(node.target)
        base.ctx = ast.Load()
        return ast.copy_location(ast.Assign([node.target], _call(node, base, node.value)), node)


def _call(where: ast.AST, *args: ast.expr) -> ast.Call:
    return ast.copy_location(ast.Call(ast.Name(POWER, ast.Load()), [*args], []), where)


def with_power_calls(function: FunctionType) -> CodeType:
    """The function's own code, if it has no power."""
    code = function.__code__
    if not any(each.argrepr in ("**", "**=") for each in dis.get_instructions(code)):
        return code
    node = _Rewriter().visit(copy.deepcopy(definition_of(function).node))
    node.name, node.type_params = "<inner>", []  # neither may bind a name that the body reads
    # An enclosing function gives it the same free variables.
    module: Any = ast.parse(f"def outer({', '.join(code.co_freevars)}): pass")
    module.body[0].body = [ast.Expr(node) if isinstance(node, ast.Lambda) else node]
    outer = _last_code(compile(ast.fix_missing_locations(module), code.co_filename, "exec"))
    return _last_code(outer).replace(co_name=code.co_name, co_qualname=code.co_qualname)


def _last_code(code: CodeType) -> CodeType:
    return [each for each in code.co_consts if isinstance(each, CodeType)][-1]
