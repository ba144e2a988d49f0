"""Transforms, transfers, caches and failures."""

from typing import Any

import numpy as np
import pytest

import shoal as sh
from shoal.testing.samples import SHAPE, indices, sample
from shoal.testing.subject import Subject


class RunningTests(Subject):
    def test_jit_replays_with_new_arrays_and_scalars(self) -> None:
        def step(u: Any, rate: float) -> Any:
            u[1:-1] += rate * (u[2:] - u[:-2])
            return u - u.max()

        jitted, results = sh.jit(step), []
        for seed, rate in enumerate([0.5, 0.25, 2.0, 2.0, 2.0]):
            host = sample(5001, seed=seed)
            x = sh.asarray(host)
            results += [(jitted(x, rate), step(host, rate)), (x, host)]
        for actual, expected in results:  # read late, since no call may reuse another's result
            np.testing.assert_array_equal(actual, expected)

    def test_vmap(self) -> None:
        host, amounts = sample(SHAPE), indices(67, 301)
        wanted = [np.roll(row, n) * row for row, n in zip(host, amounts)]
        with self._needing("gather", "remainder"):
            found = sh.vmap(lambda row, n: sh.roll(row, n) * row)(*map(sh.asarray, (host, amounts)))
            np.testing.assert_array_equal(sh.to_numpy(found), wanted)

    def test_loops(self) -> None:
        host = sample(301, "int32")
        found = sh.fori_loop(0, 7, lambda _, u: sh.roll(u, 1) + u, sh.asarray(host))
        for _ in range(7):
            host = np.roll(host, 1) + host
        np.testing.assert_array_equal(found, host)
        doubled = sh.jit(lambda u: sh.while_loop(lambda u: u.max() < 10**6, lambda u: u * 2, u))(
            found
        )
        while host.max() < 10**6:
            host = host * 2
        np.testing.assert_array_equal(doubled, host)

    def test_transfers_keep_every_bit_and_share_nothing(self) -> None:
        for dtype in self._device.dtypes:
            host = sample((5, 8), dtype)
            for view in (host, host.T, host[::-1, ::3], host[:0], host[2, 3:4]):
                wanted, x = view.copy(), sh.asarray(view)
                view[...] = 1
                sh.to_numpy(x)[...] = 0
                there_and_back = x.to_device("reference").to_device(self._device)
                assert there_and_back.device is self._device
                np.testing.assert_array_equal(sh.to_numpy(there_and_back), wanted, strict=True)
                np.testing.assert_array_equal(sh.to_numpy(x, out=view), wanted, strict=True)

    def test_a_large_transfer(self) -> None:
        host = np.arange(20_000_003, dtype=np.int32)
        assert np.array_equal(sh.to_numpy(sh.asarray(host)), host)

    def test_results_stay_and_new_scalars_compile_nothing(self) -> None:
        hosts = [sample(40_001, seed=seed) for seed in (0, 1)]
        first, second = sh.evaluate(*map(sh.asarray, hosts))
        sh.evaluate(first * 0.5 + 1.5)
        with sh.profile() as profile:
            for gain in (0.25, 3.5):
                second = sh.evaluate(second * gain + 2.5)
            self._device.synchronize()
        assert (profile.compiles, profile.bytes_copied) == (0, 0)
        assert profile.launches >= 2
        with sh.profile() as profile:
            result = sh.to_numpy(second)
        assert (profile.launches, profile.bytes_copied) == (0, result.nbytes)
        np.testing.assert_array_equal(result, (hosts[1] * 0.25 + 2.5) * 3.5 + 2.5)

    def test_explain_runs_nothing(self) -> None:
        x = sh.evaluate(sh.asarray(sample(SHAPE)))
        with sh.profile() as profile:
            kernels = sh.explain(sh.shift(x, 1, axis=0) * 3 - x).kernels
        assert kernels
        assert all(kernel.source for kernel in kernels)
        assert (profile.launches, profile.compiles) == (0, 0)

    def test_too_large_an_array_leaves_the_target_usable(self) -> None:
        x = sh.asarray(sample(40_001))
        with pytest.raises(MemoryError):
            sh.evaluate(sh.broadcast_to(x, (40_001,) * 3) + x)
        np.testing.assert_array_equal(x * 0.5 + 1.5, sample(40_001) * 0.5 + 1.5)

    def test_inputs_are_left_as_they_were(self) -> None:
        host = sample(40_001)
        x = sh.evaluate(sh.asarray(host))
        changed = x.copy()
        changed[5:9] = 100
        self._evaluate([changed, x * 0.5 + 1.5])
        np.testing.assert_array_equal(sh.to_numpy(x), host)
