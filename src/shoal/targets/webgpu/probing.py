"""Finds out how an adapter computes, where WGSL leaves that open and WebGPU does not tell."""

import numpy as np
from numpy.typing import NDArray

from shoal.targets.accuracy import Accuracy
from shoal.targets.gpu.source.wgsl_floats import FUSED_FMA, ROUNDED_DIVISION
from shoal.targets.webgpu.queue import Queue

SUBNORMALS = "subnormals"  # float32 ones are kept

_SAMPLES = 1024
_PROBE = """
@group(0) @binding(0) var<storage, read_write> rows: array<vec4<f32>>;

@compute @workgroup_size(64)
fn probe(@builtin(global_invocation_id) id: vec3<u32>) {
    let row = rows[id.x];
    rows[id.x] = vec4(fma(row.x, row.y, row.z), row.x / row.y, sqrt(row.x), row.x * row.w);
}
"""


def observed_features(queue: Queue) -> frozenset[str]:
    """Which of our own features the adapter has."""
    golden = (1 + 5**0.5) / 2
    a, b = (1 + np.arange(2 * _SAMPLES).reshape(2, -1) * golden % 3).astype(np.float32)
    tiny = np.full(_SAMPLES, 1 << 20, np.uint32).view(np.float32)
    with queue.guarded():
        lost, quotients, roots, small = _run(queue, np.stack([a, b, -(a * b), tiny], axis=1)).T
    found = {
        FUSED_FMA: np.array_equal(lost, a.astype(np.float64) * b - a * b),
        ROUNDED_DIVISION: np.array_equal([quotients, roots], [a / b, np.sqrt(a)]),
        SUBNORMALS: small.view(np.uint32).all(),
    }
    return frozenset(name for name, is_present in found.items() if is_present)


def accuracy_of(features: frozenset[str]) -> Accuracy:
    """A tiny operand's quotient or root is not corrected, so WGSL's own bounds apply to it."""
    ulps = {} if ROUNDED_DIVISION in features else {"divide": 2.5, "reciprocal": 2.5, "sqrt": 4.5}
    return Accuracy(ulps=ulps, flushes_subnormals=SUBNORMALS not in features)


def _run(queue: Queue, rows: NDArray[np.float32]) -> NDArray[np.float32]:
    device = queue.device
    buffer = device.create_buffer_with_data(data=rows, usage="STORAGE|COPY_SRC")
    stage = {"module": device.create_shader_module(code=_PROBE), "entry_point": "probe"}
    pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
    entries = [{"binding": 0, "resource": {"buffer": buffer}}]
    group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
    encoder = device.create_command_encoder()
    commands = encoder.begin_compute_pass()
    commands.set_pipeline(pipeline)
    commands.set_bind_group(0, group)
    commands.dispatch_workgroups(_SAMPLES // 64)
    commands.end()
    queue.submit(encoder)
    return np.frombuffer(device.queue.read_buffer(buffer), np.float32).reshape(rows.shape)
