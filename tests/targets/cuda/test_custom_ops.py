"""Custom operations get CuPy arrays, with the target's stream as the current one."""

import cupy
import numpy as np
import pytest

import shoal as sh

DATA = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_runs_on_the_targets_stream_and_may_keep_its_arrays(cuda):
    stream, kept = cupy.cuda.Stream(non_blocking=True), []
    op = sh.custom_op(lambda x: x.T)

    @op.register("cuda")
    def _(x):
        assert cupy.cuda.get_current_stream().ptr == stream.ptr
        stream.synchronize()  # the stand-in's arithmetic does not wait for its stream
        kept.append(x)
        x *= x
        return x.T

    x = sh.asarray(DATA, device=sh.target("cuda", stream=stream))
    with sh.profile() as p:
        y = sh.evaluate(op(x + 1))
    z = sh.evaluate(op(x))
    for each in kept:
        each[...] = 0
    assert p.bytes_copied == 0
    assert cupy.cuda.get_current_stream().ptr == 0
    np.testing.assert_array_equal(y, (DATA.T + 1) ** 2)
    np.testing.assert_array_equal(z, DATA.T**2)
    np.testing.assert_array_equal(x, DATA)
    x.device.device.release_cached()


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: x.get(), TypeError, "is a numpy.ndarray; return a CuPy array"),
        (lambda x: x[0], ValueError, r"has shape \(3,\)"),
        (lambda x: x.view(np.int32), TypeError, "is int32"),
    ],
)
def test_results_are_checked(function, error, message, cuda):
    op = sh.custom_op(lambda x: x, name="mine")
    op.register("cuda", function)
    with pytest.raises(error, match=f"mine: on cuda, the result {message}"):
        sh.evaluate(op(DATA))
