"""What is expected of the real programs, from their plans and truth files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import record
from board.entry import Entry, RunFailed
from board.expectation import Between, Expectation, Place, Report, Trouble, at_line
from board.judge import Verdict, best_of
from board.timings import OWN_LINE_MS, Span, Timings, steps_in, tile
from board.traces import origin_ns
from catalog import PROGRAMS
from harness import report as report_on
from privileges import Unavailable
from recording import RankTruth, Recording, in_folder

# The leading cause and the advice, for the troubles that are spikes.
SPIKES = {"sleep": ("host-blocked", "sleep"), "child": ("child-process", "child"), "busy_thread": ("python-gil", "gil"),
          "gc": ("python-gc", "explicit-collection"), "allocation": ("allocation", "allocation")}
CACHE_ADVICE = {"torch": "empty-cache", "cupy": "free-all-blocks"}
SHAPE_CAUSES = {"vision_training": ("library-init", "autotune", "host-compile"), "compiled_scoring": ("host-compile",),
                "compiled_graphs": ("graph-setup",), "flax_training": ("host-compile",),
                "cupy_spectra": ("library-init", "module-load", "ptx-jit", "host-compile")}
# These do not wait for a step's own GPU work, so the next steps can pay for a stall, or make up for it.
RUNS_AHEAD = {"lightning_autoencoder": 1, "stream_pipeline": 2}
LEAST_FOR_A_PERIOD = 4


def _spans(records: Sequence[dict[str, int]], origin: int) -> list[Span]:
    return [((one["start"] - origin) / 1e6, (one["end"] - origin) / 1e6) for one in records]


def _phases(truth: RankTruth, origin: int, *names: str) -> list[Span]:
    return _spans([phase for phase in truth["phases"] if phase["name"] in names], origin)


def _idle(truth: RankTruth, origin: int) -> list[Span]:
    """The server waits for its client between requests, up to where a trouble between them begins."""
    if not truth["tokens"]:
        return []
    steps = _spans(truth["steps"], origin)
    plan = truth["planted"]["plan"] or {}
    held = _spans(truth["planted"]["occurrences"], origin) if plan.get("trouble") != "busy_thread" else []
    return [(end, min([start, *(began for began, _ in held if end <= began < start)]))
            for (_, end), (start, _) in zip(steps, steps[1:])]


def _trouble(truth: RankTruth, each_ms: float, steps_per_unit: int) -> Trouble:
    planted, program = truth["planted"], PROGRAMS[truth["program"]]
    plan, source, caller = planted["plan"], planted["source"], planted["caller"]
    anywhere = Place(caller["file"])
    if plan["trouble"] == "shape":
        return Trouble("first-call", SHAPE_CAUSES[program.name], "new-shapes", (anywhere,), None, pid=truth["pid"])
    if plan["trouble"] == "misaligned":
        return Trouble("misaligned", ("pointer-offset", "fallback-kernel"), "offset", (anywhere,), None,
                       pid=truth["pid"])
    cause, advice = SPIKES[plan["trouble"]]
    if advice == "allocation":
        advice = CACHE_ADVICE.get(program.framework, advice)
    own_lines = Place(source["file"], Between(source["first_line"], source["last_line"]))
    # The truth file does not hold the next call's line, so a short stall may have any line of the program.
    hook = anywhere if each_ms < OWN_LINE_MS else at_line(caller["file"], caller["line"])
    period = ({} if plan["trigger"] == "random" else None if len(planted["occurrences"]) < LEAST_FOR_A_PERIOD
              else {"ms": plan["period_ms"]} if plan["trigger"] == "time"
              else {"steps": plan["period_steps"] * steps_per_unit})
    return Trouble("spike", (cause,), advice, (own_lines, hook), None, period, pid=truth["pid"])


def _expectation(report: Report, ranks: Sequence[RankTruth], origin: int, unit: str,
                 apart: tuple[str, ...]) -> Expectation:
    """`unit` is the list of the truth file that holds the steps, and the phases in `apart` belong to none."""
    planter = next((truth for truth in ranks if truth["planted"]["occurrences"]), ranks[0])
    occurrences = _spans(planter["planted"]["occurrences"], origin)
    trouble_name = planter["planted"]["plan"]["trouble"] if occurrences else None
    whole = {truth["pid"]: tile(_spans(truth[unit], origin), _idle(truth, origin)) for truth in ranks}
    steps = whole[planter["pid"]]

    # A framework refills its emptied cache in the step after.
    tail = max(RUNS_AHEAD.get(planter["program"], 0), trouble_name == "allocation")
    troubled = {index + later for span in occurrences for index in steps_in(steps, span) for later in range(tail + 1)
                if index + later < len(steps)}
    # These steps hold a phase of the program's own, or wait for an epoch's first batch.
    own_work = [span for span in _phases(planter, origin, "validation", "checkpoint", "logging", "collection")
                if not any(start <= span[0] < end for start, end in occurrences) or trouble_name != "gc"]
    mixed = {index for span in own_work for index in steps_in(steps, span)}
    mixed |= {index for start, _ in _phases(planter, origin, "epoch") for index in steps_in(steps, (start, start))}

    # The other ranks wait in the same steps, which is the same trouble and no stall of their own.
    timings = {pid: Timings(own, troubled, pid) for pid, own in whole.items()}
    troubles = []
    if occurrences:
        own = timings[planter["pid"]]
        each_ms = own.cost_ms(mixed) / len(occurrences)
        trouble = _trouble(planter, each_ms, len(steps) // len(planter["steps"]))
        troubles = [own.priced(trouble, len(occurrences), mixed)]
    shown = troubled if troubles and troubles[0].unscored else mixed
    for_figures = [Timings(tile(_spans(truth[unit], origin), _idle(truth, origin) + _phases(truth, origin, *apart)),
                           troubled, truth["pid"]) for truth in ranks]
    return Expectation(troubles, [one.figures(report) for one in for_figures],
                       [stall for one in timings.values() for stall in one.stalls(shown)],
                       [one.warms_up() for one in for_figures])


def interpretations(report: Report, ranks: Sequence[RankTruth], origin: int) -> Iterator[Expectation]:
    """A validation pass may count in the next step or stand apart, and a server's step is a request or a token."""
    yield _expectation(report, ranks, origin, "steps", ())
    if _phases(ranks[0], origin, "validation"):
        yield _expectation(report, ranks, origin, "steps", ("validation",))
    if ranks[0]["tokens"]:
        yield _expectation(report, ranks, origin, "tokens", ())


def _judge(case: Recording, folder: Path) -> Verdict:
    report = report_on(case.trace(folder))
    return best_of(report, interpretations(report, case.read_truth(folder), origin_ns(case.trace(folder))))


def _entry(case: Recording, folder: Path) -> Entry:
    return Entry(case.name, f"Real programs, {'planted' if case.seed else 'healthy'}", partial(_judge, case, folder))


def stored(folder: Path) -> list[Entry]:
    return sorted((_entry(case, folder) for case in in_folder(folder)), key=lambda entry: entry.group)


def live(cases: Sequence[Recording], folder: Path, root: Path) -> list[Entry]:
    """`root` is a neutral copy of the programs, and the recordings go into `folder`."""
    def run(case: Recording) -> Verdict:
        if missing := [module for module in PROGRAMS[case.program].modules if not find_spec(module)]:
            raise Unavailable(f"needs {missing[0]}")
        try:
            record.record(case, folder, root, root / "caches")
        except record.RunFailed as error:
            raise RunFailed(str(error)) from error
        return _judge(case, folder)
    return [replace(_entry(case, folder), verdict=partial(run, case)) for case in cases]
