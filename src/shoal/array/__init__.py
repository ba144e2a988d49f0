"""`Array`, and the functions that users call. They check arguments and record nodes."""

# First: `Array` derives from the class in `methods`, and every other module here imports `Array`.
from shoal.array import methods
from shoal.array.handle import Array

__all__ = ["Array", "methods"]
