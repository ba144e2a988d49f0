"""Compiled functions against the same functions run by Python."""

import re

import numpy as np
import pytest

import shoal as sh
from shoal.ir.operations import apply
from shoal.kernels.compiler import compile_scalar
from shoal.kernels.compiler.captures import Captures

BEFORE = """
@sh.kernel
def first_factor(n, start=2, *, otherwise=-1):
    for k in range(start, n):
        if n % k == 0:
            return k
    return otherwise

@sh.kernel
def launched(i, xs, ys, out):
    out[i] = f(int(xs[i]), int(ys[i]))

WEIGHTS, GRID = (3, 1.5, -2), np.arange(6).reshape(2, 3)
"""

BODIES = [
    "return sum(range(x)) + max(range(y, 12, 2)) + min(GRID[x % 2]) + math.prod(range(1, y))",
    "return math.gcd(x, y) + math.isqrt((2**31 + x) ** 2 + y) + math.factorial(4)",
    "return x // (y or 3) + x % (y or -3) + divmod(x, 4)[1] + (x >> 1) + ~y + abs(x) ** 2",
    "return (x and y) + (x < y <= 3) + (not x) + (x in (1, 2)) + ((x, 1) == (y, 1))",
    "return min(x, y, 2) + max((x, 0.5)) + round(x / 2) + math.floor(y / 3) + int(x / -4)",
    "return round(x / 7, 2) + pow(x, 2) + x ** 0 + (x > 0) * (y > 0) + ((x > 0) + (y > 0))",
    "z = complex(x, y) * 2j + 1\nreturn z.real - z.conjugate().imag + abs(z * 0)",
    "a, *b, (c, d) = x, y, 1, (y, x)\na, c = c, a\nreturn a - 2 * c + sum(b) * d + len(b)",
    "p = Point(y=x, x=y)._replace(y=1) if x else Point(y)\nreturn p.x * 10 + p[1]",
    "v = sh.vec3(x, y, 2) * 2 - 1\nreturn v.zx.dot((1, 2)) + v[x % 3] + (-v).y",
    "return WEIGHTS[x % 3] + GRID[y % 2][x % 3 - 3] + GRID[1, 2] + GRID.size",
    "return first_factor(abs(x * y)) + first_factor(x + 9, otherwise=y, start=3)",
    "t = 0\nfor k in range(x, y * 3, y or 1): t += k * k\nreturn t",
    "t = 0\nfor k in range(9, x, -2): t = t * 2 + k\nreturn t",
    "t = 0\nfor k in reversed(range(x, 6, 2)): t = t * 2 + k\nreturn t",
    "t = 0\nfor n, (w, v) in enumerate(zip(WEIGHTS, (x, y, x)), 1): t += n * w * v\nreturn t",
    "t = 0\nfor row in GRID:\n    for e in row: t = t * x + e\nreturn t",
    "for k in range(8):\n    if k * x > 9: break\nreturn k",
    "for k in (1, 2, 3):\n    if k == x: break\n    if k == y: return 7\nelse: k = 9\nreturn k",
    "for k in range(y):\n    if k == x: break\nelse: return -1\nreturn x",
    "while True:\n    z = x * 2\n    x += 1\n    if z > y: break\nreturn z",
    "while True:\n    x += 1\n    if x > y: return x * y\n    y -= 1",
    "while x < y:\n    x += 2\n    if x == 3: break\nelse: x = 100\nreturn x",
    "p = 0, 1\nfor _ in range(x): p = p[1], p[0] + p[1] / 2\nreturn p[0]",
    "if (z := x * y) > 3: return z\nelif z < -3: z: int = 1\nreturn -z",
    "s = None\nfor k in range(6): s = k + x\nreturn s",
    """
    t = 0
    for a in range(7):
        if a == x: continue
        b = 0
        while b < a:
            b += 1
            if b == y: break
            if b + x == 9: return -t
            if b % 2: continue
            t += a * b
        if t > 60: break
        t += b
    return t
    """,
]


@pytest.mark.parametrize("body", BODIES)
def test_it_means_what_python_does(define, body):
    function = define("x, y", body, BEFORE).function
    xs, ys = np.mgrid[-4:9, -4:9].reshape(2, -1)
    out = np.zeros(len(xs))
    sh.parallel_for_each(len(xs), function.__globals__["launched"], xs, ys, out, target="cpu")
    assert out.tolist() == list(map(function, xs.tolist(), ys.tolist()))


