"""Streams, the edges between them, rare calls, and the process's own start and end."""
import time

import pytest

from harness import (AGENT, HAZARDS, LIGHT, PRELOAD, calls, events, measurements, only_trace, report, run, started,
                     wait_until)
from services import DORMANT, attached, service

WAYS = {"full": PRELOAD, "light": {**PRELOAD, **LIGHT}, "no-wrappers": {"CUDA_INJECTION64_PATH": str(AGENT)}}
GPU_STATE = 12


def last_info(path):
    return events(path, "process")[-1]


@pytest.mark.parametrize("way", WAYS)
def test_each_wait_has_an_edge_to_what_it_waited_for(driver, way):
    assert run(HAZARDS / "orders_streams", env={**driver, **WAYS[way]}).returncode == 0
    made = [(call["stream"], call["stream_kind"]) for call in calls(only_trace(), "cuStreamCreate")]
    producer, consumer = (1, "non-blocking"), (2, "blocking")
    assert made == [producer, consumer]
    steps = [(call["kind"], call["stream"], call["stream_kind"], call["event"]) for call in events(only_trace(), "call")
             if call["kind"] in ("launch", "event-record", "stream-wait", "sync")]
    assert steps[:-6] == 50 * [("launch", *producer, 0), ("event-record", *producer, 1), ("stream-wait", *consumer, 1),
                               ("launch", *consumer, 0), ("event-record", *consumer, 2), ("sync", 0, "", 2)]
    assert [kind for _, _, kind, _ in steps[-6:]] == ["legacy", "legacy", "per-thread",
                                                      "per-thread", "legacy", "per-thread"]
    assert calls(only_trace(), "cuMemsetD8")[0]["stream_kind"] == "legacy"
    assert report(".")["steps"][0]["count"] >= 45


def test_a_stream_from_before_attaching_has_unknown_flags(driver):
    with service({**driver, **DORMANT}) as running, attached(running.pid, env=driver) as attachment:
        running.run_steps(200)
    assert {(call["stream"], call["stream_kind"]) for call in calls(attachment.path, "cuLaunchKernel")} == {
        (1, "unknown"), (2, "unknown")}


@pytest.mark.parametrize("way", ["full", "light"])
def test_a_cheap_call_is_recorded_only_when_it_is_slow(standin, way):
    assert run(HAZARDS / "rare_calls", env={**standin, **WAYS[way]}).returncode == 0
    lengths = [call["ns"] for call in calls(only_trace(), "cuFuncGetAttribute")]
    assert min(lengths) > 200_000 and max(lengths) >= 5_000_000
    assert [call["kind"] for call in calls(only_trace(), "cuIpcOpenMemHandle")] == ["resource"]


def test_the_start_and_end_of_a_process(traced, driver):
    before = time.monotonic_ns()
    result = run(*traced, HAZARDS / "lives_and_ends", env=driver)
    assert result.returncode == 0, result.stderr
    own, info = measurements(result.stdout), last_info(only_trace())
    assert before < info["exec_at"] < own["main"]
    assert own["returning"] < info["exit_began_at"] < own["handler"] < own["handled"] < info["ended_at"]
    early = [span for span in events(only_trace(), "span") if span["kind_name"] in ("fork", "variable-change")]
    assert [span["subject"] for span in early] == ["CUDA_SECRET", 0, "CUDA_CACHE_MAXSIZE", "CUDA_SECRET"]
    assert all(own["main"] < span["start"] < own["cuda"] for span in early)
    assert "hunter2" not in str(report(".")) + str(early)


def test_an_agent_that_comes_late_takes_the_start_from_the_kernel(standin):
    tick = 20_000_000
    before = time.monotonic_ns()
    own = measurements(run(HAZARDS / "lives_and_ends", env={**standin, **WAYS["no-wrappers"]}).stdout)
    assert before - tick < last_info(only_trace())["exec_at"] < own["main"] + tick


def test_the_silence_before_a_kill_is_part_of_the_run(driver):
    with started(HAZARDS / "pauses", 1, env={**driver, **PRELOAD}) as program:
        assert program.stdout.readline() == "paused\n"
        time.sleep(1)
        killed_at = time.monotonic_ns()
        program.kill()
        program.stderr.read()
    info = last_info(only_trace())
    assert info["ended_at"] > killed_at and info["exit_began_at"] == 0
    assert report(".")["trace"]["duration_ms"] > 1000


def test_clocks_are_read_several_times_a_second(driver):
    def intervals():
        times = [one["start"] for one in events("own.ctrace", "host-sample") if one["kind"] == GPU_STATE]
        return [later - earlier for earlier, later in zip(times, times[1:])]

    with service({**driver, **PRELOAD, "COLDTRACE_OUTPUT": "own.ctrace"}):
        wait_until(lambda: any(interval < 500_000_000 for interval in intervals()))
