"""Each case: its command, and its right verdict given what the program measured itself."""
from pytest import approx

from cases.alignment_verdicts import ALIGNMENT
from cases.case import Case, at_both_levels, causes, warnings, with_fewer_rights
from cases.first_call_verdicts import FIRST_CALLS
from cases.stall_verdicts import STALLS, assert_steps, torch_loop
from harness import TREE, troubles


def healthy(report, own):
    assert_steps(report, own)
    assert [finding["title"] for finding in troubles(report)
            if "period" in finding or finding["severity"] != "info" and finding["after_warmup"]] == []
    assert warnings(report, "misaligned") == []


def healthy_framework(report, _):
    """Its first use of each kernel is cold wherever it comes, and a true finding."""
    assert [finding["title"] for finding in troubles(report)
            if "period" in finding or finding["severity"] != "info" and finding["kind"] != "first-call"] == []


def long_healthy(report, own):
    """A long run meets real stalls of the machine. None may be ours, or have a period."""
    assert_steps(report, own)
    assert not any("period" in finding for finding in report["findings"])
    assert all(finding["kind"] == "spike" and "tracer" not in causes(finding)[:1]
               for finding in troubles(report) if finding["severity"] != "info" and finding["after_warmup"])


def demo(report, own):
    first_call, = warnings(report, "first-call")
    spike, = [finding for finding in warnings(report, "spike") if "period" in finding]
    misaligned, = warnings(report, "misaligned")
    assert first_call["api"] == "cudaMalloc" and first_call["site"]["function"] == "main"
    assert spike["period"] == {"ms": approx(250, rel=0.02)} and spike["site"]["function"] == "control_loop"
    assert causes(spike)[0] == "host-blocked"
    assert spike["lost_ms"] == approx(9 * 13, rel=0.1)
    assert misaligned["slowdown"] > 1.5 and misaligned["count"] == 20
    assert misaligned["site"]["function"] == "shuffle_tables"


HEALTHY = {
    "C1": Case(["healthy_loop", "plain", 1_000_000], long_healthy, ["healthy_loop", "plain", 20_000]),
    "C2": Case(["healthy_loop", "server", 1000], healthy),
    "C3-kernel": Case(["healthy_loop", "longer-kernel", 4000], healthy),
    "C3-launches": Case(["healthy_loop", "more-launches", 4000], healthy),
    "C4": torch_loop("train", healthy_framework),
    "C5": torch_loop("generate", healthy_framework),
    "C5-graphs": torch_loop("generate-graphs", healthy_framework),
}

WITH_OWN_RIGHTS = FIRST_CALLS | ALIGNMENT | at_both_levels(STALLS | HEALTHY | {
    "demo": Case([TREE / "bin/coldtrace-demo"], demo),
    "C6": Case(["harmless_offsets"], healthy),
})
ALL = WITH_OWN_RIGHTS | with_fewer_rights(STALLS | HEALTHY)

# Those with a recording. A few stand for each way to lose evidence; quotas are tested live, on the stand-in driver.
KEPT = [*(name for name, case in WITH_OWN_RIGHTS.items() if not case.quota_ms),
        "S1.user", "S1.no-perf", "S3.no-perf", "S10-managed.no-perf", "C2.no-perf"]
