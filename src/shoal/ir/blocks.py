"""A stage's statements in IR, as far as every target writes them alike."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, Protocol, TypeVar

from shoal.graph.dtypes import DType
from shoal.graph.ops import REDUCERS, UserOperation
from shoal.ir.accumulators import beats, literal, parts_of, shaped_like
from shoal.ir.builder import Builder, Values
from shoal.ir.inlining import inline
from shoal.ir.operations import Complex, Number, apply, choose
from shoal.ir.program import Function, Instruction
from shoal.ir.value import Value, fma, select
from shoal.schedule.index import Index, Within
from shoal.schedule.stage import (
    Apply,
    Block,
    Choose,
    Fill,
    Fold,
    Load,
    Position,
    Running,
    ScalarValue,
    Statement,
    Store,
)


class _HasValues(Protocol):
    @property
    def values(self) -> dict[int, Number]: ...


Context = TypeVar("Context", bound=_HasValues)


class BlockWriter(ABC, Generic[Context]):
    """A target adds how it reaches memory and runs folds. A context holds the variables."""

    def __init__(self, builder: Builder, kinds: tuple[str, ...]) -> None:
        self.builder, self.kinds = builder, kinds
        self._inlined: dict[tuple[object, ...], list[Value]] = {}
        self._locals: dict[Value, Values] = {}
        self._products: dict[int, tuple[int, int]] = {}  # those that fast_math may contract

    @abstractmethod
    def index(self, index: Index, context: Context) -> Value: ...

    @abstractmethod
    def test(self, conditions: Sequence[Within], context: Context) -> Value: ...

    @abstractmethod
    def load(self, load: Load, context: Context) -> Number: ...

    @abstractmethod
    def store(self, store: Store, context: Context) -> None: ...

    @abstractmethod
    def run_scalar(self, scalar: ScalarValue) -> Number: ...

    @abstractmethod
    def fold(self, fold: Fold, context: Context) -> Sequence[Number]: ...

    @abstractmethod
    def report(self, status: Value, index: Value, is_bad: Value, context: Context) -> None:
        """Writes a bad index to its status slot."""

    def compute(self, op: str, args: Sequence[Number], dtype: DType, is_fast: bool) -> Number:
        return apply(op, args, dtype, is_fast)

    def block(self, block: Block, context: Context) -> list[Number]:
        for statement in block.statements:
            self.statement(statement, context)
        return [context.values[name] for name in block.results]

    def statement(self, statement: Statement, context: Context) -> None:
        values = context.values
        match statement:
            case Apply():
                values[statement.name] = self.apply(statement, context)
            case Load():
                values[statement.name] = self.load(statement, context)
            case ScalarValue(name, dtype, None, hint):
                values[name] = literal(self.builder, dtype, hint)
            case ScalarValue():
                values[statement.name] = self.run_scalar(statement)
            case Position(name, dtype, at):
                values[name] = self.index(at, context).to(dtype)
            case Fill(name, conditions, value, fill):
                values[name] = choose(self.test(conditions, context), values[value], values[fill])
            case Running(name, dtype, op, at, value):  # the loop has put the total in `name`
                total = self.compute(REDUCERS[op], (values[name], values[value]), dtype, False)
                is_first = self.index(at, context).eq(0)  # 1 * inf has a NaN part
                values[name] = (
                    choose(is_first, values[value], total) if dtype.kind == "c" else total
                )
            case Choose():
                values.update(zip(statement.names, self.choice(statement, context)))
            case Fold():
                values.update(zip(statement.names, self.fold(statement, context)))
            case Store():
                self.store(statement, context)

    def apply(self, statement: Apply, context: Context) -> Number:
        (name, dtype, op, is_fast, args), values = statement, context.values
        operands = [values[arg] for arg in args]
        if isinstance(op, UserOperation):
            return self.user_results(op, parts_of(operands), context)[op.result]
        if op in ("argmin", "argmax"):
            return beats(op, *operands)
        if op == "after":
            return operands[0]
        if op == "check":
            return self.checked(context, *parts_of(operands))
        if is_fast and dtype.kind == "f":
            if op in ("multiply", "square"):
                self._products[name] = (args[0], args[-1])
            elif op in ("add", "subtract") and not self._products.keys().isdisjoint(args):
                return self._contracted(op, args, values)
        return self.compute(op, operands, dtype, is_fast)

    def user_results(
        self, op: UserOperation, args: Sequence[Value], context: Context
    ) -> Sequence[Number]:
        """All of the function's, so that its loops run once however many are used."""
        function, results = op.compile(self.kinds, self.compute)
        known = self._inlined.get((function, *args))
        if known is None or not all(part.scope.is_open for part in known):
            known = self._inlined[function, *args] = self.inline(function, args, context)
        return [
            Complex(*parts) if parts[1:] else parts[0] for parts in map(known.__getitem__, results)
        ]

    def inline(self, function: Function, args: Sequence[Value], context: Context) -> list[Value]:
        return list(inline(self.builder, function, args, {"local": self._local}))

    def _local(self, instruction: Instruction, _: Values) -> Values:
        """All calls of a function share its local arrays, or they would overflow the stack."""
        (pointer,) = instruction.results
        if pointer not in self._locals:
            self._locals[pointer] = (self.builder.local(pointer.dtype, instruction.attr),)
        return self._locals[pointer]

    def checked(self, context: Context, index: Value, extent: Value, status: Value) -> Value:
        """A bad index goes to its status slot, and 0, which never is one, takes its place."""
        position = select(index < 0, index + extent, index)
        is_bad = (position < 0) | (position >= extent)
        self.builder.branch(is_bad, lambda: self.report(status, index, is_bad, context))
        return select(is_bad, 0, position)

    def _contracted(self, op: str, args: tuple[int, ...], values: dict[int, Number]) -> Value:
        side = 0 if args[0] in self._products else 1
        a, b, c = parts_of([values[n] for n in (*self._products[args[side]], args[1 - side])])
        if op == "subtract":
            a, c = (-a, c) if side else (a, -c)
        return fma(a, b, c)

    def choice(self, choice: Choose, context: Context) -> list[Number]:
        results: list[Number] = []

        def side(block: Block) -> list[Value]:
            results[:] = self.block(block, context)
            return parts_of(results)

        condition = self.test(choice.conditions, context)
        parts = self.builder.branch(
            condition, lambda: side(choice.then), lambda: side(choice.otherwise)
        )
        return shaped_like(results, parts)
