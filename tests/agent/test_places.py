"""Places, and the evidence for stalls that hold no call."""
import shutil
import sys
from pathlib import Path

import pytest

from harness import (AGENT, COLDTRACE, HAZARDS, LIGHT, TIMEOUT, PRELOAD, calls, complaints, events, find_python,
                     measurements, only_trace, report, run, started, wait_until)

RAN, SLEPT, LIBRARY_LOAD, STACK_GROWTH = range(10, 14)


def spans(kind):
    return [span for span in events(only_trace(), "span") if span["kind"] == kind]


@pytest.mark.parametrize("version", ["3.10", "3.11", "3.12", "3.13", "3.14"])
@pytest.mark.parametrize("level", [{}, LIGHT], ids=["full", "light"])
def test_python_lines(driver, version, level):
    shutil.copy(Path(__file__).with_name("python_program.py"), "программа.py")
    with started(find_python(version), "-u", "программа.py", env={**driver, **PRELOAD, **level}) as program:
        lines = {}
        while "sleep" not in lines:
            lines |= measurements(next(program.stdout))
        wait_until(lambda: any(Path().glob("*.ctrace")))
        wait_until(lambda: lines["sleep"] in [span["line"] for span in spans(SLEPT)])
        _, errors = program.communicate(timeout=TIMEOUT)
    assert program.returncode == 0 and "coldtrace: " not in errors
    for name, api, function in [
            ("context", "cuDevicePrimaryCtxRetain", "<module>"), ("allocation", "cuMemAlloc", "größe"),
            ("free", "cuMemFree", "<module>"), ("wait", "cuCtxSynchronize", "wait_on_thread")]:
        (call,) = calls(only_trace(), api)
        assert (Path(call["file"]).name, call["function"], call["line"]) == ("программа.py", function, lines[name])
    assert calls(only_trace(), "cuMemFree")[0]["via"][-1] == "torch/memory.py"


@pytest.mark.parametrize("version", ["3.10", "3.11", "3.12", "3.13", "3.14"])
def test_python_collections(standin, version):
    result = run(find_python(version), Path(__file__).with_name("python_heap.py"), env={**standin, **PRELOAD})
    assert (result.returncode, complaints(result)) == (0, [])
    finding = next(one for one in report(only_trace())["findings"] if one["causes"][0]["cause"] == "python-gc")
    assert finding["causes"][0]["basis"] == "measured" and finding["site"]["function"] == "loop"


def test_a_collection_has_its_line_on_a_thread_that_makes_no_call(standin):
    Path("tidy.py").write_text("""import ctypes, gc, threading, time
driver = ctypes.CDLL('libcuda.so.1')
driver.cuInit(0)
heap = [[index] for index in range(1000000)]
def tidy_up():
    gc.collect()
for _ in range(5):
    time.sleep(0.1)
    driver.cuCtxSynchronize()
    thread = threading.Thread(target=tidy_up)
    thread.start()
    thread.join()
""")
    run(sys.executable, "tidy.py", env={**standin, **PRELOAD})
    assert ("tidy_up", 6) in [(sample["function"], sample["line"]) for sample in events(only_trace(), "sample")]


def test_a_lambda_goes_by_the_function_that_holds_it(standin):
    code = "import ctypes\ndef start():\n    (lambda: ctypes.CDLL('libcuda.so.1').cuInit(0))()\nstart()\n"
    Path("program.py").write_text(code)
    run(sys.executable, "program.py", env={**standin, **PRELOAD})
    (call,) = calls(only_trace(), "cuInit")
    assert (call["function"], call["line"]) == ("start", 3)


def test_a_line_far_down_a_long_script(standin):
    padding = "len(str(dict(first=1, second=[2, 3], third=(4, 5))))\n" * 2000
    Path("long.py").write_text(f"import ctypes\n{padding}ctypes.CDLL('libcuda.so.1').cuInit(0)\n")
    run(sys.executable, "long.py", env={**standin, **PRELOAD})
    assert calls(only_trace(), "cuInit")[0]["line"] == 2002


@pytest.mark.parametrize("typed_in", [True, False])
def test_code_from_a_string_is_a_place_only_if_the_program_is(standin, typed_in):
    code = "import ctypes\ndef launcher():\n    ctypes.CDLL('libcuda.so.1').cuInit(0)\n"
    Path("made.py").write_text(f"import threading\nexec({code!r})\nthreading.Thread(target=launcher).start()\n")
    run(sys.executable, *(["-c", code + "launcher()"] if typed_in else ["made.py"]), env={**standin, **PRELOAD})
    assert calls(only_trace(), "cuInit")[0]["file"] == ("<string>" if typed_in else "")


