"""OpenCL programs, live: on PoCL, and on NVIDIA's driver where there is a GPU."""
import ctypes.util
import re
import shutil
import statistics
import sys
from pathlib import Path

import pytest

from cases.case import causes, warnings
from harness import (COLDTRACE, HAZARDS, LIGHT, OF_THE_HOST, PRELOAD, RECORDINGS, TESTS, TREE, calls, events,
                     measurements, report, run, started, troubles)
from opencl.vendors import PROGRAMS, only_vendor
from services import attached

TRACE = "opencl.ctrace"


def select(name):
    if not PROGRAMS.exists() or name == "pocl" and not ctypes.util.find_library("pocl"):
        pytest.skip("needs OpenCL's headers and PoCL")
    return only_vendor(name, ".")


@pytest.fixture(params=["pocl", pytest.param("nvidia", marks=pytest.mark.gpu)])
def vendor(request):
    return select(request.param)


def trace(env, *command):
    Path(TRACE).unlink(missing_ok=True)
    result = run(*command, env={**env, **PRELOAD, "COLDTRACE_OUTPUT": TRACE})
    assert result.returncode == 0, result.stderr
    print(result.stdout, result.stderr)
    return report(TRACE), result.stdout


def booked_to(found, cause):
    return sum(share["ms"] for one in found["findings"] for share in one["causes"] if share["cause"] == cause)


@pytest.mark.parametrize("with_queue", [False, True])
def test_cuda_after_opencl(driver, with_queue):
    vendor = select("pocl" if driver else "nvidia")
    found, _ = trace({**vendor, **driver}, HAZARDS / "opencl_first", *["queue"] * with_queue)
    (process,) = found["trace"]["processes"]
    assert (process["launches"], process["kernels"]) == (100, 0 if with_queue else 100)
    lacks = {one["source"] for one in found["trace"]["unavailable"]} - OF_THE_HOST
    assert lacks == ({"cuda-times", "opencl-arguments"} if with_queue else set())


def test_cold_build_and_first_launch_are_itemised(vendor):
    found, output = trace(vendor, PROGRAMS / "loops", "healthy")
    own = measurements(output)
    (build,) = [one for one in warnings(found, "first-call") if causes(one)[0] == "host-compile"]
    assert build["site"]["file"].endswith("device.h") and not build["after_warmup"]
    assert build["fixes"][0]["id"] == "warm-up" and "work-group size" in build["remedy"]
    assert booked_to(found, "host-compile") == pytest.approx(own["build_ms"] + own["first_launch_ms"], rel=0.1)
    assert booked_to(found, "unknown") < own["build_ms"] / 20
    assert booked_to(found, "driver-init") > 0
    assert not re.search("cuda|CUDA", str([one["remedy"] for one in found["findings"]]))


def test_every_command_is_timed_on_the_hosts_clock(vendor):
    found, output = trace(vendor, PROGRAMS / "loops", "healthy")
    (process,) = found["trace"]["processes"]
    assert process["kernels"] == process["launches"] == measurements(output)["launches"] == found["steps"][0]["count"]
    assert (process["level"], process["dropped"]) == ("full", 0) and process["opencl"] != "unknown"
    work = {one["correlation"]: one for one in events(TRACE, "device")}
    for launch, wait in zip(calls(TRACE, "clEnqueueNDRangeKernel"), calls(TRACE, "clFinish")):
        kernel = work[launch["correlation"]]
        queued = kernel["start"] - kernel["before_start"] - kernel["before_submit"]
        assert launch["start"] - 1 <= queued <= launch["start"] + launch["ns"] and kernel["name"] == "relax"
        assert kernel["start"] + kernel["ns"] <= wait["start"] + wait["ns"] + 20_000


@pytest.mark.parametrize("mode", ["healthy", "varied"])
def test_healthy_loop_raises_no_warning(vendor, mode):
    """On a busy machine no loop is healthy, so a spike is allowed as far as the program's own clock bears it out."""
    found, output = trace(vendor, PROGRAMS / "loops", mode)
    alarms = [one for one in troubles(found) if one["severity"] != "info" and one["after_warmup"]]
    assert "warm_at_ms" in found["trace"]["processes"][0]
    assert sum(one["lost_ms"] for one in alarms) <= 1.25 * measurements(output)["lost_ms"]


