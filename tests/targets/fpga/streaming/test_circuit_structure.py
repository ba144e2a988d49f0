"""What circuits are made of, and what is refused. Nothing here is simulated."""

import numpy as np
import pytest

import shoal as sh


def circuit(function, *forms):
    parameters = [sh.parameter(shape, dtype, name="x") for dtype, shape in forms]
    program = sh.compile(parameters, function(*parameters), target="fpga")
    return program._specialised_for(sh.target("fpga"))[0].design.circuit


def ram_bits(circuit):
    lines = [signal for signal in circuit.top.live_signals() if signal.op == "line_buffer"]
    return sum(line.width * line.attr.length for line in lines)


def blurred(x):
    x = x.astype(sh.int32)
    return 4 * x + sum(sh.shift(x, (i, j)) for i in (-1, 0, 1) for j in (-1, 0, 1))


def test_a_stencil_shares_two_narrow_line_buffers():
    built = circuit(blurred, ("u1", (480, 640)))
    assert 0.98 < ram_bits(built) / (2 * 640 * 8) <= 1
    assert built.interval == 480 * 640
    assert 640 < built.latency < 660


def test_a_convolution_by_windows_takes_an_element_a_clock():
    def convolved(x):
        windows = sh.sliding_window_view(sh.pad(x, 2, mode="reflect"), (5, 5))
        return (windows * np.arange(25, dtype="i2").reshape(5, 5)).sum(axis=(-2, -1))

    assert circuit(convolved, ("u1", (48, 64))).interval == 48 * 64


def test_an_index_that_its_range_proves_needs_no_check():
    table = sh.asarray(np.arange(256, dtype="u1")[::-1])
    checks = [circuit(lambda x: table[x], (dtype, (9,))).checks for dtype in ("u1", "i1", "i2")]
    assert list(map(len, checks)) == [0, 0, 1]


def test_a_deep_graph_needs_no_deep_stack():
    def deep(x):
        for n in range(1200):
            x = x ^ n
        return x

    assert circuit(deep, ("i2", (9,))).interval == 9


def test_ports_get_distinct_names():
    built = circuit(lambda x, y, k: x + y + k, ("i2", (9,)), ("i2", (9,)), ("i2", ()))
    names = [port.name.lower() for port in (*built.top.inputs, *built.top.outputs)]
    assert len(set(names)) == len(names) == 13


@sh.vectorize
def steps(x):
    while x > 1:
        x >>= 1
    return x


def scattered(x):
    y = sh.zeros(8, x.dtype)
    y[x[0] & 7] = 1  # scatter
    return y


@pytest.mark.parametrize(
    ("operation", "line", "function"),
    [
        ("transpose", "x.T", lambda x: x.T + 1),
        ("transpose", "x.T", lambda x: x.T),
        ("flip", "::-1", lambda x: x[::-1] * 2),
        ("flip", "flip", lambda x: sh.flip(x, 1)),
        ("sort", "sort", lambda x: sh.sort(x)),
        ("matmul", "@", lambda x: x @ x),
        ("matmul", "@", lambda x: x.astype("f4") @ x.astype("f4")),
        ("scatter", "# scatter", scattered),
        ("indexing", "& 7", lambda x: x[x[0] & 7]),
        ("indexing", "::2", lambda x: x.ravel()[::2] + x.ravel()[:5000]),
        ("float64", "0.5", lambda x: x * 0.5),
        ("float64", "mean", lambda x: x.mean()),
        ("complex64", "1j", lambda x: x.astype("f4") * 1j),
        ("prod", "prod", lambda x: x.astype("f4").prod()),
        ("subtract", "max", lambda x: x - x.max()),
        ("subtract", "max", lambda x: x - x.max(axis=1, keepdims=True)),
        ("steps", "steps", lambda x: steps(x)),
    ],
)
def test_what_cannot_stream_is_refused_with_its_line(operation, line, function):
    x = sh.parameter((100, 100), sh.int16)
    with pytest.raises(sh.UnsupportedError) as raised:
        sh.compile([x], function(x), target="fpga")(np.zeros((100, 100), np.int16))
    message, place = str(raised.value).split("written at")
    assert operation in message
    assert __file__ in place and line in place


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("divide", lambda x: x / x),
        ("divide", lambda x: x[0] / x),
        ("sum", lambda x: x.sum(dtype=sh.float64)),
        ("astype", lambda x: x.astype(sh.float64)),
    ],
)
def test_a_promotion_is_refused_under_its_operation(name, function):
    x = sh.parameter((4, 4), sh.int32)
    with pytest.raises(sh.UnsupportedError, match=f"^{name}: .* no float64, .* from int32"):
        sh.explain(function(x), target="fpga")
