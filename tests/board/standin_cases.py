"""The cases that need no GPU: how each is recorded around the stand-in driver, and what is expected of it."""

import gzip
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from board.entry import Entry, RunFailed
from board.expectation import ANY_SEVERITY, Detail, Expectation, Place, Report, Trouble
from board.judge import Verdict, best_of
from board.own_output import OwnOutput
from board.timings import Span, Timings, steps_in, tile
from board.traces import compares_as, fails_check, misses_deadline, origin_ns
from harness import HAZARDS, RECORDINGS, STANDIN, TESTS, TREE, report as report_on, run
from privileges import Unavailable

STORED = RECORDINGS / "standin"
SLEEPS, STOPS, SERVER = "sleeps_in_loop", "stops_stepping", "python_troubles.py"
# What is no hang lasts longer than what is, so that no threshold alone can tell them apart.
HANG_S, PAUSE_S = 6, 12

SLEEP = Trouble("spike", ("host-blocked",), "sleep", (Place(f"{SLEEPS}.cc", function="write_log"),), None, {})
HANG = Trouble("hang", (), "", None, {"lost_ms": HANG_S * 1000}, severities=("error",))


@dataclass(frozen=True)
class Case:
    command: Sequence[str | int]
    trouble: Trouble | None = None
    level: str = "full"


def periodic(mode: str, steps: int, ms: int, period: int) -> Case:
    return Case([SLEEPS, mode, steps, ms, *range(period, steps, period)], replace(SLEEP, period={"steps": period}))


def early(step: int, ms: int) -> Case:
    return Case([SLEEPS, "inside", 600, ms, step], replace(SLEEP, severities=ANY_SEVERITY, after_warmup=None))


def in_python(mode: str, steps: int, every: int, cause: str, advice: str, function: str,
              period: dict[str, float]) -> Case:
    return Case([SERVER, mode, steps, every],
                Trouble("spike", (cause,), advice, (Place(SERVER, function=function),), None, period))


CASES = {
    "S12-100": periodic("between", 1250, 10, 100),
    "S12-30": periodic("between", 1250, 10, 30),
    "S12-17": periodic("between", 600, 23, 17),
    "S13-4": periodic("inside", 400, 10, 4),
    "S13-3": periodic("inside", 400, 10, 3),
    "S13-7": periodic("inside", 500, 6, 7),
    "S14-50": periodic("paced", 420, 30, 50),
    "S14-37": periodic("paced", 320, 55, 37),
    "S15-200": Case([SLEEPS, "late", 120, 200, 70], SLEEP, "light"),
    "S15-45": Case([SLEEPS, "late", 120, 45, 41, 97], SLEEP, "light"),
    "S16-20": Case([SLEEPS, "threads", 400, 20, 61, 88, 173, 190, 259, 347, 371], SLEEP),
    "S16-8": Case([SLEEPS, "threads", 400, 8, 45, 59, 131, 202, 224, 235, 310, 388], SLEEP),
    "S16-before": Case([SLEEPS, "requests", 200, 40, 31, 58, 66, 103, 149, 162, 190], SLEEP),
    "S17-0": early(0, 300),
    "S17-1": early(1, 300),
    "S17-20": early(20, 300),
    "S17-6": early(6, 120),
    "S21": in_python("child", 400, 50, "child-process", "child", "log_memory", {"steps": 50}),
    "S22-gil": in_python("gil", 7000, 300, "python-gil", "gil", "publish_state", {"ms": 300}),
    "S22-collection": in_python("collection", 300, 37, "python-gc", "explicit-collection", "tidy_up", {"steps": 37}),
    "G1-kernel": Case([STOPS, "kernel", 500, HANG_S], replace(
        HANG, causes=("device-stuck",), advice="endless-kernel",
        places=(Place(f"{STOPS}.cc"), Place("gpu.h", function="wait")))),
    "G1-blocked": Case([STOPS, "blocked", 700, HANG_S], replace(
        HANG, causes=("host-blocked",), advice="endless-wait",
        places=(Place(f"{STOPS}.cc", function="wait_for_reply"),))),
    **{f"C7-{mode}": Case([STOPS, mode, 400, PAUSE_S]) for mode in ("idle", "compiles", "persistent", "stopped")},
}


def _own_file(trace: Path) -> Path:
    return trace.with_suffix(".txt.gz")


