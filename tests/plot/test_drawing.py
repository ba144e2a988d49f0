"""The pixels of each kind of plot. Matplotlib's colour maps and NumPy are the oracles."""

import io
import sys

import numpy as np
import pytest
from matplotlib import colormaps
from matplotlib.colors import Normalize
from PIL import Image

import shoal as sh
from shoal.plot import display

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)
RAMP = np.array([[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11], [12, 13, 14, 17]], np.float32)
RGB = np.random.default_rng(0).integers(0, 256, (4, 4, 3), np.uint8)
SIDE = 80
UNIT = {"xlim": (0, SIDE), "ylim": (SIDE, 0)}  # x and y are a pixel's column and row
FROM_ABOVE = {"elev": 90, "azim": -90}


@pytest.fixture(scope="module")
def shared_figure():
    return sh.plot.figure(size=(SIDE, SIDE))


@pytest.fixture
def cell(shared_figure):
    """Bare, so that the data fills the figure."""
    shared_figure[0].clear()
    return shared_figure[0].set(axes=False, xlim=None, ylim=None, zlim=None, elev=30, azim=-60)


@pytest.fixture(params=["cpu", "webgpu"])
def put(request):
    return lambda values: sh.asarray(np.asarray(values, np.float32), device=request.param)


def texels(plot):
    return plot.to_numpy()[10::20, 10::20].astype(int)


def mapped(values, cmap="viridis", **limits):
    return colormaps[cmap](Normalize(**limits)(np.asarray(values, float)))[..., :3] * 255


def has(pixels, colour):
    return np.abs(pixels.astype(int) - colour).max(axis=-1) < 60


def assert_colours(found, expected):
    np.testing.assert_allclose(found, expected, atol=1.01)


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        (RAMP, {}, mapped(RAMP)),
        (RAMP.astype(int).tolist(), {"cmap": "gray"}, mapped(RAMP, "gray")),
        (RAMP.astype(np.float16), {"cmap": "RdBu_r"}, mapped(RAMP, "RdBu_r")),
        (RAMP, {"vmin": 2, "vmax": 9}, mapped(RAMP, vmin=2, vmax=9)),
        (RAMP, {"origin": "lower"}, mapped(RAMP[::-1])),
        (RAMP, {"extent": (0, 1, 0, 1)}, mapped(RAMP)),
        (RAMP.astype(float) + 1e12, {}, mapped(RAMP)),
        (RAMP > 5, {}, mapped(RAMP > 5)),
        (RAMP * 0 + 7, {}, mapped(RAMP * 0)),
        (RAMP * np.nan, {}, 255),
        (np.zeros((0, 4)), {}, 255),
        (RGB, {}, RGB),
        (RGB / 255, {}, RGB),
        (np.dstack([RGB, np.uint8(255) * (RAMP > 5)]), {}, np.where(RAMP[..., None] > 5, RGB, 255)),
    ],
)
def test_image(cell, data, options, expected):
    assert_colours(texels(cell.image(data, **options)), expected)


def test_nan_is_blank_and_infinities_are_the_ends(cell, put):
    data, expected = RAMP.copy(), mapped(RAMP)
    data[1, :3], expected[1, :3] = (
        (np.nan, np.inf, -np.inf),
        (WHITE, expected[3, 3], expected[0, 0]),
    )
    assert_colours(texels(cell.image(put(data))), expected)


@pytest.mark.parametrize("device", ["reference", "fpga"])
def test_a_view_of_another_target_is_drawn_as_it_was(cell, device):
    x = sh.asarray(RAMP, device=device)
    plot = cell.image(x.T[::-1] if device == "reference" else x)
    x[...] = 0
    assert_colours(texels(plot), mapped(RAMP.T[::-1] if device == "reference" else RAMP))


def test_webgpu_arrays_never_visit_the_host(cell, monkeypatch):
    x, rgb, cube = (sh.asarray(a, device="webgpu") for a in (RAMP, RGB, RGB.astype(np.float32)))
    monkeypatch.setattr(x.device.device, "download", lambda *_: pytest.fail("read by the host"))
    with sh.profile() as profile:
        plot = cell.image(x)
        assert_colours(texels(plot), mapped(RAMP))
        plot.update(-x)
        assert_colours(texels(plot), mapped(-RAMP))
        plot.update(rgb)
        assert_colours(texels(plot), RGB)
        cell.set(xlim=(0, 4), ylim=(0, 17), zlim=(0, 17))
        for kind, data in (
            ("line", [x[0]]),
            ("scatter", x[:2]),
            ("surface", [x]),
            ("volume", [cube]),
        ):
            cell.clear()
            assert getattr(cell, kind)(*data).to_numpy().min() < 200
    assert profile.launches and profile.bytes_copied == 0
    with pytest.raises(pytest.fail.Exception):  # the trap works
        sh.to_numpy(x)


