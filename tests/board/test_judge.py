"""Each rule can hold and can break, on constructed reports."""
from dataclasses import replace

import pytest

from board.advice import ADVICE
from board.expectation import Between, Detail, Expectation, Place, Stall, StepFigures, Trouble, at_line
from board.expected_failures import summary
from board.judge import best_of, judge

SLEEP = Trouble("spike", ("host-blocked",), "sleep", (at_line("train.py", 19),), {"lost_ms": 100}, {"steps": 50})
EXPECTED = Expectation([SLEEP], [StepFigures((500, 450), 2.0, 12.0)], [])
STEPS = {"pid": 7, "count": 500, "mean_ms": 2.0, "worst_ms": 12.0}


def fix(name, text=""):
    return {"id": name, "text": text}


def finding(cause="host-blocked", **changes):
    fields = {"kind": "spike", "severity": "warning", "title": "A title", "pid": 7, "after_warmup": True,
              "site": {"file": "/app/train.py", "line": 19, "function": "log"}, "count": 10, "lost_ms": 100,
              "first_at_ms": 100, "period": {"steps": 50}, "causes": [{"cause": cause}],
              "fixes": [fix("wait-in-background")], **changes}
    return {name: value for name, value in fields.items() if value is not None}


def other(**changes):
    return finding(**{"cause": "page-faults", "site": None, "period": None, "count": 1, "lost_ms": 30,
                      "first_at_ms": 500, **changes})


def verdict(*findings, steps=STEPS, **expected):
    report = {"findings": list(findings), "steps": [steps] if steps else []}
    return summary(judge(report, replace(EXPECTED, **expected)))


@pytest.mark.parametrize("changes, rules", [
    ({}, ""),
    ({"kind": "hidden-sync"}, "1"), ({"cause": "host-busy"}, "1"), ({"severity": "info"}, "1"), ({"site": None}, "1"),
    ({"site": {"file": "/app/train.py", "line": 20}}, "1"), ({"site": {"file": "/app/retrain.py", "line": 19}}, "1"),
    ({"site": None, "held_by": {"site": {"file": "train.py", "line": 19}}}, ""),
    ({"after_warmup": False}, "1 2 4"),
    ({"lost_ms": 109}, ""), ({"lost_ms": 91}, ""), ({"lost_ms": 111}, "2"), ({"lost_ms": 89}, "2"),
    ({"period": {"steps": 50.9}}, ""), ({"period": {"steps": 51.1}}, "2"), ({"period": {"ms": 50}}, "2"),
    ({"period": None}, "2"),
    ({"fixes": [fix("more-workers"), fix("wait-in-background")]}, "4"),
    ({"fixes": [fix("wait-in-background"), fix("more-workers")]}, ""),
])
def test_the_finding(changes, rules):
    assert verdict(finding(**changes)) == rules


def test_a_missed_trouble_has_no_time_and_no_fix():
    assert verdict() == "1 2 4"


def test_a_random_trouble_has_no_period():
    random = [replace(SLEEP, period={})]
    assert (verdict(finding(period=None), troubles=random), verdict(finding(), troubles=random)) == ("", "2")


def test_the_process_and_the_function():
    for right, wrong in [({"pid": 7}, {"pid": 8}), ({"places": (Place("train.py", function="log"),)},
                                                    {"places": (Place("train.py", function="save"),)})]:
        assert verdict(finding(), troubles=[replace(SLEEP, **right)]) == ""
        assert verdict(finding(), troubles=[replace(SLEEP, **wrong)]) == "1"


def test_one_trouble_is_one_finding():
    assert verdict(finding(), other(cause="host-blocked")) == "1 5"


def test_only_a_stall_that_the_program_had_may_come_first():
    assert verdict(other(lost_ms=300), finding()) == "1 5"
    assert verdict(other(lost_ms=300), finding(), stalls=[Stall(300, 499, 802)]) == ""


@pytest.mark.parametrize("changes, rules", [
    ({"count": 520}, ""), ({"count": 450}, ""), ({"count": 530}, "3"), ({"mean_ms": 2.09}, ""),
    ({"mean_ms": 2.11}, "3"), ({"mean_ms": None}, "3"), ({"worst_ms": 11.5}, ""), ({"worst_ms": 11.3}, "3")])
def test_step_figures(changes, rules):
    assert verdict(finding(), steps={**STEPS, **changes}) == rules


def test_no_steps():
    assert verdict(finding(), steps=None) == "3"


