"""The agent's samples of what threads do between their calls.

The programs repeat their waits until the trace shows them, so a busy machine only makes a test longer.
"""
import bisect
import os
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest

from harness import (COLDTRACE, HAZARDS, TIMEOUT, PRELOAD, TESTS, events, find_python, measurements, report, run,
                     started, wait_until)
from perfetto import bars
from privileges import AS_USER, WAYS, can_run
from serving import serving

VERSIONS = ["3.10", "3.11", "3.12", "3.13", "3.14"]
WAITS = {"timer", "pipe", "socket", "lock", "child"}


@pytest.fixture
def trace():
    """In a folder that any user can write to."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder, "samples.ctrace")


def words_for(way):
    if not can_run(way, COLDTRACE):
        pytest.skip("needs a build tree that another user can read")
    return WAYS[way]


def samples(trace, kind="sample"):
    return events(trace, kind) if trace.exists() else []


def run_until(condition, trace, standin, *command):
    """Returns what the program printed."""
    with open("output", "w") as output, started(
            *command, env={**standin, **PRELOAD, "COLDTRACE_OUTPUT": str(trace)}, stdout=output) as program:
        wait_until(lambda: condition() or program.poll() is not None)
        _, errors = program.communicate(timeout=TIMEOUT)
    assert program.returncode == 0, errors
    return Path("output").read_text()


def python_until(condition, trace, standin, way, version=None):
    return run_until(condition, trace, standin, find_python(version) if version else sys.executable,
                     TESTS / "agent/python_waits.py", way)


def places(trace):
    return {(one["state"], one["line"]) for one in samples(trace) if one["file"].endswith("blocks.cc")}


def has_every_wait(trace):
    return WAITS <= {state for state, _ in places(trace)} and "sleep" in [one["name"] for one in samples(trace)]


def exported(trace, format):
    assert run(COLDTRACE, "export", trace, "--format", format, "-o", format).returncode == 0
    return sqlite3.connect(format) if format == "sqlite" else list(bars(Path(format).read_bytes()))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("mode", ["loop", "threads"])
def test_each_wait_has_its_kind_and_its_own_line(mode, way, trace, standin):
    def has_each_at_its_line():
        """The program's helper threads sleep too, and may be sampled first."""
        lines = measurements(Path("output").read_text())
        return has_every_wait(trace) and {(state, lines.get(state)) for state in WAITS} <= places(trace)

    run_until(has_each_at_its_line, trace, standin, *words_for(way), HAZARDS / "blocks", mode)
    assert has_each_at_its_line()
    assert {one["name"] for one in samples(trace) if one["state"] == "socket"} == {"UNIX-STREAM"}
    assert "0.0300123" not in run(COLDTRACE.parent.parent / "testing/dump_trace", trace).stdout
    result = report(trace)["trace"]
    assert (result["events"], result["dropped"]) == (events(trace, "batch")[-1]["emitted"], 0)


def test_a_collector_with_no_right_to_the_program(trace, standin):
    """It runs as another user, so it can neither read the program's memory nor open perf events on it."""
    if not AS_USER:
        pytest.skip("needs two users")
    socket = trace.with_name("serve.sock")
    with serving(before=words_for("no-perf"), folder=trace.with_name("traces"), socket=socket) as server:
        env = {**standin, **PRELOAD, "COLDTRACE_SOCKET": str(socket)}
        with open("output", "w") as output, started(HAZARDS / "blocks", "rarely", env=env, stdout=output):
            site = wait_until(lambda: next(
                (one["stalled_in"] for one in server.findings("spike") if "stalled_in" in one), None))
            assert site["line"] == measurements(Path("output").read_text())[site["function"].removeprefix("on_")]


def test_an_undumpable_program_still_tells_its_waits(trace, standin):
    run_until(lambda: {"timer", "pipe", "child"} <= {one["state"] for one in samples(trace)}, trace, standin,
              *words_for("user"), HAZARDS / "blocks", "undumpable")
    assert "blocked-threads" in [entry["source"] for entry in report(trace)["trace"]["unavailable"]]


def test_a_running_thread_is_sampled_with_no_long_gap(trace, standin):
    def steady():
        return [one for one in samples(trace) if (one["trigger"], one["state"]) == ("steady", "running")]

    run_until(lambda: len(steady()) >= 5 and samples(trace, "sampler-cost"), trace, standin,
              HAZARDS / "blocks", "never")
    assert {one["thread"] for one in steady()} == {events(trace, "call")[0]["thread"]}
    assert all(0 < one["time_us"] * 1000 < one["ns"] for one in samples(trace, "sampler-cost"))


def test_a_thread_that_stays_blocked_is_sampled_for_a_second_only(trace, standin):
    def has_idled():
        found = samples(trace, "call")
        return found and time.monotonic_ns() > found[-1]["start"] + 4e9

    run_until(has_idled, trace, standin, HAZARDS / "pauses", 1)
    idle = [one["start"] for one in samples(trace) if one["state"] == "pipe"]
    assert idle and idle[-1] - idle[0] < 1.1e9


