"""What is expected of the programs in tests/cases, from the figures that each prints. It is model-labelled."""

import re
import subprocess
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from board.entry import Entry, RunFailed
from board.expectation import ANY_SEVERITY, Detail, Expectation, Place, Report, Stall, StepFigures, Trouble, at_line
from board.judge import Verdict, judge
from board.traces import misses_deadline
from cases import judging
from cases.verdicts import KEPT, WITH_OWN_RIGHTS
from harness import RECORDINGS

Own = dict[str, float]
Describe = Callable[[Own], Trouble]

LOOP = Place("troubled_loop.cu")
EVERY_300TH = {"steps": 300}
CHECKPOINTS = 6
RANDOM_RIVALS = 5


def first_call(file: str, advice: str, *causes: str, late: bool = False, time: str = "first_ms") -> Describe:
    return lambda own: Trouble("first-call", causes, advice,
                               tuple(at_line(file, own[key]) for key in ("line", "function_line") if key in own),
                               {"lost_ms": own[time]}, after_warmup=late)


def recompiled(advice: str, cause: str) -> Describe:
    return first_call("cold_python.py", advice, cause, late=True, time="later_ms")


def spike(cause: str, advice: str, *places: Place, period: dict[str, int] | None = None) -> Describe:
    return lambda own: Trouble("spike", (cause,), advice, places, {"lost_ms": own["lost_ms"]}, period)


def at_own_line(kind: str, file: str, cause: str, advice: str, period: dict[str, int] | None = None) -> Describe:
    return lambda own: Trouble(kind, (cause,), advice, (at_line(file, own["line"]),), {"lost_ms": own["lost_ms"]},
                               period)


def random_preemptor(own: Own) -> Trouble:
    trouble = spike("preempted", "preemption", Place("rival.cu"), period={})(own)
    # The program adds up every slow step, so with one from the machine its sum is not the preemptor's.
    return trouble if own["spikes"] <= RANDOM_RIVALS else replace(trouble, times=None)


def gather(own: Own) -> Trouble:
    trouble = Trouble("misaligned", ("pointer-offset",), "offset", (at_line("gather.cu", own["line"]),), None)
    if "odd_ms" in own:  # The program gives the tracer nothing to compare with, so no cost may be claimed.
        return replace(trouble, times={"worst_ms": own["odd_ms"], "lost_ms": 0}, severities=("info",),
                       after_warmup=None)
    return replace(trouble, times={"slowdown": own["slowdown_16"]})


def gather_node(own: Own) -> Trouble:
    """The program timed the whole graph, half of which is aligned."""
    return replace(gather(own), times={"slowdown": 2 * own["slowdown_16"] - 1})


def view(cause: str, advice: str, is_product: bool) -> Describe:
    return lambda own: Trouble(
        "misaligned", (cause,), advice, (at_line("torch_views.py", own["line"]),),
        {"worst_ms": own["odd_ms"]} if is_product else {"slowdown": own["odd_ms"] / own["aligned_ms"]},
        severities=("warning",) if is_product else ANY_SEVERITY, after_warmup=None)


def fault(own: Own) -> Trouble:
    return Trouble("misaligned", ("misaligned-access",), "offset", (at_line("faulting.cu", own["line"]),), {},
                   severities=("error",), after_warmup=None)


