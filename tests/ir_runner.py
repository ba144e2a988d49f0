"""Runs a scalar IR definition over NumPy arrays, without the scheduler."""

import contextlib
import ctypes
import itertools

import numpy as np

from shoal.graph.dtypes import ALL, INT64, canonical, component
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


def signatures(name):
    """Every tuple of operand dtypes that the operation can be asked to take."""
    op, found = OPS[name], {}
    arity = {"where": 3, "fma": 3, "complex": 2}.get(name) or getattr(op.reference, "nin", 1)
    for types in itertools.product(ALL, repeat=arity):
        with contextlib.suppress(TypeError):
            found[op.signature(types)[0]] = None
    return list(found)


def edge_values(dtype):
    """The values of a dtype at which operations tend to go wrong."""
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "c":
        parts = np.array([0.0, -0.0, 0.5, 1, -1, -2.5, np.inf, -np.inf, np.nan], component(dtype))
        return from_parts(*every_combination(parts, parts))
    if dtype.kind == "f":
        info = np.finfo(dtype)
        sizes = [0, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 127.5, 255.9, 1e10, np.inf, np.nan]
        sizes += [2.0**n for n in (7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64)]
        sizes += [info.smallest_subnormal, 3 * info.smallest_subnormal, info.tiny, info.max]
        sizes = np.array([*sizes, 1 - info.epsneg, 1 + info.eps, info.max / 3], dtype)
        return np.concatenate([sizes, -sizes])
    info = np.iinfo(dtype)
    numbers = [*range(-3, 4), -7, 7, 8, 15, 16, 31, 32, 33, 63, 64, 100, -100, 2**24 + 1, 2**53 + 1]
    numbers += [info.min, info.min + 1, info.max // 2 + 1, info.max - 1, info.max]
    return np.array([n for n in numbers if info.min <= n <= info.max], dtype)


def random_bits(rng, dtype, size):
    """Every bit pattern is as likely, so floats of all exponents are."""
    if dtype.kind == "b":
        return rng.random(size) < 0.5
    return rng.integers(0, 256, size * dtype.itemsize, np.uint8).view(dtype)


def every_combination(*arrays):
    return [grid.ravel() for grid in np.meshgrid(*arrays, indexing="ij")]


def assert_same_bits(actual, expected, *operands):
    """Signs of zeros count; the sign and payload of a NaN do not."""
    assert actual.dtype == expected.dtype
    if actual.dtype.kind == "c":
        assert_same_bits(actual.real, expected.real, *operands)
        return assert_same_bits(actual.imag, expected.imag, *operands)
    same = actual == expected
    if actual.dtype.kind == "f":
        same &= np.signbit(actual) == np.signbit(expected)
        same |= np.isnan(actual) & np.isnan(expected)
    assert same.all(), describe(~same, actual, expected, *operands)


def describe(wrong, actual, expected, *operands):
    """The first few mismatches, one a line."""
    return f"{wrong.sum()} wrong\n" + "\n".join(
        f"({', '.join(str(a[n]) for a in operands)}) gave {actual[n]!s}, not {expected[n]!s}"
        for n in np.flatnonzero(wrong)[:6]
    )