def test_rebuilding_is_a_first_call_after_warm_up(vendor):
    found, _ = trace(vendor, PROGRAMS / "loops", "rebuilds")
    again = next(one for one in warnings(found, "first-call") if one["after_warmup"])
    assert causes(again)[0] == "host-compile" and again["count"] >= 4 and "build each program once" in again["remedy"]


def test_asking_for_a_programs_binary_is_part_of_its_build(vendor):
    found, _ = trace(vendor, PROGRAMS / "loops", "caches")
    (query,), (_, build) = calls(TRACE, "clGetProgramInfo"), calls(TRACE, "clBuildProgram")
    late = {"findings": [one for one in found["findings"] if one["after_warmup"]]}
    assert booked_to(late, "host-compile") == pytest.approx((build["ns"] + query["ns"]) / 1e6, rel=0.05)


def test_starting_the_driver_is_one_finding(vendor):
    found, _ = trace(vendor, PROGRAMS / "loops", "healthy")
    assert len([one for one in found["findings"] if causes(one)[0] == "driver-init"]) == 1


def names_the_preemptor(found):
    return any(causes(one)[0] == "preempted" and one.get("period", {}).get("ms") == pytest.approx(250, rel=0.02) and
               one.get("rival", {}).get("name") == "hog" for one in warnings(found, "spike"))


def test_periodic_preemptor_gets_its_period_and_cause(vendor):
    found, output = trace(vendor, PROGRAMS / "loops", "rival")
    if {"thread-counters", "host"} & {one["source"] for one in found["trace"]["unavailable"]}:
        pytest.skip("needs a kernel that shows its scheduler's counters")
    own = measurements(output)
    late = {"findings": [one for one in found["findings"] if one["after_warmup"]]}
    assert booked_to(late, "preempted") <= 1.1 * own["off_cpu_ms"]
    if own["rival_ms"] < 0.75 * own["stalled_ms"]:
        pytest.skip(f"by the program's clock, other work caused over a quarter of its stalls: {own}")
    assert names_the_preemptor(found)
    assert booked_to(late, "preempted") >= 0.9 * own["rival_ms"]


def assert_wakes_slowly(path, own_ms):
    """The program's own figure includes the stack that the agent takes after a pause."""
    found = report(path)
    (wake,) = [one for one in found["findings"] if one["kind"] == "idle-wake" and causes(one) == ["host-cold"]]
    ours = {span["start"]: span["ns"] for span in events(path, "span")}
    launches = calls(path, "clEnqueueNDRangeKernel")[-4:]
    stack_ms = statistics.median(ours[one["start"] + one["ns"]] for one in launches) / 1e6
    assert wake["wakes"][-1]["host_ms"] + stack_ms == pytest.approx(own_ms, rel=0.25)
    (pauses,) = warnings(found, "spike")  # A sleep that few steps have is a stall too.
    assert wake["idle_ms"] < 150 and causes(pauses)[0] == "host-blocked"


@pytest.mark.gpu
def test_slow_enqueue_after_a_pause():
    _, output = trace(select("nvidia"), PROGRAMS / "loops", "pauses")
    assert_wakes_slowly(TRACE, measurements(output)["enqueue_ms_after_1100000"])


def test_recordings_from_nvidias_driver():
    assert_wakes_slowly(RECORDINGS / "opencl-pauses.ctrace", own_ms=0.347)
    found = report(RECORDINGS / "opencl-rival.ctrace")
    assert names_the_preemptor(found)
    starts = [one for one in warnings(found, "first-call") if causes(one)[0] == "driver-init"]
    assert [(one["api"], one["fixes"][0]["id"]) for one in starts] == [("clGetPlatformIDs", "none")]


