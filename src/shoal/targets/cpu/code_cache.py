"""Machine code for routines and drivers: from memory, from disk, or newly compiled."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import NamedTuple

from shoal.ir.program import Function
from shoal.targets import disk_cache
from shoal.targets.cpu.llvm.emit import emit_module
from shoal.targets.cpu.llvm.machine import Library, host, llvm_version, object_code
from shoal.targets.forks import new_lock
from shoal.targets.host.memory import pool
from shoal.targets.variants import Variants

MAX_LOADED = 2048  # plans keep the code that they use loaded, beyond this
SYMBOL = "kernel"
_COMPILER_BYTES = 8 << 20  # LLVM aborts the process if it runs out


class Code(NamedTuple):
    address: int
    library: Library


def load_or_compile(key: str, assembly: Callable[[], str]) -> tuple[bytes, bool]:
    """Object code for this processor, and whether it had to be compiled."""
    key = f"{host()} {llvm_version()} {key}"
    pool.require(_COMPILER_BYTES, purpose="to compile a kernel")
    cached = disk_cache.fetch(key)
    if cached is not None:
        return cached, False
    code = object_code(assembly(), host())
    disk_cache.keep(key, code)
    return code, True


class CodeCache:
    def __init__(self) -> None:
        self._lock = new_lock()
        self._loaded: OrderedDict[Hashable, Code] = OrderedDict()
        self.variants = Variants()

    def __contains__(self, description: Hashable) -> bool:
        return description in self._loaded

    def get(self, description: Hashable, lower: Callable[[str], Function]) -> tuple[Code, bool]:
        """The code, and whether it had to be compiled."""
        return self.load(description, lambda: emit_module(lower(SYMBOL), can_stop=True))

    def load(self, description: Hashable, assembly: Callable[[], str]) -> tuple[Code, bool]:
        with self._lock:
            if description in self._loaded:
                self._loaded.move_to_end(description)
                return self._loaded[description], False
            code, is_new = load_or_compile(repr(description), assembly)
            library = Library(code, SYMBOL)
            self._loaded[description] = found = Code(library.addresses[SYMBOL], library)
            if len(self._loaded) > MAX_LOADED:
                self._loaded.popitem(last=False)
            return found, is_new


code_cache = CodeCache()
