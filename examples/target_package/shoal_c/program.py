"""A graph as C. Node `n` is a function `vn(m, i)` that gives its element `i`, in C order.

Most such functions call their inputs' functions, so the C compiler fuses them. A stored node's
reads the memory at `m[n]`, which a loop in `run` has filled.
"""

import math
from collections import Counter
from collections.abc import Sequence

from shoal.extend import Graph, Node
from shoal_c.elementwise import C_TYPES, expression

_ALWAYS_STORED = ("input", "scalar", "update", "reduce", "arg_reduce", "scan", "check", "scatter")
STRUCTURAL = (*_ALWAYS_STORED, "arange", "reindex", "reshape", "concat", "gather")
_COMBINERS = {"sum": "add", "prod": "multiply", "min": "minimum", "max": "maximum"}
_PRELUDE = """\
#include <math.h>
#include <stdint.h>
#define FOR(i, n) for (int64_t i = 0; i < (n); i++)
static int64_t edge(int64_t i, int64_t n) { return i < 0 ? 0 : i < n ? i : n - 1; }
static int64_t wrap(int64_t i, int64_t n) { return (i % n + n) % n; }
static int64_t symmetric(int64_t i, int64_t n) {
  return i = wrap(i, 2 * n), i < n ? i : 2 * n - 1 - i;
}
static int64_t reflect(int64_t i, int64_t n) {
  return i = wrap(i, n > 1 ? 2 * n - 2 : 1), i < n ? i : 2 * n - 2 - i;
}"""


def stored_nodes(graph: Graph) -> list[int]:
    """Those that have memory. One with several readers does, so that no work multiplies."""
    readers = Counter(n for node in graph.nodes for n in node.inputs)
    return [
        n
        for n, node in enumerate(graph.nodes)
        if node.op in _ALWAYS_STORED or n in graph.outputs or readers[n] > 1
    ]


def write_program(graph: Graph) -> str:
    """`run` returns -1, or the position of a check that failed and, in `bad`, its index."""
    stored, functions, loops = set(stored_nodes(graph)), [], []
    for n, node in enumerate(graph.nodes):
        args, kind = [graph.nodes[each] for each in node.inputs], C_TYPES[node.dtype.name]
        heading = f"(void **m, int64_t i) {{\n  typedef {kind} T;\n "
        if node.op not in _ALWAYS_STORED:
            name = f"compute{n}" if n in stored else f"v{n}"
            functions.append(f"static {kind} {name}{heading} {_element(node, args)}\n}}")
        if n in stored:
            functions.append(f"static {kind} v{n}{heading} return ((T *)m[{n}])[i];\n}}")
        if n in stored and node.op not in ("input", "scalar"):
            loops.append(f"  {{ typedef {kind} T; T *out = m[{n}]; {_loop(n, node, args)} }}")
    run = ["int run(void **m, int64_t *bad) {", *loops, "  return -1;", "}"]
    return "\n".join([_PRELUDE, *functions, *run])


def _element(node: Node, args: Sequence[Node]) -> str:
    """Statements that return element `i`."""
    given, at = node.attributes, _coordinates("i", node.shape)
    match node.op:
        case "arange":
            return "return i;"
        case "reshape":
            return f"return {_read(node, 0)};"
        case "reindex":
            tests, places = [], []
            for steps, offset, mode, length in zip(
                given["steps"], given["offsets"], given["modes"], args[0].shape
            ):
                place = " + ".join([str(offset), *(f"{s} * ({x})" for s, x in zip(steps, at) if s)])
                if mode == "constant":
                    tests.append(
                        f"if ((uint64_t)({place}) >= {length}) return {_read(node, 1, '0')};"
                    )
                places.append(place if mode in (None, "constant") else f"{mode}({place}, {length})")
            return " ".join([*tests, f"return {_read(node, 0, _position(places, args[0].shape))};"])
        case "concat":
            axis, start, tests = given["axis"], 0, []
            for k, piece in enumerate(args):
                place = _position([*at[:axis], f"j - {start}", *at[axis + 1 :]], piece.shape)
                start += piece.shape[axis]
                tests.append(f"if (j < {start}) return {_read(node, k, place)};")
            return " ".join([f"int64_t j = {at[axis]};", *tests])
        case "gather":
            places = [_read(node, k) for k in range(1, len(args))]
            return f"return {_read(node, 0, _position(places, args[0].shape))};"
    operands = [
        f"{C_TYPES[arg.dtype.name]} {name} = {_read(node, k, 'i' if arg.shape else '0')};"
        for k, (name, arg) in enumerate(zip("abc", args))
    ]
    return " ".join([*operands, f"return {expression(node.op, args[-1].dtype, node.dtype)};"])


