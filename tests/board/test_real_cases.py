"""What the judge derives from a truth file, on constructed ones."""
import random

import pytest
from pytest import approx

from board.expected_failures import summary
from board.judge import best_of
from board.real_cases import interpretations

MS = 1_000_000
SOURCE = {"file": "tests/real/troubles.py", "first_line": 12, "last_line": 13}
CALLER = {"file": "tests/real/programs/numba_heat.py", "line": 44}
EVERY_20TH = {"trouble": "sleep", "where": "inside", "trigger": "steps", "period_steps": 20}
REPORT = {"trace": {"processes": [{"pid": 7, "warm_at_ms": 505}, {"pid": 8, "warm_at_ms": 505}]}}


def truth(plan=EVERY_20TH, ms=30, jitter=0, phases=None, program="numba_heat", pid=7, idle=0):
    """A cold step of 500 ms and 199 of 10 ms, of which 9 hold the trouble. `phases` come before their steps."""
    rng, now = random.Random(1), 0
    own = {"program": program, "pid": pid, "steps": [], "tokens": [], "phases": [],
           "planted": {"plan": plan, "source": SOURCE, "caller": CALLER, "occurrences": []}}

    def spend(length):
        nonlocal now
        now += int(length * MS)
        return {"start": now - int(length * MS), "end": now}

    for step in range(200):
        spend(idle * rng.uniform(0.5, 1.5) * bool(step))
        if step in (phases or {}):
            own["phases"].append({"name": phases[step], **spend(80)})
        start = now
        if plan and step and step % 20 == 0:
            own["planted"]["occurrences"].append({"step": step, **spend(ms)})
            start = now if plan["where"] == "between" else start
        work = spend(10 + rng.uniform(-jitter, jitter) if step else 500)
        own["steps"].append({"start": start, "end": now})
        middle = (work["start"] + now) // 2
        own["tokens"] += [{"start": start, "end": middle}, {"start": middle, "end": now}] * bool(idle)
    return own


def expected(*ranks):
    return list(interpretations(REPORT, ranks, 0))


@pytest.mark.parametrize("where", ["inside", "between"])
def test_cost_and_step_figures(where):
    (one,) = expected(truth({**EVERY_20TH, "where": where}))
    assert one.troubles[0].times == {"lost_ms": approx(270)} and one.troubles[0].period == {"steps": 20}
    (steps,) = one.steps
    assert (steps.counts, steps.mean_ms, steps.worst_ms) == ((200, 199), approx(10 + 270 / 199), approx(40))
    assert [stall.ms for stall in one.stalls] == [approx(490)]


@pytest.mark.parametrize("plan, kind, cause, period", [
    ({"trouble": "child", "trigger": "time", "period_ms": 230}, "spike", "child-process", {"ms": 230}),
    ({"trouble": "busy_thread", "trigger": "random"}, "spike", "python-gil", {}),
    ({"trouble": "gc"}, "spike", "python-gc", {"steps": 20}),
    ({"trouble": "allocation"}, "spike", "allocation", {"steps": 20}),
    ({"trouble": "shape"}, "first-call", "host-compile", None),
    ({"trouble": "misaligned"}, "misaligned", "pointer-offset", None)])
def test_each_trouble(plan, kind, cause, period):
    (trouble,) = expected(truth(EVERY_20TH | plan, program="compiled_scoring"))[0].troubles
    assert (trouble.kind, trouble.causes[0], trouble.period, trouble.times) == (
        kind, cause, period, {"lost_ms": approx(270)})


@pytest.mark.parametrize("ms, takes_the_next_line", [(4, True), (6, False)])
def test_only_a_short_stall_may_have_the_next_calls_line(ms, takes_the_next_line):
    places = expected(truth(ms=ms))[0].troubles[0].places
    assert [any(place.holds({"file": f"/tmp/{file}", "line": line}) for place in places) for file, line in (
        (SOURCE["file"], 13), (SOURCE["file"], 14), (CALLER["file"], 44), (CALLER["file"], 45))] == [
        True, False, True, takes_the_next_line]


@pytest.mark.parametrize("ms, is_scored, is_timed", [(2, False, False), (5, True, False), (30, True, True)])
def test_noise(ms, is_scored, is_timed):
    (trouble,) = expected(truth(ms=ms, jitter=2))[0].troubles
    assert (not trouble.unscored, trouble.times is not None) == (is_scored, is_timed)


def test_a_checkpoint_is_a_stall_of_the_programs_and_no_part_of_the_cost():
    (one,) = expected(truth(phases={40: "checkpoint", 50: "checkpoint"}))
    assert one.troubles[0].times == {"lost_ms": approx(270)} and one.steps[0].worst_ms == approx(120)
    assert [round(stall.ms) for stall in one.stalls] == [490, 110, 80]


def test_validation_may_count_in_a_step_or_not():
    assert [one.steps[0].worst_ms for one in expected(truth(phases={50: "validation"}))] == [approx(90), approx(40)]


@pytest.mark.parametrize("where", ["inside", "between"])
def test_a_server_idles_between_requests(where):
    requests, tokens = expected(truth({**EVERY_20TH, "where": where}, program="generation_server", idle=8))
    assert requests.troubles[0].times == {"lost_ms": approx(270)} and requests.steps[0].worst_ms == approx(40)
    assert (tokens.troubles[0].period, tokens.steps[0].counts[0]) == ({"steps": 40}, 400)


def test_the_other_ranks_wait_is_no_stall_of_its_own():
    waiting = truth(program="ddp_training", pid=8)
    waiting["planted"] |= {"source": None, "caller": None, "occurrences": []}
    (one,) = expected(waiting, truth(program="ddp_training"))
    assert one.troubles[0].pid == 7 and [steps.pid for steps in one.steps] == [8, 7]
    assert [round(stall.ms) for stall in one.stalls] == [490, 490]


@pytest.mark.parametrize("process, rules", [({"warm_at_ms": 505}, ""), ({"warm_at_ms": 2400}, "3"), ({}, "3")])
def test_a_healthy_run_is_right_only_if_warm_up_ends(process, rules):
    report = {"trace": {"processes": [{"pid": 7, **process}]}, "findings": [],
              "steps": [{"pid": 7, "count": 200, "mean_ms": 10, "worst_ms": 10}]}
    assert summary(best_of(report, interpretations(report, [truth(None)], 0))) == rules


def test_a_right_report_on_a_planted_run():
    finding = {"kind": "spike", "severity": "warning", "pid": 7, "after_warmup": True, "lost_ms": 270,
               "causes": [{"cause": "host-blocked"}], "site": {"file": SOURCE["file"], "line": 13},
               "period": {"steps": 20}, "fixes": [{"id": "wait-in-background", "text": ""}]}
    report = {**REPORT, "findings": [finding], "steps": [{"pid": 7, "count": 200, "mean_ms": 11.4, "worst_ms": 40}]}
    assert summary(best_of(report, interpretations(report, [truth()], 0))) == ""