def record(name: str, folder: Path) -> None:
    """It runs from a copy under /tmp, since a trace holds the paths of what ran."""
    case, trace = CASES[name], folder / f"{name}.ctrace"
    if not HAZARDS.exists():
        raise Unavailable("needs the CUDA Toolkit's headers")
    with tempfile.TemporaryDirectory(prefix="standin-", dir="/tmp") as copy:
        for built in "bin/coldtrace", "lib/libcoldtrace.so":
            Path(copy, built).parent.mkdir()
            shutil.copy(TREE / built, Path(copy, built))
        shutil.copytree(STANDIN["LD_LIBRARY_PATH"], f"{copy}/standin", symlinks=True)
        is_script = case.command[0] == SERVER
        program = [sys.executable] * is_script + [
            shutil.copy((TESTS / "agent" if is_script else HAZARDS) / str(case.command[0]), copy)]
        try:
            result = run(f"{copy}/bin/coldtrace", "record", "--level", case.level, "-o", "trace", "--", *program,
                         *case.command[1:], env={**STANDIN, "LD_LIBRARY_PATH": f"{copy}/standin"}, cwd=copy)
        except subprocess.TimeoutExpired as error:
            raise RunFailed(str(error)) from error
        if result.returncode not in (0, -signal.SIGKILL) or not result.stdout:
            raise RunFailed(result.stderr)
        shutil.copyfile(f"{copy}/trace", trace)
    _own_file(trace).write_bytes(gzip.compress(result.stdout.encode(), mtime=0))


def _details(name: str, trace: Path, own: OwnOutput) -> Iterator[Detail]:
    if name.startswith(("S13", "S15", "G1")):
        yield fails_check(trace)
    if name.startswith("S14"):
        yield misses_deadline(trace, "10ms", len(own.planted))
    if name == "S12-30":
        yield compares_as("slower", trace.with_name("S12-100.ctrace"), trace)
    if name == "S21":
        yield Detail(1, "the child is named", lambda report: any(
            finding.get("child") == "sleep" for finding in report["findings"]))
    if name == "G1-kernel":
        yield Detail(1, "the hang names its kernel", lambda report: any(
            finding["kind"] == "hang" and finding.get("kernel") == "endless" for finding in report["findings"]))


def _idle_interpretations(name: str, own: OwnOutput) -> Iterator[list[Span]]:
    yield own.idle
    if name.startswith("S14"):  # The loop would have been idle for the first part of each sleep anyway.
        usual = statistics.median(end - start for start, end in own.idle)
        yield own.idle + [(start, start + usual) for start, _ in own.planted]
    if name == "C7-stopped":
        yield own.planted


def own_output(trace: Path) -> OwnOutput:
    return OwnOutput.parse(gzip.decompress(_own_file(trace).read_bytes()).decode(), origin_ns(trace))


def unplanned_ms(name: str, folder: Path) -> float:
    """What the program lost outside its planted stalls and idle time. A recording to keep should have little."""
    own = own_output(folder / f"{name}.ctrace")
    return sum(stall.ms for stall in Timings(tile(own.steps, own.idle + own.planted), (), own.pid).stalls())


def _judge(name: str, folder: Path) -> Verdict:
    trace, trouble = folder / f"{name}.ctrace", CASES[name].trouble
    report: Report = report_on(trace)
    own = own_output(trace)

    def expectation(idle: list[Span]) -> Expectation:
        steps = tile(own.steps, idle)
        troubled = {index for span in own.planted for index in steps_in(steps, span)} if trouble else set()
        timings = Timings(steps, troubled, own.pid)
        troubles = [timings.priced(trouble, len(own.planted)) if troubled else trouble] if trouble else []
        return Expectation(troubles, [timings.figures(report)], timings.stalls(),
                           [timings.warms_up(), *_details(name, trace, own)])
    return best_of(report, map(expectation, _idle_interpretations(name, own)))


def _run(name: str, folder: Path) -> Verdict:
    if name == "S12-30" and not (folder / "S12-100.ctrace").exists():
        record("S12-100", folder)
    record(name, folder)
    return _judge(name, folder)


def stored() -> list[Entry]:
    return [Entry(name, "Around the stand-in driver", partial(_judge, name, STORED)) for name in CASES]


def live(folder: Path) -> list[Entry]:
    return [replace(entry, verdict=partial(_run, entry.name, folder)) for entry in stored()]
