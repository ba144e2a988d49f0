"""Every element-wise operation of `shoal.graph.ops`, written in the IR's primitives."""

from shoal.ir.operations.dispatch import apply
from shoal.ir.operations.number import Complex, Number, choose

__all__ = ["Complex", "Number", "apply", "choose"]
