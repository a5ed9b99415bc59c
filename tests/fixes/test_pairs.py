"""Replays the pairs' recordings, and holds the reports against what the programs measured on a GPU."""
import re

import pytest
from pytest import approx

from harness import TESTS
from pairs import PAIRS
from results import RECORDINGS, Result, report_on, table

ROOT = TESTS.parent
TIMED = [name for name, pair in PAIRS.items() if not pair.faults]
# Of the fixes that change something, each with whether it is marked as untried.
CATALOGUE = {match[1]: "kUntried" in match[2] for match in re.finditer(
    r'\{"([a-z-]+)", (?:Removes|Moves|Reduces),(.*?)\},\n',
    (ROOT / "collector/report/advice/fix_kinds.cc").read_text(), re.DOTALL)}


def test_each_fix_has_a_pair_or_is_listed_as_untried():
    assert len(CATALOGUE) > 40
    untried = {fix for fix, is_untried in CATALOGUE.items() if is_untried}
    assert set(CATALOGUE) - {pair.fix for pair in PAIRS.values()} == untried
    section = (ROOT / "docs/reference/fixes.md").read_text().partition("## Untried fixes")[2]
    assert set(re.findall(r"`([a-z-]+)`", section)) >= untried


@pytest.mark.parametrize("name", TIMED)
def test_the_report_gives_the_fix_and_the_fix_works(name):
    pair, result = PAIRS[name], Result.of(name)
    assert (result.finding["fixes"][0]["id"] == pair.fix) == pair.is_first
    assert result.finding["remedy"] == result.finding["fixes"][0]["text"]
    assert result.fix["automatic"] == (pair.fixed_env is not None or pair.fix == "own-gpu")
    assert result.figures["fixed"]["result"] == approx(result.figures["trouble"]["result"], rel=pair.tolerance)
    assert result.measured_ms > 0


def test_the_results_depend_on_the_work():
    """Equal results would prove nothing if different programs gave them too."""
    programs = {}
    for name in TIMED:
        programs.setdefault(Result.of(name).figures["trouble"]["result"], set()).add(PAIRS[name].command)
    assert 0 not in programs
    assert [names for names in programs.values() if len(names) > 1] == [
        {"long_kernel_ptx launch", "long_kernel launch"}, {"offsets launches", "offsets graphs"}]


def test_nine_savings_in_ten_are_as_expected():
    assert sum(Result.of(name).is_as_expected for name in TIMED) >= 0.9 * len(TIMED)


def test_the_manual_has_the_table():
    assert table(RECORDINGS) in (ROOT / "docs/reference/fixes.md").read_text()


def assert_steps_agree(name):
    """The trace also has the steps that warm the program up, which it does not time."""
    (steps,), own = report_on(RECORDINGS / f"{name}.ctrace")["steps"], Result.of(name).figures["traced"]
    assert steps["count"] == approx(own["steps"], rel=0.05)
    assert steps["mean_ms"] == approx(own["ms"] / own["steps"], rel=0.05)


@pytest.mark.parametrize("name", [name for name, pair in PAIRS.items() if pair.is_reported])
def test_a_reported_trouble_leads_its_report_with_its_line(name):
    late = [one for one in report_on(RECORDINGS / f"{name}.ctrace")["findings"] if one["after_warmup"]]
    assert late[0] == Result.of(name).finding and late[0]["severity"] == "warning"
    (source,) = (TESTS / "reported").glob(PAIRS[name].command.removesuffix(".py") + ".*")
    assert "culprit" in source.read_text().splitlines()[late[0]["site"]["line"] - 1]
    assert_steps_agree(name)


@pytest.mark.parametrize("name, usual", [("graphs", "traced"), ("closure", "fixed")])
def test_work_that_is_done_again_for_the_same_shapes_is_one_finding_with_its_whole_cost(name, usual):
    result = Result.of(name)
    findings = report_on(RECORDINGS / f"{name}.ctrace")["findings"]
    assert [one for one in findings if one["after_warmup"] and one["severity"] != "info"] == [result.finding]
    own = result.figures["traced"]
    assert result.finding["lost_ms"] == approx(own["ms"] - own["steps"] * result.figures[usual]["median_ms"], rel=0.1)
    assert [fix["id"] for fix in result.finding["fixes"]] == [PAIRS[name].fix]
    assert_steps_agree(name)


def test_a_fault_is_pinned_on_an_argument_only_if_it_can_explain_it():
    typed, computed = Result.of("fault"), Result.of("row-pitch")
    assert typed.finding["kernel"].startswith("scale(") and typed.figures["trouble"]["faults"]
    assert "kernel" not in computed.finding and "pointers" not in computed.finding
    assert "row pitch" in computed.finding["causes"][0]["evidence"]
    assert "store_rows(short*, int)" in [launch["kernel"] for launch in computed.finding["fault"]["launches"]]
    assert "store_rows" in computed.figures["trouble"]["sanitizer"][1]


def test_the_nodes_of_two_graphs_show_the_slowdown():
    result = Result.of("graph-offsets")
    aligned_ms = result.figures["fixed"]["median_ms"] / 2
    assert result.finding["severity"] == "warning"
    assert result.finding["slowdown"] == approx(result.figures["trouble"]["median_ms"] / aligned_ms - 1, rel=0.1)


@pytest.mark.parametrize("name", ["forced-collection", "epochs", "resumed-adam", "benchmark"])
def test_a_librarys_workspace_draws_no_note(name):
    assert "misaligned" not in [finding["kind"] for finding in report_on(RECORDINGS / f"{name}.ctrace")["findings"]]
