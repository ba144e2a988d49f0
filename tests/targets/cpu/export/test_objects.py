"""What an object needs, what it exports, and which instructions it has."""

import re

import numpy as np
import pytest
from exported_programs import C99, output_of

import shoal as sh

C_LIBRARY = {
    "malloc",
    "free",
    "memcpy",
    "memset",
    "fma",
    "fmaf",
    "floorf",
    "rintf",
    "rint",
}
# Instructions and registers that each level adds.
V2 = r"\t(p(shufb|alignr|abs|blend|mov[sz]x|mulld|test|m(in|ax)(s[bd]|u[wd]))|blendv|round[ps])"
V3 = r"\t(v[a-z]|s[ah][lr]x|lzcnt|andn |mulx|movbe|bzhi)|%ymm"
V4 = r"%zmm|%k[0-7]|%[xy]mm(1[6-9]|[23]\d)|vpternlog"


@pytest.fixture(scope="module")
def program():
    x, n = sh.parameter((300,), sh.float32), sh.parameter((300,), sh.int32)
    table = sh.asarray(np.arange(300, dtype=np.float32))
    return sh.compile([x, n], (sh.exp(sh.floor(x)) + table[n], sh.maximum(n * n, 3).sum()))


@pytest.mark.parametrize(
    ("cpu", "recorded", "levels"),
    [
        ("x86-64", "x86-64", 0),
        (None, "x86-64-v2", 1),
        ("x86-64-v3", "x86-64-v3", 2),
        ("x86-64-v4", "x86-64-v4", 3),
        ("haswell", "haswell", 2),
        ("znver4", "znver4", 3),
    ],
)
def test_a_baseline_uses_its_instructions_and_no_newer(program, cpu, recorded, levels, tmp_path):
    program.export(tmp_path, name="sample", cpu=cpu)
    code = output_of(tmp_path, "objdump", "-d", "--no-show-raw-insn", "sample.o")
    used = [bool(re.search(pattern, code)) for pattern in (V2, V3, V4)]
    assert used[levels:] == [False] * (3 - levels)
    assert not levels or used[levels - 1]
    assert ("%zmm" in code, "%ymm" in code or "%zmm" in code) == (levels == 3, levels >= 2)
    assert f'#define SAMPLE_CPU "{recorded}"' in (tmp_path / "sample.h").read_text()


@pytest.mark.parametrize(
    ("cpu", "machine"), [("x86-64", "X86-64"), ("x86-64-v3", "X86-64"), ("aarch64", "AArch64")]
)
def test_an_object_needs_only_the_c_library(program, cpu, machine, tmp_path):
    program.export(tmp_path, name="sample", cpu=cpu)

    def symbols(*options):
        return set(output_of(tmp_path, "nm", "--format=just-symbols", *options, "sample.o").split())

    assert machine in output_of(tmp_path, "readelf", "-h", "sample.o")
    assert {"malloc"} <= symbols("--undefined-only") <= C_LIBRARY
    exported = {"sample", "sample_with_workspace", "sample_workspace_size"}
    assert symbols("--defined-only", "--extern-only") == exported
    writable = output_of(tmp_path, "size", "-A", "sample.o")
    assert not re.search(r"^\.(data|bss) +[1-9]", writable, re.MULTILINE)


def test_two_programs_link_into_one_executable(tmp_path):
    x = sh.parameter((), sh.float64)
    for name, factor in ("run", 2), ("llvm", 3):  # words that the generated assembly has too
        sh.compile([x], sh.sin(x * 0) + x * factor).export(tmp_path, name=name)
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "run.h"\n#include "llvm.h"\n#include "run.h"\n'
        "int main(void) { double a, b; int status = run(5, &a) | llvm(5, &b);\n"
        '  printf("%g %g", a, b); return status; }\n'
    )
    output_of(tmp_path, *C99, "main.c", "run.o", "llvm.o", "-lm")
    assert output_of(tmp_path, "./a.out") == "10 15"


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"cpu": "x86-64-v9"}, ValueError, "unknown cpu 'x86-64-v9'; use 'x86-64', "),
        ({"cpu": "i686"}, ValueError, "unknown cpu 'i686'"),  # LLVM aborts on a 32-bit one
        ({"cpu": "help"}, ValueError, "unknown cpu 'help'"),
        ({"cpu": ""}, ValueError, "unknown cpu ''"),
        ({"cpu": 3}, TypeError, "cpu must be a string"),
        ({"threads": 0}, ValueError, "threads must be a whole number"),
        ({"march": "native"}, TypeError, "no option 'march'"),
    ],
)
def test_bad_options(program, options, error, message, tmp_path, capfd):
    with pytest.raises(error, match=message):
        program.export(tmp_path, name="sample", **options)
    assert (list(tmp_path.iterdir()), capfd.readouterr().err) == ([], "")
