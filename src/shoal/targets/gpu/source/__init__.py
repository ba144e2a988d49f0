"""Writes kernel IR as a GPU's source: `walk` orders it, and a dialect's `Spelling` words it."""

from shoal.targets.gpu.source.cuda import CUDA
from shoal.targets.gpu.source.opencl import OPENCL
from shoal.targets.gpu.source.spelling import Dialect
from shoal.targets.gpu.source.walk import Source, write_source
from shoal.targets.gpu.source.wgsl import wgsl

__all__ = ["CUDA", "OPENCL", "Dialect", "Source", "wgsl", "write_source"]
