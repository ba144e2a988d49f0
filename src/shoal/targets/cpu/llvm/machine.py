"""The processor, and the way from LLVM assembly to code that it can run."""

import functools
import itertools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from shoal.targets import forks
from shoal.targets.interrupts import signals_deferred

# A linker keeps 9 kB of each library that it has unloaded, so linkers are replaced too.
_LIBRARIES_PER_LINKER = 32
_library_numbers = itertools.count()


@functools.cache
def _llvm() -> Any:
    """LLVM takes 40 ms to load, so `import shoal` leaves it until the first kernel."""
    from llvmlite import binding

    forks.barriers.append(binding.ffi.lib._lock)  # llvmlite holds it for each call of LLVM
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    return binding


@dataclass(frozen=True)
class Processor:
    triple: str
    name: str
    features: str

    @functools.cached_property
    def vector_bytes(self) -> int:
        features = self.features.split(",")
        return 64 if "+avx512bw" in features else 32 if "+avx2" in features else 16


@functools.cache
def host() -> Processor:
    llvm = _llvm()
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system; the processor's name implies them
        features = ""
    return Processor(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


_destination: ContextVar[Processor | None] = ContextVar("destination", default=None)


def destination() -> Processor:
    """The processor that assembly is being written for."""
    return _destination.get() or host()


@contextmanager
def writing_for(processor: Processor) -> Iterator[None]:
    token = _destination.set(processor)
    try:
        yield
    finally:
        _destination.reset(token)


def llvm_version() -> str:
    return ".".join(map(str, _llvm().llvm_version_info))


@functools.cache
def _target_machine(processor: Processor) -> Any:
    target = _llvm().Target.from_triple(processor.triple)
    return target.create_target_machine(
        cpu=processor.name, features=processor.features, opt=2, reloc="pic", codemodel="small"
    )


def _parse(assembly: str, processor: Processor) -> Any:
    llvm = _llvm()
    module = llvm.parse_assembly(assembly, llvm.create_context())  # a context never shrinks
    module.triple = processor.triple
    module.data_layout = str(_target_machine(processor).target_data)
    module.verify()
    return module


@signals_deferred()  # llvmlite's lock and its objects' ownership do not survive an interrupt
def object_code(assembly: str, processor: Processor) -> bytes:
    """Machine code. The IR builder has optimised already, so LLVM only selects and schedules."""
    return bytes(_target_machine(processor).emit_object(_parse(assembly, processor)))


@functools.lru_cache(maxsize=1)
def _linker(generation: int) -> Any:
    """It lives until the last of its libraries is unloaded.

    JITLink keeps a library's sections together. LLVM's older linker maps each by itself, and aborts
    when a fragmented address space puts constants over 2 GB from their code. Windows keeps it,
    since JITLink is less proven there.
    """
    use_jit_link = sys.platform != "win32"
    return _llvm().create_lljit_compiler(use_jit_link=use_jit_link, suppress_errors=True)


class Library:
    """Object code loaded in this process, until this object is collected."""

    @signals_deferred()
    def __init__(self, code: bytes, *symbols: str) -> None:
        builder = _llvm().JITLibraryBuilder().add_object_img(code).add_current_process()
        for symbol in symbols:
            builder.export_symbol(symbol)
        number = next(_library_numbers)
        self._tracker = builder.link(_linker(number // _LIBRARIES_PER_LINKER), f"shoal{number}")
        self.addresses: dict[str, int] = {symbol: self._tracker[symbol] for symbol in symbols}
