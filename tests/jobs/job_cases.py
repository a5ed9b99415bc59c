"""The labelled cases, and what a report must say of each."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
STORED = HERE / "recordings"
CULPRIT = 1
TIME_TOLERANCE = 0.1


@functools.cache
def labels():
    """By program and mode. A loader with no workers is a mode of its own."""
    return {(Path(one["program"]).stem, (one["mode"] or "plain") + ("-inline" if one["arguments"] else "")): one
            for one in json.loads((HERE / "labels.json").read_text())["cases"]}


@dataclass(frozen=True)
class Case:
    program: str
    mode: str
    backend: str
    ranks: int
    level: str

    @classmethod
    def parse(cls, name):
        program, mode, backend, ranks, level = name.split(".")[:5]
        return cls(program, mode, backend, int(ranks), level)

    @property
    def name(self):
        return f"{self.program}.{self.mode}.{self.backend}.{self.ranks}.{self.level}"

    @property
    def label(self):
        return labels()[self.program, self.mode]

    @property
    def culprit(self):
        return None if self.ranks == 1 else 0 if self.mode == "rank0-logging" else CULPRIT

    def command(self, python, tests):
        own = [python, tests / "jobs/programs" / self.label["program"],
               *filter(None, [self.label["mode"]]), *self.label["arguments"]]
        if self.backend == "mpi":
            return ["mpirun", "-n", self.ranks, *own]
        if self.ranks == 1:
            return own
        return [python, tests / "real/launch_ranks.py", self.ranks, *own, "--backend", self.backend]

    def lines(self, markers):
        source = (HERE / "programs" / self.label["program"]).read_text().splitlines()
        return {number for number, line in enumerate(source, 1) for marker in markers if line.endswith(marker)}


def _line(thing):
    return thing.get("site", {}).get("line")


def _hang_faults(case, hang):
    label = case.label
    lines = case.lines(label["culprit_markers"])
    if hang["causes"][0]["cause"] != label["cause"]:
        yield f"the cause is {hang['causes'][0]['cause']}"
    if label["cause"] == "collective-mismatch":
        # Where nothing shows which side is at fault, the report must say so, and still name both calls.
        if hang.get("culprit_known") and hang["rank"] != case.culprit:
            yield f"rank {hang['rank']} is blamed"
        if not hang.get("culprit_known") and case.ranks > 2 and case.mode != "skip-in-pair":
            yield "the majority is ignored"
        own = [call for call in hang.get("calls", []) if case.culprit in [one["rank"] for one in call["ranks"]]]
        if len(hang.get("calls", [])) < 2 or not lines & set(map(_line, own)):
            yield "the calls and their lines are not named"
    elif hang.get("rank") != case.culprit:
        yield f"rank {hang.get('rank')} is blamed"
    elif label.get("needs_all_markers"):
        if not hang["deadlock"] or not lines <= set(map(_line, hang["threads"])):
            yield "the cycle is not named"
    elif _line(hang) not in lines:
        yield f"the line is {_line(hang)}"
    if case.ranks > 1:
        victims = [one for one in hang["victims"] if one["rank"] != hang["rank"]]
        if {one["rank"] for one in victims} != set(range(case.ranks)) - {hang["rank"]}:
            yield "the victims are not the other ranks"
        waits = case.lines(label["victim_markers"].get(case.backend, []))
        if waits and not all({_line(one), _line(one.get("collective", {}))} & waits for one in victims):
            yield "a victim's line is wrong"


def _late_rank_faults(case, late):
    if late["rank"] != case.culprit:
        yield f"rank {late['rank']} is called late"
    elif late["late"]["category"] != case.label["category"]:
        yield f"the category is {late['late']['category']}"
    elif _line(late) not in case.lines(case.label["culprit_markers"]):
        yield f"the line is {_line(late)}"


def _stall_faults(case, findings):
    stalls = case.label["earlier_stalls"]
    first = next((one for one in findings if one["kind"] == "spike" and one["severity"] == "warning"), {})
    planted = stalls["count"] * stalls["ms"]
    if first.get("rank") != case.culprit or _line(first) not in case.lines([stalls["marker"]]):
        yield "the earlier sleeps are not the first spike"
    elif abs(first["lost_ms"] - planted) > TIME_TOLERANCE * planted:
        yield "the time lost is not the time slept"


def faults(case, report):
    """What is wrong with the report, in words."""
    kind, findings = case.label["kind"], report["findings"]
    hangs = [one for one in findings if one["kind"] == "hang"]
    late = [one for one in findings if "late" in one]
    if len(hangs) != (kind == "hang"):
        return [f"{len(hangs)} hangs"]
    if kind == "hang":
        earlier = _stall_faults(case, findings) if "earlier_stalls" in case.label else []
        return [*_hang_faults(case, hangs[0]), *earlier]
    if len(late) != (kind == "late-rank"):
        return [f"{len(late)} late ranks"]
    return list(_late_rank_faults(case, late[0])) if late else []