def test_line_has_gaps_and_keeps_its_x(cell, put):
    x = put([0, 20, 40, 60, 80])
    plot = cell.set(**UNIT).line(x, put([10, 10, np.nan, 50, 70]), color="red", linewidth=4)
    red = has(plot.to_numpy(), RED)
    assert red[10, :20].all() and red[60, 70] and not red[:, 25:55].any()
    plot.update(put([30] * 5))
    assert np.flatnonzero(has(plot.to_numpy(), RED).all(axis=1)).tolist() == [28, 29, 30, 31]


def test_scatter_has_colours_and_sizes(cell, put):
    x, y = put([20, 60, 20, np.nan]), put([20, 20, 60, 60])
    plot = cell.set(**UNIT).scatter(
        x, y, c=put([0, 1, 2, 1]), s=put([100, 400, 900, 900]), cmap=["red", "lime", "blue"]
    )
    pixels = plot.to_numpy()
    for colour, centre, diameter in (
        (RED, (20, 20), 10),
        (GREEN, (20, 60), 20),
        (BLUE, (60, 20), 30),
    ):
        found = np.argwhere(has(pixels, colour))
        np.testing.assert_allclose(found.mean(axis=0) + 0.5, centre, atol=0.5)
        assert len(found) == pytest.approx(np.pi * diameter**2 / 4, rel=0.2)
    plot.update(put([[60, 60]]), c=[[0.2, 0.4, 0.6]], s=100)
    assert_colours(plot.to_numpy()[[60, 20], [60, 20]], [(51, 102, 153), WHITE])


def test_limits_follow_large_values_that_differ_little(cell):
    pixels = cell.scatter(1.7e9 + np.array([0, 0.25, 1]), [0, 1, 0], color="red").to_numpy()
    assert has(pixels, RED)[[76, 3, 76], [3, 21, 76]].all()


def test_nearer_points_and_lines_cover_farther_ones(cell):
    cell.set(**FROM_ABOVE).scatter([[0, 0, 1]], color="red", s=100)
    plot = cell.line([-1, 1], [0, 0], [0, 0], color="blue", linewidth=4)
    assert_colours(plot.to_numpy()[40, [40, 25]], [RED, BLUE])
    cell.elev = -90
    assert_colours(plot.to_numpy()[40, 40], BLUE)


def test_histogram(cell, put):
    data = put([0, 1.5, 1.5, 1.5, 3.5, 4, np.nan, np.inf])
    plot = cell.set(xlim=(0, 4), ylim=(0, 4)).histogram(data, 4, color="red")
    assert has(plot.to_numpy(), RED).sum(axis=0).tolist() == np.repeat([20, 60, 0, 40], 20).tolist()


def test_surface_is_coloured_by_height_and_has_holes(cell, put):
    z = np.repeat(np.float32([0, 0, 0, 0, 1, 1, 1, 1]), 8).reshape(8, 8)
    z[:3, :3] = np.nan
    plot = cell.set(**FROM_ABOVE).surface(put(z), cmap=["red", "blue"])
    assert has(plot.to_numpy()[[25, 55, 55], [55, 55, 25]], [BLUE, RED, WHITE]).all()
    cell.elev = 0
    rows, _ = np.nonzero(~has(plot.to_numpy(), WHITE))
    assert np.ptp(rows) == pytest.approx(SIDE * 0.75 / np.linalg.norm([1, 1, 0.75]), abs=2)


def test_arrows_point_the_way(cell, put):
    data = map(put, ([10, 60], [20, 70], [20, 0], [0, -15]))
    red = has(cell.set(**UNIT).vector_field(*data, length=2, color="red").to_numpy(), WHITE) == 0
    assert red[20, 11:49].all() and red[41:69, 60].all() and not red[:35, 53:].any()
    assert red[:35, 40].sum() > red[:35, 15].sum()  # the head


def test_volume_shows_the_greatest_along_each_ray(cell, put):
    x = np.zeros((8, 8, 8))
    x[1:3, 5:, 5:] = 1
    plot = cell.set(**FROM_ABOVE).volume(put(x), cmap=["blue", "red"])
    assert has(plot.to_numpy()[[25, 55, 25], [55, 55, 25]], [RED, WHITE, WHITE]).all()
    cell.elev = 0
    assert has(plot.to_numpy()[[52, 28], [55, 55]], [RED, WHITE]).all()


def test_later_plots_cover_earlier_ones(cell):
    cell.image(RGB)
    cell.scatter([3], [0], color="red", s=100)
    expected = RGB.copy()
    expected[0, 3] = RED
    assert_colours(texels(cell.line([], [])), expected)


