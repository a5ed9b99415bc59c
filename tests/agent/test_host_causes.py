"""Real preemptors, sleeps, faults and quotas around the stand-in driver.

A busy machine adds true stalls of its own, so these look for their own cause, and take any time from the program.
"""
import os
import re
import tempfile
import time
from pathlib import Path

import pytest

from harness import (COLDTRACE, HAZARDS, PRELOAD, RECORDINGS, TESTS, calls, events, measurements, report, run, started,
                     wait_until)
from hazards import DEBUG, private_collector_of, resume
from privileges import WAYS, Unavailable, can_run, cpu_quota, own_namespaces

TROUBLES = {"sleep": "host-blocked", "child": "child-process", "work": "host-busy", "faults": "page-faults",
            "huge": "page-faults", "rival": "preempted"}
OF_THE_MACHINE = {"preempted", "interrupts", "cpu-quota", "tracer", "unknown"}
WATCHED, GPU_QUERY, GPU_STATE = 0, 11, 12


@pytest.fixture
def trace():
    """In a folder that any user can write to."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder, "stalls.ctrace")


def record(trace, standin, *command):
    result = run(*command, env={**standin, **PRELOAD, "COLDTRACE_OUTPUT": str(trace)})
    assert result.returncode == 0, result.stderr
    result_of = report(trace)
    if "thread-counters" in unavailable(result_of) or "host" in unavailable(result_of):
        pytest.skip("needs a kernel that shows its scheduler's counters")
    return result_of, result.stderr


def unavailable(result):
    return [entry["source"] for entry in result["trace"]["unavailable"]]


def spikes(result, cause):
    return [finding for finding in result["findings"]
            if finding["kind"] == "spike" and finding["causes"][0]["cause"] == cause]


def words_for(way):
    if not can_run(way, COLDTRACE):
        pytest.skip("needs a build tree that another user can read")
    return WAYS[way]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("trouble", TROUBLES)
def test_cause(trouble, way, trace, standin):
    result, text = record(trace, standin, *words_for(way), HAZARDS / "stalls", trouble)
    found = spikes(result, TROUBLES[trouble])
    assert any(finding["severity"] == "warning" for finding in found)
    assert {finding["causes"][0]["cause"] for finding in result["findings"]
            if finding["kind"] == "spike" and finding["lost_ms"] > 100} <= {TROUBLES[trouble], *OF_THE_MACHINE}
    if way == "no-perf":
        assert "Unavailable (context-switches)" in text
        assert {finding["causes"][0]["basis"] for finding in found} == {"inferred"}
    elif "context-switches" not in unavailable(result) and TROUBLES[trouble] != "page-faults":
        assert found[0]["causes"][0]["basis"] == "measured"


@pytest.mark.parametrize("trouble, line", [("sleep", "void flush_log"), ("work", "asm volatile")])
def test_where_the_thread_was(trouble, line, trace, standin):
    # As its parent, record may read the stack of a blocked thread even where Yama is on.
    run(COLDTRACE, "record", "-o", trace, HAZARDS / "stalls", trouble, env=standin)
    result = report(trace)
    if {"context-switches", "host"} & set(unavailable(result)):
        pytest.skip("needs perf events")
    site = spikes(result, TROUBLES[trouble])[0]["stalled_in"]
    assert line in (TESTS / "agent/programs/stalls.cc").read_text().splitlines()[site["line"] - 1]


def assert_names_the_preemptor(trace, way):
    preemptors = [one for one in spikes(report(trace), "preempted")
                  if one.get("rival", {}).get("name") == "rival\033[31m"]
    assert preemptors and preemptors[0]["affinity"] == str(preemptors[0]["cpu"])
    assert way != "no-perf" or preemptors[0]["rival"]["basis"] == "inferred"
    # A busy machine's own stalls can push this one out of the short report.
    whole = run(COLDTRACE, "report", "--all", trace).stdout
    assert "\033" not in whole and "rival\\x1b[31m" in whole


@pytest.mark.parametrize("way", WAYS)
def test_the_preemptor_is_named_and_its_name_stays_text(way, trace, standin):
    result = run(*words_for(way), HAZARDS / "stalls", "rival",
                 env={**standin, **PRELOAD, "COLDTRACE_OUTPUT": str(trace)})
    assert result.returncode == 0 and "\033" not in result.stderr, result.stderr
    found, own = report(trace), measurements(result.stdout)
    if {"thread-counters", "host"} & set(unavailable(found)):
        pytest.skip("needs a kernel that shows its scheduler's counters")
    preempted_ms = sum(cause["ms"] for one in found["findings"] if one["kind"] == "spike"
                       for cause in one["causes"] if cause["cause"] == "preempted")
    assert 0 < preempted_ms <= 1.1 * own["off_cpu_ms"]
    if own["rival_ms"] < 2 / 3 * own["off_cpu_ms"]:
        pytest.skip(f"by the program's clocks, other work on that core may rightly be named instead: {own}")
    assert_names_the_preemptor(trace, way)


@pytest.mark.parametrize("way", ["own", "no-perf"])
def test_the_preemptor_is_named_in_a_recording_from_a_quiet_core(way):
    assert_names_the_preemptor(RECORDINGS / f"standin/rival.{way}.ctrace", way)


@pytest.mark.parametrize("way", WAYS)
def test_cpu_quota(way, trace, standin):
    try:
        with cpu_quota(40) as into_cgroup:
            result, _ = record(trace, standin, *into_cgroup, *words_for(way), HAZARDS / "stalls", "none")
    except Unavailable as why:
        pytest.skip(str(why))
    (finding,) = spikes(result, "cpu-quota")
    assert finding["severity"] == "warning" and (finding["quota"]["ms"], finding["quota"]["period_ms"]) == (40, 100)


def test_a_large_pool_does_not_crowd_out_the_loop(trace, standin):
    with started(HAZARDS / "pool", env={**standin, **PRELOAD, "COLDTRACE_OUTPUT": str(trace)}) as program:
        loop = int(program.stdout.readline())
        # Its first second may hold a watch from before the pool began.
        wait_until(lambda: sum(one["ns"] for one in events(trace, "host-sample")
                               if (one["kind"], one["thread"]) == (WATCHED, loop)) > 2e9)
        program.communicate()
    assert "threads" not in unavailable(report(trace))


def test_nvml_is_asked_and_each_question_recorded(trace, standin):
    record(trace, standin, HAZARDS / "stalls", "faults")
    samples = events(trace, "host-sample")
    states = [sample["values"] for sample in samples if sample["kind"] == GPU_STATE]
    assert states and states == [[0, 2, 900, 0, 0x20] for sample in samples if sample["kind"] == GPU_QUERY]


def test_a_desktop_gpu_is_asked_only_after_a_stall(standin):
    def queries(name):
        return [sample for sample in events(name, "host-sample") if sample["kind"] == GPU_QUERY]

    def uses_nvml(pid):
        return "libnvidia-ml" in Path(f"/proc/{pid}/maps").read_text()

    def program(name, gpu):
        env = {**standin, **DEBUG, "COLDTRACE_OUTPUT": name, "STANDIN_GPU_NAME": gpu}
        return started(HAZARDS / "waits_longer", env=env)

    with program("desktop", "NVIDIA GeForce RTX 4090") as desktop:
        collector = private_collector_of(desktop)
        with program("server", "NVIDIA H100") as server:  # It starts later, and so is asked later.
            other = private_collector_of(server)
            wait_until(lambda: uses_nvml(other))
            server.communicate()
        assert not uses_nvml(collector)
        resume(desktop)
        wait_until(lambda: queries("desktop"))
        desktop.communicate()


@pytest.mark.parametrize("offset", [1000, -1])
@pytest.mark.parametrize("inside", ["both", "program"])
def test_in_a_time_namespace(inside, offset, trace, standin):
    shifted = own_namespaces("--time", "--fork", f"--monotonic={offset}")
    recorder = [COLDTRACE, "record", "-o", trace, "--"]
    words = [*shifted, *recorder] if inside == "both" else [*recorder, *shifted]
    before = time.monotonic_ns()
    assert run(*words, HAZARDS / "stalls", "sleep", env=standin).returncode == 0
    assert before < calls(trace, "cuInit")[0]["start"] < time.monotonic_ns()
    assert sum(finding["count"] for finding in spikes(report(trace), "host-blocked")) >= 10


def test_nvml_can_be_left_alone(trace, standin):
    result, _ = record(trace, {**standin, "COLDTRACE_NVML": "0"}, HAZARDS / "stalls", "faults")
    assert "nvml" in unavailable(result) and "persistence" not in result["trace"]["processes"][0]
    assert not any(sample["kind"] == GPU_QUERY for sample in events(trace, "host-sample"))


def test_doctor_names_denied_perf_events(standin):
    result = run(HAZARDS / "without_perf", COLDTRACE, "doctor", env=standin)
    assert re.search(r"^missing +context-switches: perf_event_open was refused", result.stdout, re.MULTILINE)
