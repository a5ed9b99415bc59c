"""The agent keeps no process alive, and the trace is whole when the process has gone."""
import signal
import subprocess
from pathlib import Path

import pytest

from harness import HAZARDS, TIMEOUT, PRELOAD, only_trace, report, run, started, wait_until
from hazards import assert_whole, resume

LEVELS = ["full", "light", "off"]


@pytest.mark.parametrize("level", LEVELS)
def test_a_process_ends_with_its_last_thread(standin, level):
    """The real driver has a thread that never ends, so there the process stays, traced or not."""
    with started(HAZARDS / "main_thread_exits", env={**standin, **PRELOAD, "COLDTRACE_LEVEL": level}) as program:
        assert program.stdout.readline() == "paused\n"
        wait_until(lambda: "zombie" in Path(f"/proc/{program.pid}/status").read_text())
        with pytest.raises(subprocess.TimeoutExpired):  # Its worker still runs.
            program.wait(1.2)
        resume(program)
        assert (program.wait(TIMEOUT), program.stdout.read()) == (0, "handlers ran\n")
    if level != "off":
        assert_whole(report(".")["trace"], 100)


def test_sigterm_ends_a_process_whose_main_thread_has_ended(driver):
    with started(HAZARDS / "main_thread_exits", env={**driver, **PRELOAD}) as program:
        assert program.stdout.readline() == "paused\n"
        program.terminate()
        assert program.wait(TIMEOUT) == -signal.SIGTERM


def test_the_trace_is_whole_at_exit_though_the_report_is_late(standin):
    Path("nvml-is-stuck").touch()
    with started(HAZARDS / "steady", env={**standin, **PRELOAD}) as program:
        try:
            assert program.wait(TIMEOUT) == 0
            assert_whole(report(only_trace())["trace"], 100)
        finally:
            Path("nvml-is-stuck").unlink()
        late = program.stderr.read()
    assert "First call" in late and "not answering" not in late
    (process,) = report(only_trace())["trace"]["processes"]
    assert process["persistence"] == "off" and report(only_trace())["trace"]["complete"]


def test_a_flush_that_never_ends_leaves_a_whole_trace(standin):
    assert run(HAZARDS / "steady", env={**standin, **PRELOAD, "STANDIN_CUPTI_FAILS": "flush"}).returncode == 0
    trace = report(".")["trace"]
    assert trace["complete"] and trace["processes"][0]["launches"] == 100 and "last-device-times" in str(trace)
