"""The oracle: NumPy, node by node. It shares no scheduling or arithmetic with other targets."""

from shoal.targets.reference.target import ReferenceTarget

__all__ = ["ReferenceTarget"]
