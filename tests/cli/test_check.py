"""`check`, on real recordings."""
import shutil
from pathlib import Path

import pytest

from harness import COLDTRACE, RECORDINGS, report, run


def check(name, *options):
    result = run(COLDTRACE, "check", *options, RECORDINGS / f"{name}.ctrace")
    assert result.stderr == ""
    assert result.stdout.splitlines()[-1].startswith("Failed" if result.returncode else "Passed")
    return result


@pytest.mark.parametrize("name, options, status", [
    ("C2", [], 0),
    ("F9-matmul", [], 0),
    ("F5", [], 1),
    ("F5-loaded", ["--fail-on", "first-call", "--after-warmup"], 0),
    ("F7", [], 1),
    ("F7", ["--max-stall", "1s"], 0),
    ("F7", ["--max-stall", "5ms"], 1),
    ("C2", ["--fail-on", "first-call"], 1),
    ("C2", ["--fail-on", "misaligned"], 0),
    ("A1", ["--fail-on", "misaligned"], 1),
    ("S1", ["--fail-on", "first-call", "--after-warmup"], 0),
    ("S1", ["--fail-on", "first-call,spike", "--after-warmup"], 1),
    ("F9-matmul", ["--warmup-until", "1ms"], 1),
    ("F9-graph", ["--warmup-until", "serving"], 1),
    ("F9-graph", ["--warmup-until", "serving", "--max-stall", "0.1s"], 0)])
def test_verdict(name, options, status):
    assert check(name, *options).returncode == status


def test_failure_shows_only_what_failed_and_its_fix():
    text = check("F7").stdout
    assert "Recompilation after warm-up" in text and "constexpr" in text and "starting CUDA" not in text


def test_a_mark_moves_the_end_of_warm_up():
    assert "cudaMalloc" not in check("F9-graph", "--warmup-until", "serving").stdout
    assert "cudaMalloc" in check("F9-graph", "--warmup-until", "set-up").stdout


@pytest.mark.parametrize("name, options, words", [
    ("F10", [], "no eight steps in a row"),
    ("C2", ["--warmup-until", "2h"], "ended within its warm-up"),
    ("C2", ["--warmup-until", "20"], 'an NVTX mark or range "20"')])
def test_a_run_that_never_got_warm_does_not_pass(name, options, words):
    result = check(name, *options)
    assert result.returncode == 1 and words in result.stdout


def test_a_good_run_does_not_vouch_for_another():
    good, never_warm = RECORDINGS / "C2.ctrace", RECORDINGS / "F10.ctrace"
    assert run(COLDTRACE, "check", good, good).stdout.endswith("Passed: all 2 runs.\n")
    result = run(COLDTRACE, "check", never_warm, good)
    assert result.returncode == 1 and result.stdout.endswith("Failed: 1 of 2 runs.\n")


def test_every_busy_process_of_a_run_must_get_warm():
    for name in "F9-graph", "C2":
        shutil.copy(RECORDINGS / f"{name}.ctrace", ".")
    result = run(COLDTRACE, "check", "--warmup-until", "serving", "--max-stall", "1s", ".")
    assert result.returncode == 1 and "Failed: in healthy_loop" in result.stdout


def test_a_cut_or_empty_trace_does_not_pass():
    whole = (RECORDINGS / "C2.ctrace").read_bytes()
    Path("cut.ctrace").write_bytes(whole[:len(whole) // 2])
    run(COLDTRACE, "record", "-o", "empty.ctrace", "true")
    for path, words in ("cut.ctrace", "not in the trace"), ("empty.ctrace", "no GPU call"):
        result = run(COLDTRACE, "check", "--fail-on", "misaligned", path)
        assert result.returncode == 1 and words in result.stdout


@pytest.mark.parametrize("options, words", [
    (["--max-stall", "5"], "such as 5ms"), (["--max-stall=-1ms"], "such as 5ms"),
    (["--fail-on", "spikes"], "first-call"), (["missing.ctrace"], "does not exist")])
def test_bad_usage_gets_one_line(options, words):
    result = run(COLDTRACE, "check", RECORDINGS / "C2.ctrace", *options)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (2, "") and words in line


def test_deadline_lists_every_miss_and_fails_the_check():
    demo = RECORDINGS / "demo.ctrace"
    (steps,) = report(demo, "--deadline", "5ms")["steps"]
    misses = [miss for miss in steps["deadline_misses"] if miss["after_warmup"]]
    assert [miss["cause"] for miss in misses] == ["host-blocked"] * 9 and all(13 < miss["ms"] < 14 for miss in misses)
    assert steps["missed"] == len(steps["deadline_misses"]) and "deadline_misses" not in report(demo)["steps"][0]

    text = run(COLDTRACE, "report", demo, "--deadline", "5ms", env={"TZ": "UTC"}).stdout
    assert all(miss["time"][11:23] in text for miss in misses)
    for deadline, status in ("5ms", 1), ("1s", 0), ("5", 2):
        assert run(COLDTRACE, "check", demo, "--fail-on", "hidden-sync", "--after-warmup",
                   "--deadline", deadline).returncode == status