F32, U8 = np.dtype("f4"), np.dtype("u1")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return x * 0.5 + n", F32),
        ("t = 0.0\nfor k in range(n): t += x * k\nreturn t", F32),
        ("t = 0\nfor k in range(n):\n    if k: t += u\nreturn t", U8),
        ("return x if n else 0", F32),
        ("return u if n else -1", np.dtype("i8")),
        ("return max(x, 0.0) + math.sqrt(x) * math.pi + math.sin(n)", F32),
        ("return x + np.sqrt(2.0)", np.dtype("f8")),
        ("return n / 2 + float(x)", float),
        ("return math.floor(x) + round(x) + int(u)", int),
        ("return u + 1", U8),
        ("return u / 2", np.dtype("f8")),
        ("return x * 1j", np.dtype("c8")),
        ("return sh.int16(x) * x.dtype.type(2)", F32),
        ("return n > 0", np.dtype(bool)),
    ],
)
def test_types(define, body, expected):
    kernel = define("x, u, n", body)
    assert (
        compile_scalar(kernel, (F32, U8, int), ("cpu",), apply, False, Captures())[1][0] is expected
    )


@pytest.mark.parametrize("body", ["print(n)", "assert n", "return (1, 2)[n]", "return"])
def test_an_element_wise_function_only_computes(define, body):
    with pytest.raises(sh.KernelError, match=r"vectorize|return a number"):
        compile_scalar(define("n", body), (int,), ("cpu",), apply, False, Captures())


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        ("a[i + 1] = 1", IndexError, "index 3 is out of bounds for axis 0 of a with size 3"),
        ("if i == 2: a[i] = (1, 2)[2]", IndexError, "index 2 is out of bounds for a tuple"),
        ("a[sh.uint64(i - 1)] = 1", IndexError, "out of bounds"),
        ("for k in range(len(a)): a[i] += b[7]", IndexError, "index 7"),
        ("assert i < 2, f'{i} of {b[0]:.1f}, {a[i]}'", AssertionError, "2 of 0.5, {a[i]}"),
        ("for k in range(0, 3, i): pass", ValueError, "must not be zero"),
        ("a[i] = 2 ** (i - 1)", ValueError, "negative power -1"),
        ("a[i] = sh.uint8(1) + i * 150", OverflowError, "300 is out of bounds for uint8"),
    ],
)
def test_failures_quote_the_line(define, body, error, message):
    with pytest.raises(error, match=re.escape(message)) as raised:
        sh.parallel_for_each(3, define("i, a, b", body), np.zeros(3), np.full(5, 0.5), target="cpu")
    assert f"kernel0.py:3: {body}" in str(raised.value)


def test_a_loop_that_never_runs_checks_nothing(define):
    kernel, out = define("i, a, b", "for k in range(len(b)): a[i] += b[0] + b[9]"), np.ones(3)
    sh.parallel_for_each(3, kernel, out, np.zeros(0), target="cpu")
    assert out.tolist() == [1, 1, 1]


def test_print(define, capsys):
    kernel = define("i, a", "if i: print(i, (a[i], i > 1)[0], f'{a[i] * 1j}|{i / 3:.2f}', sep=';')")
    a = np.float32([0, 0.1, -2])
    sh.parallel_for_each(3, kernel, a, target="cpu")
    expected = [f"{i};{a[i]!s};{a[i] * 1j}|{i / 3:.2f}\n" for i in (1, 2)]
    assert capsys.readouterr().out == "".join(expected)


def test_a_full_log_says_so(define, capsys):
    sh.parallel_for_each(100_000, define("i", "print(i)"), target="cpu")
    *numbers, last = capsys.readouterr().out.splitlines()
    assert len(set(numbers)) == len(numbers) > 40_000
    assert "did not fit" in last


def test_a_fence_is_kept(define, compiled, any_target):
    kernel, out = define("i, a", "a[i] = i\nsh.memory_fence()"), np.zeros(3)
    assert "fence" in [each.op for each in compiled(kernel, 3, out).program.function.region.body]
    if any_target.name == "webgpu":  # WGSL has none
        with pytest.raises(sh.UnsupportedError, match=r"memory_fence: .*t\.barrier"):
            sh.parallel_for_each(3, kernel, out, target=any_target)
        return
    sh.parallel_for_each(3, kernel, out, target=any_target)
    assert out.tolist() == [0, 1, 2]


@pytest.mark.parametrize("fast", [False, True])
def test_only_fast_math_contracts(define, compiled, fast):
    result = compiled(define("i, a", "a[i] -= a[i] * 3"), 3, np.zeros(3), fast=fast)
    assert ("fma" in [each.op for each in result.program.function.region.walk()]) == fast