# By the name's part before any level; or else by its row. None stands for a program with no trouble.
TROUBLES: dict[str, Describe | None] = {
    **dict.fromkeys(("F1", "F10"), first_call("first_call.cu", "cold-start", "driver-init", "context-create")),
    **dict.fromkeys(("F2", "F3"), first_call("ptx_only.cu", "ptx-only", "ptx-jit")),
    "F3-warm": first_call("ptx_only.cu", "ptx-only", "ptx-jit", "device-runtime"),
    "F4": first_call("ptx_only.cu", "warm-up", "device-runtime", "module-load"),
    "F4-printf": first_call("first_use.cu", "warm-up", "device-runtime", "module-load", late=True),
    "F5": first_call("busy_device.cu", "load-ahead", "function-load", late=True),
    "F6": first_call("busy_device.cu", "stack-limit", "stack-growth", late=True),
    "F7": recompiled("constexpr", "host-compile"),
    **dict.fromkeys(("F8", "triton-autotune"), recompiled("new-shapes", "autotune")),
    **dict.fromkeys(("cudnn-plans", "torch-compile", "jax-shapes"), recompiled("new-shapes", "host-compile")),
    "F9-matmul": first_call("cold_python.py", "warm-up", "library-init", "module-load"),
    "F9-cupy": first_call("cold_python.py", "warm-up", "host-compile"),
    "F9-graph": first_call("first_use.cu", "graph-upload", "graph-setup", late=True),
    **dict.fromkeys(("S1", "L1", "L2"), spike("preempted", "preemption", Place("rival.cu"), period={"ms": 500})),
    "S2": random_preemptor,
    "S3": spike("host-blocked", "sleep", replace(LOOP, function="flush_log"), period=EVERY_300TH),
    "S3-write": spike("host-blocked", "sleep", at_line(LOOP.file, 75), period=EVERY_300TH),
    "S3-work": spike("host-busy", "host-work", replace(LOOP, function="rebuild_index"),
                     Place("case.cuh", function="busy_for"), Place("case.cuh", function="now_ms"), period=EVERY_300TH),
    "S4": spike("python-gc", "growing-heap", Place("torch_loops.py")),
    "S5": spike("cpu-quota", "cpu-quota", LOOP),
    "S6": at_own_line("spike", "torch_loops.py", "allocation", "empty-cache", {"steps": 50}),
    "S7": spike("other-thread", "other-thread", LOOP, period={}),
    "S8": spike("gpu-shared", "gpu-shared", LOOP, period={}),
    "S9": lambda own: Trouble("spike", ("queue-full",), "queue-full", (replace(LOOP, function="fill_queue"),),
                              {"worst_ms": own["lost_ms"]}, severities=("info",)),
    "S10": spike("page-faults", "fresh-memory", replace(LOOP, function="touch_fresh_memory"), period=EVERY_300TH),
    "S10-managed": spike("managed-memory", "managed-memory", LOOP, period=EVERY_300TH),
    "checkpoint": at_own_line("spike", "torch_loops.py", "host-busy", "checkpoint", {"steps": 200}),
    # The program times whole launches, of which the trace sees only the driver's part.
    "W1": lambda own: Trouble("idle-wake", ("host-cold",), "idle-wake",
                              (replace(LOOP, function="pause_between_steps"),), None, severities=ANY_SEVERITY),
    "H1-copy": at_own_line("hidden-sync", LOOP.file, "pageable-copy", "pageable-copy"),
    "H1-allocate": at_own_line("hidden-sync", LOOP.file, "allocation", "allocation"),
    **dict.fromkeys(("A1", "A2", "A3"), gather),
    "A3-graph-nodes": gather_node,
    "A4-view": view("fallback-kernel", "offset", is_product=True),
    "A4-columns": view("fallback-kernel", "odd-dimension", is_product=True),
    "A5-add": view("fallback-kernel", "offset", is_product=False),
    "A5-triton": view("pointer-offset", "offset", is_product=False),
    "A6": fault,
    # No argument breaks its type's alignment, so the trace cannot single out the launch.
    **dict.fromkeys(("A6-computed", "A6-cast"), lambda own: replace(fault(own), advice="computed-address", places=())),
    **dict.fromkeys(("F1-fixed", "F5-loaded", "F5-eager", "F6-fixed", "C1", "C2", "C3", "C4", "C5", "C6")),
}


def _describe(name: str) -> Describe | None:
    variant = name.partition(".")[0]
    return TROUBLES[variant if variant in TROUBLES else variant.partition("-")[0]]


def _group(name: str) -> str:
    if _describe(name) is None:
        return "Healthy and fixed programs"
    if name.startswith("A"):
        return "Misaligned pointers"
    return "Spikes, wake-ups and hidden waits" if re.match("[SLWH]|checkpoint", name) else "First calls"


def _passes_own_test(name: str, own: Own, report: Report) -> bool:
    try:
        judging.check(name, report, own)
    except (AssertionError, LookupError, ValueError):
        return False
    return True


def expectation(name: str, own: Own, trace: Path) -> Expectation:
    describe = _describe(name)
    troubles = [describe(own)] if describe else []
    if name.startswith(("A4", "A5")) and name.endswith(".light"):  # That level has no device times to compare.
        troubles = [replace(troubles[0], times={}, severities=ANY_SEVERITY)]
    steps = [StepFigures((int(own["steps"]),), own.get("mean_ms"), own.get("worst_ms"))] if "steps" in own else []
    planted_ms = own.get("lost_ms", own.get("later_ms", 0))
    if name.startswith("H1"):  # Its trouble is in every step, and so in no step's excess.
        planted_ms = 0
    stalls = [Stall(max(0, own["stalled_ms"] - planted_ms))] if "stalled_ms" in own else None
    details = [Detail(1, "the case's test in tests/cases passes", partial(_passes_own_test, name, own))]
    if name.startswith("checkpoint"):
        details.append(misses_deadline(trace, "20ms", CHECKPOINTS))
    return Expectation(troubles, steps, stalls, details)


def _replay(name: str) -> Verdict:
    report, own = judging.replayed(name)
    return judge(report, expectation(name, own, RECORDINGS / f"{name}.ctrace"))


def _run(name: str, trace: Path) -> Verdict:
    try:
        report, own = judging.live(name, trace)
    except (AssertionError, ValueError, subprocess.TimeoutExpired) as error:
        raise RunFailed(str(error)) from error
    return judge(report, expectation(name, own, trace))


def _times_itself(name: str) -> bool:
    return not name.startswith("demo")


def stored() -> list[Entry]:
    return [Entry(name, _group(name), partial(_replay, name)) for name in KEPT if _times_itself(name)]


def live(folder: Path) -> list[Entry]:
    return [Entry(name, _group(name), partial(_run, name, folder / f"{name}.ctrace"))
            for name in WITH_OWN_RIGHTS if _times_itself(name)]
