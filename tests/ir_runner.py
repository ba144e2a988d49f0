"""Runs a scalar IR definition over NumPy arrays, without the scheduler."""

import ctypes
import itertools

import numpy as np

from shoal.graph.dtypes import INT64, canonical, component
from shoal.graph.ops import OPS
from shoal.graph.oracles import from_parts
from shoal.ir.builder import Builder
from shoal.ir.operations import Complex, apply
from shoal.ir.program import Lanes
from shoal.targets.cpu.llvm.emit import emit_module
from shoal.targets.cpu.llvm.machine import Library, host, object_code

WIDE = Lanes(16, 8)


def compile_elementwise(define, *dtypes, lanes=WIDE):
    """`define` maps IR values to a tuple of them. `lanes=None` gives scalar code."""
    builder, results = Builder("probe"), []
    length = builder.parameter("length", INT64)
    addresses = builder.parameter("addresses", INT64, is_pointer=True)
    step = lanes.items if lanes else 1

    def operand(n, dtype):
        return builder.pointer(builder.read(addresses, n)[0], canonical(dtype))

    def item(i):
        values = define(*(builder.read(operand(n, d), i)[0] for n, d in enumerate(dtypes)))
        for n, value in enumerate(values, len(dtypes)):
            builder.store(operand(n, value.dtype), i, value)
            results.append(value.dtype)

    if lanes:
        builder.lanes(lanes, lambda k: builder.loop(0, length, step, (), lambda i: item(i + k)))
    else:
        builder.loop(0, length, 1, (), item)
    library = Library(object_code(emit_module(builder.finish()), host()), "probe")

    def run(*arrays):
        size = len(arrays[0])
        padded = -(-size // step) * step
        buffers = [np.resize(np.asarray(a, d), padded) for a, d in zip(arrays, dtypes)]
        buffers += [np.empty(padded, dtype) for dtype in results]
        table = np.array([buffer.ctypes.data for buffer in buffers])
        signature = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_void_p)
        signature(library.addresses["probe"])(padded, table.ctypes.data)
        return tuple(buffer[:size] for buffer in buffers[len(dtypes) :])

    return run


def compile_operation(name, *dtypes, result=None, lanes=WIDE, fast=False):
    """One entry of the op table, for operands of these dtypes. `result` is for `cast`."""
    dtypes = tuple(map(canonical, dtypes))
    result = canonical(result or OPS[name].signature(dtypes)[1])

    def define(*parts):
        rest = iter(parts)
        args = [Complex(next(rest), next(rest)) if d.kind == "c" else next(rest) for d in dtypes]
        value = apply(name, args, result, fast)
        return value if isinstance(value, Complex) else (value,)

    parts = [component(d) for d in dtypes for _ in range(2 if d.kind == "c" else 1)]
    kernel = compile_elementwise(define, *parts, lanes=lanes)

    def run(*arrays):
        arrays = [np.asarray(a, d) for a, d in zip(arrays, dtypes)]
        split = [(a.real, a.imag) if a.dtype.kind == "c" else (a,) for a in arrays]
        outputs = kernel(*itertools.chain(*split))
        return from_parts(*outputs) if result.kind == "c" else outputs[0]

    return run
