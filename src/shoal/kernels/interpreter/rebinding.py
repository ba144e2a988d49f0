"""The user's own bytecode, with weak numbers for its constants and stand-ins for its globals."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.kernels.functions import KernelFunction
from shoal.kernels.interpreter.library import BUILTINS, STAND_INS, power
from shoal.kernels.interpreter.numbers import WEAK, may_fail
from shoal.kernels.interpreter.powers import POWER, with_power_calls


class Rebinder:
    """Serves one launch, so captured names have their present values, or those in `earlier`."""

    def __init__(
        self,
        kinds: Sequence[str],
        intrinsics: Mapping[Any, Callable[..., Any]],
        checked: Callable[[NDArray[Any], str], Any],
        earlier: Mapping[Any, Any],
    ) -> None:
        self._kinds, self._checked, self.earlier = kinds, checked, earlier
        self._owners = {owner for owner, _ in earlier}
        self._stand_ins = STAND_INS | {id(name): meaning for name, meaning in intrinsics.items()}
        self._functions: dict[KernelFunction, FunctionType] = {}

    def function(self, marked: KernelFunction) -> FunctionType:
        if marked not in self._functions:
            self._functions[marked] = self._rebound(marked.body_for(self._kinds))
        return self._functions[marked]

    def value(self, value: Any, name: str, is_captured: bool = True) -> Any:
        """What a kernel sees in the place of an argument or a constant."""
        if type(value) in WEAK:
            return WEAK[type(value)](value)
        if isinstance(value, tuple):
            parts = [self.value(x, f"{name}[{n}]", is_captured) for n, x in enumerate(value)]
            return tuple.__new__(type(value), parts)
        if isinstance(value, np.ndarray):
            if is_captured and not value.ndim:
                return value[()]
            if is_captured:
                value = np.broadcast_to(value, value.shape)  # read-only
            return self._checked(value, name)
        if isinstance(value, CodeType):
            return value.replace(co_consts=self.value(value.co_consts, name))
        if isinstance(value, ModuleType) or id(value) in self._owners:
            return _Module(value, self)
        return self._stand_ins.get(id(value), value)

    def _rebound(self, function: FunctionType) -> FunctionType:
        code = function.__code__ if may_fail.get() else with_power_calls(function)
        scope = function.__globals__ | {"__builtins__": BUILTINS, POWER: power}
        scope |= {name: value for (owner, name), value in self.earlier.items() if owner is function}
        scope |= {name: self.value(scope[name], name) for name in scope.keys() & _names(code)}
        free = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
        cells = tuple(self._cell(free[name], function, name) for name in code.co_freevars)
        defaults = self.value(function.__defaults__, "a default")
        rebound = FunctionType(self.value(code, ""), scope, function.__name__, defaults, cells)
        keywords = function.__kwdefaults__ or {}
        rebound.__kwdefaults__ = {name: self.value(keywords[name], name) for name in keywords}
        return rebound

    def _cell(self, cell: CellType, function: FunctionType, name: str) -> CellType:
        try:
            contents = self.earlier.get((function, name), cell.cell_contents)
        except ValueError:  # not assigned yet, which Python reports if it is read
            return cell
        return CellType(self.value(contents, name))


class _Module:
    def __init__(self, module: object, rebinder: Rebinder) -> None:
        self.__module, self.__rebinder = module, rebinder

    def __getattr__(self, name: str) -> Any:
        value = self.__rebinder.earlier.get((id(self.__module), name), getattr(self.__module, name))
        vars(self)[name] = self.__rebinder.value(value, name)
        return vars(self)[name]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
