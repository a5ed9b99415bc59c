"""Hangs as they happen, around the stand-in driver: under record, a preload, serve and attach."""
import contextlib
import os
import re
import signal
import sys
from pathlib import Path

import pytest

from harness import (COLDTRACE, HAZARDS, PRELOAD, TESTS, events, find_python, only_trace, report, run, started,
                     troubles, wait_until)
from serving import client, serving

SCRIPT = TESTS / "agent/python_hangs.py"
RANK = HAZARDS / "mimics_rank"
TOLD = "seems to hang"


def hangs(found):
    return [finding for finding in found["findings"] if finding["kind"] == "hang"]


def functions(stack):
    return [frame.get("function", "") for frame in stack]


@contextlib.contextmanager
def paused(*command, env, times=1):
    """Runs until the loop has stopped, and gives the process and a function that reads its stderr."""
    log = Path(f"stderr.{len(list(Path().glob('stderr.*')))}")
    with log.open("w") as errors, started(*command, env=env, stderr=errors) as process:
        for _ in range(times):
            if process.stdout.readline() != "paused\n" and process.wait() == 77:
                pytest.skip("needs NVTX's payload extension")
        yield process, log.read_text


def recorded_hang(*command, env, times=1, end=signal.SIGTERM, level="full"):
    """Ends the command once the hang has been told, and gives that message and the trace's hangs."""
    with paused(COLDTRACE, "record", "--level", level, "-o", "hang.ctrace", "--", *command, env=env,
                times=times) as (process, stderr):
        wait_until(lambda: "Fix: " in stderr())
        told = stderr()
        os.killpg(process.pid, end)
        process.wait()
    assert TOLD in told and stderr().count(TOLD) == 1
    assert run(COLDTRACE, "check", "hang.ctrace").returncode == 1
    return told, hangs(report("hang.ctrace"))


def two_ranks(first, second):
    return ["sh", "-c", f'"$0" 0 500 {first} & "$0" 1 500 {second} & wait', RANK]


@pytest.mark.parametrize("mode, cause, function", [
    ("wait_for_event", "host-blocked", "wait_for_event"), ("spin", "host-busy", "spin"),
    ("stuck_producer", "host-blocked", "produce")])
def test_python_hang(standin, mode, cause, function):
    told, (hang,) = recorded_hang(sys.executable, SCRIPT, mode, env=standin)
    assert (hang["severity"], hang["causes"][0]["cause"], hang["site"]["function"]) == ("error", cause, function)
    assert f"{function} python_hangs.py:{hang['site']['line']}" in told
    assert function in functions(hang["threads"][-1]["python_stack"])
    assert len(hang["victims"]) == (mode == "stuck_producer")


@pytest.mark.parametrize("version", ["3.10", "3.12", "3.13", "3.14"])
def test_python_deadlock(standin, version):
    _, (hang,) = recorded_hang(find_python(version), SCRIPT, "two_locks", env=standin, level="light")
    assert hang["deadlock"] and [one["site"]["function"] for one in hang["threads"]] == ["take", "take"]


def test_dead_worker_of_a_loop_that_is_often_idle_elsewhere(standin):
    _, (hang,) = recorded_hang(sys.executable, SCRIPT, "dead_worker_after_paced_steps", env=standin)
    assert (hang["causes"][0]["cause"], hang["site"]["function"]) == ("host-blocked", "dead_worker")


def test_loop_that_its_own_child_feeds_is_idle(standin):
    result = run(COLDTRACE, "record", "-o", "trace", "--", sys.executable, SCRIPT, "serve_from_child", env=standin)
    assert result.returncode == 0 and TOLD not in result.stderr
    assert len(events("trace", "thread-dump")) >= 3


@pytest.mark.parametrize("mode", ["stuck_worker", "dead_worker", "stuck_pool", "wait_beside_heartbeat"])
def test_wait_that_no_other_thread_is_to_blame_for(standin, mode):
    _, (hang,) = recorded_hang(sys.executable, SCRIPT, mode, env=standin)
    assert (hang["causes"][0]["cause"], hang["site"]["function"]) == ("host-blocked", mode)


def test_listening_thread_hides_no_deadlock(standin):
    _, (hang,) = recorded_hang(sys.executable, SCRIPT, "two_locks_beside_listener", env=standin)
    assert hang["deadlock"]


@pytest.mark.parametrize("mode", ["wait_for_event", "clean_up_afterwards"])
def test_hang_that_ctrl_c_ends(standin, mode):
    _, (hang,) = recorded_hang(sys.executable, SCRIPT, mode, env=standin, end=signal.SIGINT)
    assert hang["site"]["function"] == "wait_for_event"


