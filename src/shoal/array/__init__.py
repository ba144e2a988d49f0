"""`Array`, and the functions that users call. They check arguments and record nodes."""

# First: every other module here imports `handle`, and `handle` ends by importing several of them.
from shoal.array.handle import Array

__all__ = ["Array"]
