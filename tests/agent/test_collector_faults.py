"""A collector that is killed, stopped or fed garbage stalls no program, and counts what it loses."""
import json
import os
import signal
import tempfile

import pytest

from harness import COLDTRACE, HAZARDS, PRELOAD, report, run, started, wait_until
from hazards import DEBUG, private_collector_of, resume
from privileges import AS_USER, NOBODY, own_namespaces
from services import service


def test_garbage_in_the_rings_harms_only_that_process(driver):
    result = run(COLDTRACE, "record", "--", "sh", "-c", f"'{HAZARDS}/scribbles' && '{HAZARDS}/steady'", env=driver)
    assert result.returncode == 0, result.stderr
    assert "Unavailable (rings)" in result.stderr
    healthy = report(".")["trace"]["processes"][1]
    assert (healthy["kernels"], healthy["dropped"]) == (100, 0)


def test_full_ring_drops_and_counts(driver):
    with started(HAZARDS / "pauses", 300_000, env={**driver, **DEBUG}) as program:
        collector = private_collector_of(program)
        os.kill(collector, signal.SIGSTOP)
        try:
            resume(program)
            assert program.stdout.readline() == "paused\n"
        finally:
            os.kill(collector, signal.SIGCONT)
        wait_until(lambda: "Lost events" in run(COLDTRACE, "report", ".").stdout)
        live = program.communicate()[1]
    assert program.returncode == 0 and live.startswith("Lost events")
    (process,) = report(".")["trace"]["processes"]
    assert process["dropped"] > 0 and process["events"] + process["dropped"] == process["emitted"] >= 900_000


def test_program_outlives_its_collector(driver):
    with started(HAZARDS / "pauses", 300_000, env={**driver, **DEBUG}) as program:
        os.kill(private_collector_of(program), signal.SIGKILL)
        errors = program.communicate()[1]
    assert program.returncode == 0 and "the collector is not answering" in errors


def test_program_outlives_record(driver):
    with started(COLDTRACE, "record", HAZARDS / "pauses", 300_000, env=driver) as record:
        assert record.stdout.readline() == "paused\n"
        wait_until(lambda: "cuInit" in run(COLDTRACE, "report", ".").stdout)
        record.kill()
        # The pipes close only when the program, and all else that record began, have ended.
        assert record.communicate()[0] == "paused\n"
    assert not report(".")["trace"]["complete"]


def test_a_disk_that_fills_up_leaves_a_trace_that_opens(driver):
    # The steps wait until something is in the file, since one block of them can fill the disk.
    script = """mount -t tmpfs -o size=64k none . && cd "$PWD" &&
        until "$0" report . 2>&1 | grep -q cuInit; do sleep 0.05; done | "$0" record "$1" 100000 >&2 &&
        "$0" report --json ."""
    result = run(*own_namespaces("--mount"), "sh", "-c", script, COLDTRACE, HAZARDS / "pauses", env=driver)
    assert result.returncode == 0 and "No space left" in result.stderr and "\nStep " in result.stderr
    kept = json.loads(result.stdout)["trace"]
    assert not kept["complete"] and 0 < kept["events"] < 300_000


def test_past_the_size_limit_the_seconds_around_a_finding_are_kept(driver):
    def planted():
        return [finding for finding in report(".")["findings"] if finding["worst_ms"] >= 25
                and finding.get("site", {}).get("function", "").endswith("write_checkpoint")]

    with service({**driver, **PRELOAD, "COLDTRACE_MAX_SIZE": "1kB"}) as program:
        assert "COLDTRACE_MAX_SIZE" in program.process.stderr.readline()
        program.run_steps(500)
        assert not planted()
        program.order("spikes")
        wait_until(planted)
        assert "Lost events" not in (text := program.end()) and "\nStep " in text
    trace = report(".")["trace"]
    start, *windows = trace["processes"]
    assert not trace["complete"] and start["events"] < start["emitted"] / 2
    assert windows and all(window["pid"] == start["pid"] and window["saved_for"] for window in windows)


@pytest.mark.parametrize("place", ["abstract", "public", "own"])
def test_a_stranger_at_the_collectors_socket_gets_nothing(standin, place):
    if not AS_USER:
        pytest.skip("needs root")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o1777)
        if place == "own":  # As /run/coldtrace is to the user of serve.
            os.chown(folder, NOBODY, NOBODY)
        name = f"@coldtrace-1-{os.getpid()}" if place == "abstract" else f"{folder}/socket"
        listen = """if True:
            import socket, sys
            server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            server.bind(sys.argv[1].replace("@", "\\0"))
            server.listen()
            print(flush=True)
            print(len(server.accept()[0].recv(99)))"""
        with started(*AS_USER, "/usr/bin/python3", "-c", listen, name, cwd="/") as stranger:
            stranger.stdout.readline()
            result = run(HAZARDS / "steady", env={**standin, **PRELOAD, "COLDTRACE_SOCKET": name})
            assert stranger.communicate()[0] == ("16\n" if place == "own" else "0\n")
    assert result.returncode == 0 and ("another user listens" in result.stderr) == (place != "own")