def test_request_that_others_overtake(standin):
    with serving("--request", "request", env=standin) as server:
        with paused(HAZARDS / "loses_request", env={**standin, **client()}):
            (hang,) = wait_until(lambda: server.findings("hang"))
    assert hang["phase"] == "request" and "wait_for_reply" in hang["site"]["function"]


@pytest.mark.parametrize("arguments", [[300], [0], [300, "beside"]], ids=["warm", "before warm-up", "beside the loop"])
def test_mutex_deadlock(standin, arguments):
    told, (hang,) = recorded_hang(HAZARDS / "deadlocks", *arguments, env=standin)
    assert hang["deadlock"] and "Deadlock" in told and hang["causes"][0]["basis"] == "measured"
    assert len(hang["threads"]) == 2
    assert all(any("take_both" in name for name in functions(one["native_stack"])) for one in hang["threads"])


@pytest.mark.parametrize("mode", ["serve_from_queue", "write_checkpoint"])
def test_pause_that_is_no_hang(standin, mode):
    result = run(COLDTRACE, "record", "-o", "trace", "--", sys.executable, SCRIPT, mode, env=standin)
    assert result.returncode == 0 and TOLD not in result.stderr
    assert len(events("trace", "thread-dump")) >= 3


@pytest.mark.parametrize("mode", ["compiles", "persistent", "stopped"])
def test_native_pause_that_is_no_hang(standin, mode):
    result = run(COLDTRACE, "record", "-o", "trace", "--", HAZARDS / "stops_stepping", mode, 300, 4, env=standin)
    assert result.returncode == 0 and TOLD not in result.stderr


def test_process_that_is_stopped_and_then_killed(standin):
    script = '"$0" 100000000 & sleep 1; kill -STOP $!; sleep 4; kill -KILL $!; wait'
    result = run(COLDTRACE, "record", "--level", "light", "-o", "trace", "--", "sh", "-c", script, HAZARDS / "steady",
                 env=standin)
    assert "was killed" in result.stderr and TOLD not in result.stderr and not hangs(report("trace"))


def test_hang_that_ends_is_a_spike(standin):
    result = run(sys.executable, SCRIPT, "wait_for_timer", env={**standin, **PRELOAD})
    assert re.search(f"{TOLD}.*went on after", result.stderr, re.DOTALL)
    found = report(only_trace())
    worst = troubles(found)[0]
    assert (worst["kind"], worst["severity"], worst["site"]["function"]) == ("spike", "warning", "wait_for_timer")
    assert worst["lost_ms"] > 4500 and not hangs(found)


def test_hang_after(standin):
    result = run(sys.executable, SCRIPT, "wait_for_timer", env={**standin, **PRELOAD, "COLDTRACE_HANG_AFTER": "1 MIN"})
    assert result.returncode == 0 and TOLD not in result.stderr
    trace = TESTS / "recordings/standin/G1-blocked.ctrace"
    assert hangs(report("--hang-after", "5s", trace)) and not hangs(report("--hang-after", "7s", trace))
    refused = run(COLDTRACE, "check", "--hang-after", "5ms", trace)
    assert refused.returncode == 2 and "--deadline" in refused.stderr


def test_rank_that_the_other_waits_for(standin):
    told, (hang,) = recorded_hang(*two_ranks("waits", "blocks"), env=standin, times=2)
    assert (hang["rank"], hang["causes"][0]["cause"]) == (1, "host-blocked") and "wait_for_batch" in told
    (victim,) = hang["victims"]
    assert (victim["rank"], victim["collective"]["name"], victim["collective"]["sequence"]) == (0, "ncclAllReduce", 501)


def test_ranks_that_call_different_collectives(standin):
    _, (hang,) = recorded_hang(*two_ranks("waits", "gathers"), env=standin, times=2)
    assert (hang["rank"], hang["mismatch"], hang["culprit_known"]) == (1, "differs", True)
    calls = [(call["name"], call["bytes"]) for call in hang["calls"]]
    assert calls == [("ncclAllGather", 512), ("ncclAllReduce", 4096)]


def test_rank_that_exits_early(standin):
    _, (hang,) = recorded_hang("sh", "-c", '"$0" 1 500 exits >/dev/null; "$0" 0 500 waits', RANK, env=standin)
    assert (hang["rank"], hang["mismatch"], hang["victims"][0]["rank"]) == (1, "exited", 0)