@pytest.mark.parametrize("changes, rules", [
    ({}, "5"), ({"kind": "first-call"}, "5"), ({"cause": "preempted"}, "5"),
    ({"severity": "info"}, ""), ({"after_warmup": False}, ""), ({"kind": "bottleneck"}, ""),
    ({"severity": "error", "after_warmup": False}, "5")])
def test_other_findings(changes, rules):
    assert verdict(finding(), other(**changes)) == rules


@pytest.mark.parametrize("stalls, warnings, rules", [
    ([Stall(28, 499, 531)], [{}], ""),
    ([Stall(20, 499, 523)], [{}], "5"),
    ([Stall(30, 100, 132)], [{}], "5"),
    ([Stall(30, 900, 932)], [{}], "5"),
    ([Stall(30, 499, 531, pid=8)], [{}], "5"),
    ([Stall(30, 499, 531)], [{}, {"cause": "preempted"}], "5"),
    ([Stall(30, 499, 531)], [{"kind": "hang", "severity": "error"}], "5"),
    ([Stall(10, at, at + 12) for at in (499, 600, 700)], [{"count": 3}], ""),
    ([Stall(10, at, at + 12) for at in (499, 600, 700)], [{"count": 2}], "5"),
])
def test_what_the_programs_timings_bear_out(stalls, warnings, rules):
    assert verdict(finding(), *(other(**changes) for changes in warnings), stalls=stalls) == rules


def test_a_healthy_program():
    assert (verdict(troubles=[]), verdict(finding(), troubles=[])) == ("", "5")


def test_what_the_program_did_not_measure_is_not_passed():
    report = {"findings": [finding(), other()], "steps": [STEPS]}
    vague = Expectation([replace(SLEEP, places=None, times=None)], [StepFigures((500,))])
    assert summary(judge(report, vague)) == "?1 ?2 ?3 ?5"
    assert summary(judge(report, replace(vague, steps=[StepFigures((100,))]))) == "3 ?1 ?2 ?5"


def test_a_stall_within_the_noise_may_be_found_or_not():
    faint = [replace(SLEEP, unscored="it is within the noise")]
    assert verdict(troubles=faint) == verdict(finding(), troubles=faint) == "?1 ?2 ?4"
    assert verdict(finding(cause="page-faults"), troubles=faint) == "5 ?1 ?2 ?4"


def test_a_bottleneck_and_a_hang():
    slow = Trouble("bottleneck", ("input-wait",), "few-workers", (), {"lost_ms": Between(80, 100)})
    bottleneck = finding("input-wait", kind="bottleneck", lost_ms=75, fixes=[fix("more-workers")])
    assert (verdict(bottleneck, troubles=[slow]), verdict(finding(), troubles=[slow])) == ("", "1 2 4 5")
    stuck = Trouble("hang", ("device-stuck",), "endless-kernel", (), {}, severities=("error",))
    hang = finding("device-stuck", kind="hang", severity="error", fixes=[fix("investigate", "the kernel")])
    assert verdict(hang, finding(), troubles=[stuck, SLEEP]) == ""


def test_a_detail_counts_under_its_rule():
    assert verdict(finding(), details=[Detail(2, "met", bool), Detail(3, "not met", lambda _: False)]) == "3"


def test_one_reading_must_serve_for_every_rule():
    report = {"findings": [finding()], "steps": [STEPS]}
    late = replace(EXPECTED, troubles=[replace(SLEEP, times={"lost_ms": 150})])
    slow = replace(EXPECTED, steps=[StepFigures((500,), 3.0, 12.0)])
    assert (summary(best_of(report, [late, slow])), summary(best_of(report, [late, EXPECTED]))) == ("2", "")


@pytest.mark.parametrize("trouble, right, wrong", [
    ("gil", fix("move-to-process"), fix("work-in-background")),
    ("allocation", fix("reuse-memory"), fix("keep-allocator-cache")),
    ("free-all-blocks", fix("keep-allocator-cache", "free_all_blocks()"), fix("keep-allocator-cache", "empty_cache()")),
    ("out-of-memory", fix("expandable-segments"), fix("keep-allocator-cache", "empty_cache()")),
    ("new-function", fix("compile-once", "apply jax.jit once"), fix("pad-shapes")),
    ("graph-rebuilt", fix("update-graph"), fix("upload-graph-early"))])
def test_advice(trouble, right, wrong):
    assert ADVICE[trouble].applies(right) and not ADVICE[trouble].applies(wrong)


def test_no_fix_suits_only_a_trouble_that_needs_none():
    assert [name for name, advice in ADVICE.items() if advice.applies(fix("none"))] == ["queue-full"]