def test_a_grid_with_titles_axes_and_a_file(tmp_path):
    fig = sh.plot.figure(2, 2, size=(400, 300))
    for cell, colour in zip(fig, (RED, GREEN, BLUE)):
        cell.image(np.uint8([[colour]]))
    plain = fig.to_numpy()
    assert_colours(plain[[65, 65, 215, 215], [115, 315, 115, 315]], [RED, GREEN, BLUE, WHITE])
    bottom = np.flatnonzero(has(plain[:, 115], RED))[-1]
    assert plain[bottom + 1, 115].max() == 0  # the frame
    assert plain[bottom + 7 : 150, :200].min() < 128  # the ticks' labels
    fig[1, 1].title = "Title"
    fig.save(tmp_path / "a.png")
    titled = np.asarray(Image.open(tmp_path / "a.png"))
    assert plain[150:, 200:].min() == 255 and titled[150:175, 200:].min() < 128
    assert (np.asarray(Image.open(io.BytesIO(fig._repr_png_()))) == titled).all()


def test_a_legend_and_a_colour_bar():
    plot = sh.plot.image(RAMP * np.nan, cmap=["red", "blue"], vmin=0, vmax=1)
    plot.cell.set(colorbar=True).line([], color="lime", label="none")
    red, blue, green = (np.argwhere(has(plot.to_numpy(), c)).mean(0) for c in (RED, BLUE, GREEN))
    assert blue[0] < 100 and red[0] > 380 and green[0] < 50 and 320 < green[1] < red[1]


def test_with_no_display_it_says_so_and_animates_offscreen(cell, monkeypatch):
    monkeypatch.setenv("RENDERCANVAS_FORCE_OFFSCREEN", "1")
    plot = cell.image(RAMP)
    with pytest.warns(UserWarning, match="use save"):
        plot.show()
    with pytest.warns(UserWarning, match="give frames="):
        plot.figure.animate(lambda frame: None)
    plot.figure.animate(lambda frame: plot.update(np.roll(RAMP, frame)), frames=3)
    assert_colours(texels(plot), mapped(np.roll(RAMP, 2)))


def test_the_pointer_pans_and_resets(monkeypatch):
    from rendercanvas import offscreen

    monkeypatch.setattr(display, "_is_in_notebook", lambda: False)
    monkeypatch.setitem(sys.modules, "rendercanvas.glfw", offscreen)
    fig = sh.plot.figure(size=(SIDE, SIDE))
    fig[0].set(axes=False).image(RGB)
    window = display.Window(fig)
    window.canvas.draw()
    for kind, x in ("pointer_down", 10), ("pointer_move", 30), ("pointer_up", 30):
        window._follow({"event_type": kind, "x": x, "y": 10})
    assert_colours(window.canvas.draw()[10::20, 30::20, :3], RGB[:, :3])
    window._follow({"event_type": "double_click", "x": 10, "y": 10})
    assert_colours(window.canvas.draw()[10::20, 10::20, :3], RGB)
    fig._panels[0].drag(20, 0)
    fig[0].xlim = -0.5, 3.5  # which overrules the pointer
    assert_colours(window.canvas.draw()[10::20, 10::20, :3], RGB)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: sh.plot.image([1, 2]), ValueError, r"image: shape \(2,\) is no picture"),
        (lambda: sh.plot.image(RAMP * 1j), TypeError, r"plot abs\(x\)"),
        (lambda: sh.plot.image(RAMP, cmap="nope"), ValueError, "no colour map 'nope'"),
        (lambda: sh.plot.image(RGB, cmap="gray"), ValueError, "leave out cmap"),
        (lambda: sh.plot.image(RAMP, vmin=2, vmax=1), ValueError, "vmin=2 is above"),
        (lambda: sh.plot.line([1, 2], [1]), ValueError, r"shapes \(2,\) and \(1,\)"),
        (lambda: sh.plot.line([1], color="nope"), ValueError, "'nope' is not a colour"),
        (lambda: sh.plot.line([1]).update([1], [1], [1]), ValueError, "as many as before"),
        (lambda: sh.plot.scatter([1], [1], c=[1, 2]), ValueError, r"c has shape \(2,\)"),
        (lambda: sh.plot.surface([1], [1], RAMP), ValueError, "give 4 values of x"),
        (lambda: sh.plot.volume(RAMP), ValueError, "is no volume"),
        (lambda: sh.plot.vector_field(RAMP), ValueError, "give matrices u and v"),
        (lambda: sh.plot.image(RAMP).cell.surface(RAMP), ValueError, "a cell of its own"),
        (lambda: sh.plot.figure(1, 2)[1, 0], IndexError, "1 rows and 2 columns"),
        (lambda: sh.plot.figure()[0].set(titel=""), AttributeError, "no setting 'titel'"),
        (lambda: sh.plot.figure()[0].set(axes="off"), TypeError, "axes must be True or False"),
        (lambda: sh.plot.figure().save("a.jpg"), ValueError, "does not end in .png"),
    ],
)
def test_misuse(call, error, text):
    with pytest.raises(error, match=text):
        call()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygfx", None)
    with pytest.raises(ImportError, match=r"pip install 'shoal\[plot\]'"):
        sh.plot.figure()
