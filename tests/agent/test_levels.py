"""Level light, stepping down to it, and sharing CUPTI."""
import importlib.util
import shutil
import sys
from pathlib import Path

import pytest

from harness import (CASES, HAZARDS, LIGHT, OF_THE_HOST, PRELOAD, TESTS, TREE, calls, complaints, find_nsys,
                     measurements, only_trace, report, run, started)


def only_process():
    trace = report(".")["trace"]
    (process,) = trace["processes"]
    assert trace["complete"] and process["events"] == process["emitted"]
    return process, {entry["source"]: entry["reason"] for entry in trace["unavailable"]
                     if entry["source"] not in OF_THE_HOST}


def test_light_never_loads_cupti(driver):
    with started(HAZARDS / "pauses", 1, env={**driver, **PRELOAD, **LIGHT}) as program:
        assert program.stdout.readline() == "paused\n"
        assert "libcupti" not in Path(f"/proc/{program.pid}/maps").read_text()
        assert "Level full would add" in program.communicate()[1]
    assert {call["subject"] for call in calls(only_trace(), "cuLaunchKernel")} == {"work"}


def test_prefers_the_cupti_that_pip_installed(standin):
    packages = Path("site-packages").resolve()
    for folder, library in ("extension", "libcuda.so.1"), ("nvidia/cu13/lib", "libcupti.so.13"):
        (packages / folder).mkdir(parents=True)
        shutil.copy(TREE / "testing/standin" / library, packages / folder)
    search_path = f"{packages}/extension:{standin['LD_LIBRARY_PATH']}"
    with started(HAZARDS / "pauses", 1, env={**PRELOAD, "LD_LIBRARY_PATH": search_path}) as program:
        assert program.stdout.readline() == "paused\n"
        assert f"{packages}/nvidia/cu13/lib/libcupti" in Path(f"/proc/{program.pid}/maps").read_text()
        program.communicate()
    assert only_process()[0]["kernels"] == 11


@pytest.mark.native
def test_old_driver_with_no_cubin_loses_only_arguments(standin):
    # An old driver comes with NVML too, which the collector looks for in any run of over 300 ms.
    search_path = f"{TREE}/testing/standin/old:{standin['LD_LIBRARY_PATH']}"
    result = run(HAZARDS / "steady", env={"LD_LIBRARY_PATH": search_path, **PRELOAD, **LIGHT})
    process, unavailable = only_process()
    assert (result.returncode, process["launches"], report(".")["steps"][0]["count"]) == (0, 100, 100)
    assert set(unavailable) == {"device-times", "kernel-arguments"}


@pytest.mark.parametrize("env, why", [
    ({"COLDTRACE_CUPTI": "/none"}, "not found"), ({"STANDIN_CUPTI_VERSION": "18"}, "too old")])
def test_steps_down(standin, env, why):
    result = run(HAZARDS / "steady", env={**standin, **PRELOAD, **env})
    process, unavailable = only_process()
    assert (result.returncode, len(complaints(result)), process["level"], process["launches"]) == (0, 1, "light", 100)
    assert why in unavailable["device-times"]


@pytest.mark.parametrize("when, kernels", [("first", 0), ("later", 100), ("dlsym", 100)])
def test_hands_cupti_over(driver, when, kernels):
    result = run(HAZARDS / "profiles_itself", when, env={**driver, **PRELOAD})
    assert result.returncode == 0, result.stderr
    process, unavailable = only_process()
    assert (process["level"], process["launches"], process["kernels"]) == ("light", 300, kernels)
    assert "profiler" in unavailable["device-times"]


@pytest.mark.gpu
@pytest.mark.parametrize("module, profiler", [("torch", "torch"), ("triton", "proton"), ("jax", "jax")])
def test_framework_profilers_see_every_kernel(module, profiler):
    if importlib.util.find_spec(module) is None:
        pytest.skip(f"needs {module}")
    command = [sys.executable, TESTS / "cases/own_profiler.py", profiler]
    with started(*command) as plain:
        traced = run(*command, env=PRELOAD)
        own = measurements(plain.communicate()[0])
    assert traced.returncode == 0, traced.stderr
    assert measurements(traced.stdout) == own and own["kernels"] >= 200
    process, unavailable = only_process()
    assert process["launches"] >= 300 and "profiler" in unavailable["device-times"]


@pytest.mark.gpu
def test_under_nsys():
    if find_nsys() is None:
        pytest.skip("needs nsys")
    result = run(find_nsys(), "profile", "-t", "cuda", "-s", "none", "-e", f"LD_PRELOAD={PRELOAD['LD_PRELOAD']}",
                 CASES / "healthy_loop", "plain", 1000)
    assert "steps=1000" in result.stdout
    process, unavailable = only_process()
    assert process["launches"] == 2000 and "another profiler" in unavailable["device-times"]


@pytest.mark.gpu
def test_cupti_12():
    triton = importlib.util.find_spec("triton")
    copy = triton and next(Path(triton.origin).parent.glob("**/libcupti.so.12"), None)
    if not copy:
        pytest.skip("needs the CUPTI 12 that Triton ships")
    result = run(HAZARDS / "steady", env={**PRELOAD, "COLDTRACE_CUPTI": str(copy)})
    process, unavailable = only_process()
    assert (result.returncode, process["launches"]) == (0, 100)
    assert (process["level"], process["kernels"], unavailable) == ("full", 100, {})
