"""NumPy's names for functions that the Array API calls something else."""

from shoal.array import creation, elementwise, handle, joining, reductions, shaping, ufuncs

absolute = ufuncs.abs
amax = reductions.max
amin = reductions.min
arccos = ufuncs.acos
arccosh = ufuncs.acosh
arcsin = ufuncs.asin
arcsinh = ufuncs.asinh
arctan = ufuncs.atan
arctan2 = ufuncs.atan2
arctanh = ufuncs.atanh
around = elementwise.round
asanyarray = creation.asarray
bitwise_not = ufuncs.bitwise_invert
concatenate = joining.concat
conjugate = ufuncs.conj
deg2rad = ufuncs.radians
invert = ufuncs.bitwise_invert
left_shift = ufuncs.bitwise_left_shift
mod = ufuncs.remainder
ndarray = handle.Array
power = ufuncs.pow
rad2deg = ufuncs.degrees
right_shift = ufuncs.bitwise_right_shift
transpose = shaping.permute_dims
true_divide = ufuncs.divide
