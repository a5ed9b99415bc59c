"""The scoreboard tells right from wrong, from missed, and from a false alarm."""
import sys

import pytest

from cases.judging import replayed
from harness import TESTS, TREE, run
from scoreboard import score


def spoil_period(findings):
    for finding in findings:
        finding.get("period", {})["ms"] = 400


def add_alarm(findings):
    findings += [one for one in replayed("H1-copy")[0]["findings"] if one["kind"] == "hidden-sync"]


@pytest.mark.parametrize("name, spoil, expected", [
    ("S1", len, {"right": 1}), ("S1", spoil_period, {"wrong": 1}), ("S1", list.clear, {"missed": 1}),
    ("A1", add_alarm, {"right": 1, "false alarms": 1}), ("C2", add_alarm, {"wrong": 1, "false alarms": 1})])
def test_score(name, spoil, expected):
    result, own = replayed(name)
    spoil(result["findings"])
    assert +score(name, result, own)[0] == expected


def test_table():
    result = run(sys.executable, TESTS / "scoreboard.py", "--replay", "--light", "S5", "F1",
                 env={"COLDTRACE_TREE": str(TREE)})
    assert (result.returncode, result.stdout.splitlines()[2:]) == (
        0, ["| F1 | 6 | 0 | 0 | 0 | 0 |", "| S5 | 0 | 0 | 0 | 0 | 2 |", "| All | 6 | 0 | 0 | 0 | 2 |"])