def test_an_installed_program_is_its_own_code(standin):
    folder = Path("site-packages/server")
    folder.mkdir(parents=True)
    program = shutil.copy(Path(__file__).with_name("python_program.py"), folder)
    lines = measurements(run(sys.executable, Path(program).resolve(), env={**standin, **PRELOAD}).stdout)
    assert calls(only_trace(), "cuMemFree")[0]["line"] == lines["free"]


def test_samples_of_a_busy_interpreter_reach_the_programs_line(standin):
    Path("busy.py").write_text("""
import argparse, ast, ctypes, inspect, time
tree = ast.parse(inspect.getsource(argparse))
ctypes.CDLL("libcuda.so.1").cuInit(0)
end = time.monotonic() + 4
while time.monotonic() < end:
    ast.unparse(tree)
""")
    assert run(sys.executable, "busy.py", env={**standin, **PRELOAD}).returncode == 0
    placed = [span["file"].endswith("busy.py") for span in spans(RAN) + spans(SLEPT) if span["via"]]
    assert sum(placed) > 2 * len(placed) / 3  # One walk of such a stack gets there in three of ten.


def test_a_stripped_program_gives_an_offset(standin):
    run("strip", "-o", "stripped", HAZARDS / "links_driver")
    result = run("./stripped", env={**standin, **PRELOAD})
    site = report(".")["findings"][0]["site"]
    assert set(site) == {"file", "offset"} and f"stripped+{site['offset']:#x}" in result.stderr
    assert "links_driver.cc" in run("addr2line", "-e", HAZARDS / "links_driver", hex(site["offset"])).stdout


@pytest.mark.parametrize("level", [{}, LIGHT], ids=["full", "light"])
def test_stalls_with_no_call_in_them(standin, level):
    result = run(HAZARDS / "loads_late", HAZARDS / "libslow_plugin.so", env={**standin, **PRELOAD, **level})
    assert result.returncode == 0, result.stderr
    late = {finding["causes"][0]["cause"]: finding for finding in report(".")["findings"]
            if finding["kind"] == "first-call" and finding["after_warmup"]}
    assert late["library-init"]["library"] == "libslow_plugin.so" and late["library-init"]["lost_ms"] >= 60
    assert "host-compile" in late and spans(RAN) + spans(SLEPT)
    assert [span["subject"] for span in spans(STACK_GROWTH)] == [32768]
    assert run(COLDTRACE, "check", ".").returncode == 1


def test_sleep_is_neither_loading_nor_compiling(standin):
    assert run(HAZARDS / "idles_then_loads", env={**standin, **PRELOAD}).returncode == 0
    assert spans(LIBRARY_LOAD) == [] and spans(RAN) == []
    assert [finding["title"] for finding in report(".")["findings"]
            if finding["kind"] == "first-call" and finding["after_warmup"] and finding["lost_ms"] > 150] == []


def test_loaded_late_it_leaves_the_environment_alone(standin):
    result = run(HAZARDS / "reads_environment", env={**standin, "CUDA_INJECTION64_PATH": str(AGENT)})
    assert result.returncode == 0, result.stderr


def test_persistence_mode_is_named_when_it_is_off(standin):
    assert "nvidia-smi -pm 1" in " ".join(run(COLDTRACE, "record", HAZARDS / "steady", env=standin).stderr.split())
    assert report(".")["trace"]["processes"][0]["persistence"] == "off"


def test_a_dataset_that_waits_is_input_and_not_idle(standin):
    loader = Path("site-packages/torch/utils/data/_utils/fetch.py")
    loader.parent.mkdir(parents=True)
    loader.write_text("def fetch(dataset, index):\n    return dataset(index)\n")
    Path("train.py").write_text(f"""import ctypes, runpy, time
fetch = runpy.run_path({str(loader.resolve())!r})["fetch"]
driver = ctypes.CDLL("libcuda.so.1")
driver.cuInit(0)
kernel = ctypes.c_void_p()
driver.cuModuleGetFunction(ctypes.byref(kernel), None, b"work")
def read_from_storage(index):
    time.sleep(0.02)
for step in range(100):
    fetch(read_from_storage, step)
    driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, (ctypes.c_void_p * 1)(ctypes.addressof(kernel)), None)
    driver.cuStreamSynchronize(None)
""")
    assert run(sys.executable, "train.py", env={**standin, **PRELOAD}).returncode == 0
    (steps,) = report(only_trace())["steps"]
    assert steps["budget"][0]["category"] == "input" and steps["idle_share"] < 0.1
