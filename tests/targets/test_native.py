"""Custom operations on each GPU's own arrays. CUDA's are in cuda/test_custom_ops.py."""

import numpy as np
import pyopencl.array
import pytest

import shoal as sh
from shoal.extend import Backend

DATA = np.arange(6, dtype=np.float32).reshape(2, 3)
SQUARE = """
@group(0) @binding(0) var<storage, read_write> x: array<f32>;
@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) at: vec3<u32>) { x[at.x] *= x[at.x]; }
"""


def operation(target, function):
    op = sh.custom_op(lambda x: x, name="mine")
    op.register(target, function)
    return op


def square_in_wgsl(x):
    device = x.device
    stage = {"module": device.create_shader_module(code=SQUARE), "entry_point": "main"}
    pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
    entries = [{"binding": 0, "resource": x}]
    group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
    encoder = device.create_command_encoder()
    commands = encoder.begin_compute_pass()
    commands.set_pipeline(pipeline)
    commands.set_bind_group(0, group)
    commands.dispatch_workgroups(int(np.prod(x.shape)))
    commands.end()
    device.queue.submit([encoder.finish()])
    return x


def swap_rows_in_opencl(x):
    """Copies alone, since each PyOpenCL kernel takes most of a second to build."""
    longer = pyopencl.array.empty(x.queue, (3, 3), x.dtype)
    for row in range(2):
        span = {"byte_count": 12, "src_offset": 12 * row, "dst_offset": 12 * (2 - row)}
        pyopencl.enqueue_copy(x.queue, longer.data, x.data, **span)
    x.set(np.zeros_like(DATA))
    return longer[1:]


@pytest.mark.parametrize(
    ("name", "function", "oracle", "spoil"),
    [
        ("webgpu", square_in_wgsl, np.square, lambda x: x.destroy()),
        ("opencl", swap_rows_in_opencl, np.flipud, lambda x: x.set(np.zeros_like(DATA))),
    ],
)
def test_arrays_stay_on_the_device_and_may_be_kept(name, function, oracle, spoil):
    kept = []
    op = operation(name, lambda x: kept.extend([x, function(x)]) or kept[-1])
    x = sh.asarray(DATA, device=name)
    with sh.profile() as p:
        results = sh.evaluate(op(x), op(op(x)))
    assert p.bytes_copied == 0
    for each in kept:
        spoil(each)
    np.testing.assert_array_equal(results[0], oracle(DATA))
    np.testing.assert_array_equal(results[1], oracle(oracle(DATA)))
    np.testing.assert_array_equal(op(x), oracle(DATA))
    np.testing.assert_array_equal(x, DATA)


def test_transforms_on_a_device():
    op, x = operation("webgpu", square_in_wgsl), sh.asarray(DATA, device="webgpu")
    np.testing.assert_array_equal(sh.vmap(op)(x), DATA**2)
    np.testing.assert_array_equal(
        sh.fori_loop(0, 2, lambda i, x: op(x + 1), x), ((DATA + 1) ** 2 + 1) ** 2
    )


@pytest.mark.parametrize(
    ("name", "function", "error", "message"),
    [
        ("opencl", lambda x: x.get(), TypeError, "is a numpy.ndarray; return a pyopencl"),
        ("opencl", lambda x: x[0], ValueError, r"has shape \(3,\)"),
        ("opencl", lambda x: x[::-1], ValueError, "is not contiguous"),
        ("webgpu", lambda x: DATA, TypeError, "expected a wgpu.GPUBuffer"),
        ("webgpu", lambda x: sh.asarray(DATA, device="cpu"), ValueError, "is on cpu"),
        (
            "webgpu",
            lambda x: x.device.create_buffer(size=8, usage="COPY_SRC"),
            ValueError,
            "8 bytes",
        ),
        (
            "webgpu",
            lambda x: x.device.create_buffer(size=32, usage="STORAGE"),
            ValueError,
            "COPY_SRC",
        ),
    ],
)
def test_results_are_checked(name, function, error, message):
    with pytest.raises(error, match=f"mine: on {name}, the result .*{message}"):
        sh.evaluate(operation(name, function)(sh.asarray(DATA, device=name)))


def test_the_host_is_used_only_if_asked_for_and_shows():
    op, x = operation("cpu", np.flip), sh.asarray(DATA, device="webgpu")
    with pytest.raises(sh.UnsupportedError, match=r"mine: .* webgpu target \(it has 'cpu'\)"):
        sh.evaluate(op(x))
    op.register("host", np.flip)
    y = op(x)
    assert "round trip through the host" in repr(sh.explain(y))
    with sh.profile() as p:
        sh.evaluate(y)
    assert p.bytes_copied == 2 * DATA.nbytes
    assert "round trip through the host" in repr(p)
    assert y.device is x.device
    np.testing.assert_array_equal(y, np.flip(DATA))


def test_a_target_without_float64_passes_float32():
    op = operation("webgpu", square_in_wgsl)
    y = op(sh.asarray(DATA, sh.float64, device=sh.target("webgpu", float64="demote")))
    assert y.dtype == sh.float64
    np.testing.assert_array_equal(y, DATA**2)
    with sh.target("webgpu", portable=True):
        assert op(1.5).item() == 2.25
        wider = sh.custom_op(lambda x: (x.shape, sh.float64), name="wider")
        with pytest.raises(sh.UnsupportedError, match="wider: the webgpu target has no float64"):
            sh.evaluate(wider(DATA))


class Lists(Backend):
    """It only adds, so Shoal cannot copy its arrays with a graph."""

    description, memory, dtypes, operations = "lists", 1 << 20, ("float64",), ("add",)

    def upload(self, elements):
        return elements.tolist()

    def download(self, array, start, stop):
        return np.array(array[start:stop])

    def compile(self, graph):
        (output,) = graph.outputs
        numbers = [graph.nodes[n].attributes["number"] for n in graph.nodes[output].inputs]
        return lambda inputs, scalars: [list(map(sum, zip(*(inputs[n] for n in numbers))))]


class CopyingLists(Lists):
    def copy(self, array, size, dtype):
        if len(array) != size:
            raise ValueError(f"{len(array)} elements")
        return list(array)


@pytest.mark.parametrize("wrapper", [lambda f: f, sh.jit])
def test_another_packages_target_passes_its_own_arrays(wrapper):
    kept, x = [], sh.asarray([1.0, 2.0], device=sh.target(CopyingLists()))
    op = operation(x.device, lambda x: kept.append(x) or x.reverse() or x)
    with sh.profile() as p:
        y = sh.evaluate(wrapper(lambda x: op(op(x + x) + x))(x))
        z = sh.evaluate(op(x))
    for each in kept:
        each.clear()
    assert (x.tolist(), y.tolist(), z.tolist(), p.bytes_copied) == ([1, 2], [4, 5], [2, 1], 0)
    with pytest.raises(ValueError, match=r"mine: .* does not fit the shape rule: 1 elements"):
        sh.evaluate(operation(x.device, lambda x: x[1:])(x))


def test_a_backend_that_cannot_copy_needs_the_host():
    x = sh.asarray([1.0, 2.0], device=sh.target(Lists()))
    with pytest.raises(sh.UnsupportedError, match="Lists has no `copy`"):
        sh.evaluate(operation(x.device, list)(x))
    assert operation("host", np.flip)(x + x).tolist() == [4, 2]
