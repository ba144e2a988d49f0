"""The pool and exported programs, for other processors and systems.

`test_memory_safety.py` compiles routines and kernels for them.
"""

import pytest
from other_processors import PROCESSORS, missing_functions

import shoal as sh
from shoal.targets.cpu import threads
from shoal.targets.cpu.export import baselines, files

each_processor = pytest.mark.parametrize(
    "processor", PROCESSORS, ids=lambda each: f"{each.name}-{each.triple}"
)


@each_processor
def test_the_pool(processor):
    assert missing_functions(threads.assembly(processor.triple), processor) == set()


@each_processor
def test_an_exported_program(processor, monkeypatch, tmp_path):
    x, y = sh.parameter((40,), sh.float32), sh.parameter((), sh.float64)
    rounded = sh.round(x) + sh.floor(x) * sh.ceil(x), sh.fma(sh.round(y), sh.trunc(y), sh.sqrt(y))
    missing = []

    def object_code(assembly, chosen):
        missing.append(missing_functions(assembly, chosen))
        return b""

    monkeypatch.setattr(baselines, "host", lambda: processor)
    monkeypatch.setattr(files, "object_code", object_code)
    sh.compile([x, y], rounded).export(tmp_path, name="rounded", cpu="native")
    assert missing == [set()]


@pytest.mark.parametrize("processor", PROCESSORS[:6], ids=lambda each: each.triple)
def test_a_missing_function_is_found(processor):
    assembly = """define double @f(double %x) {
      %y = frem double %x, 3.0
      ret double %y
    }"""
    assert missing_functions(assembly, processor) == {"fmod"}
