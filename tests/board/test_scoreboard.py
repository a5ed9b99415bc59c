"""Every stored case is as right as expected_failures.txt says, no more and no less."""
import sys

import pytest

import scoreboard
from board import expected_failures, gpu_cases, standin_cases
from board.judge import Verdict, judge
from cases.judging import replayed
from harness import RECORDINGS, TESTS, TREE, run
from privileges import Unavailable

STORED = scoreboard.stored()


@pytest.mark.parametrize("entry", STORED, ids=lambda entry: entry.name)
def test_stored(entry):
    try:
        verdict = entry.verdict()
    except Unavailable as why:
        pytest.skip(str(why))
    surprise = expected_failures.surprise(entry.name, verdict, expected_failures.read())
    assert not surprise, f"{verdict}\nIf that is meant, run scripts/scoreboard --update."


def test_every_listed_case_exists_once():
    names = [entry.name for entry in STORED]
    assert set(expected_failures.read()) <= set(names) and len(set(names)) == len(names)


@pytest.mark.parametrize("name, broken, is_surprise", [
    ("listed", [1, 3], False), ("listed", [1], True), ("listed", [1, 3, 5], True), ("listed", [], True),
    ("right", [], False), ("right", [2], True)])
def test_a_change_either_way_is_a_surprise(name, broken, is_surprise, tmp_path):
    expected_failures.write({"listed": "1 3", "right": ""}, tmp_path / "list")
    verdict = Verdict({rule: ["a reason"] for rule in broken})
    assert bool(expected_failures.surprise(name, verdict, expected_failures.read(tmp_path / "list"))) == is_surprise


@pytest.mark.parametrize("kind", ["first-call", "spike"])
@pytest.mark.parametrize("stalled_ms, is_false", [(0, True), (50, False)])
def test_no_kind_of_warning_is_exempt(kind, stalled_ms, is_false):
    report, own = replayed("S6")
    report["findings"].append({"kind": kind, "severity": "warning", "title": "Added", "after_warmup": True, "pid": 1,
                               "count": 1, "lost_ms": 15, "first_at_ms": 500, "causes": [{"cause": "preempted"}]})
    own["stalled_ms"] = own["lost_ms"] + stalled_ms
    assert (5 in judge(report, gpu_cases.expectation("S6", own, RECORDINGS / "S6.ctrace")).broken) == is_false


def board(*words):
    return run(sys.executable, TESTS / "scoreboard.py", *words, env={"COLDTRACE_TREE": str(TREE)})


def test_table():
    result = board("--rules", "1-2", "F1")
    assert (result.returncode, result.stdout.splitlines()[2:]) == (0, [
        "| First calls | 4 | 0 | 0 | 0 | 0 | 0 | 2 of 2 |",
        "| Healthy and fixed programs | 2 | 0 | 0 | 0 | 0 | 0 | 1 of 1 |",
        "| All | 6 | 0 | 0 | 0 | 0 | 0 | 3 of 3 |"])


@pytest.mark.parametrize("words", [["S99"], ["--rules", "6"], ["--seeds", "9-1"], ["--update", "--live"],
                                   ["--update", "--rules", "1"], ["--recordings", "."]])
def test_bad_usage(words):
    result = board(*words)
    assert result.returncode == 2 and "Traceback" not in result.stderr


def test_a_live_run_leaves_a_recording_with_its_planted_stalls(standin, tmp_path):
    result = board("--live", "--keep", tmp_path, "S15-45")
    assert result.stdout.splitlines()[-1].startswith("| All |"), result.stderr
    planted = standin_cases.own_output(tmp_path / "S15-45.ctrace").planted
    assert len(planted) == 2 and all(0 < start and end - start >= 45 for start, end in planted)
