"""Installs the wheel alone, and with each extra alone, and uses the feature that the extra is for.

`cuda` is only resolved: it is gigabytes, and useless without a GPU. `opencl` also gets PoCL, which
stands for the driver. `webgpu` and `plot` need an adapter, and `fpga` needs GHDL.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
_ON_TARGET = "assert (sh.arange(4, device={!r}) * 2).tolist() == [0, 2, 4, 6]"
USES = {
    "images": """
from shoal.cli import main
for name in ("a.png", "a.jpg", "a.tif"):
    sh.vision.imsave(name, sh.eye(8) > 0)
    assert ((sh.vision.imread(name) > 127) == sh.eye(8)).all()
    assert main(["demo", name]) == 0
""",
    "opencl": _ON_TARGET.format("opencl"),
    "webgpu": _ON_TARGET.format("webgpu"),
    "plot": """
figure = sh.plot.figure()
figure[0, 0].set(title="Eye", colorbar=True).image(sh.eye(8), cmap="magma")
figure.save("figure.png")
assert figure.to_numpy().std() > 0
""",
    "dask": f"""
{_ON_TARGET.format("dask")}
sh.save("a.zarr", sh.arange(4, device="dask"))
assert sh.to_dask(sh.load("a.zarr", device="dask")).sum().compute() == 6
""",
    "fpga": """
x = sh.parameter((8,), sh.uint8, name="x")
assert sh.compile([x], x + sh.shift(x, 1), target="fpga").report().clock_mhz > 0
""",
    "testing": """
from shoal.testing.__main__ import main
assert main(["reference", "-q", "-k", "scans"]) == 0
""",
}
_DRIVERS = {"opencl": ["pyopencl[pocl]"]}
_ADVICE = """
for extra, use in {uses!r}.items():
    try:
        exec(use)
    except (ImportError, sh.TargetUnavailableError) as error:
        assert f"shoal[{{extra}}]" in str(error), error
    else:
        raise AssertionError(f"{{extra}} worked, though it is not installed")
"""
# For an environment with no extra: each use must fail, and name the extra that it lacks.
WITHOUT_EXTRAS = "import shoal as sh\n" + _ADVICE.format(
    uses=USES | {"cuda": _ON_TARGET.format("cuda")}
)


def _run(*command: str | Path, folder: Path) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


def check() -> str:
    uv = shutil.which(os.environ.get("UV", "uv"))
    if uv is None:
        raise RuntimeError("this needs uv; run it with `make loads`")
    uv = os.path.abspath(uv)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _run(uv, "build", "--wheel", "--python", sys.executable, "-o", folder, ROOT, folder=folder)
        [wheel] = folder.glob("*.whl")

        def installed(environment: str, *arguments: str | Path) -> Path:
            venv = folder / f"with-{environment}"
            _run(uv, "venv", "--python", sys.executable, venv, folder=folder)
            _run(uv, "pip", "install", "--python", venv, *arguments, folder=folder)
            return venv / ("Scripts" if os.name == "nt" else "bin") / "python"

        _run(installed("nothing", wheel), "-c", WITHOUT_EXTRAS, folder=folder)
        installed("cuda", "--dry-run", f"{wheel}[cuda]")
        for extra, use in USES.items():
            python = installed(extra, f"{wheel}[{extra}]", *_DRIVERS.get(extra, []))
            _run(python, "-c", f"import shoal as sh\n{use}", folder=folder)
    return f"{', '.join(USES)} each work alone, and are named when missing; cuda resolves"
