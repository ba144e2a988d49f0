"""Misuse raises what NumPy raises, at once, and the message says what was wrong."""

import re

import numpy as np
import pytest
from numpy.exceptions import AxisError

import shoal as sh

AS_IN_NUMPY = [
    ("f + d", ValueError, "add: shapes (5, 7) and (3, 4, 5) cannot be broadcast"),
    ("f & i", TypeError, "bitwise_and: not defined for float32 and int32"),
    ("-b", TypeError, "negative: not defined for bool"),
    ("u + 300", OverflowError, "300 out of bounds for uint8"),
    ("i ** -1", ValueError, "pow: int32 to the negative integer power -1"),
    ("i += f; i", TypeError, "add: a float64 result cannot be written to an array of int32"),
    ("g *= f; g", ValueError, "shape (5, 7) cannot be written to an array of shape (7,)"),
    ("x = np.ones(7, int); x += g; x", TypeError, "float64 result cannot be written"),
    ("xp.clip(f, d, 1)", ValueError, "clip: shapes (5, 7) and (3, 4, 5)"),
    ("f[5]", IndexError, "index 5 is out of bounds for axis 0 of an array of shape (5, 7)"),
    ("f[0, 0, 0]", IndexError, "too many indices (3) for an array of shape (5, 7)"),
    ("f[..., 0, ...]", IndexError, "only one ellipsis"),
    ("f[1.0]", IndexError, "float is not a valid index"),
    ("f[s]", IndexError, "float64 is not a valid index"),
    ("f[::0]", ValueError, "step cannot be zero"),
    ("f[0] = k; f", ValueError, "assignment: shape (5, 1) cannot be broadcast to shape (7,)"),
    ("k[0] = 200; k", OverflowError, "200 out of bounds for int8"),
    ("xp.broadcast_to(g, (2, 7))[0][:] = 1; g", ValueError, "read-only view; write to its .copy()"),
    ("f.imag[0] = 1; f", ValueError, "read-only"),
    (
        "f.reshape(6, -1)",
        ValueError,
        "shape (5, 7) has 35 elements, so it cannot take shape (6, -1)",
    ),
    ("f.reshape(-1, -1)", ValueError, "more than one -1"),
    ("f.T.reshape(35, copy=False)", ValueError, "needs a copy to take shape (35,)"),
    ("d.transpose(0, 1)", ValueError, "permute_dims: 2 axes for an array of shape (3, 4, 5)"),
    ("g.mT", ValueError, "shape (7,) has fewer than two axes"),
    ("xp.squeeze(f, 0)", ValueError, "axis 0 of shape (5, 7) does not have length one"),
    ("xp.broadcast_to(f, (7,))", ValueError, "shape (5, 7) cannot be broadcast to shape (7,)"),
    ("xp.concat([f, k])", ValueError, "shapes (5, 7) and (5, 1) may differ only on axis 0"),
    ("xp.concat([f, g], 1)", ValueError, "shapes (5, 7) and (7,)"),
    ("xp.concat([])", ValueError, "needs at least one array"),
    ("xp.stack([f, g])", ValueError, "stack: shapes (5, 7) and (7,) differ"),
    ("xp.repeat(f, -1)", ValueError, "repeat: the count -1 is negative"),
    ("xp.sum(f, axis=2)", AxisError, "sum: axis 2 is out of bounds for array of dimension 2"),
    ("xp.roll(f, 1, -3)", AxisError, "roll: axis -3"),
    ("xp.sum(f, (0, -2))", ValueError, "sum: (0, -2) repeats an axis"),
    ("xp.argmax(f, (0, 1))", TypeError, "argmax: axis must be an integer, not (0, 1)"),
    ("xp.max(e)", ValueError, "max: an array of shape (3, 0) has no elements"),
    ("xp.var(f, correction=1, ddof=1)", ValueError, "give only one"),
    ("f @ f", ValueError, "matmul: shapes (5, 7) and (5, 7) do not align"),
    ("d @ d[:2].mT", ValueError, "leading axes of shapes (3, 4, 5) and (2, 5, 4)"),
    ("f @ 2", ValueError, "use * instead"),
    ("xp.pad(f, -1)", ValueError, "pad: pad_width -1 is negative"),
    ("xp.pad(f, 1.5)", TypeError, "pad_width must hold integers"),
    ("xp.pad(f, (1, 2, 3))", ValueError, "shape (3,) does not suit an array of shape (5, 7)"),
    ("xp.pad(e, 1, 'wrap')", ValueError, "an empty axis of (3, 0)"),
    ("xp.pad(f, 1, 'edge', constant_values=1)", ValueError, "does not use constant_values"),
    ("xp.zeros((2, -1))", ValueError, "zeros: shape (2, -1) has a negative extent"),
    ("xp.zeros(2.0)", TypeError, "must be an integer, not 2.0"),
    ("xp.ones((2**40, 2**40))", ValueError, "too big"),
    ("xp.arange(0, 1, 0)", ZeroDivisionError, "step must not be zero"),
    ("xp.linspace(0, 1, -1)", ValueError, "num must not be negative"),
    ("xp.asarray([g, k])", ValueError, "asarray: shapes (7,) and (5, 1) differ"),
    ("xp.asarray([1], copy=False)", ValueError, "leave out copy=False"),
    ("xp.asarray(np.ones(2), 'f4', copy=False)", ValueError, "float64 has to be converted"),
    ("xp.finfo(xp.int8)", ValueError, "use iinfo"),
    ("bool(f)", ValueError, "shape (5, 7) is ambiguous; use x.any() or x.all()"),
    ("float(g)", TypeError, "float: an array of shape (7,) is not one number"),
    ("range(s)", TypeError, "not float64 of shape ()"),
    ("len(s)", TypeError, "0-d array has no length"),
    ("hash(f)", TypeError, "unhashable"),
]
ONLY_IN_SHOAL = [
    ("xp.shift(f, (1, 2, 3))", ValueError, "shift: 3 offsets for an array of shape (5, 7); give"),
    ("xp.shift(f, 1)", ValueError, "1 offset for an array of shape (5, 7)"),
    ("xp.shift(g, 1.0, 0)", TypeError, "shift: shift must be an integer, not 1.0"),
    ("xp.shift(g, 1, mode='mirror')", ValueError, "use one of edge, wrap, reflect"),
    ("xp.shift(g, 1, fill=3)", ValueError, 'pass mode="constant"'),
    ("xp.shift(g, 1, mode='constant', fill=g)", ValueError, "fill must be one number"),
    ("xp.asarray(np.ma.ones(2))", TypeError, "masked arrays are not supported"),
    ("xp.asarray(['a'])", TypeError, "asarray: list of dtype <U1 is not supported"),
    ("f + np.array([None])", TypeError, "dtype object is not supported"),
    ("xp.zeros(2, 'float16')", TypeError, "zeros: dtype float16 is not supported"),
    ("xp.asarray(np.ones(2, '>f8'), copy=False)", ValueError, "cannot read >f8"),
    ("xp.evaluate([f, g])", TypeError, "write sh.evaluate(*arrays)"),
    ("xp.to_numpy(g, out=np.ones(3))", ValueError, "out has shape (3,), but the array has (7,)"),
    ("xp.to_numpy(g, out=np.ones(7, 'i4'))", TypeError, "out of int32 cannot hold float32"),
    ("xp.Array([1])", TypeError, "use sh.asarray"),
]


@pytest.mark.parametrize(("source", "error", "text"), AS_IN_NUMPY + ONLY_IN_SHOAL)
def test_raises_without_evaluating(reference, run, source, error, text):
    with sh.profile() as p, pytest.raises(error, match=re.escape(text)):
        run(source, sh)
    assert p.launches == 0


@pytest.mark.parametrize(("source", "error"), [case[:2] for case in AS_IN_NUMPY])
def test_numpy_raises_the_same(run, source, error):
    with pytest.raises(error):
        run(source, np)


@pytest.mark.parametrize(
    "source", ["x + y", "sh.where(x, 0, y)", "sh.stack([x, y])", "x @ y", "x[:] = y", "x + [y]"]
)
def test_targets_do_not_mix(source):
    x, y = sh.ones(2, device="cpu"), sh.ones(2, device="reference")
    with pytest.raises(ValueError, match=r"different targets, cpu and reference.*to_device"):
        exec(source, {"sh": sh, "x": x, "y": y})


def test_losing_an_imaginary_part_warns(reference):
    with pytest.warns(np.exceptions.ComplexWarning, match="take .real first"):
        sh.asarray([1j]).astype(sh.float64)
