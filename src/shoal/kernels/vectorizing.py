"""Records a vectorized function as element-wise nodes, one for each of its results."""

import functools
import hashlib
import itertools
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from shoal.array import operands
from shoal.array.handle import Array, wrap
from shoal.errors import KernelError
from shoal.graph import layout
from shoal.graph.elementwise import as_node, cast, op_table, type_of
from shoal.graph.node import CONSTANT, MAP, Node
from shoal.graph.ops import OPS, Op, OperandType, UserOperation, common_type
from shoal.ir.operations import apply
from shoal.ir.printer import format_function
from shoal.ir.program import Function, Region
from shoal.kernels.compiler import compile_scalar
from shoal.kernels.compiler.captures import Captures
from shoal.kernels.functions import VectorizedFunction, interpreted
from shoal.kernels.shipping import ShippedDefinition, packed
from shoal.targets.forks import new_lock

_MAX_KEPT = 256
_ASSUMED_TRIPS = 16  # of a loop
_MAX_COST = 400
_LOCAL_BYTES_PER_COST = 10  # so that few calls with local arrays share one stack frame
_GPU_KINDS = (("cuda", "gpu"), ("opencl", "gpu"), ("gpu",))


class _Definition:
    """A function for one signature, with the values that it captured when it was first called."""

    def __init__(
        self, function: VectorizedFunction, types: tuple[OperandType, ...], is_fast: bool
    ) -> None:
        self.captures, self._function = Captures(), function
        self._types, self._is_fast = types, is_fast
        code, self._returned, float64_at = compile_scalar(
            function, types, ("cpu",), apply, is_fast, self.captures
        )
        self._compiled: dict[tuple[str, ...], Function] = {("cpu",): code}
        self.dtypes = [common_type(type_) for type_ in self._returned]
        ends = itertools.accumulate((1 + (dtype.kind == "c") for dtype in self.dtypes), initial=0)
        self._parts = list(itertools.starmap(slice, itertools.pairwise(ends)))
        tables = [each.attr for each in code.region.walk() if each.op == "lookup"]
        text = f"{format_function(code)} {tables} {self._parts}"
        name, digest = function.__name__, hashlib.sha256(text.encode()).hexdigest()
        local_bytes = sum(
            each.attr * each.results[0].dtype.itemsize
            for each in code.region.body
            if each.op == "local"
        )
        cost = min(_MAX_COST, max(_cost(code.region), local_bytes // _LOCAL_BYTES_PER_COST))
        has_loops = any(each.op in ("loop", "while") for each in code.region.walk())
        self.ops = [
            Op(
                name,
                functools.partial(self.interpret, number),
                _no_rule,
                cost,
                is_fast,
                definition=UserOperation(
                    name,
                    digest,
                    number,
                    cost,
                    self.compile,
                    isinstance(type_, type),
                    float64_at,
                    local_bytes,
                    has_loops,
                ),
            )
            for number, type_ in enumerate(self._returned)
        ]

    def compile(
        self, kinds: tuple[str, ...], compute: Callable[..., Any]
    ) -> tuple[Function, list[slice]]:
        if kinds not in self._compiled:
            self._compiled[kinds] = self._code_for(kinds, compute)
        return self._compiled[kinds], self._parts

    def _code_for(self, kinds: tuple[str, ...], compute: Callable[..., Any]) -> Function:
        code, returned, _ = compile_scalar(
            self._function, self._types, kinds, compute, self._is_fast, self.captures
        )
        if [common_type(type_) for type_ in returned] != self.dtypes:
            raise TypeError(
                f"{self._function.__name__}: its body for {kinds[0]} returns {returned}, but "
                f"that for cpu returns {self._returned}; convert one, as in sh.float32(x)"
            )
        return code

    @functools.cached_property
    def _packed(self) -> bytes:
        bodies: dict[str, Function | Exception] = {"cpu": self._compiled["cpu",]}
        for kinds in _GPU_KINDS if self._function.revision else ():  # else no body differs
            try:
                bodies[kinds[0]] = self._code_for(kinds, apply)
            except (KernelError, TypeError) as error:
                bodies[kinds[0]] = error
        return packed(bodies)

    def __reduce__(self) -> tuple[Any, ...]:
        return ShippedDefinition, (self._function.__name__, self._packed, self._parts)

    def interpret(self, result: int, *args: Any) -> Any:
        from shoal.kernels.interpreter import apply_scalar

        if self._function.takes_arrays:
            return self._on_arrays(result, *args)
        return apply_scalar(
            self._function,
            *args,
            dtype=self.dtypes[result],
            weak=[isinstance(type_, type) for type_ in self._types],
            result=result,
            captured=self.captures.values,
        )

    def _on_arrays(self, result: int, *args: Any) -> Any:
        token = interpreted.set(lambda marked: marked.function)
        try:
            with np.errstate(all="ignore"):
                value = self._function.function(*args)
        finally:
            interpreted.reset(token)
        return np.asarray(value[result] if isinstance(value, tuple) else value, self.dtypes[result])


_kept: OrderedDict[Hashable, _Definition] = OrderedDict()
_lock = new_lock()


def record(function: VectorizedFunction, *args: Any) -> Array | tuple[Array, ...]:
    given, target = operands.as_operands(function.__name__, args)
    types = tuple(map(type_of, given))
    definition = _definition(function, types, op_table.get() is not OPS)
    nodes = [as_node(operand, common_type(type_)) for operand, type_ in zip(given, types)]
    if definition.ops[1:]:  # to share loops they need one scalar, not one for each use
        nodes = [
            Node(MAP, OPS["cast"], (n,), (), n.dtype) if n.kind is CONSTANT else n for n in nodes
        ]
    shape = layout.broadcast_shapes(function.__name__, *(node.shape for node in nodes))
    spread = tuple(layout.broadcast(node, shape) if node.shape else node for node in nodes)
    arrays = []
    for op, dtype in zip(definition.ops, definition.dtypes):
        shown = target.default_dtype(dtype) if op.definition and op.definition.is_weak else dtype
        node = cast(Node(MAP, op, spread, shape, dtype), shown)
        arrays.append(wrap(node, target, is_scalar=True))
    return tuple(arrays) if arrays[1:] else arrays[0]


def _definition(
    function: VectorizedFunction, types: tuple[OperandType, ...], is_fast: bool
) -> _Definition:
    key = function, *(getattr(each, "char", each) for each in types), is_fast, function.revision
    with _lock:
        found = _kept.pop(key, None)
        if found is None or not found.captures.are_current():
            found = _Definition(function, types, is_fast)
        _kept[key] = found
        if len(_kept) > _MAX_KEPT:
            _kept.popitem(last=False)
        return found


def _no_rule(*_: OperandType) -> tuple[()]:
    return ()


def _cost(region: Region) -> int:
    total = 1
    for instruction in region.body:
        trips = _ASSUMED_TRIPS if instruction.op in ("loop", "while") else 1
        total += 1 + trips * sum(map(_cost, instruction.regions))
    return total
