import math
import pickle

import numpy as np
import pytest

import shoal as sh
from shoal.array.handle import node_of
from shoal.graph.capture import capture

TABLE = np.array([2.0, 3.0, 5.0], np.float32)


def run_pickled(x, target):
    captured = capture([node_of(x)])
    graph = pickle.loads(pickle.dumps(captured.graph([node_of(x)])))
    executable = sh.target(target).prepare(graph)
    (result,) = executable.run([n.buffer for n in captured.inputs], bytes(captured.scalars))
    return result.to_host(x.shape, x.dtype)


def test_a_pickled_graph_equals_the_original():
    with sh.fast_math():
        node = node_of(sh.sin(sh.ones(3)))
    graph = capture([node]).graph([node])
    assert pickle.loads(pickle.dumps(graph)) == graph


def test_a_local_function_travels_as_ir():
    @sh.vectorize
    def halvings(x):
        count = 0
        while x > 1:
            x, count = x / 2, count + 1
        return math.floor(x * 4) + TABLE[count % 3]

    host = np.array([0.5, 3, 6, 16], np.float32)
    found = halvings(sh.asarray(host, device="cpu"))
    np.testing.assert_array_equal(run_pickled(found, "cpu"), [4, 8, 5, 7])
    with pytest.raises(sh.UnsupportedError, match="halvings: the reference target"):
        run_pickled(found, "reference")
