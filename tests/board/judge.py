"""Judges a report by the five rules of docs/reliability.md."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from board.advice import ADVICE
from board.expectation import (WARNING, Between, Expectation, Figure, Finding, Report, Stall, StepFigures, Trouble,
                               agrees, leading_cause)

RULES = (1, 2, 3, 4, 5)
TIME_TOLERANCE = 0.10
PERIOD_TOLERANCE = 0.02
STEP_TOLERANCE = 0.05
# The program and the trace do not put a step's boundary at the same call.
BOUNDARY_MS = 2


@dataclass
class Verdict:
    """The reasons, by rule. A rule that is in neither holds."""
    broken: dict[int, list[str]] = field(default_factory=dict)
    gaps: dict[int, list[str]] = field(default_factory=dict)

    def fail(self, rule: int, reason: str) -> None:
        self.broken.setdefault(rule, []).append(reason)

    def cannot_judge(self, rule: int, reason: str) -> None:
        self.gaps.setdefault(rule, []).append(reason)

    @property
    def not_judged(self) -> set[int]:
        return set(self.gaps) - set(self.broken)

    def under(self, rules: Sequence[int]) -> "Verdict":
        return Verdict({rule: why for rule, why in self.broken.items() if rule in rules},
                       {rule: why for rule, why in self.gaps.items() if rule in rules})


def judge(report: Report, expected: Expectation) -> Verdict:
    verdict = Verdict()
    others: list[Finding] = list(report["findings"])
    found = []
    for trouble in expected.troubles:
        finding = _finding_for(trouble, others)
        others = [other for other in others if other is not finding]
        found.append(finding)
    warnings = [other for other in others if other["severity"] in WARNING and other["kind"] != "bottleneck"]
    late = [warning for warning in warnings if warning["after_warmup"] or warning["severity"] == "error"]
    unfounded = _not_shown_by(expected.stalls or (), late)

    for trouble, finding in zip(expected.troubles, found):
        if trouble.unscored:
            for rule in (1, 2, 4):
                verdict.cannot_judge(rule, trouble.unscored)
        elif finding is None:
            for rule in (1, 2, 4):
                verdict.fail(rule, f"no finding for the {trouble.kind} by {trouble.causes[0]}")
        else:
            _judge_identity(verdict, trouble, finding)
            _judge_rank(verdict, report, finding, unfounded if finding["after_warmup"] else warnings,
                        is_timed=expected.stalls is not None)
            _judge_time(verdict, trouble, finding)
            _judge_fix(verdict, trouble, finding)
    if not expected.steps:
        verdict.cannot_judge(3, "the program did not count its steps")
    for figures in expected.steps:
        _judge_steps(verdict, report, figures)
    for warning in unfounded:
        if expected.stalls is None and warning["severity"] != "error":
            verdict.cannot_judge(5, f"the program kept no timings to hold against: {warning['title']}")
        else:
            verdict.fail(5, f"the program's timings do not show: {warning['title']}")
    for detail in expected.details:
        if not detail.is_met(report):
            verdict.fail(detail.rule, f"not so: {detail.demand}")
    return verdict


def best_of(report: Report, interpretations: Iterable[Expectation]) -> Verdict:
    """For a program whose timings can rightly be read in several ways. One of them must serve for all the rules."""
    return min((judge(report, expected) for expected in interpretations),
               key=lambda verdict: (len(verdict.broken), len(verdict.not_judged)))


def _is_at(trouble: Trouble, finding: Finding) -> bool:
    sites = [finding.get("site", {}), finding.get("held_by", {}).get("site", {})]
    return any(place.holds(site) for place in trouble.places or () for site in sites)


def _has_times(trouble: Trouble, finding: Finding) -> bool:
    return all(agrees(finding.get(name), own, TIME_TOLERANCE) for name, own in (trouble.times or {}).items())


def _has_period(trouble: Trouble, finding: Finding) -> bool:
    if trouble.period == {}:
        return "period" not in finding
    return all(agrees(finding.get("period", {}).get(unit), own, PERIOD_TOLERANCE)
               for unit, own in (trouble.period or {}).items())


def _finding_for(trouble: Trouble, findings: Sequence[Finding]) -> Finding | None:
    """The one most like the trouble, so that a wrong cause or line still leaves the other rules to be judged."""
    def likeness(finding: Finding) -> int:
        return sum([finding["kind"] == trouble.kind, leading_cause(finding) in trouble.causes, _is_at(trouble, finding),
                    bool(trouble.times) and _has_times(trouble, finding),
                    bool(trouble.period) and _has_period(trouble, finding)])

    def fits(finding: Finding) -> bool:
        if trouble.unscored:  # It will be excused from rule 5, so a mere likeness is not enough.
            return finding["kind"] == trouble.kind and leading_cause(finding) in trouble.causes
        return likeness(finding) >= 2 and (finding["kind"] == "bottleneck") == (trouble.kind == "bottleneck")

    candidates = [one for one in findings if fits(one) and trouble.after_warmup in (None, one["after_warmup"])]
    if not candidates:
        return None
    return max(candidates, key=lambda one: (one["severity"] in trouble.severities, likeness(one)))


def _not_shown_by(stalls: Sequence[Stall], warnings: Sequence[Finding]) -> list[Finding]:
    """A warning needs as many stalls as it counts, from its own time on. No lost time can bear out two warnings."""
    left = [stall.ms for stall in stalls]
    unfounded = []
    # Those with few stalls go first, since they have the least choice.
    for warning in sorted(warnings, key=lambda warning: warning["count"]):
        at, count, lost = warning["first_at_ms"], warning["count"], warning["lost_ms"]
        near = sorted((index for index, stall in enumerate(stalls)
                       if stall.pid in (None, warning["pid"]) and stall.end_ms >= at - BOUNDARY_MS
                       and (count > 1 or stall.start_ms <= at + BOUNDARY_MS)), key=lambda index: -stalls[index].ms)
        shown = min(sum(stalls[index].ms for index in near[:count]), sum(left[index] for index in near))
        if warning["kind"] == "hang" or not 0 < lost <= shown * (1 + TIME_TOLERANCE):
            unfounded.append(warning)
            continue
        for index in near:
            taken = min(left[index], lost)
            left[index] -= taken
            lost -= taken
    return unfounded


def _site(finding: Finding) -> str:
    site = finding.get("site", {})
    return f"{site['file'].rpartition('/')[2]}:{site['line']}" if "line" in site else "no line"


def _judge_identity(verdict: Verdict, trouble: Trouble, finding: Finding) -> None:
    for what, reported, right in (("kind", finding["kind"], (trouble.kind,)),
                                  ("cause", leading_cause(finding), trouble.causes),
                                  ("severity", finding["severity"], trouble.severities)):
        if reported not in right:
            verdict.fail(1, f"the {what} is {reported}, not {' or '.join(right)}")
    if trouble.pid not in (None, finding["pid"]):
        verdict.fail(1, "it blames another process")
    if trouble.places is None:
        verdict.cannot_judge(1, "the program did not give its line")
    elif trouble.places and not _is_at(trouble, finding):
        verdict.fail(1, f"the place is wrong: {_site(finding)}")


def _judge_rank(verdict: Verdict, report: Report, finding: Finding, others: Sequence[Finding], is_timed: bool) -> None:
    """A larger stall that the program really had belongs in front, so `others` holds none of those."""
    order = [id(one) for one in report["findings"]]
    for other in others:
        if other["after_warmup"] != finding["after_warmup"]:
            continue
        if (other["kind"], leading_cause(other)) == (finding["kind"], leading_cause(finding)) and (
                _site(other) in (_site(finding), "no line")):
            verdict.fail(1, f"the trouble has a second finding: {other['title']}")
        elif finding["after_warmup"] and order.index(id(other)) < order.index(id(finding)):
            (verdict.fail if is_timed else verdict.cannot_judge)(1, f"it comes after: {other['title']}")


def _against(name: str, reported: float | None, own: Figure) -> str:
    figure = f"{own.low:.4g} to {own.high:.4g}" if isinstance(own, Between) else f"{own:.4g}"
    return f"{name} is {'absent' if reported is None else format(reported, '.4g')}, against the program's {figure}"


def _judge_time(verdict: Verdict, trouble: Trouble, finding: Finding) -> None:
    if trouble.times is None:
        verdict.cannot_judge(2, "the program did not measure the cost to within the tolerance")
    for name, own in (trouble.times or {}).items():
        if not agrees(finding.get(name), own, TIME_TOLERANCE):
            verdict.fail(2, _against(name, finding.get(name), own))
    if not _has_period(trouble, finding):
        verdict.fail(2, f"the period is {finding.get('period', 'absent')}, not {trouble.period or 'absent'}")


def _judge_steps(verdict: Verdict, report: Report, own: StepFigures) -> None:
    steps = next((entry for entry in report["steps"] if own.pid in (None, entry["pid"])), None)
    if steps is None:
        verdict.fail(3, "no steps were found")
        return
    if not any(agrees(steps["count"], count, STEP_TOLERANCE) for count in own.counts):
        verdict.fail(3, _against("count", steps["count"], own.counts[0]))
    for name, figure in ("mean_ms", own.mean_ms), ("worst_ms", own.worst_ms):
        if figure is None:
            verdict.cannot_judge(3, f"the program did not measure {name}")
        elif not agrees(steps.get(name), figure, STEP_TOLERANCE):
            verdict.fail(3, _against(name, steps.get(name), figure))


def _judge_fix(verdict: Verdict, trouble: Trouble, finding: Finding) -> None:
    fix = finding["fixes"][0]
    if not ADVICE[trouble.advice].applies(fix):
        verdict.fail(4, f"{fix['id']} does not apply: {fix['text'][:70]}")
