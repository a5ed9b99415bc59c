"""What scripts/package makes, installed as users install it.

COLDTRACE_PACKAGES names the folder of packages, and COLDTRACE_OLD_ROOT a root file system of Debian 11.
"""
import importlib.util
import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from harness import TESTS, report, run
from privileges import own_namespaces

SOURCE = TESTS.parent
MARKED = TESTS / "python/marked_program.py"
OUTSIDE = {"PYTHONPATH": "", "COLDTRACE_CUPTI": ""}


def folder_in(variable):
    return Path(os.environ.get(variable) or pytest.skip(f"needs {variable}")).resolve()


def package(pattern):
    return next(folder_in("COLDTRACE_PACKAGES").glob(pattern))


def succeed(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(*what, **options):
    """Into a new environment. Returns its bin/."""
    succeed(sys.executable, "-m", "venv", "my env")
    succeed("my env/bin/python", "-m", "pip", "install", "--quiet", *what, **options)
    return Path("my env/bin").resolve()


def assert_records_python(folder, standin):
    env = {**OUTSIDE, **standin, "PATH": str(folder)}
    assert succeed(folder / "coldtrace", "record", "--", "python", MARKED, env=env) == "done\n"
    steps = succeed(folder / "python", "-c", "import coldtrace; print(coldtrace.report('.')['steps'][0]['count'])",
                    env=OUTSIDE)
    assert steps == "200\n"
    assert succeed(folder / "coldtrace", "--agent-path") == f"{folder.parent}/lib/libcoldtrace.so\n"


def test_wheel(standin):
    assert_records_python(install("--no-index", package("*manylinux_2_28_*.whl")), standin)


def test_git_url(standin):
    folder_in("COLDTRACE_PACKAGES")  # It compiles everything, so it runs only with the other packaging tests.
    # The build backend is the one that scripts/package installed, so that the test needs no network.
    backend = next((SOURCE / "build/toolchain/lib").glob("python*/site-packages"))
    folder = install("--no-build-isolation", f"git+file://{SOURCE}", env={"PYTHONPATH": str(backend)}, timeout=1800)
    assert_records_python(folder, standin)


@pytest.mark.gpu
def test_wheel_finds_the_cupti_of_pytorch():
    torch = importlib.util.find_spec("torch") or pytest.skip("needs PyTorch")
    folder = install("--no-index", package("*.whl"))
    (packages,) = folder.parent.glob("lib/python*/site-packages")
    (packages / "torch.pth").write_text(f"{Path(torch.origin).parents[1]}\n")
    env = {**OUTSIDE, "PATH": str(folder), "LD_LIBRARY_PATH": "", "CUDA_HOME": "", "CUDA_PATH": ""}
    output = succeed(folder / "coldtrace", "record", "--", "python", TESTS / "packages/torch_steps.py", env=env)
    found = json.loads(succeed(folder / "coldtrace", "report", "--json", "."))
    (process,) = found["trace"]["processes"]
    assert process["level"] == "full" and process["kernels"] >= 100
    assert [(one["source"], one["count"]) for one in found["steps"]] == [("marker", 100)]
    assert re.fullmatch(r"\S+-packages/\S+/libcupti\S+\n", output)


@pytest.fixture(scope="module")
def old_programs(tmp_path_factory):
    """The stand-in driver and its programs, built for an old glibc too."""
    folder_in("COLDTRACE_OLD_ROOT")
    tree = tmp_path_factory.mktemp("old")
    succeed("cmake", "-S", SOURCE, "-B", tree, "-G", "Ninja", "--toolchain", SOURCE / "cmake/Portable.cmake",
            "-DCMAKE_CXX_FLAGS=-static-libstdc++")
    succeed("cmake", "--build", tree, "--target", "standin_cupti", "standin_nvml", "steady", "hammers",
            "napping_plugin")
    return tree / "testing"


IN_OLD_ROOT = """
mount -t tmpfs none changes && mkdir changes/upper changes/work
mount -t overlay -o lowerdir="$0",upperdir=changes/upper,workdir=changes/work none root
mkdir root/work && mount --bind work root/work && mount --rbind /dev root/dev && mount --rbind /proc root/proc
exec chroot root sh -ec "cd /work; $1"
"""
USE = """
ldd --version
export LD_LIBRARY_PATH=/work/standin
LD_PRELOAD=$(coldtrace --agent-path) COLDTRACE_OUTPUT=preloaded.ctrace hazards/steady
mkfifo output
hazards/hammers hazards/libnapping_plugin.so sleep >output &
trap 'kill $!' EXIT
exec <output
read ready
coldtrace attach $! --inject --duration 200ms -o injected.ctrace
trap - EXIT
kill $!
wait $!
coldtrace view --no-open preloaded.ctrace -o page.html
"""


@pytest.mark.parametrize("pattern, installing", [
    ("*.deb", "dpkg -i *.deb"), ("*.tar.gz", "tar xf *.tar.gz; PATH=$(echo $PWD/coldtrace*/bin):$PATH")])
def test_on_debian_11(old_programs, pattern, installing):
    shutil.copytree(old_programs, "work")
    shutil.copy(package(pattern), "work")
    os.mkdir("changes")
    os.mkdir("root")
    output = succeed(*own_namespaces("--mount"), "sh", "-ec", IN_OLD_ROOT, folder_in("COLDTRACE_OLD_ROOT"),
                     installing + USE, env=OUTSIDE)
    assert " 2.31\n" in output
    assert report("work/preloaded.ctrace")["trace"]["processes"][0]["kernels"] == 100
    assert report("work/injected.ctrace")["trace"]["processes"][0]["level"] == "full"
