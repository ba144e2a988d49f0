"""Users' names and strings change nothing that a target computes, by the real compilers' word."""

import re
import runpy
import subprocess

import cuda_stand_in
import numpy as np
import pytest
from awkward_names import LETTERS, LONG, TEXTS, WORDS, as_identifiers, names_in
from exported_programs import C99, CPP, FORTRAN, Exported, output_of
from numpy.testing import assert_array_equal

import shoal as sh
from shoal.graph.ops import OPS
from shoal.targets.cpu.export.baselines import baseline_named
from shoal.targets.cpu.export.c_header import c_header
from shoal.targets.cpu.export.fortran_module import fortran_module
from shoal.targets.cpu.export.names import check_function_name
from shoal.targets.cpu.export.signature import Argument, Signature
from shoal.targets.cuda import compiler
from shoal.transforms.exporting import check_name

VARIABLES = as_identifiers([*WORDS, *LETTERS, *LONG])
ANY_TEXT = [*WORDS, *LETTERS, *LONG, *TEXTS]
COMMENT = "# */ \" ' ??/ -- %s {} é \u2028 \x0c \\"
OWN = {"sh", "float4", "t_", "first_", "out_", "sum_", "total_"}  # the tests' own variables
OWN |= {"shoal_k", "Shoal_K", "größe", "温度", "shoal_k_0", "__global"}
X = np.arange(8, dtype=np.int32)


@pytest.fixture(params=["reference", "cpu", "opencl", "cuda", "webgpu"])
def compiling(request, unoptimised_pocl, monkeypatch, tmp_path):
    """Each CUDA text goes through NVRTC, and then runs on the stand-in."""
    if request.param == "cuda":
        for_gpu = compiler.compile_source
        cuda_stand_in.install(monkeypatch, tmp_path)
        for_stand_in = compiler.compile_source

        def for_both(text, architecture):
            assert for_gpu(text, "sm_90").startswith(b"\x7fELF")
            return for_stand_in(text, architecture)

        monkeypatch.setattr(compiler, "compile_source", for_both)
    with sh.target(request.param) as entered:
        yield entered


@pytest.fixture
def load(tmp_path):
    """Runs lines of Python from a file with an awkward path, and returns their names."""

    def load(lines):
        path = tmp_path / f"a\"b' *\n-- %s {{}} é\\ {len([*tmp_path.iterdir()])}.py"
        path.write_text("\n".join(["import shoal as sh", *lines, ""]), encoding="utf-8")
        return runpy.run_path(str(path))

    return load


def chain(first, names):
    """Lines that pass a value through each variable, and gather them all in `total_`."""
    return [f"    total_ = {first}"] + [
        f"    {new} = {old} + {first}; total_ ^= {new}  {COMMENT}"
        for old, new in zip([first, *names], names)
    ]


def chained(x, count):
    return np.bitwise_xor.reduce(np.outer(np.arange(1, count + 2), x))


def tiled_kernel(variables):
    """Its arrays, its scalar, its tile memory and its callee have awkward names too."""
    return [
        "@sh.kernel",
        "def float4(int): return int + 1",
        "@sh.kernel",
        "def k_0(t_, shoal_k, Shoal_K, größe, 温度):",
        "    shoal_k_0, __global = sh.tile_static(4, sh.int32), sh.local_array(2, sh.int32)",
        "    shoal_k_0[t_.local] = shoal_k[t_.index]",
        "    t_.barrier()",
        "    __global[0], __global[1] = shoal_k_0[3 - t_.local[0]], 温度",
        "    first_, out_, sum_ = __global[温度 % 2], Shoal_K, größe",
        "    sh.atomic_add(sum_, 0, float4(first_))",
        *chain("first_", variables),
        "    out_[t_.index] = total_",
    ]