def test_program_sees_its_queues_and_events_unchanged(vendor):
    found, output = trace(vendor, PROGRAMS / "own_view")
    assert output == run(PROGRAMS / "own_view", env=vendor).stdout and len(output.splitlines()) == 23
    assert found["trace"]["processes"][0]["kernels"] == 7 and found["trace"]["dropped"] == 0
    transfers = [(one["api"], one["bytes"], bool(one["flags"] & 4), one["result"]) for one in events(TRACE, "call")
                 if re.match("clEnqueue[^N]", one["api"])]
    assert transfers == [("clEnqueueFillBuffer", 32, False, 0), ("clEnqueueReadBuffer", 64, True, 0),
                         ("clEnqueueWriteBufferRect", 16, False, 0), ("clEnqueueMapBuffer", 128, True, 0),
                         ("clEnqueueUnmapMemObject", 0, False, 0), ("clEnqueueReadBuffer", 0, False, 30)]
    assert len(events(TRACE, "device")) == 12


def test_program_that_opens_the_loader(vendor):
    _, output = trace(vendor, sys.executable, TESTS / "opencl/opens_loader.py")
    (read,) = calls(TRACE, "clEnqueueReadBuffer")
    assert (output, read["bytes"]) == ("hello\n", 6) and read["file"].endswith("opens_loader.py")
    assert [one["correlation"] for one in events(TRACE, "device")] == [read["correlation"]]


def test_plugin_that_links_the_loader_and_ends_in_a_call():
    script = "import ctypes, sys; assert ctypes.CDLL(sys.argv[1]).count_platforms(ctypes.byref(ctypes.c_uint())) == 0"
    trace(select("pocl"), sys.executable, "-c", script, PROGRAMS / "libplugin.so")
    assert len(calls(TRACE, "clGetPlatformIDs")) == 1


def test_level_light(vendor):
    found, output = trace({**vendor, **LIGHT}, PROGRAMS / "loops", "healthy")
    (process,) = found["trace"]["processes"]
    assert (process["level"], process["kernels"], process["launches"]) == ("light", 0, measurements(output)["launches"])


def test_attach():
    env = {**select("pocl"), **PRELOAD, "COLDTRACE_LEVEL": "off"}
    with started(PROGRAMS / "loops", "pauses", env=env) as program:
        while "dormant" not in run(COLDTRACE, "doctor", program.pid).stdout:
            assert program.poll() is None
        with attached(program.pid) as attachment:
            assert attachment.process.wait() == 0
    assert attachment.only_process()["launches"] > 0 and "level full" in attachment.unavailable()["device-times"]


def test_with_no_platform_it_stays_dormant():
    result = run(PROGRAMS / "loops", "healthy", env={**select("pocl"), **PRELOAD, "OCL_ICD_VENDORS": "/nonexistent"})
    assert result.stderr.endswith(": -1001\n") and "coldtrace" not in result.stderr
    assert not list(Path().glob("*.ctrace"))


def test_clpeak_prints_what_it_always_does():
    if not shutil.which("clpeak"):
        pytest.skip("needs clpeak")
    env, command = select("pocl"), ["clpeak", "--kernel-latency", "--use-event-timer"]
    found, output = trace(env, *command)
    assert re.sub(r"[\d.]+", "0", output) == re.sub(r"[\d.]+", "0", run(*command, env=env).stdout)
    (process,) = found["trace"]["processes"]
    assert "latency" in output and process["kernels"] == process["launches"] > 1000 and process["dropped"] == 0


def test_demo():
    """The demo prints nothing, so the times of its calls stand for its own timings."""
    found, _ = trace(select("pocl"), TREE / "bin/coldtrace-opencl-demo")
    gaps = [(launch["start"] / 1e6, (wait["start"] - launch["start"] - launch["ns"]) / 1e6)
            for launch, wait in zip(calls(TRACE, "clEnqueueNDRangeKernel"), calls(TRACE, "clFinish"))]
    sleeps = [(at, ms) for at, ms in gaps if ms >= 13]
    assert len(sleeps) >= 9 and booked_to(found, "host-blocked") <= 1.1 * sum(ms for _, ms in gaps)
    is_on_time = all(later - at == pytest.approx(250, rel=0.02) for (at, _), (later, _) in zip(sleeps, sleeps[1:]))
    if not is_on_time or max(ms for _, ms in sleeps) > 1.5 * 13:
        pytest.skip(f"other work moved or lengthened the demo's sleeps: {sleeps}")
    (spike,) = [one for one in warnings(found, "spike") if causes(one)[0] == "host-blocked"]
    assert spike["period"]["ms"] == pytest.approx(250, rel=0.02)