def test_no_sampler_at_level_off(standin):
    with started(HAZARDS / "pauses", 1, env={**standin, **PRELOAD, "COLDTRACE_LEVEL": "off"}) as program:
        assert program.stdout.readline() == "paused\n"
        names = [task.read_text() for task in Path(f"/proc/{program.pid}/task").glob("*/comm")]
    assert "coldtrace\n" in names and "coldtrace-smp\n" not in names


def test_a_stall_in_the_first_step_of_a_new_python_thread(trace, standin):
    Path("first.py").write_text("""import ctypes, threading, time
driver = ctypes.CDLL("libcuda.so.1")
def request():
    driver.cuStreamSynchronize(None)
    time.sleep(0.3)
    driver.cuStreamSynchronize(None)
driver.cuInit(0)
driver.cuStreamSynchronize(None)
threading.Thread(target=request).start()
""")
    run_until(lambda: False, trace, standin, sys.executable, "first.py")
    assert ("request", 5) in [(one["function"], one["line"]) for one in samples(trace) if one["state"] == "timer"]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_thread_for_a_request_is_sampled_before_its_first_call(version, trace, standin):
    def found():
        return [one for one in samples(trace) if (one["function"], one["state"]) == ("handle_request", "timer")]

    line = measurements(python_until(found, trace, standin, "request", version))["line"]
    assert {one["line"] for one in found()} == {line}
    lives = exported(trace, "sqlite").execute("""
        SELECT new_threads.start_ns, sampled_ns, calls.start_ns FROM new_threads JOIN calls USING (thread)
        WHERE sampled_ns IN (SELECT start_ns FROM samples WHERE state = 'timer')""").fetchall()
    assert lives and all(born < sampled < called for born, sampled, called in lives)


def test_python_names_the_child_behind_a_pipe(trace, standin):
    def found():
        return [one for one in samples(trace) if (one["state"], one["name"]) == ("pipe", "sleep")]

    line = measurements(python_until(found, trace, standin, "child"))["line"]
    assert {(one["function"], one["line"]) for one in found()} == {("child", line)}
    assert exported(trace, "sqlite").execute(
        "SELECT count(*) FROM samples JOIN sites ON site = id WHERE state = 'pipe' AND name = 'sleep' AND line = ?",
        [line]).fetchone() == (len(found()),)
    assert len([bar for bar in exported(trace, "perfetto") if bar.track.endswith("samples")]) == len(samples(trace))


@pytest.mark.parametrize("version", VERSIONS)
def test_who_holds_the_gil_and_where(version, trace, standin):
    def holders():
        return [one for one in samples(trace, "gil-holder") if one["function"] == "hold_gil"]

    output = python_until(lambda: len(holders()) >= 10, trace, standin, "gil", version)
    lines = measurements(output)
    assert all(f"other={one['holder']}\n" in output for one in holders())
    assert lines["holder"] in [one["line"] for one in holders()]
    assert ("gil", lines["line"]) in [(one["state"], one["line"]) for one in samples(trace)]
    assert exported(trace, "sqlite").execute(
        "SELECT count(*) FROM gil_holders JOIN sites ON site = id WHERE function = 'hold_gil'"
    ).fetchone() == (len(holders()),)


@pytest.mark.parametrize("way", ["holders", "places"])
@pytest.mark.parametrize("version", VERSIONS)
def test_each_new_holder_of_the_gil_or_place_of_waiting_brings_a_sample(version, way, trace, standin):
    """A gap's length alone brings a sample each time that it doubles, which is at most 10 in its first second."""
    def most_in_a_gap():
        times = [one["start"] for one in samples(trace) if (one["trigger"], one["state"]) == ("gap", "timer")]
        starts = sorted(one["start"] for one in samples(trace, "call"))
        return max(Counter(bisect.bisect(starts, time) for time in times).values(), default=0)

    python_until(lambda: most_in_a_gap() > 10, trace, standin, way, version)
    assert most_in_a_gap() > 10


@pytest.mark.parametrize("is_busy", [True, False], ids=["busy", "idle"])
def test_whether_producers_were_busy(is_busy, trace, standin):
    python_until(lambda: sum(one["ns"] for one in samples(trace, "producer-load")) > 3e8, trace, standin,
                 "busy producer" if is_busy else "idle producer")
    children, share = exported(trace, "sqlite").execute(
        "SELECT max(children), 1.0 * sum(children_ns) / sum(duration_ns) FROM producer_loads").fetchone()
    assert children == 1 and (share > 0.03) == is_busy


@pytest.mark.parametrize("version", VERSIONS)
def test_collections_on_a_thread_with_no_gpu_while_the_main_one_waits(version, trace, standin):
    def threads():
        return {span["thread"] for span in samples(trace, "span") if span["kind_name"] == "python-gc"}

    output = python_until(lambda: len(threads()) > 1, trace, standin, "collection", version)
    assert any(f"other={thread}\n" in output for thread in threads())
    assert "python-gc" not in [entry["source"] for entry in report(trace)["trace"]["unavailable"]]


@pytest.mark.parametrize("version", VERSIONS)
def test_python_begins_to_exit_between_its_threads_and_its_handlers(version, trace, standin):
    output = python_until(lambda: samples(trace), trace, standin, "child", version)
    times = measurements(output)
    assert times["last_work_at"] < events(trace, "process")[-1]["exit_began_at"] < times["handler_at"]
