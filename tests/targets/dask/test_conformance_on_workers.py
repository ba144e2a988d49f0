"""The suite that every target passes, with each array in a few uneven chunks."""

import pytest

from shoal.graph.dtypes import BOOL
from shoal.testing import TargetSuite

_LARGE = {"test_a_large_transfer": "30MB", "test_float_sums_are_accurate_and_repeat": "1.5MB"}


class TestDask(TargetSuite):
    programs = 2

    @pytest.fixture
    def _opened(self, on_cluster, request):
        name = request.function.__name__
        chunks = 3000 if "random" in name else 50_000
        return on_cluster(chunks=_LARGE.get(name, chunks))

    def test_every_operation_and_cast(self):
        """The workers run `cpu`, which is tested with every dtype."""
        super().test_every_operation_and_cast(BOOL)
