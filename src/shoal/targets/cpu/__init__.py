"""All cores, with SIMD: plan to routines, to kernel IR, to machine code through LLVM."""

from shoal.targets.cpu.target import CpuTarget

__all__ = ["CpuTarget"]
