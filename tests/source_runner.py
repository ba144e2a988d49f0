"""Gathers many checks into one kernel, and runs its source on PoCL without Shoal's runtime."""

import functools

import numpy as np
import pyopencl as cl
from cupy_backends.cuda.libs import nvrtc

from shoal.ir.builder import Builder
from shoal.targets.cuda.compiler import compile_source
from shoal.targets.gpu.source import CUDA, OPENCL, write_source
from shoal.targets.opencl.pocl import NO_HEADER, with_declarations


@functools.cache
def queue():
    pocl = next(platform for platform in cl.get_platforms() if "Portable" in platform.name)
    return cl.CommandQueue(cl.Context(pocl.get_devices()[:1]))


def run_on_opencl(function, blocks, threads, arrays, scalars=(), scalars_in_buffer=False):
    """Updates `arrays` in place."""
    source = write_source(function, threads, OPENCL, scalars_in_buffer=scalars_in_buffer)
    context, copied = queue().context, cl.mem_flags.COPY_HOST_PTR
    program = cl.Program(context, with_declarations(source.text))
    program.build([*OPENCL.options, NO_HEADER], cache_dir=False)
    args = [cl.Buffer(context, copied, hostbuf=array) for array in arrays]
    if source.scalars.size:
        packed = source.scalars.pack(*scalars)
        args.append(cl.Buffer(context, copied, hostbuf=packed) if scalars_in_buffer else packed)
    kernel = cl.Kernel(program, source.name)
    for position, arg in enumerate(args):
        kernel.set_arg(position, arg)
    cl.enqueue_nd_range_kernel(queue(), kernel, (blocks * threads,), (threads,))
    for array, buffer in zip(arrays, args):
        cl.enqueue_copy(queue(), array, buffer)


def ptx_of(function, threads):
    program = nvrtc.createProgram(write_source(function, threads, CUDA).text, "k.cu", (), ())
    nvrtc.compileProgram(program, (*CUDA.options, "-arch=compute_90"))
    return nvrtc.getPTX(program).decode()


def assert_same(actual, expected, label=""):
    """Equal, with zeros of the same sign, and NaNs in the same places."""
    np.testing.assert_array_equal(actual, expected, err_msg=label)
    if actual.dtype.kind == "f":
        zeros = actual == 0
        np.testing.assert_array_equal(np.signbit(actual[zeros]), np.signbit(expected[zeros]), label)


class Batch:
    """Each thread reads one element of every column, and writes one of every result."""

    def __init__(self, blocks=4, threads=64):
        self.builder, self.blocks, self.threads = Builder("batch"), blocks, threads
        self.size = blocks * threads
        self.index = self.builder.block() * threads + self.builder.thread()
        self.arrays, self._results, self._checks = [], {}, []

    def buffer(self, array, dtype=None):
        self.arrays.append(array)
        return self.builder.parameter("data", dtype or array.dtype, is_pointer=True)

    def column(self, array):
        return self.builder.read(self.buffer(np.resize(array, self.size)), self.index)[0]

    def expect(self, label, value, expected, compare=assert_same):
        if value.dtype not in self._results:
            rows = np.zeros((256, self.size), value.dtype)
            self._results[value.dtype] = self.buffer(rows), enumerate(rows)
        pointer, rows = self._results[value.dtype]
        number, row = next(rows)
        self.builder.store(pointer, self.index + number * self.size, value)
        self._checks.append((compare, row, np.resize(expected, self.size), label))

    def run(self, scalars=(), scalars_in_buffer=False, architectures=("sm_75", "sm_90")):
        """Checks OpenCL's results, and that the same function compiles as CUDA."""
        function = self.builder.finish()
        run_on_opencl(function, self.blocks, self.threads, self.arrays, scalars, scalars_in_buffer)
        for compare, *args in self._checks:
            compare(*args)
        text = write_source(function, self.threads, CUDA, scalars_in_buffer=scalars_in_buffer).text
        for architecture in architectures:
            assert compile_source(text, architecture)
