"""Runs coldtrace as a user would. COLDTRACE_TREE names the build or install tree to test, and
COLDTRACE_CUPTI the CUPTI for the tests on a GPU."""
import contextlib
import ctypes
import functools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parent
TREE = Path(os.environ.get("COLDTRACE_TREE", TESTS.parent / "build")).resolve()
COLDTRACE = TREE / "bin/coldtrace"
AGENT = TREE / "lib/libcoldtrace.so"
CASES = TREE / "testing/cases"
HAZARDS = TREE / "testing/hazards"
RECORDINGS = TESTS / "recordings"

PRELOAD = {"LD_PRELOAD": str(AGENT)}
LIGHT = {"COLDTRACE_LEVEL": "light"}
STANDIN = {"LD_LIBRARY_PATH": str(TREE / "testing/standin"), "COLDTRACE_CUPTI": ""}
TIMEOUT = int(os.environ.get("COLDTRACE_TEST_TIMEOUT", 180))  # in seconds
IS_SANITIZED = bool(os.environ.get("COLDTRACE_SANITIZE"))

# Sources that depend on the rights and the kernel that the tests happen to run with.
OF_THE_HOST = {"context-switches", "rivals", "thread-counters", "cpu-quota", "host"}


@functools.cache
def has_gpu():
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    probe = "import ctypes; exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    return subprocess.run([sys.executable, "-c", probe]).returncode == 0


@functools.cache
def cupti_version():
    """Of the real one, as cuptiGetVersion counts: 24 is 12.6, and 130001 is 13.0 update 1."""
    found = re.search(r"CUPTI API (\d+)", run(COLDTRACE, "doctor").stdout)
    return int(found[1]) if found else 0


def times_whole_graphs():
    return cupti_version() >= 24


def find_nsys():
    """Nsight Compute ships a copy too."""
    return shutil.which("nsys") or next(Path("/opt/nvidia").glob("nsight-*/*/**/target-linux-x64/nsys"), None)


def find_python(version):
    """COLDTRACE_PYTHONS names more folders to look in."""
    if version == "{}.{}".format(*sys.version_info):
        return sys.executable
    path = shutil.which(f"python{version}", path=os.environ.get("COLDTRACE_PYTHONS", "") + os.pathsep + os.defpath)
    if path is None:
        import pytest  # The scripts that share this file run without it.
        pytest.skip(f"needs Python {version}")
    return path


def _options(command, env):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("COLDTRACE_")
                 or name == "COLDTRACE_CUPTI"}
    return dict(args=[str(word) for word in command], env={**inherited, **(env or {})}, text=True, errors="replace",
                stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def run(*command, env=None, timeout=None, **more):
    return subprocess.run(**{**_options(command, env), **more}, stdin=subprocess.DEVNULL, timeout=timeout or TIMEOUT)


@contextlib.contextmanager
def started(*command, env=None, **more):
    with subprocess.Popen(**{**_options(command, env), **more}, stdin=subprocess.PIPE,
                          start_new_session=True) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not (outcome := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return outcome


def private_kilobytes(pid):
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def seconds_and_megabytes(*command, env=None):
    # Through a small parent, since a child's peak starts at its parent's.
    measure = """if True:
        import resource, subprocess, sys, time
        start = time.perf_counter()
        subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
        print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""
    return tuple(map(float, subprocess.check_output([sys.executable, "-c", measure, *command], env=env).split()))


def report(*arguments):
    result = run(COLDTRACE, "report", "--json", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def troubles(found):
    """A report's findings but for the bottleneck, which every loop has."""
    return [finding for finding in found["findings"] if finding["kind"] != "bottleneck"]


def events(path, kind):
    lines = run(TREE / "testing/dump_trace", path).stdout.splitlines()
    return [event for event in map(json.loads, lines) if event["type"] == kind]


def calls(path, api):
    return [call for call in events(path, "call") if call["api"] == api]


def only_trace(folder="."):
    (path,) = Path(folder).glob("*.ctrace")
    return path


def measurements(output):
    """The name=value lines that a case program prints about itself."""
    return {name: float(value) for name, _, value in (line.partition("=") for line in output.splitlines()) if value}


def complaints(result):
    return [line for line in result.stderr.splitlines() if line.startswith("coldtrace: ")]
