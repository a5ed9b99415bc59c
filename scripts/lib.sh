# shellcheck shell=bash
# Shared by the scripts. Sourcing it moves to the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD

# Installs those of the named Debian packages that are missing, and says so.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "There is no apt here. If the build fails, install your distribution's equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing: ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Unpacks Debian's Prometheus for the tests. Installing it would start a server on this machine.
unpack_prometheus() {
  local folder=build/prometheus package
  if [[ -x $folder/usr/bin/promtool ]] || command -v promtool >/dev/null; then return; fi
  mkdir -p "$folder"
  # Newer releases keep promtool in a package of its own.
  for package in prometheus promtool; do
    [[ -x $folder/usr/bin/$package ]] || (cd "$folder" && apt-get download -qq "$package" &&
      dpkg-deb -x "$package"_*.deb . && rm "$package"_*.deb) >&2 || return
  done
}

# Makes an environment of conda-forge's packages, unless it is there.
need_environment() {
  local folder=$root/$1
  shift
  [[ -d $folder/bin ]] || micromamba create -q -y -p "$folder" -c conda-forge "$@" >&2
}

# Only `export --format parquet` uses Arrow, which Debian does not package, so a failure here stops nothing.
need_arrow() {
  local python
  for python in build/arrow/bin/python3 python3; do
    if $python -c 'import pyarrow.parquet' 2>/dev/null; then return; fi
  done
  if command -v micromamba >/dev/null; then
    need_environment build/arrow python pyarrow
  else
    need_packages python3-venv
    python3 -m venv build/arrow && build/arrow/bin/pip install -q pyarrow >&2
  fi || echo "Arrow could not be installed, so export --format parquet will ask for it." >&2
}

need_build_packages() {
  need_packages g++ cmake ninja-build protobuf-compiler libprotobuf-dev libspdlog-dev libfmt-dev libcli11-dev \
    libzstd-dev zlib1g-dev libdw-dev libelf-dev liblzma-dev libbz2-dev nlohmann-json3-dev libboost-dev libsqlite3-dev \
    libutfcpp-dev ocl-icd-opencl-dev
  command -v npm >/dev/null || need_packages nodejs npm
}

# Configures and builds. Arguments go to CMake.
build() {
  need_build_packages
  cmake --preset "${COLDTRACE_PRESET:-default}" --log-level=WARNING "$@" >/dev/null
  cmake --build build --parallel "$(nproc)" >&2
}

# Builds targets with a sanitizer's preset, under build/PRESET.
build_sanitized() {
  local preset=$1 version=22 flags=
  shift
  # Line numbers in a sanitizer's report cost a sixth of the build.
  [[ ${COLDTRACE_PRESET:-} != ci ]] || flags=-g0
  # Older ones cannot start TSan on some kernels.
  apt-cache show clang-$version >/dev/null 2>&1 || version=$(apt-cache depends clang | grep -oP 'Depends: clang-\K\d+')
  need_packages "clang-$version" "libclang-rt-$version-dev" "llvm-$version"
  CC=clang-$version CXX=clang++-$version cmake --preset "$preset" --log-level=WARNING \
    -DCOLDTRACE_BULK_FLAGS=$flags >/dev/null
  cmake --build "build/$preset" --parallel "$(nproc)" --target "$@" >&2
}

# Runs Python with pytest at hand. Debian's package is not seen by a pyenv or conda python3.
test_python() {
  local python=python3
  python3 -c 'import pytest' 2>/dev/null || python=/usr/bin/python3
  PYTHONPATH=$root/tests $python -B "$@"
}

build_with_tests() {
  need_packages catch2 python3-pytest binutils pocl-opencl-icd clpeak libjemalloc2 locales zstd dpkg-dev file iproute2 \
    fish zsh
  local browser
  for browser in chromium firefox-esr; do
    command -v $browser >/dev/null || ! apt-cache show $browser >/dev/null 2>&1 || need_packages $browser
  done
  build -DBUILD_TESTING=ON
  need_arrow
}

# Cross-builds under build/aarch64. Arguments go to CMake.
build_aarch64() {
  need_build_packages
  need_packages g++-aarch64-linux-gnu mmdebstrap
  # Debian's own packages for Arm, only unpacked: the libraries to link, and a system to run the tests in.
  local system=build/aarch64/root contents=(
    libprotobuf-dev libzstd-dev zlib1g-dev libdw-dev libelf-dev liblzma-dev libbz2-dev libsqlite3-dev catch2
    base-files base-passwd bash binutils coreutils dash grep libasan8 libc-bin libjemalloc2 linux-image-arm64 mount
    iproute2 kmod procps python3 python3-pytest sed util-linux)
  if [[ ! -d $system ]]; then
    rm -rf $system.part && mkdir -p $system.part
    # shellcheck source=/dev/null
    mmdebstrap --quiet --variant=extract --architectures=arm64 --include="${contents[*]}" \
      "$(source /etc/os-release && echo "$VERSION_CODENAME")" $system.part >&2
    rm -r $system.part/usr/include/*  # Its C library's would be mixed with the compiler's own.
    mv $system.part $system
  fi
  cmake --preset aarch64 --log-level=WARNING "$@" >/dev/null
  cmake --build build/aarch64 --parallel "$(nproc)" >&2
}
