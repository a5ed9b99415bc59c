"""NVTX ranges and marks, and NCCL's calls."""
import re
import signal

import pytest

from harness import (AGENT, COLDTRACE, HAZARDS, LIGHT, PRELOAD, calls, events, measurements, only_trace, report, run,
                     started)
from services import DORMANT

HAS_ID, ANY_THREAD = 1, 2


def spans(kind, path=None):
    return [span for span in events(path or only_trace(), "span") if span["kind_name"] == kind]


def fields(kind, *names):
    return [tuple(span[name] for name in names) for span in spans(kind)]


def notes():
    return {entry["source"] for entry in report(".")["trace"]["unavailable"] if entry["source"].startswith("nvtx")}


def record(env, program, *arguments, status=0):
    result = run(COLDTRACE, "record", HAZARDS / program, *arguments, env=env)
    if result.returncode == 77:
        pytest.skip("needs a CUDA Toolkit with NVTX's payload extension")
    assert result.returncode == status, result.stderr
    return measurements(result.stdout)


def assert_each_range_began_once():
    same = "start", "subject", "flags", "id", "text"
    assert sorted(fields("range-begin", *same)) == sorted(fields("range", *same))


@pytest.mark.parametrize("level", [{}, LIGHT], ids=["full", "light"])
def test_nvtx_names_the_phase(driver, level):
    result = run(HAZARDS / "names_phases", env={**driver, **PRELOAD, **level})
    assert result.returncode == 0
    # The short report lists the start-up only if it is a large share of the run, which depends on the machine.
    assert re.search(r'First call: cuInit .*in "start-up"', run(COLDTRACE, "report", "--all", ".").stdout)
    phases = {call["api"]: call["phase"] for call in reversed(events(only_trace(), "call"))}
    assert [phases[api] for api in ("cuInit", "cuLaunchKernel", "cuStreamSynchronize")] == [
        "start-up", "wide", "request"]
    recorded = events(only_trace(), "span")  # Once, since the flood makes it slow.
    ranges, marks = ([span["subject"] for span in recorded if span["kind_name"] == kind] for kind in ("range", "mark"))
    assert ranges[:4] == ["start-up", "wide", "request", "step 0"] and ranges[10002] == "step #"
    assert marks[-1] == "ready" and "left out" in result.stderr.partition("(nvtx-names)")[2]
    for mark in "ready", "for ever":
        assert "warm_at_ms" in report(".", "--warmup-until", mark)["trace"]["processes"][0]


def test_names_with_ids_leave_room_for_later_ones(standin):
    assert run(HAZARDS / "names_requests", env={**standin, **PRELOAD}).returncode == 0
    ranges = [span["subject"] for span in spans("range")]
    assert len(ranges) == 15_001 and ranges[-1] == "validation"
    assert {"request #", "#-# decode", "user #"} <= set(ranges[-300:])
    assert "became #" in str(report(".")["trace"]["unavailable"])


@pytest.mark.skipif(not HAZARDS.exists(), reason="NVTX needs a build with the CUDA Toolkit")
def test_another_tool_keeps_nvtx():
    for env, wanted in ({}, str(AGENT)), ({"NVTX_INJECTION64_PATH": "theirs"}, "theirs"):
        assert run("printenv", "NVTX_INJECTION64_PATH", env={**PRELOAD, **env}).stdout == wanted + "\n"


def test_only_integer_payloads_are_stored(standin):
    record(standin, "serves_requests", "payloads")
    ids = {"u64": 0xfedcba9876543210, "i64": 2**64 - 5, "u32": 2**32 - 2, "i32": 2**64 - 2, "zero": 0}
    wanted = {(name, HAS_ID, id, 0) for name, id in ids.items()} | {
        (name, 0, 0, 0) for name in ("float", "double", "none")}
    stored = "subject", "flags", "id", "value"
    assert set(fields("mark", *stored)) == wanted
    on_any_thread = {(name, flags | ANY_THREAD, *rest) for name, flags, *rest in wanted}
    assert set(fields("range", *stored)) == wanted | on_any_thread
    assert_each_range_began_once()


