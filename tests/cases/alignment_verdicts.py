"""The verdicts of the kind `misaligned`."""
import sys
from functools import partial
from pathlib import Path

from pytest import approx

from cases.case import Case, assert_at, at_both_levels, causes, warnings

IN_SCALARS = [(0, 0), (1, 0)]
IN_STRUCT = [(1, 8), (1, 16)]
GIGABYTE = 1 << 30


def only_finding(report):
    (finding,) = [finding for finding in report["findings"] if finding["kind"] == "misaligned"]
    return finding


def assert_gather(finding, own, places):
    assert causes(finding) == ["pointer-offset"] and "gather_" in finding["kernel"]
    assert finding["pointers"] == [{"argument": argument, "byte": byte, "alignment": 16, "offset": offset}
                                   for (argument, byte), offset in zip(places, (3 * GIGABYTE + 16, 16))]
    assert_at(finding, "gather.cu", own["line"])


def slow_gather(places, report, own, slowdown=lambda of_whole: of_whole):
    finding = only_finding(report)
    assert_gather(finding, own, places)
    assert finding["severity"] == "warning"
    found = {row["alignment"]: row["slowdown"] for row in finding["alignments"]}
    assert found.pop(256) == 1 and found.pop(128, 1) < 1.1
    assert found == {offset: approx(slowdown(own[f"slowdown_{offset}"]), rel=0.1) for offset in (16, 32, 64)}
    return finding


def slow_graph(report, own):
    assert slow_gather(IN_STRUCT, report, own)["whole_graph"]


def slow_node(report, own):
    """The program timed the whole graph, half of which is aligned."""
    assert "whole_graph" not in slow_gather(IN_STRUCT, report, own, lambda of_whole: 2 * of_whole - 1)


def unmeasured(report, own):
    finding = only_finding(report)
    assert_gather(finding, own, IN_SCALARS)
    assert (finding["severity"], finding["lost_ms"], "slowdown" in finding) == ("info", 0, False)
    assert finding["worst_ms"] == approx(own["odd_ms"], rel=0.1)
    assert finding.get("typical_ms") == (approx(own["aligned_ms"], rel=0.1) if "aligned_ms" in own else None)


def has_device_times(report):
    return report["trace"]["processes"][0]["level"] == "full"


def slow_matmul(forced_by, report, own):
    finding = only_finding(report)
    assert causes(finding) == ["fallback-kernel"] and "align1" in finding["kernel"]
    assert finding["fallback"] == {"forced_by": [forced_by], "multiple": 8}
    assert [pointer["alignment"] for pointer in finding.get("pointers", [])] == [2] * (forced_by == "pointer")
    assert_at(finding, "torch_views.py", own["line"])
    if has_device_times(report):
        assert finding["severity"] == "warning" and finding["worst_ms"] == approx(own["odd_ms"], rel=0.1)


def slow_view(cause, report, own):
    finding = only_finding(report)
    assert causes(finding) == [cause]
    assert {pointer["alignment"] for pointer in finding["pointers"]} == {2}
    assert_at(finding, "torch_views.py", own["line"])
    if has_device_times(report):
        assert finding["slowdown"] == approx(own["odd_ms"] / own["aligned_ms"], rel=0.1)


def fault(kernel, argument, report, own):
    finding = report["findings"][0]
    assert own["error"] == 716 and warnings(report, "misaligned") == [finding]
    assert (finding["severity"], causes(finding)) == ("error", ["misaligned-access"])
    launched = [launch["kernel"].partition("(")[0] for launch in finding["fault"]["launches"]]
    assert launched[-2:] == [kernel, "damp"] and finding["fault"]["count"] == len(launched)
    if argument is None:
        assert "pointers" not in finding and "kernel" not in finding
        return
    assert finding["kernel"].startswith(kernel)
    assert finding["pointers"] == [{"argument": argument, "byte": 0, "alignment": 4, "offset": 4100}]
    assert_at(finding, "faulting.cu", own["line"])


def torch_view(name, verdict):
    return Case([sys.executable, Path(__file__).with_name("torch_views.py"), name], verdict, needs="triton")


ALIGNMENT = at_both_levels({
    "A1": Case(["gather"], partial(slow_gather, IN_SCALARS)),
    "A2-never-aligned": Case(["gather", "never-aligned"], unmeasured),
    **{f"A3-{form}": Case(["gather", form], partial(slow_gather, IN_STRUCT))
       for form in ("struct", "extra", "ex", "cooperative", "captured", "built", "set", "updated")},
    "A3-whole-graph": Case(["gather", "padded"], slow_graph),
    "A4-view": torch_view("view", partial(slow_matmul, "pointer")),
    "A4-columns": torch_view("columns", partial(slow_matmul, "dimension")),
    "A5-add": torch_view("add", partial(slow_view, "fallback-kernel")),
    "A5-triton": torch_view("triton", partial(slow_view, "pointer-offset")),
    "A6": Case(["faulting", "typed"], partial(fault, "scale", 2)),
    "A6-cast": Case(["faulting", "cast"], partial(fault, "shift", None)),
    "A6-computed": Case(["faulting", "computed"], partial(fault, "shift", None)),
    "A6-graph": Case(["faulting", "graph"], partial(fault, "scale", 2)),
}) | {
    "A2": Case(["gather", "instances"], unmeasured),
    "A3-graph-nodes": Case(["gather", "padded"], slow_node, env={"COLDTRACE_GRAPH_NODES": "1"}),
}
