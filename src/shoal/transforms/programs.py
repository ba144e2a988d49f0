"""`parameter` and `compile`: an expression with named inputs, as a function."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from shoal.array import creation, operands
from shoal.array.arguments import Device, ShapeLike
from shoal.array.handle import Array, node_of, wrap
from shoal.errors import UnsupportedError
from shoal.graph import node as nodes
from shoal.graph.rewriting import traced_nodes
from shoal.runtime.blame import blaming, located
from shoal.runtime.compiled import CompiledGraph
from shoal.runtime.custom import CustomCall
from shoal.runtime.loops import compile_graph, inline
from shoal.targets import registry
from shoal.targets.interface import DEFAULT_NAME, Definition, Specialised, Target
from shoal.transforms.jit import buffers_of
from shoal.transforms.trees import flatten, unflatten

_KINDS = "buifc"


class _Parameter(Array):
    __slots__ = ("_original",)
    _original: nodes.Node  # assignment gives the array other nodes


def parameter(shape: ShapeLike, dtype: DTypeLike = np.float64, *, name: str = "x") -> Array:
    """An array that has no value yet: an input of `compile`.

    >>> import shoal as sh
    >>> sh.parameter((4,), sh.float32, name="signal") * 2
    Array(<traced>, shape=(4,), dtype=float32)
    """
    model = creation.zeros(shape, dtype)
    node = nodes.parameter(model.shape, model.dtype, str(name))
    array = wrap(node, model.device, kind=_Parameter)
    assert isinstance(array, _Parameter)
    array._original = node
    return array


class Program:
    """What `compile` returns. Call it with one Shoal or NumPy array for each parameter."""

    def __init__(self, parameters: Sequence[Array], outputs: Any, target: Target | None) -> None:
        self._parameters = [x._original for x in parameters if isinstance(x, _Parameter)]
        if len(set(self._parameters)) != len(parameters):
            raise TypeError("compile: the inputs must be distinct arrays made by sh.parameter")
        leaves: list[Any] = []
        self._structure, self._target = flatten(outputs, leaves), target
        self._results = [node_of(operands.as_array("compile", leaf)) for leaf in leaves]
        self._compiled = compile_graph(self._results, self._parameters)
        self._specialised: dict[Target, tuple[Specialised, Definition]] = {}

    @property
    def source(self) -> str:
        """The generated code."""
        target = registry.resolve(self._target)
        if target.specialises and isinstance(self._compiled, CompiledGraph):
            executable, program = self._specialised_for(target)
            with blaming(program.sites):
                return executable.source
        kernels = (kernel for part in self._compiled.parts for kernel in part.outline(target))
        return "\n\n".join(kernel.source for kernel in kernels)

    def export(
        self, directory: str | os.PathLike[str], name: str = DEFAULT_NAME, **options: Any
    ) -> list[Path]:
        """Writes files that need no Python, creating `directory`, and returns their paths.

        On `cpu` they are an object file, a C header and a Fortran module. On `fpga` they are
        VHDL, a testbench with its vectors, and a description of the ports.
        """
        from shoal.transforms.exporting import check_name, write_files

        check_name(name)
        folder, program = Path(directory).expanduser(), self._definition("export")
        with blaming(program.sites):
            files = registry.resolve(self._target).export(program, name, **options)
        return write_files(folder, files)

    def report(self, **options: Any) -> Any:
        """On `fpga`: `latency`, `luts`, `registers`, `multipliers`, `ram_blocks`, `clock_mhz`."""
        program = self._definition("report")
        with blaming(program.sites):
            return registry.resolve(self._target).report(program, **options)

    def _definition(self, operation: str) -> Definition:
        if isinstance(self._compiled, CompiledGraph):
            return self._compiled.definition([node.attr for node in self._parameters])
        for part in self._compiled.parts:
            if isinstance(part, CustomCall):
                message = (
                    f"{operation}: the program has the custom operation {part.name}, which only "
                    "Python can run; write it with array operations or sh.vectorize"
                )
                raise located(UnsupportedError(message), part.site)
        cut = next(node for node in traced_nodes(self._results) if node.kind in nodes.CUTS)
        what, instead = (
            ("a fori_loop or while_loop", "unroll it with `for`, or compile its body alone")
            if cut.kind is nodes.LOOP
            else ("a kernel launch", "write it with array operations or sh.vectorize")
        )
        message = f"{operation}: the program has {what}, which only Python can run; {instead}"
        raise (
            located(UnsupportedError(message), cut.site) if cut.site else UnsupportedError(message)
        )

    def _specialised_for(self, target: Target) -> tuple[Specialised, Definition]:
        if target not in self._specialised:
            program = self._definition("program")
            self._specialised[target] = target.specialise(program), program
        return self._specialised[target]

    def __call__(self, *args: Any) -> Any:
        if len(args) != len(self._parameters):
            names = ", ".join(node.attr for node in self._parameters)
            raise TypeError(f"program: {len(args)} arguments for the parameters ({names})")
        target = self._target or operands.shared_target("program", args)
        arrays = [_argument(arg, node) for arg, node in zip(args, self._parameters)]
        if any(isinstance(x, Array) and node_of(x).is_traced for x in arrays):
            given = (operands.to_node("program", x, target) for x in arrays)
            results = inline(self._results, dict(zip(self._parameters, given)), target)
            return unflatten(self._structure, (wrap(node, target) for node in results))
        buffers = buffers_of(arrays, target)
        if target.specialises and isinstance(self._compiled, CompiledGraph):
            executable, program = self._specialised_for(target)
            with target.lock, blaming(program.sites):
                buffers = executable.run(buffers, program.scalars)
        else:
            buffers = self._compiled.run(target, buffers)
        stored = (nodes.stored(b, *result) for b, result in zip(buffers, self._compiled.results))
        return unflatten(self._structure, (wrap(node, target) for node in stored))


def _argument(value: Any, wanted: nodes.Node) -> Any:
    if not isinstance(value, Array):
        host = operands.to_host("program", value, None)
        # Python numbers have no dtype of their own, and take the parameter's if their kind fits.
        fits = _KINDS.index(host.dtype.kind) <= _KINDS.index(wanted.dtype.kind.replace("u", "i"))
        value = np.asarray(value, wanted.dtype) if fits and not hasattr(value, "dtype") else host
    if value.shape != wanted.shape:
        raise ValueError(
            f"program: {wanted.attr!r} has shape {wanted.shape}, but the argument has "
            f"{value.shape}; compile a program for each shape, or use sh.jit"
        )
    if operands.checked_dtype("program", value.dtype) is not wanted.dtype:
        raise TypeError(
            f"program: {wanted.attr!r} is {wanted.dtype}, but the argument is {value.dtype}; "
            "convert it with astype"
        )
    return value


def compile(parameters: Sequence[Array], outputs: Any, *, target: Device = None) -> Program:
    """A function from the parameters to `outputs`: an array, or a nesting of arrays.

    With no `target`, it runs where its arguments live. Other arrays in the expression keep the
    values that they have now.

    >>> import shoal as sh
    >>> x = sh.parameter((3,), sh.int64)
    >>> difference = sh.compile([x], x - sh.shift(x, 1))
    >>> difference(sh.asarray([1, 4, 9]))
    Array([0, 3, 5], dtype=int64)
    """
    if not isinstance(parameters, list | tuple):
        raise TypeError("compile: the inputs must be a list, as in sh.compile([x], y)")
    return Program(parameters, outputs, None if target is None else registry.target(target))
