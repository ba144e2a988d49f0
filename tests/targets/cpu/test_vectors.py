"""How many lanes a loop gets."""

import re

import numpy as np
import pytest

import shoal as sh


@pytest.mark.parametrize(("dtype", "fields"), [("uint8", 8), ("int16", 16)])
def test_long_records_of_narrow_elements_get_few_lanes(dtype, fields):
    """LLVM moves their elements one by one, and takes seconds over thousands."""
    host = np.arange(fields * 5003).astype(dtype)
    x = sh.asarray(host, device="cpu")
    mirrored = sh.stack([x[k::fields] for k in reversed(range(fields))], axis=1)
    (kernel,) = sh.explain(mirrored).kernels
    assert max(map(int, re.findall(r"lanes\((\d+)", kernel.source))) * 2 * fields <= 256
    np.testing.assert_array_equal(mirrored, host.reshape(-1, fields)[:, ::-1], strict=True)
