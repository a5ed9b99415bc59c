"""Each case: its command, and its right verdict given what the program measured itself."""
from pytest import approx

from cases.case import Case, assert_at, at_both_levels, causes, warnings
from cases.first_call_verdicts import FIRST_CALLS
from harness import TREE


def assert_steps(report, own):
    assert report["steps"][0]["count"] == approx(own["steps"], abs=2)


def assert_spikes_add_up(report, own):
    # The program counts every step over 0.5 ms, whether the rival or the machine caused it.
    spikes = [finding for finding in report["findings"] if finding["kind"] == "spike" and finding["worst_ms"] > 0.5]
    assert sum(finding["lost_ms"] for finding in warnings(report, "spike")) < 1.1 * own["lost_ms"]
    assert sum(finding["lost_ms"] for finding in spikes) > 0.9 * own["lost_ms"]
    assert_steps(report, own)


def periodic_rival(report, own):
    (finding,) = [finding for finding in report["findings"] if "period" in finding]
    assert finding["severity"] == "warning" and finding["period"] == {"ms": approx(500, rel=0.02)}
    assert finding["count"] >= 8 and finding["lost_ms"] > 0.75 * own["lost_ms"]
    assert finding["site"]["file"].endswith("rival.cu")
    assert_spikes_add_up(report, own)


def random_rival(report, own):
    (finding,) = warnings(report, "spike")
    assert not any("period" in finding for finding in report["findings"])
    assert finding["count"] == approx(own["spikes"], abs=1)
    assert_spikes_add_up(report, own)


def misaligned_gather(report, own):
    (finding,) = warnings(report, "misaligned")
    assert causes(finding) == ["pointer-offset"] and finding["kernel"].startswith("gather_rows(")
    assert finding["pointers"] == [{"argument": index, "byte": 0, "alignment": 16} for index in (0, 1)]
    assert {row["alignment"]: row["slowdown"] for row in finding["alignments"]} == {
        256: 1, **{offset: approx(own[f"slowdown_{offset}"], rel=0.1) for offset in (16, 32, 64)}}
    assert_at(finding, "gather.cu", own["line"])


def healthy(report, own):
    assert_steps(report, own)
    assert [finding["title"] for finding in report["findings"]
            if "period" in finding or finding["severity"] != "info" and finding["after_warmup"]] == []
    assert warnings(report, "misaligned") == []


def long_healthy(report, own):
    """A long run meets real stalls of the machine. None may be ours, or have a period."""
    assert_steps(report, own)
    assert not any("period" in finding for finding in report["findings"])
    assert all(finding["kind"] == "spike" and "tracer" not in causes(finding)[:1]
               for finding in report["findings"] if finding["severity"] != "info" and finding["after_warmup"])


def demo(report, own):
    first_call, = warnings(report, "first-call")
    spike, = [finding for finding in warnings(report, "spike") if "period" in finding]
    misaligned, = warnings(report, "misaligned")
    assert first_call["api"] == "cudaMalloc" and first_call["site"]["function"] == "main"
    assert spike["period"] == {"ms": approx(250, rel=0.02)} and spike["site"]["function"] == "control_loop"
    assert spike["lost_ms"] == approx(9 * 13, rel=0.1)
    assert misaligned["slowdown"] > 1.5 and misaligned["count"] == 20
    assert misaligned["site"]["function"] == "shuffle_tables"


def rival(style):
    return Case(["rival", "periodic", style], periodic_rival, ["rival", "periodic", style, 150_000])


ALL = FIRST_CALLS | at_both_levels({
    "demo": Case([TREE / "bin/coldtrace-demo"], demo),
    "S1": rival("sync"),
    "S1-copy": rival("copy"),
    "S2": Case(["rival", "random", "sync"], random_rival),
    "L1-poll": rival("poll"),
    "L1-flag": rival("flag"),
    "L2-split": rival("split"),
    "L2-never": Case(["rival", "periodic", "never"], periodic_rival, ["rival", "periodic", "never", 75_000]),
    "A1": Case(["gather"], misaligned_gather),
    "C1": Case(["healthy_loop", "plain", 1_000_000], long_healthy, ["healthy_loop", "plain", 20_000]),
    "C2": Case(["healthy_loop", "server", 1000], healthy),
    "C3-kernel": Case(["healthy_loop", "longer-kernel", 4000], healthy),
    "C3-launches": Case(["healthy_loop", "more-launches", 4000], healthy),
    "C6": Case(["harmless_offsets"], healthy),
})
