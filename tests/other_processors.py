"""Compiles for processors and systems that are not here, and checks what the code would need."""

import re

from shoal.targets.cpu.llvm import machine
from shoal.targets.cpu.llvm.machine import Processor

_SYSTEMS = ("unknown-linux-gnu", "apple-darwin", "pc-windows-msvc")
_MODELS = [
    ("aarch64", "generic", ""),
    ("x86_64", "x86-64", ""),
    ("x86_64", "x86-64-v3", "+avx2"),
    ("x86_64", "x86-64-v4", "+avx512bw"),
]
PROCESSORS = [
    Processor(f"{architecture}-{system}".replace("aarch64-apple", "arm64-apple"), name, features)
    for architecture, name, features in _MODELS
    for system in _SYSTEMS
]
_MAGIC = {
    "linux": b"\x7fELF",
    "darwin": b"\xcf\xfa\xed\xfe",
    "windows": (b"\x64\x86", b"\x64\xaa"),
}
# In the C library of each system. Only Windows calls the last, which its own library has.
_EVERYWHERE = re.compile(
    "malloc|free|mem(cpy|move|set)|bzero|(fma|floor|ceil|trunc|rint)f?|__chkstk"
)


def missing_functions(assembly, processor):
    """Those that the machine code calls, and that neither it nor every C library defines."""
    code = machine.object_code(assembly, processor)
    assert code.startswith(_MAGIC[re.search("|".join(_MAGIC), processor.triple)[0]])
    listing = machine._target_machine(processor).emit_assembly(machine._parse(assembly, processor))
    called = set(re.findall(r"^\s+(?:bl?|callq|jmp)\s+\*?([A-Za-z_][\w.]*)", listing, re.M))
    called -= set(re.findall(r"^([\w.]+):", listing, re.M))
    names = (name.removeprefix("_" * ("darwin" in processor.triple)) for name in called)
    return {name for name in names if not _EVERYWHERE.fullmatch(name)}
