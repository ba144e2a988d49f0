"""CUDA C, for NVRTC. It has no headers, so only the compiler's built-ins appear."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from shoal.graph.dtypes import FLOAT32, INT32, DType
from shoal.targets.gpu.source.c_atomics import CAtomics
from shoal.targets.gpu.source.spelling import Dialect, Space, Variable

_WARP = 32
# On one multiprocessor. Without this floor, a long stage takes 240 registers for each thread.
_MIN_RESIDENT_THREADS, _MAX_RESIDENT_BLOCKS = 640, 8
_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long long"}
_VECTORS = {
    "i8": "char", "i16": "short", "i32": "int", "i64": "longlong",
    "u8": "uchar", "u16": "ushort", "u32": "uint", "u64": "ulonglong",
}  # fmt: skip
_INTRINSICS = {
    ("mulhi", "i32"): "__mulhi", ("mulhi", "u32"): "__umulhi",
    ("mulhi", "i64"): "__mul64hi", ("mulhi", "u64"): "__umul64hi",
}  # fmt: skip
_ATOMICS = {
    "add": "atomicAdd", "min": "atomicMin", "max": "atomicMax", "and": "atomicAnd",
    "or": "atomicOr", "xor": "atomicXor", "exchange": "atomicExch", "compare_exchange": "atomicCAS",
}  # fmt: skip
# C reaches these only through options that would apply to the whole kernel.
_INSTRUCTIONS = {
    "fast_divide": "div.full.f32",
    "fast_sqrt": "sqrt.approx.f32",
    "fast_exp2": "ex2.approx.f32",
}


class _Cuda(CAtomics):
    pointer_spaces: ClassVar[Mapping[Space, str]] = {"global": "", "shared": "", "local": ""}
    constant_array = "static __device__ const "  # `__constant__` is slow when lanes differ
    inline_function = "static __device__ __forceinline__ "
    outlined_function = "static __device__ __noinline__ "
    restrict = "__restrict__ "
    natives: ClassVar[Mapping[str, str]] = {
        "pow": "powf({}, {})",
        "fast_log2": "__log2f({})",
        "fast_sin": "__sinf({})",
        "fast_cos": "__cosf({})",
    }

    def preamble(self) -> list[str]:
        return [
            f"typedef signed {name} i{width}; typedef unsigned {name} u{width};"
            for width, name in _INTEGERS.items()
        ]

    def entry_point(self) -> str:
        blocks = min(_MAX_RESIDENT_BLOCKS, max(1, _MIN_RESIDENT_THREADS // self.threads))
        return f'extern "C" __global__ void __launch_bounds__({self.threads}, {blocks})'

    def position(self, op: str) -> str:
        return f"(i32){op}Idx.x"

    def shared_array(self, element: str, name: str, length: int) -> str:
        return f"__shared__ {element} {name}[{length}] __attribute__((aligned(16)));"

    def barrier(self) -> str:
        return "__syncthreads();"

    def fence(self) -> str:
        return "__threadfence();"

    def builtin(self, name: str, dtype: DType) -> str:
        if dtype.kind == "f":
            return f"{name}f" if dtype is FLOAT32 else name
        return _INTRINSICS[name, self.type(dtype)]

    def reinterpreter(self, dtype: DType, to_float: bool) -> str:
        real, bits = self.type(dtype), "uint" if dtype is FLOAT32 else "longlong"
        return f"__{bits}_as_{real}" if to_float else f"__{real}_as_{bits}"

    def native(self, name: str, args: Sequence[str]) -> str:
        if name not in _INSTRUCTIONS:
            return super().native(name, args)
        params = "ab"[: len(args)]
        slots = ", ".join(f"%{n}" for n in range(len(args) + 1))
        inputs = ", ".join(f'"f"({param})' for param in params)
        assembly = f'asm("{_INSTRUCTIONS[name]} {slots};" : "=f"(y) : {inputs});'
        body = ["float y;", assembly, "return y;"]
        self.helper(name, FLOAT32, [f"float {param}" for param in params], body)
        return f"{name}({', '.join(args)})"

    def vector_type(self, dtype: DType, length: int) -> str:
        return f"{_VECTORS.get(self.type(dtype), self.type(dtype))}{length}"

    def vector(self, dtype: DType, components: Sequence[str]) -> str:
        return f"make_{self.vector_type(dtype, len(components))}({', '.join(components)})"

    def native_atomic(self, op: str, dtype: DType) -> str | None:
        return None if dtype.kind == "f" and op != "add" else _ATOMICS[op]

    def peek(self, word: str, dtype: DType) -> str:
        return f"*(volatile {self.type(dtype)}*){word}"

    def across(self, op: str, value: Variable, team: int) -> str:
        dtype, type_ = value.dtype, self.type(value.dtype)
        name, params, args = f"across{team}_{op}_{dtype.name}", [f"{type_} a"], [value.name]
        body = [f"{type_} b;", *self._within_warp(op, dtype, min(team, _WARP))]
        if team > _WARP:
            warps = team // _WARP
            params.append(f"{self.pointer_type(dtype, 'shared')} of_warp")
            args.append(self.team_slots(dtype, self.threads // _WARP))
            body += [
                f"if (threadIdx.x % {_WARP} == 0) {{ of_warp[threadIdx.x / {_WARP}] = a; }}",
                self.barrier(),
                f"a = of_warp[threadIdx.x / {team} * {warps} + threadIdx.x % {warps}];",
                f"{self.barrier()}  // before the next across writes there",
                *self._within_warp(op, dtype, warps),
            ]
        self.helper(name, dtype, params, [*body, "return a;"])
        return f"{name}({', '.join(args)})"

    def _within_warp(self, op: str, dtype: DType, width: int) -> list[str]:
        """A butterfly, which leaves the same `a` in each run of `width` lanes."""
        present = f"{(1 << min(self.threads, _WARP)) - 1:#x}u"
        sent = self.cast("a", INT32) if dtype.itemsize < 4 else "a"
        combined = self.compute(op, ["a", "b"], dtype, dtype)
        lines = [
            f"b = __shfl_xor_sync({present}, {sent}, {width >> n}); a = {combined};"
            for n in range(1, width.bit_length())
        ]
        # Partners see their operands in opposite orders, which matters to a NaN or a zero's sign.
        commutes = op in ("add", "mul", "and", "or", "xor") or (
            op in ("min", "max") and dtype.kind != "f"
        )
        return lines if commutes else [*lines, f"a = __shfl_sync({present}, {sent}, 0, {width});"]


CUDA = Dialect(
    "cuda", ("--fmad=false", "--prec-div=true", "--prec-sqrt=true", "--ftz=false"), _Cuda
)
