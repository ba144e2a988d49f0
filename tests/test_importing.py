"""`import shoal` loads nothing until a name is used, and every way to the names works."""

import pickle
import subprocess
import sys

import pytest

import shoal as sh

HEAVY = {"llvmlite", "scipy", "shoal.schedule", "shoal.ir", "shoal.statistics", "shoal.signal"}
NAMES_ARE_BOUND = "assert sh.array([1]).shape == (1,) and sh.targets.__name__ == 'targets'"
PICKLED = pickle.dumps(sh.arange(3, device="reference"))
THREADS = """
from concurrent.futures import ThreadPoolExecutor
sys.setswitchinterval(1e-5)
names = ["special", "zeros", "fft", "median", "random", "jit", "Array", "linalg"]
with ThreadPoolExecutor(len(names)) as pool:
    found = list(pool.map(lambda name: getattr(sh, name), names))
assert [each.__name__.rpartition(".")[2] for each in found] == names
"""
INTERRUPTED = """
class CtrlC:
    def find_spec(self, name, *_):
        if name == "shoal.array.reductions":
            sys.meta_path.remove(self)
            raise KeyboardInterrupt

sys.meta_path.insert(0, CtrlC())
try:
    sh.ones
except KeyboardInterrupt:
    assert (sh.ones(3, device="reference")[1:] + 1).sum().tolist() == 4
else:
    raise AssertionError
"""


def printed_by(program):
    command = [sys.executable, "-W", "error", "-c", f"import sys\nimport shoal as sh\n{program}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_what_is_loaded():
    program = "hasattr(sh, '__wrapped__'); print(*sys.modules); sh.ones; print(*sys.modules)"
    at_import, at_first_use = map(str.split, printed_by(program).splitlines())
    assert [name for name in at_import if name.startswith(("shoal", "llvmlite"))] == ["shoal"]
    assert not HEAVY & set(at_first_use)


@pytest.mark.parametrize(
    "first",
    [
        "from shoal import *; assert array is sh.array and median and 'random' not in dir()",
        "assert {'sum', 'median', 'vision', '__array_api_version__'} <= set(dir(sh))",
        "assert sh.__array_api_version__ == '2025.12'",
        "import shoal.ndimage, shoal.extend",
        "from shoal.linalg import solve",
        f"import pickle; assert pickle.loads({PICKLED}).size == 3",
        THREADS,
        INTERRUPTED,
    ],
    ids=["star", "dir", "version", "library", "subpackage", "pickle", "threads", "ctrl-c"],
)
def test_any_use_may_come_first(first):
    printed_by(f"{first}\n{NAMES_ARE_BOUND}")


def test_every_name_is_there():
    assert [name for name in dir(sh) if not hasattr(sh, name)] == []
    with pytest.raises(AttributeError, match="no attribute 'zeroes'"):
        _ = sh.zeroes


def test_vars_has_the_public_names_before_any_is_used():
    assert printed_by("print({'sum', 'Array', 'linalg'} <= vars(sh).keys())") == "True\n"
