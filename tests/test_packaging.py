"""The wheel works away from the checkout, with the core dependencies alone."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest

from benchmarks.loads.extras import WITHOUT_EXTRAS

ROOT = Path(__file__).parent.parent
UV = shutil.which(os.environ.get("UV", "uv"))

pytestmark = pytest.mark.skipif(UV is None, reason="needs uv, which `make test` installs")


def _run(*command, cwd=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=cwd, env=environment | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    _run(UV, "build", "--wheel", "--python", sys.executable, "--out-dir", folder, ROOT)
    [built] = folder.glob("*.whl")
    return built


def test_wheel_holds_the_files_that_are_not_python(wheel):
    with zipfile.ZipFile(wheel) as archive:
        assembly = {f"shoal/targets/cpu/{name}.ll" for name in ("threads", "export/runtime")}
        assert {"shoal/py.typed", *assembly} <= set(archive.namelist())


def test_demo_runs_from_a_fresh_environment(wheel, tmp_path):
    # Constraints install nothing, and the locked versions are in uv's cache already.
    constraints = tmp_path / "constraints.txt"
    constraints.write_text("".join(f"{name}=={version(name)}\n" for name in ("numpy", "llvmlite")))
    venv = tmp_path / "venv"
    _run(UV, "venv", "--python", sys.executable, venv)
    _run(UV, "pip", "install", "--python", venv, "--constraint", constraints, wheel)

    installed = _run(UV, "pip", "list", "--python", venv, "--format", "freeze").split()
    assert [line.partition("==")[0] for line in installed] == ["llvmlite", "numpy", "shoal"]
    assert "identical" in _run(venv / "bin" / "shoal", "demo", cwd=tmp_path)
    assert (tmp_path / "shoal-demo.png").read_bytes().startswith(b"\x89PNG")

    missing = _run(venv / "bin" / "shoal", "info").partition("Missing")[2]
    assert all(f"shoal[{extra}]" in missing for extra in ("cuda", "opencl", "webgpu", "dask"))
    _run(venv / "bin" / "python", "-c", WITHOUT_EXTRAS, cwd=tmp_path)


@pytest.mark.long
def test_the_example_target_installs_and_passes_the_suite(wheel, tmp_path):
    site, package = tmp_path / "site", ROOT / "examples" / "target_package"
    _run(
        UV,
        "pip",
        "install",
        "--python",
        sys.executable,
        "--no-deps",
        "--target",
        site,
        wheel,
        package,
    )

    def python(*arguments):
        return _run(sys.executable, *arguments, cwd=tmp_path, PYTHONPATH=str(site))

    working = python("-m", "shoal", "info").partition("Missing")[0]
    assert re.search(r"^  c +C, built by", working, re.MULTILINE)
    report = python("-m", "pytest", "-q", shutil.copy(package / "test_shoal_c.py", tmp_path))
    assert int(re.search(r"^(\d+) passed in", report, re.MULTILINE)[1]) > 50
