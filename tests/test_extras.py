"""Each part of Shoal imports only what its extra installs. `make loads` installs and uses each."""

import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
PARTS = {
    "images": ("vision/files", "vision/decoding"),
    "cuda": ("targets/cuda/",),
    "opencl": ("targets/opencl/",),
    "webgpu": ("targets/webgpu/", "array/graphics/"),
    "plot": ("plot/",),
    "dask": ("targets/dask/", "targets/files/zarr", "array/dask_arrays"),
    "fpga": ("targets/fpga/",),
    "testing": ("testing/",),
}
MODULES_OF = {
    "pillow": ["PIL"],
    "dask": ["dask", "distributed"],
    "cupy-cuda13x": ["cupy", "cupyx", "cupy_backends"],
}
# Used only where the user has them already.
OPTIONAL = {
    "scipy": ("sparse/", "targets/host/fourier"),
    "matplotlib": ("plot/colours",),
    "IPython": ("plot/display",),
}
IMPORT = re.compile(r"^ *(?:from (\w+)[\w.]* import |import (\w+))|import_module\(f?\"(\w+)", re.M)


def modules_from(requirements):
    names = [re.match(r"[\w-]+", requirement)[0] for requirement in requirements]
    return {module for name in names for module in MODULES_OF.get(name, [name])}


def test_each_part_imports_only_what_its_extra_installs():
    extras, package = PROJECT["optional-dependencies"], ROOT / "src" / "shoal"
    assert extras.keys() == PARTS.keys()
    always = {"shoal", *sys.stdlib_module_names, *modules_from(PROJECT["dependencies"])}
    strays = []
    for file in package.rglob("*.py"):
        name = file.relative_to(package).as_posix()
        imported = {"".join(groups) for groups in IMPORT.findall(file.read_text(encoding="utf-8"))}
        allowed = {module for module, parts in OPTIONAL.items() if name.startswith(parts)}
        for extra, parts in PARTS.items():
            allowed |= modules_from(extras[extra]) if name.startswith(parts) else set()
        strays += [(name, module) for module in imported - always - allowed]
    assert strays == []
