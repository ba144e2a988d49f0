#!/usr/bin/env bash
# Installs, with apt-get, whichever of the programs and drivers that the tests run are missing.
set -euo pipefail

missing=()
for pair in ghdl:ghdl-llvm verilator:verilator gcc:gcc g++:g++ gfortran:gfortran; do
    command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
done
# GHDL's mcode back end starts a simulation ten times sooner, so most tests use it.
if command -v apt-get >/dev/null && [[ $HOSTTYPE == x86_64 ]]; then
    for program in ghdl-llvm ghdl-mcode; do
        command -v "$program" >/dev/null || missing+=("$program")
    done
fi
# Lavapipe is a Vulkan driver that runs on the CPU, so WebGPU needs no graphics card.
if [[ $OSTYPE == linux* ]]; then
    compgen -G '/usr/share/vulkan/icd.d/lvp_icd*.json' >/dev/null || missing+=(mesa-vulkan-drivers)
    compgen -G '/usr/lib*/libvulkan.so.1' >/dev/null || compgen -G '/usr/lib/*/libvulkan.so.1' >/dev/null ||
        missing+=(libvulkan1)
fi
[[ ${#missing[@]} -gt 0 ]] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "Some tests will fail until you install the equivalents of: ${missing[*]}" >&2
    exit 0
fi

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
[[ $EUID -eq 0 ]] || apt=(sudo "${apt[@]}")
echo "Installing ${missing[*]}"
"${apt[@]}" update
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
