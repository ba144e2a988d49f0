"""Cases that run a scalar function as a kernel or vectorized, against Python."""

from typing import NamedTuple

import random_functions

from fuzz.targets import entered

_MAX_CHARACTERS = 4000  # longer ones take many seconds to compile
_ANOTHER_SEED = 10**15
_COUNTS = [4, 7, 8, 31, 33, 37, 64, 65, 257]
_SCRIPT = '''\
from fuzz.functions import check

source = """
{function}"""
check(source, {function.seed}, {function.is_narrow}, {function.result!r}, {form!r}, {target!r})
'''


class FunctionCase(NamedTuple):
    function: random_functions.Case
    form: str
    target: str

    def __str__(self):
        return _SCRIPT.format(**self._asdict())

    def simpler(self):
        return (self._replace(function=each) for each in self.function.simpler())


def generate(seed, target):
    function = random_functions.generate(seed)
    while len(str(function)) > _MAX_CHARACTERS:
        function = random_functions.generate(function.seed + _ANOTHER_SEED)
    is_narrow = function.is_narrow or target == "webgpu-portable"
    form = "vectorize" if seed % 2 or target.startswith("dask") else "kernel"
    return FunctionCase(function._replace(is_narrow=is_narrow), form, target)


def check(source, seed, is_narrow, result, form, target):
    class Written(random_functions.Case):
        def __str__(self):
            return source

        def inputs(self):
            return super().inputs(_COUNTS[seed % len(_COUNTS)])

    with entered(target, seed) as opened:
        Written(seed, is_narrow, result, None, None).check(form, opened)
