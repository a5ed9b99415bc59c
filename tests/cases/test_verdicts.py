"""Every case gets its verdict: from its real recording anywhere, and live where there is a GPU."""
import importlib.util
import os
import sys
import time
from pathlib import Path

import pytest

from cases.case import causes, record, warnings
from cases.judging import check, live, replayed
from cases.verdicts import ALL, KEPT
from harness import (CASES, COLDTRACE, LIGHT, PRELOAD, RECORDINGS, calls, complaints, events, measurements, only_trace,
                     report, run, started, times_whole_graphs)
from privileges import Unavailable


@pytest.mark.parametrize("name", KEPT)
def test_recording(name):
    check(name, *replayed(name))


@pytest.mark.gpu
@pytest.mark.parametrize("name", ALL)
def test_live(name):
    try:
        check(name, *live(name), times_whole_graphs())
    except Unavailable as why:
        pytest.skip(str(why))


@pytest.mark.gpu
def test_the_remedy_for_preemption_works(tmp_path):
    cpu = str(min(os.sched_getaffinity(0)))
    before = record(["rival"], "before.ctrace", tmp_path, {"RIVAL_CPU": cpu}, ["taskset", "-c", cpu])
    idle = warnings(report("before.ctrace"), "spike")[0]["fixes"][0]["parameters"]["cpu"]
    after = record(["rival"], "after.ctrace", tmp_path, {"RIVAL_CPU": cpu, "LOOP_CPU": idle}, ["taskset", "-c", cpu])
    assert after["lost_ms"] < before["lost_ms"] / 5
    assert not any("period" in finding or causes(finding)[0] == "preempted"
                   for finding in warnings(report("after.ctrace"), "spike"))


