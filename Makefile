# Each target does its own set-up. A fresh machine needs only python3 and make,
# and for the tests the programs that `make system-packages` installs.

PYTHON ?= python3
# As in `make demo IMAGE=photo.jpg` and `make test ARGS="-k shift"`; never from the environment.
IMAGE :=
TARGET :=
ARGS :=
BIN := .venv/bin
TYPED := $(wildcard src examples tools benchmarks)

ifeq ($(shell uv --version 2>/dev/null),)
UV := .tools/bin/uv
BOOTSTRAP := $(UV)
else
UV := uv
endif
# The packaging test runs it too.
export UV

# The tests start hundreds of interpreters, each of which would compile Shoal and SciPy afresh.
unexport PYTHONDONTWRITEBYTECODE

# --inexact leaves alone whatever else is installed in .venv.
SYNC := $(UV) sync --locked --inexact --extra images

SANITIZE := compute-sanitizer --error-exitcode 1 --report-api-errors no --tool
SCHEDULES_ON_CUDA := $(BIN)/python -m pytest --targets cuda -k cuda tests/targets/gpu/test_schedules.py

.PHONY: demo bench loads fuzz test test-gpu lint docs setup system-packages

demo: $(BOOTSTRAP)
	$(SYNC) --no-dev $(addprefix --extra ,$(filter cuda opencl webgpu,$(firstword $(subst :, ,$(TARGET)))))
	$(BIN)/shoal demo $(if $(IMAGE),"$(IMAGE)") $(if $(TARGET),--target "$(TARGET)")

# Torch is several GB, so it is not locked. It is timed if it is installed; the report says how.
bench: $(BOOTSTRAP)
	$(SYNC) --no-dev --group bench --extra dask
	$(BIN)/python -m benchmarks $(ARGS)

# What is too long or too large for the tests. `make loads ARGS=long_programs` runs one.
loads: setup
	$(BIN)/python -m benchmarks.loads $(ARGS)

# As in `make fuzz ARGS="--minutes 60 --seed 1 --targets cpu,opencl --jobs 4"`.
fuzz: setup system-packages
	PYTHONPATH=tests $(BIN)/python -m fuzz $(ARGS)

test: setup system-packages
	$(BIN)/pytest -n auto --dist worksteal -ra $(ARGS)

# All that CI cannot run. It needs an NVIDIA GPU, its OpenCL driver, and compute-sanitizer.
test-gpu: $(BOOTSTRAP)
	$(SYNC) --extra cuda --extra opencl
	$(BIN)/python -c "import shoal as sh; t = sh.target('opencl'); assert not t.is_emulated, t"
	$(BIN)/pytest -n 4 -ra --targets cuda,opencl $(ARGS)
	$(SANITIZE) memcheck $(SCHEDULES_ON_CUDA)
	$(SANITIZE) racecheck $(SCHEDULES_ON_CUDA)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict $(TYPED)
	$(BIN)/lint-imports

docs: setup
	$(BIN)/python tools/build_reference.py

setup: $(BOOTSTRAP)
	$(SYNC)

system-packages:
	tools/install_system_packages.sh

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet uv