@pytest.mark.parametrize("level", [{}, LIGHT], ids=["full", "light"])
def test_a_killed_process_keeps_its_open_ranges(standin, level):
    record({**standin, **level}, "serves_requests", "killed", status=-signal.SIGKILL)
    begins = sorted(spans("range-begin"), key=lambda span: span["start"])
    assert [(span["subject"], span["text"], span["flags"]) for span in begins] == [
        ("main", "", 0), ("early", "", ANY_THREAD), ("request #", "request 81f3", 0), ("decode #", "decode 81f3", 0),
        ("reply #", "reply 81f3", ANY_THREAD)]
    (launch,) = calls(only_trace(), "cuLaunchKernel")
    assert [span["thread"] == launch["thread"] for span in begins] == [False, False, True, True, True]
    assert begins[0]["thread"] != begins[1]["thread"] and spans("range") == []


def test_ranges_cross_threads_that_never_use_the_gpu(standin):
    facts = record(standin, "serves_requests", "cross-threads")
    assert fields("range", "subject", "text", "flags", "thread") == [
        ("request #", f"request {number}", ANY_THREAD, facts["finisher"]) for number in range(int(facts["threads"]))]
    assert_each_range_began_once()
    assert len(set(fields("range-begin", "thread")) - {(facts["finisher"],)}) == facts["threads"]
    assert facts["writers"] < 10


def test_a_thread_for_each_request(standin):
    record(standin, "serves_requests", "thread-for-each")
    threads = {(call["thread"],) for call in calls(only_trace(), "cuLaunchKernel")}
    assert set(fields("range", "thread")) == threads and len(threads) == 50 and notes() == set()
    assert_each_range_began_once()


def test_ranges_past_the_limits_leave_a_note(standin):
    record(standin, "serves_requests", "limits")
    begins = fields("range-begin", "subject")
    assert (begins.count(("forgotten",)), begins.count(("nested",)), len(spans("range"))) == (16384, 32, 32)
    assert notes() == {"nvtx-open-ranges", "nvtx-depth"}


def test_a_million_names_take_bounded_room(standin):
    assert record(standin, "serves_requests", "million")["definition_bytes"] < 200_000
    named = [span["text"] or span["subject"] for span in spans("range")]
    assert named[:20_000] == [f"request {number}" for number in range(20_000)]


@pytest.mark.parametrize("level", [DORMANT, {**PRELOAD, **LIGHT}], ids=["off", "light"])
def test_each_attach_sees_the_ranges_that_are_open(standin, level):
    with started(HAZARDS / "serves_requests", "attach", env={**standin, **level}) as program:
        assert program.stdout.readline() == "paused\n"
        for path in "first.trace", "second.trace":
            result = run(COLDTRACE, "attach", program.pid, "--duration", "1s", "-o", path, env=standin)
            assert result.returncode == 0, result.stderr
            assert sorted(span["subject"] for span in spans("range-begin", path)) == ["main", "session"]


def test_nccl_calls(standin):
    record(standin, "mimics_nccl")
    world, child = 0xfeedfacecafebeef, 0x1122334455667788
    assert fields("collective", "subject", "id", "value") == [
        ("ncclAllReduce", world, 4096), ("ncclAllGather", world, 1 << 33), ("ncclBroadcast", world, 12),
        ("ncclSend", child, 64)]
    assert fields("communicator", "subject", "id", "value") == [
        ("ncclCommInitRankConfig", world, 8 << 32 | 3), ("ncclCommInitAll", 5, 4 << 32), ("ncclCommSplit", child, 0),
        ("ncclCommShrink", 0, 0), ("ncclCommDestroy", child, 2 << 32 | 1)]
    assert [span["sequence"] for span in spans("collective")] == [1, 2, 3, 0]
    wait, collective = calls(only_trace(), "cuStreamSynchronize")[0], spans("collective")[0]
    assert wait["phase"] == "step" and collective["start"] < wait["start"] < collective["start"] + collective["ns"]
    assert fields("range", "subject", "flags", "id", "value") == [
        (name, 0, 0, 0) for name in ("ncclGroupStart", "ncclGroupEnd", "ncclAllReduce",
                                     "ncclGroupStart", "ncclGroupEnd", "ncclCommInitRank", "step")]


def test_older_nccl_gives_only_the_bytes(standin):
    record(standin, "mimics_nccl", "old")
    assert fields("collective", "subject", "id", "value") == [("ncclAllReduce", 0, 4096), ("ncclAllGather", 0, 512)]
    assert fields("communicator", "subject", "id", "value") == [("ncclCommInitRank", 0, 0)]


def test_an_empty_injection_path_keeps_nvtx_out(standin):
    result = run(HAZARDS / "mimics_nccl", env={**standin, **PRELOAD, "NVTX_INJECTION64_PATH": ""})
    assert result.returncode in (0, 77)
    assert not [span for span in events(only_trace(), "span") if span["kind_name"] in ("range", "collective")]
