"""Finds the syntax tree of a function, wherever it was typed."""

from __future__ import annotations

import ast
import copy
import dis
import functools
import linecache
import sys
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, FunctionType
from typing import NamedTuple

from shoal.errors import KernelError

MAX_LINES = 10_000  # of code in one function; just reading that many takes a second or two


class Line(NamedTuple):
    file: str
    number: int
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.number}: {self.text}"


@dataclass(frozen=True)
class Definition:
    file: str
    lines: list[str]
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

    @property
    def body(self) -> list[ast.stmt]:
        if isinstance(self.node, ast.Lambda):
            return [ast.copy_location(ast.Return(self.node.body), self.node.body)]
        return self.node.body

    def line(self, node: ast.stmt | ast.expr) -> Line:
        return Line(self.file, node.lineno, self.lines[node.lineno - 1].strip())


_found: weakref.WeakKeyDictionary[FunctionType, Definition] = weakref.WeakKeyDictionary()


def definition_of(function: FunctionType) -> Definition:
    if function not in _found:
        _found[function] = _search(function)
    return _found[function]


def _search(function: FunctionType) -> Definition:
    code, has_text = function.__code__, False
    if len({line for _, _, line in code.co_lines()}) > MAX_LINES:
        raise KernelError(
            f"{code.co_name} has over {MAX_LINES:,} lines of code, which is the limit; "
            "write repeated code as a loop, or split the kernel"
        )
    for text, is_whole in _texts(function):
        has_text |= is_whole and not code.co_filename.startswith("<")
        nodes = [node for node in _functions(text) if _is_named(node, code, is_whole)]
        # Of several lambdas on a line, the innermost that holds all the instructions.
        for node in reversed(nodes):
            if (not is_whole or _spans(node, code)) and _agrees(node, code):
                return Definition(code.co_filename, text.split("\n"), node)
    where = f"{code.co_name} ({code.co_filename}:{code.co_firstlineno})"
    if has_text:
        raise KernelError(f"the source of {where} has changed since it was loaded; load it again")
    raise KernelError(
        f"the source of {where} cannot be found, and a kernel is compiled from its source; "
        "define it in a file, a notebook or an interactive session, not with exec or piped input"
    )


def _texts(function: FunctionType) -> Iterator[tuple[str, bool]]:
    """Texts that may hold the function, and whether their lines are numbered as its own are."""
    code = function.__code__
    yield "".join(linecache.getlines(code.co_filename, function.__globals__)), True
    linecache.checkcache(code.co_filename)  # the module may have been edited and reloaded
    yield "".join(linecache.getlines(code.co_filename, function.__globals__)), True
    if interactive := getattr(linecache, "_getlines_from_code", None):  # Python 3.13
        yield "".join(interactive(code)), True
    if code.co_filename == "<string>" and sys.argv[:1] == ["-c"]:
        yield sys.orig_argv[-len(sys.argv)], True
    if code.co_filename in ("<stdin>", "<console>") and (readline := sys.modules.get("readline")):
        count = readline.get_current_history_length()
        history = [readline.get_history_item(n + 1) or "" for n in range(count)]
        for start in reversed(range(count)):
            if not history[start][:1].isspace():
                rest = (n for n in range(start + 1, count) if not history[n][:1].isspace())
                yield "\n".join(history[start : next(rest, count)]), False


@functools.lru_cache(maxsize=8)
def _functions(text: str) -> list[ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda]:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return []
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
    return [node for node in ast.walk(tree) if isinstance(node, kinds)]


def _is_named(node: ast.stmt | ast.expr, code: CodeType, is_whole: bool) -> bool:
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    is_there = first == code.co_firstlineno or not is_whole
    return is_there and getattr(node, "name", "<lambda>") == code.co_name


def _spans(node: ast.AST, code: CodeType) -> bool:
    if not isinstance(node, ast.Lambda):
        return True
    body = node.body
    start, stop = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    return all(
        start <= (line, column or 0) and (last or 0, end) <= stop
        for each in dis.get_instructions(code)
        if each.positions and not each.opname.startswith("RETURN")
        for line, last, column, end in [each.positions]
        if line and end
    )


class _WithoutAsserts(ast.NodeTransformer):
    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        return ast.copy_location(ast.Pass(), node)


def _agrees(node: ast.stmt | ast.expr, code: CodeType) -> bool:
    """Whether the code has the tree's names, constants and operators. Pytest rewrites asserts."""
    tree = _WithoutAsserts().visit(copy.deepcopy(node))
    statement = tree if isinstance(tree, ast.stmt) else ast.copy_location(ast.Expr(tree), tree)
    try:
        module = compile(ast.Module([statement], []), code.co_filename, "exec", dont_inherit=True)
    except SyntaxError:  # `nonlocal`, which is refused later
        return True
    fresh = [each for each in module.co_consts if isinstance(each, CodeType)][-1]
    return _ingredients(fresh) <= _ingredients(code)


def _ingredients(code: CodeType) -> set[object]:
    names = (*code.co_names, *code.co_varnames, *code.co_freevars, *code.co_cellvars)
    found: set[object] = {name for name in names if "__" not in name}  # classes mangle these
    for each in dis.get_instructions(code):
        if each.opname in ("BINARY_OP", "COMPARE_OP"):
            found.add((each.opname, each.argval))
        elif each.opname in ("LOAD_CONST", "LOAD_SMALL_INT", "RETURN_CONST"):
            found.add(repr(each.argval) if isinstance(each.argval, int | float) else None)
    return found - {None}