def test_a_kernels_names(compiling, load):
    """They include each one in the code that Shoal writes for the same kernel."""

    def launch(variables, x):
        kernel = load(tiled_kernel(variables))["k_0"]
        y, total = sh.zeros_like(x), sh.zeros(1, sh.int32)
        sh.parallel_for_each(8, kernel, x, y, total, sh.int32(2), tile=4)
        return y, total

    x = sh.parameter(X.shape, X.dtype)
    ours = names_in(sh.compile([x], launch(["x"], x)).source)
    variables = [name for name in as_identifiers(VARIABLES + ours) if name not in OWN]
    y, total = launch(variables, sh.asarray(X))
    assert_array_equal(y, chained(X.reshape(2, 4)[:, ::-1].ravel(), len(variables)))
    assert total.tolist() == [36]


def test_the_text_of_print_and_assert(compiling, load, capsys):
    text = "".join(TEXTS + LETTERS).replace("\ud800", "")
    kernel = load([
        "@sh.kernel",
        "def 温度(i, x):",
        f"    print({text!r}, x[i], sep={text!r}, end='%d')",
        f"    assert x[i] < 7, {text!r} f'é{{x[i]:%>3}}'  {COMMENT}",
    ])["温度"]  # fmt: skip
    with sh.profile() as profile:
        sh.parallel_for_each(2, kernel, sh.asarray(X))
    assert capsys.readouterr().out == f"{text * 2}0%d{text * 2}1%d"
    assert "温度" in str(profile)
    with pytest.raises(AssertionError, match=re.escape(f"{text}é%%7")):
        sh.parallel_for_each(8, kernel, sh.asarray(X))


def named(name, function):
    function.__name__ = function.__qualname__ = name
    return function


def test_the_names_of_parameters_and_of_a_vectorized_function(compiling):
    x, y = (sh.parameter(X.shape, X.dtype, name=text) for text in ("", "".join(TEXTS)))
    function = sh.vectorize(named("".join(TEXTS + LONG), lambda a, b: a - 2 * b))
    assert_array_equal(sh.compile([x, y], function(x, y))(X, X), -X)


def test_a_function_is_not_taken_for_the_operation_of_its_name(target):
    x = sh.asarray(X)
    for name in [*OPS, "after", "matmul"]:
        x = sh.vectorize(named(name, lambda a, b: a + b))(x, 2)
    assert_array_equal(x, X + 2 * (len(OPS) + 2))


@pytest.mark.parametrize("name", ["cast", "where"])
def test_nor_by_loops_or_check_finite(target, name):
    squared = sh.vectorize(named(name, lambda a: a * a))
    assert sh.jit(lambda x: sh.fori_loop(0, 3, lambda i, s: s + x[squared(i)], x[0]))(X) == 5
    with sh.check_finite(), pytest.raises(FloatingPointError):
        sh.evaluate(squared(sh.asarray([1e200])))


@pytest.mark.parametrize(
    "bodies",
    [
        [f"inf = a * a; return inf + {last}" for last in ("inf", "1e999")],
        [f"v2 = a * a; return (v2 + a) * {last}" for last in ("v2", "(v2 + a)")],
    ],
)
def test_functions_that_differ_only_in_what_a_name_means(load, bodies):
    for body in bodies:
        function = load([f"def f(a): {body}"])["f"]
        assert sh.vectorize(function)(sh.asarray([3.0], sh.float32)).tolist() == [function(3.0)]


@pytest.mark.parametrize("name", ["matmul", "cast", "a\n*/ %s {}", "温度"])
def test_the_name_of_a_custom_operation(target, name):
    operation = sh.custom_op(lambda x: x, name=name)
    operation.register("cpu")(lambda x: x[::-1].copy())
    assert_array_equal(sh.jit(lambda x: operation(x + 1) * 2)(X), (X + 1)[::-1] * 2)


def circuit_of(names, variables, load):
    """Each name is that of a scalar, and the first few are those of streams too."""
    streams = [sh.parameter((4,), sh.int8, name=name) for name in names[:12]]
    scalars = [sh.parameter((), sh.int8, name=name) for name in names]
    lines = ["@sh.vectorize", "def cast(first_):", *chain("first_", variables), "    return total_"]
    total = load(lines)["cast"](streams[0])
    for group in streams, scalars:
        while len(group) > 1:
            group = [*group[2:], group[0] ^ group[1]]
        total += group[0]
    return sh.compile(streams + scalars, total, target="fpga")