def _loop(n: int, node: Node, args: Sequence[Node]) -> str:
    """Statements that fill `out`."""
    given, each = node.attributes, f"FOR(i, {math.prod(node.shape)})"
    match node.op:
        case "check":
            length = given["length"]
            test = f"if (a < -{length} || a >= {length}) return *bad = a, {n};"
            return f"{each} {{ T a = {_read(node, 0)}; {test} out[i] = wrap(a, {length}); }}"
        case "update" | "scatter":
            if node.op == "update":
                spans = zip(given["starts"], given["steps"], _coordinates("i", args[1].shape))
                places = [f"{start} + {step} * ({x})" for start, step, x in spans]
            else:
                places = [_read(node, k) for k in range(2, len(args))]
            value = expression(given["op"], node.dtype, node.dtype) if given.get("op") else "b"
            return (
                f"{each} out[i] = {_read(node, 0)}; FOR(i, {math.prod(args[1].shape)}) {{ "
                f"T *to = out + {_position(places, node.shape)}, a = *to, b = {_read(node, 1)}; "
                f"*to = {value}; }}"
            )
        case "reduce" | "arg_reduce" | "scan":
            return _fold(node, args[0])
    return f"{each} out[i] = compute{n}(m, i);"


def _fold(node: Node, source: Node) -> str:
    """For each `i` of the other axes, `k` walks the folded ones, and `j` is where both lead."""
    op, axes = node.attributes["op"], node.attributes.get("axes", [node.attributes.get("axis")])
    outer = [1 if axis in axes else n for axis, n in enumerate(source.shape)]
    inner = [n if axis in axes else 1 for axis, n in enumerate(source.shape)]
    places = [f"{x} + {y}" for x, y in zip(_coordinates("i", outer), _coordinates("k", inner))]
    is_float = source.dtype.kind == "f"
    total = "long double" if is_float else C_TYPES[source.dtype.name]  # a long sum stays accurate
    if node.op == "arg_reduce":
        is_better = f"a == a && !(b {'<=' if op == 'argmax' else '>='} a)"
        step = f"if (!k || {is_better}) a = b, out[i] = {_read(node, 1, 'j')};"
    else:
        combined = expression(_COMBINERS[op], source.dtype, source.dtype)
        first = "a + b" if (node.op, op) == ("reduce", "sum") else "b"  # -0.0 sums to 0.0
        step = f"a = k ? ({combined}) : {first}; out[{'j' if node.op == 'scan' else 'i'}] = a;"
    return (
        f"FOR(i, {math.prod(outer)}) {{ {total} a = 0; FOR(k, {math.prod(inner)}) {{ "
        f"int64_t j = {_position(places, source.shape)}; {total} b = {_read(node, 0, 'j')}; "
        f"{step} }} }}"
    )


def _read(node: Node, operand: int, position: str = "i") -> str:
    return f"v{node.inputs[operand]}(m, {position})"


def _coordinates(position: str, shape: Sequence[int]) -> list[str]:
    return [
        f"{position} / {math.prod(shape[axis + 1 :])} % {n}" if n > 1 and all(shape) else "0"
        for axis, n in enumerate(shape)
    ]


def _position(coordinates: Sequence[str], shape: Sequence[int]) -> str:
    terms = (f"({x}) * {math.prod(shape[axis + 1 :])}" for axis, x in enumerate(coordinates))
    return " + ".join(terms) or "0"
