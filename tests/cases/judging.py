"""Runs a case, or replays it, and holds the report against its verdict."""
import importlib.util
import json
import shutil
import tempfile
from pathlib import Path

from cases.case import record_case
from cases.verdicts import ALL
from harness import COLDTRACE, RECORDINGS, report, times_whole_graphs
from privileges import Unavailable, can_run

WITH_GRAPHS = {"A3-captured", "A3-built", "A3-set", "A3-updated", "A3-whole-graph", "A6-graph", "F9-graph"}


def replayed(name):
    """The report, and what the program measured itself."""
    return report(RECORDINGS / f"{name}.ctrace"), json.loads((RECORDINGS / f"{name}.json").read_text())


def live(name, copy=None):
    """Likewise, and the trace is copied to `copy`. Raises Unavailable if this machine cannot stage the case."""
    case = ALL[name]
    if case.needs and importlib.util.find_spec(case.needs) is None:
        raise Unavailable(f"needs {case.needs}")
    if name == "A3-whole-graph" and not times_whole_graphs():
        raise Unavailable("needs CUPTI 12.6 or later")
    if not can_run(case.way, COLDTRACE):
        raise Unavailable("needs a build tree that another user can read")
    with tempfile.TemporaryDirectory() as scratch:
        own = record_case(case, Path(scratch, "live.ctrace"), scratch)
        if copy:
            shutil.copyfile(Path(scratch, "live.ctrace"), copy)
            copy.with_suffix(".json").write_text(json.dumps(own) + "\n")
        return report(Path(scratch, "live.ctrace")), own


def check(name, result, own, can_time_whole_graphs=True):
    light = "COLDTRACE_LEVEL" in ALL[name].env
    loses_device_times = "error" in own and not light  # A fault takes them with it.
    assert loses_device_times or result["trace"]["complete"] and result["trace"]["dropped"] == 0
    (process,) = result["trace"]["processes"]
    has_graph = name.partition(".")[0] in WITH_GRAPHS
    assert [entry["source"] for entry in result["trace"]["unavailable"]] == (
        ["context-switches"] * (ALL[name].way == "no-perf") + ["device-times"] * light +
        ["whole-graph-times"] * (has_graph and not light and not can_time_whole_graphs))
    assert loses_device_times or process["events"] == process["emitted"]
    ALL[name].verdict(result, own)