def test_serve_names_the_rank_and_saves_it(standin):
    env = {**standin, **client()}
    with serving(env=standin) as server, paused(RANK, 0, 500, "waits", env=env):
        with paused(RANK, 1, 500, "blocks", env=env) as (culprit, _):
            (hang,) = wait_until(lambda: [one for one in server.findings("hang") if "trace" in one and one["victims"]])
            assert (hang["pid"], hang["rank"], hang["victims"][0]["rank"]) == (culprit.pid, 1, 0)
            assert "wait_for_batch" in server.log()
            assert server.metric("hung", rank="1", role="culprit") == server.metric("hung", role="culprit") == 1
            assert server.metric("seconds_since_progress", job_id="cafebeef", rank="1") >= 2
            wait_until(lambda: server.metric("rank_steps_total", rank="0") > 400)
            assert hangs(report(hang["trace"]))[0]["site"] == hang["site"]
    assert server.log().count("Hang: ") == 1
    assert [one["rank"] for one in hangs(report("traces"))] == [1]


def test_serve_lets_a_rank_save_a_checkpoint(standin):
    env = {**standin, **client()}
    with serving(env=standin) as server, paused(RANK, 0, 500, "waits", env=env), paused(RANK, 1, 500, "saves", env=env):
        wait_until(lambda: server.metric("seconds_since_progress", rank="0") > 5)
        assert not server.findings("hang") and server.metric("seconds_since_progress", rank="1") == 0


def test_serve_takes_a_hang_back(standin):
    with serving(env=standin) as server:
        run(sys.executable, SCRIPT, "wait_for_timer", env={**standin, **client()})
        wait_until(lambda: "is over" in server.log() and server.findings("spike", "host-blocked"))
        assert "Hang: " in server.log() and not server.findings("hang")


@pytest.mark.parametrize("level", [None, "off", "light"])
@pytest.mark.parametrize("mode, words", [("two_locks", "Deadlock"), ("spin", "runs without making a GPU call, at spin"),
                                         ("spin_in_driver", "work on the GPU has not finished")])
def test_attach_to_a_process_that_hangs_already(standin, level, mode, words):
    env = {**standin, **({**PRELOAD, "COLDTRACE_LEVEL": level} if level else {})}
    with paused(sys.executable, SCRIPT, mode, env=env) as (process, _):
        result = run(COLDTRACE, "attach", process.pid)
        if "cannot read" in result.stderr:
            pytest.skip("needs the right to ptrace")
        assert result.returncode == 0 and words in result.stderr and "Python stack of thread" in result.stderr
        assert "libcupti" not in Path(f"/proc/{process.pid}/maps").read_text()


def test_attach_to_several_ranks(standin):
    with (paused(RANK, 0, 9, "waits", env=standin) as (first, _),
          paused(RANK, 1, 9, "blocks", env=standin) as (second, _)):
        result = run(COLDTRACE, "attach", first.pid, second.pid)
        if "cannot read" in result.stderr:
            pytest.skip("needs the right to ptrace")
        assert f"thread {first.pid} waits in cuStreamSynchronize" in result.stderr
        assert re.search(f"Hang: .*wait_for_batch.*pid {second.pid}", result.stderr)


@pytest.mark.parametrize("mode", ["serve_from_queue", "write_checkpoint", "take_long_steps"])
def test_attach_finds_no_hang_in_a_pause(standin, mode):
    with paused(sys.executable, SCRIPT, mode, env=standin) as (process, _):
        result = run(COLDTRACE, "attach", process.pid)
        assert "Hang" not in result.stderr and "has no agent" in result.stderr


def test_attach_cuts_no_blocking_call_short(standin):
    with paused(HAZARDS / "writes_to_full_pipe", env=standin) as (process, _):
        result = run(COLDTRACE, "attach", process.pid)
        if "cannot read" in result.stderr:
            pytest.skip("needs the right to ptrace")
        assert f"thread {process.pid} " in result.stderr
        process.stdin.close()
        assert process.wait() == 0


def test_attach_records_several_processes(standin):
    env = {**standin, **PRELOAD, "COLDTRACE_LEVEL": "off"}
    command = [HAZARDS / "stops_stepping", "persistent", 100_000, 100]
    with started(*command, env=env) as first, started(*command, env=env) as second:
        for process in first, second:
            wait_until(lambda: f"coldtrace-agent-{process.pid}-" in Path("/proc/net/unix").read_text())
        result = run(COLDTRACE, "attach", first.pid, second.pid, "--level", "light", "--duration", "1s", "-o", "both")
    assert result.returncode == 0, result.stderr
    assert {one["pid"] for one in report("both")["steps"]} == {first.pid, second.pid}