@pytest.mark.gpu
def test_the_remedy_for_an_offset_works(tmp_path):
    before = record(["gather"], "before.ctrace", tmp_path)
    multiple = warnings(report("before.ctrace"), "misaligned")[0]["fixes"][0]["parameters"]["bytes"]
    after = record(["gather", "plain", multiple], "after.ctrace", tmp_path)
    assert before["slowdown_16"] > 1.5 and all(after[f"slowdown_{offset}"] < 1.05 for offset in (16, 32, 64))
    assert "misaligned" not in [finding["kind"] for finding in report("after.ctrace")["findings"]]


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["A4-view", "A4-columns"])
def test_the_remedy_for_a_fallback_works(name, tmp_path):
    if importlib.util.find_spec("triton") is None:
        pytest.skip("needs PyTorch and Triton")
    (finding,) = warnings(report(RECORDINGS / f"{name}.ctrace"), "misaligned")
    given = finding["fixes"][0]["parameters"]
    multiple = given.get("elements") or str(int(given["bytes"]) // 2)  # of half precision
    after = record([*ALL[name].command, multiple], "after.ctrace", tmp_path)
    assert after["odd_ms"] < 1.25 * after["aligned_ms"]
    assert warnings(report("after.ctrace"), "misaligned") == []


@pytest.mark.gpu
@pytest.mark.parametrize("env", [{}, LIGHT], ids=["full", "light"])
def test_every_kind_of_memory_and_arguments_at_the_edge_of_it(env, tmp_path):
    own = record(["memory_kinds"], "live.ctrace", tmp_path, env)
    assert own == measurements(run(CASES / "memory_kinds").stdout)
    assert {start for call in events("live.ctrace", "call") for start in call["pointer_starts"]} == {
        offset for kind, offset in own.items() if not kind.startswith("result_")}


@pytest.mark.gpu
@pytest.mark.parametrize("command", [["launch_forms"], ["launch_forms", "driver-first"], ["launch_forms_shared"]])
@pytest.mark.parametrize("env", [{}, LIGHT], ids=["full", "light"])
def test_every_form_of_launch(command, env, tmp_path):
    own = record(command, "live.ctrace", tmp_path, env)
    assert own == measurements(run(CASES / command[0], *command[1:]).stdout)
    (process,) = report("live.ctrace")["trace"]["processes"]
    assert process["launches"] == own["kernels"] + own["graph_kernels"] / own["graphs"]
    assert (process["kernels"], process["graphs"]) == ((0, 0) if env else (own["kernels"], own["graphs"]))
    with_pointer = [call for call in events("live.ctrace", "call") if call["pointers"] in ([[0, 0, 4]], [[1, 8, 4]])]
    assert len(with_pointer) == own["kernels"]


@pytest.mark.gpu
@pytest.mark.parametrize("mode", ["malloc", "launch"])
@pytest.mark.parametrize("env", [{}, LIGHT], ids=["full", "light"])
def test_offset_in_a_stripped_program_leads_to_the_line(mode, env, tmp_path):
    run("strip", "-o", "stripped", CASES / "first_call")
    own = record([tmp_path / "stripped", mode], "live.ctrace", tmp_path, env)
    site = report("live.ctrace")["findings"][0]["site"]
    assert site["file"].endswith("stripped") and "line" not in site
    lines = run("addr2line", "--inlines", "--functions", "-e", CASES / "first_call", hex(site["offset"])).stdout
    # A launch goes through a stub that the compiler writes, unless it is inlined.
    assert f"first_call.cu:{own['line']:.0f}" in lines or mode == "launch" and "__device_stub__Z7nothingv" in lines


@pytest.mark.gpu
def test_graph_nodes():
    own = measurements(run(COLDTRACE, "record", "--graph-nodes", CASES / "launch_forms").stdout)
    assert report(".")["trace"]["processes"][0]["kernels"] == own["kernels"] + own["graph_kernels"]


@pytest.mark.gpu
@pytest.mark.parametrize("flags", [[], ["--graph-nodes"]], ids=["whole", "nodes"])
def test_graph_after_a_copy_and_a_flush(flags):
    spoil_freed_memory = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=90"}
    result = run(COLDTRACE, "record", *flags, CASES / "copy_then_graph", env=spoil_freed_memory)
    assert result.returncode == 0, result.stderr
    (process,) = report(".")["trace"]["processes"]
    timed = process["kernels" if flags or not times_whole_graphs() else "graphs"]
    assert (timed, process["dropped"]) == (measurements(result.stdout)["graphs"], 0)


@pytest.mark.gpu
@pytest.mark.parametrize("module, script", [
    ("torch", "torch_model"), ("triton", "triton_add"), ("cupy", "cupy_add"), ("jax", "jax_add")])
def test_framework(module, script):
    if importlib.util.find_spec(module) is None:
        pytest.skip(f"needs {module}")
    command = [sys.executable, Path(__file__).with_name(f"{script}.py")]
    env = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    light_env = {**env, **PRELOAD, **LIGHT, "COLDTRACE_OUTPUT": "light.trace"}
    with started(*command, "--count", env=env) as plain, started(*command, env=light_env) as light:
        traced = run(*command, env={**env, **PRELOAD})
        own = measurements(plain.communicate()[0])
        assert measurements(light.communicate()[0])["result"] == own["result"]
    assert report("light.trace")["trace"]["processes"][0]["launches"] == own["kernels"]
    assert (traced.returncode, complaints(traced)) == (0, [])
    assert measurements(traced.stdout)["result"] == own["result"]
    result = report(".")
    (process,) = result["trace"]["processes"]
    assert result["trace"]["complete"] and process["script"] == f"{script}.py"
    assert (process["kernels"], process["dropped"]) == (own["kernels"], 0)


@pytest.mark.gpu
def test_sigkill():
    with started(CASES / "hang", env=PRELOAD) as program:
        assert program.stdout.readline() == "waiting\n"
        time.sleep(0.5)
        program.kill()
        assert "In flight: cudaDeviceSynchronize" in program.stderr.read()
    trace = report(".")["trace"]
    assert trace["processes"][0]["launches"] == 101
    assert not trace["complete"] and [call["api"] for call in trace["in_flight"]] == ["cudaDeviceSynchronize"]
    assert len(calls(only_trace(), "cudaStreamSynchronize")) == 100
