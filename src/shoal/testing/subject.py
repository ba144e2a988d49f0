"""The target under test, and what follows from its dtypes, refusals and accuracy."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pytest

import shoal as sh
from shoal.array.handle import node_of
from shoal.graph.capture import capture
from shoal.graph.dtypes import DType
from shoal.targets.accuracy import Accuracy
from shoal.targets.vocabulary import OPERATIONS, operation_of
from shoal.testing.values import Host, is_promised


def _work_of(x: sh.Array) -> set[tuple[str, DType]]:
    """Each pending operation, with its result's dtype."""
    entries = capture([node_of(x)]).entries
    return {(operation_of(kind, attr), np.dtype(char)) for kind, attr, _, _, char in entries}


class Subject:
    target: Any = None
    _device: sh.Target

    @pytest.fixture
    def _opened(self) -> sh.Target:
        if self.target is None:
            raise TypeError(f"{type(self).__name__} names no target; give it `target = 'name'`")
        return sh.target(self.target)

    @pytest.fixture(autouse=True)
    def _entered(self, _opened: sh.Target) -> Iterator[None]:
        if unknown := sorted({*_opened.refuses, *_opened.accuracy.ulps} - OPERATIONS):
            raise ValueError(f"the {_opened.name} target names unknown operations: {unknown}")
        with _opened as self._device:
            yield

    def _needing(self, *needs: str | type) -> contextlib.AbstractContextManager[Any]:
        """For a block that must fail if the target lacks one of these operations or dtypes."""
        refused, dtypes = self._device.refuses, self._device.dtypes
        if any(n in refused if isinstance(n, str) else n not in dtypes for n in needs):
            return pytest.raises(sh.UnsupportedError)
        return contextlib.nullcontext()

    def _evaluate(self, arrays: Sequence[sh.Array]) -> list[int]:
        """The positions of those that the target computed. It must refuse the rest."""
        accepted = []
        for n, x in enumerate(arrays):
            if self._device.refuses.isdisjoint(name for name, _ in _work_of(x)):
                accepted.append(n)
                continue
            with pytest.raises(sh.UnsupportedError, match=self._device.name):
                sh.evaluate(x)
        if accepted:
            sh.evaluate(*(arrays[n] for n in accepted))
        return accepted

    def _agrees(
        self, program: Callable[..., Iterable[Any]], *hosts: Host, tolerance: float = 0
    ) -> None:
        """Runs a generator of arrays with NumPy and with Shoal, and compares what they yield."""
        if not self._device.accuracy.non_finite:
            hosts = tuple(np.nan_to_num(host) for host in hosts)
        with np.errstate(all="ignore"):
            wanted = [np.asarray(x) for x in program(np, *(host.copy() for host in hosts))]
        found = list(program(sh, *map(sh.asarray, hosts)))
        pairs = [pair for pair in zip(found, wanted) if pair[1].dtype in self._device.dtypes]
        assert pairs
        for n in self._evaluate([actual for actual, _ in pairs]):
            actual, expected = pairs[n]
            assert actual.device is self._device
            allowed = tolerance and tolerance * abs(expected).max()
            np.testing.assert_allclose(
                np.asarray(actual), expected, 0, allowed, err_msg=f"result {n}", strict=True
            )

    def _is_exact(self, x: sh.Array) -> bool:
        """Whether the target would give the bits of this array, which is on `reference`."""
        device, accuracy = self._device, self._device.accuracy
        inexact = {*accuracy.ulps, *["multiply"] * accuracy.contracts}
        for name, dtype in _work_of(x):
            is_rounded = dtype.kind in "fc" and name in inexact
            if is_rounded or name in device.refuses or dtype not in device.dtypes:
                return False
        if accuracy == Accuracy() or x.dtype.kind not in "fc":
            return True
        parts = np.stack([sh.to_numpy(x).real, sh.to_numpy(x).imag])
        has_free_sign = not accuracy.signed_zeros and np.signbit(parts[parts == 0]).any()
        return bool(is_promised(accuracy, parts).all() and not has_free_sign)
