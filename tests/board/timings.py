"""Works out a trouble's cost, the step figures and the other stalls from the times of a program's own steps."""

import bisect
import math
import statistics
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from board.expectation import Detail, Figure, Report, Stall, StepFigures, Trouble
from board.judge import TIME_TOLERANCE

Span = tuple[float, float]  # in ms from the start of the trace

NOISE_DEVIATIONS = 3
LEAST_NOISE_MS = 0.1  # below this, the two clocks' interpretations of one step differ by as much
OWN_LINE_MS = 5  # a shorter stall may be given the next call's line


@dataclass(frozen=True)
class Step:
    start: float
    end: float
    ms: float  # less idle time


def overlap(one: Span, other: Span) -> float:
    return max(0.0, min(one[1], other[1]) - max(one[0], other[0]))


def tile(spans: Sequence[Span], idle: Sequence[Span] = ()) -> list[Step]:
    """Each step lasts from the end of the one before, so that a stall between two is not lost."""
    starts = [spans[0][0], *(end for _, end in spans[:-1])]
    return [Step(start, end, end - start - sum(overlap((start, end), pause) for pause in idle))
            for start, (_, end) in zip(starts, spans)]


def steps_in(steps: Sequence[Step], span: Span) -> range:
    ends = [step.end for step in steps]
    return range(bisect.bisect_right(ends, span[0]), min(bisect.bisect_left(ends, span[1]) + 1, len(steps)))


class Timings:
    """One process's steps, of which those in `troubled` hold the planted trouble or its after-effects."""

    def __init__(self, steps: Sequence[Step], troubled: Collection[int], pid: int) -> None:
        self.steps, self.troubled, self.pid = steps, set(troubled), pid
        times = [step.ms for index, step in enumerate(steps) if index not in self.troubled]
        median = statistics.median(times)
        spread = max(1.4826 * statistics.median(abs(ms - median) for ms in times), LEAST_NOISE_MS / NOISE_DEVIATIONS)
        ordinary = [ms for ms in times if abs(ms - median) <= 2 * NOISE_DEVIATIONS * spread]
        self.usual_ms = statistics.fmean(ordinary)
        self.deviation_ms = statistics.pstdev(ordinary)
        self.noise_ms = max(NOISE_DEVIATIONS * self.deviation_ms, LEAST_NOISE_MS)

    def excess(self, index: int) -> float:
        return self.steps[index].ms - self.usual_ms

    def cost_ms(self, mixed: Collection[int] = ()) -> float:
        """The steps in `mixed` hold other long work too, so each is taken to have lost what the others did."""
        clean = [self.excess(index) for index in self.troubled if index not in mixed]
        return statistics.fmean(clean) * len(self.troubled) if clean else 0

    def priced(self, trouble: Trouble, occurrences: int, mixed: Collection[int] = ()) -> Trouble:
        cost = self.cost_ms(mixed)
        if cost <= occurrences * self.noise_ms:
            return replace(trouble, unscored="the stall is hidden, or within the noise of the program's steps")
        # The program's figure can only judge another if its own standard error is well inside the tolerance.
        is_exact = self.deviation_ms * math.sqrt(len(self.troubled)) < cost * TIME_TOLERANCE / 2
        times: dict[str, Figure] = {"lost_ms": cost}
        return replace(trouble, times=times if is_exact else None)

    def stalls(self, also: Collection[int] = ()) -> list[Stall]:
        """Outside the troubled steps, and in those of `also`."""
        return [Stall(self.excess(index), step.start, step.end, self.pid) for index, step in enumerate(self.steps)
                if (index not in self.troubled or index in also) and self.excess(index) > self.noise_ms]

    def _warm(self, report: Report) -> list[float]:
        process: Report = next((one for one in report["trace"]["processes"] if one["pid"] == self.pid), {})
        # A step's midpoint decides, since the program and the trace put its boundary at different calls.
        return [step.ms for step in self.steps if (step.start + step.end) / 2 >= process.get("warm_at_ms", math.inf)]

    def figures(self, report: Report) -> StepFigures:
        """Over the steps that follow the report's own end of warm-up."""
        warm = self._warm(report) or [step.ms for step in self.steps]
        return StepFigures((len(self.steps), len(warm)), statistics.fmean(warm), max(warm), self.pid)

    def warms_up(self) -> Detail:
        """Without this, a warm-up that never ends would pass rules 3 and 5 with nothing to compare."""
        return Detail(3, "warm-up ends in the first half of the steps",
                      lambda report: 2 * len(self._warm(report)) >= len(self.steps))