@pytest.mark.parametrize("name", ["x", "N" * 48])
def test_the_names_in_a_circuit(name, load, tmp_path):
    if name == "x":
        names = ["", "温度", "_", "x", "X", "x_tdata", "result", "tdata", *LONG, *ANY_TEXT]
    else:
        names = ["b" * 160, *names_in(circuit_of(["x"], ["y"], load).source)]
    variables = [each for each in as_identifiers(names) if each not in OWN]
    circuit_of(names, variables, load).export(tmp_path, name=name)
    ghdl = "ghdl-mcode" if subprocess.getstatusoutput("ghdl-mcode -v")[0] == 0 else "ghdl"
    output_of(tmp_path, ghdl, "-a", "--std=08", f"{name}.vhd", f"{name}_tb.vhd")
    assert "PASS" in output_of(tmp_path, ghdl, "--elab-run", "--std=08", f"{name}_tb")
    netlist = output_of(tmp_path, ghdl, "--synth", "--std=08", "--out=verilog", name)
    (tmp_path / "netlist.v").write_text(netlist)
    output_of(tmp_path, "verilator", "--lint-only", "-Wno-fatal", "-Wno-lint", "netlist.v")


STANDARD = """assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal
    stdalign stdarg stdatomic stdio stdlib stdnoreturn string tgmath threads time wchar"""
POSIX = "dirent fcntl netdb pthread sched sys/stat sys/time unistd"


def macros_of(headers, folder, *options):
    """Writes main.c, which includes x.h after them."""
    includes = "".join(f"#include <{header}.h>\n" for header in headers.split())
    listing = subprocess.check_output(
        ["gcc", *options, "-dM", "-E", "-xc", "-"], input=includes.encode()
    )
    (folder / "main.c").write_text(f'{includes}#include "x.h"\n')
    return sorted(re.findall(r"#define ([a-z]\w*)", listing.decode()))


def check_declarations(folder, standard):
    (folder / "main.cpp").write_text('#include "x.h"\n')
    fortran = *FORTRAN, "-Wno-intrinsic-shadow"  # a program named `sum` may hide Fortran's
    for command in (*C99, standard, "main.c"), (*CPP, "main.cpp"), (*fortran, "x.f90"):
        output_of(folder, *command, "-fsyntax-only")


def test_the_names_in_exported_code(tmp_path):
    names = [*ANY_TEXT, *macros_of(f"{STANDARD} {POSIX}", tmp_path)]
    parameters = [sh.parameter((2,), sh.int32, name=text) for text in names]
    exported = Exported(sh.compile(parameters, parameters[0] - parameters[-1]), tmp_path, "x")
    values = [X[:2] * n for n in range(len(names))]
    assert exported(values, values[:1])[1][0].tolist() == [0, 1 - len(names)]
    check_declarations(tmp_path, "-std=gnu11")


def test_a_programs_name_is_refused_or_works(tmp_path):
    """Writing only the declarations lets one run of each compiler check them all."""
    macros = macros_of(STANDARD, tmp_path, "-std=c11")
    accepted, baseline = {}, baseline_named(None)
    for name in [*ANY_TEXT, *macros, "atexit", "task", "job", "count", "parallel_for"]:
        try:
            check_name(name)
            check_function_name(name)
        except ValueError as error:
            assert repr(name) in str(error)
        else:
            accepted[name.lower()] = Signature(name, (Argument("a_", (), np.dtype("F"), True),))
    assert {"x", "real", "kernel", "end", "count"} <= accepted.keys()
    for suffix, write in ("h", c_header), ("f90", fortran_module):
        texts = (write(signature, baseline) for signature in accepted.values())
        (tmp_path / f"x.{suffix}").write_text("\n".join(texts))
    check_declarations(tmp_path, "-std=c11")
