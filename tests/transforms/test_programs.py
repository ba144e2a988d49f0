import numpy as np
import pytest

import shoal as sh


def test_a_program_runs_where_its_arguments_live(target):
    with sh.target("cpu"):
        x, gain = sh.parameter((4,), sh.float32), sh.parameter((), sh.float32, name="gain")
        offsets = sh.asarray(np.float32([1, 2, 3, 4]))
    program = sh.compile([x, gain], ((sh.shift(x, 1) - x) * gain + offsets, x.max()))
    offsets += 100
    difference, peak = program(sh.asarray([1, 4, 9, 16], sh.float32), 2)
    assert difference.device is target
    assert (difference.tolist(), float(peak)) == ([1, -4, -7, -10], 16)


def test_a_program_with_a_target_runs_there_and_shows_its_source():
    x = sh.parameter(3, sh.int32)
    x[0] = 7
    program = sh.compile([x], x * x, target="cpu")
    result = program(sh.asarray([1, 2, 3], sh.int32, device="reference"))
    assert (result.device.name, result.tolist()) == ("cpu", [49, 4, 9])
    assert "lanes(" in program.source


def test_wrong_arguments_are_named():
    x, y = sh.parameter(3, sh.int32, name="left"), sh.parameter(3, sh.int32, name="right")
    program = sh.compile([x], x + 1)
    with pytest.raises(ValueError, match=r"'left' has shape \(3,\), but the argument has \(4,\)"):
        program(np.zeros(4, np.int32))
    with pytest.raises(TypeError, match="'left' is int32, but the argument is float64"):
        program([0.5, 1, 2])
    with pytest.raises(TypeError, match=r"2 arguments for the parameters \(left\)"):
        program(1, 2)
    with pytest.raises(ValueError, match=r"'right'.*not among the arguments"):
        sh.compile([x], x + y)
    with pytest.raises(TypeError, match=r"made by sh\.parameter"):
        sh.compile([sh.zeros(3)], x)
