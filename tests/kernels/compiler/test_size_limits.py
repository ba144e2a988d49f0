import runpy
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shoal as sh
from shoal.kernels.compiler import calls, regions


def _lines(line, count):
    return "@sh.kernel\ndef k(i, out):\n x = out[i]\n" + f" {line}\n" * count + " out[i] = x\n"


def _calls(body, depth):
    helpers = (f"@sh.kernel\ndef f{n + 1}(x): return {body.format(n)}\n" for n in range(depth))
    return "@sh.kernel\ndef f0(x): return x\n" + "".join(helpers) + _lines(f"x = f{depth}(x)", 1)


TOO_LARGE = {
    "over 10,000 lines": _lines("x += 1", 10_001),
    "over 5,000 operations": _lines("x = sh.sin(x)", 200),
    "makes over 500,": _calls("f{0}(f{0}(x))", 40),
    "nests too deeply": _calls("f{0}(x)", 300),
    "a tuple of 10,000,000,000 items": _lines("x = ((1.0,) * 10**10)[0]", 1),
    "a tuple of 65,536 items": _lines("t = (x,)" + "; t = t + t" * 40, 1),
}


@pytest.mark.parametrize("message", TOO_LARGE)
def test_too_large_a_kernel_is_refused(tmp_path, monkeypatch, message):
    monkeypatch.setattr(calls, "MAX_INLINED_CALLS", 500)
    monkeypatch.setattr(regions, "MAX_OPERATIONS", 5000)
    (tmp_path / "large.py").write_text("import shoal as sh\n" + TOO_LARGE[message])
    kernel = runpy.run_path(str(tmp_path / "large.py"))["k"]
    with pytest.raises(sh.KernelError, match=message):
        sh.parallel_for_each(4, kernel, sh.zeros(4))


def test_too_many_arguments_are_refused():
    @sh.kernel
    def first(i, out, values):
        out[i] = values[0]

    with pytest.raises(ValueError, match="given 5,001 numbers and arrays, and the limit is 4,096"):
        sh.parallel_for_each(4, first, sh.zeros(4), (1.0,) * 5000)


@sh.vectorize
def _next_by_table(x):
    table = sh.local_array(4096, sh.uint8)
    for n in range(4096):
        table[n] = x + 1
    return table[sh.int64(x)]


@pytest.mark.parametrize("name", ["cpu", "opencl"])
def test_local_arrays_of_fused_calls_fit_a_small_stack(name):
    values = np.arange(300).astype(np.uint8)
    results = [sh.asarray(values, device=name)]

    def run():
        results.append(sh.to_numpy(_next_by_table(_next_by_table(_next_by_table(results[0])))))

    usual = threading.stack_size(256 << 10 if name == "cpu" else 0)
    try:
        (thread := threading.Thread(target=run)).start()
    finally:
        threading.stack_size(usual)
    thread.join()
    assert_array_equal(results[1], values + 3)
