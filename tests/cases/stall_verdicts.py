"""Spikes, wake-ups and hidden waits: each case's command, and its right verdict."""
import math
import sys

from pytest import approx

from cases.case import Case, assert_at, causes, warnings
from harness import TESTS

SLOW_STEPS = 50_000
PAUSES_MS = 7 * (1 + 10 + 100) + 3 * 1000


def has_switches(report):
    return "context-switches" not in [entry["source"] for entry in report["trace"]["unavailable"]]


def spikes_of(report, cause):
    return [finding for finding in report["findings"] if finding["kind"] == "spike" and causes(finding)[0] == cause]


def main_spike(report, cause):
    """Whatever else the machine did to the run is much smaller."""
    finding, *others = warnings(report, "spike")
    assert causes(finding)[0] == cause
    assert sum(other["lost_ms"] for other in others) < finding["lost_ms"] / 4
    assert has_switches(report) or cause in ("python-gc", "allocation") or finding["causes"][0]["basis"] == "inferred"
    return finding


def assert_steps(report, own):
    assert report["steps"][0]["count"] == approx(own["steps"], abs=2)


def assert_spikes_add_up(report, own):
    # The program counts every step over 0.5 ms, whether the preemptor or the machine caused it.
    spikes = [finding for finding in report["findings"] if finding["kind"] == "spike" and finding["worst_ms"] > 0.5]
    assert sum(finding["lost_ms"] for finding in warnings(report, "spike")) < 1.1 * own["lost_ms"]
    assert sum(finding["lost_ms"] for finding in spikes) > 0.9 * own["lost_ms"]
    assert_steps(report, own)


def preempted(report, own):
    finding = main_spike(report, "preempted")
    assert (finding["cpu"], finding["affinity"]) == (own["cpu"], f"{own['cpu']:.0f}")
    assert finding["rival"]["name"] == "hog" and finding["site"]["file"].endswith("rival.cu")
    assert_spikes_add_up(report, own)
    assert warnings(report, "hidden-sync") == warnings(report, "idle-wake") == []
    return finding


def periodic_preemptor(report, own):
    finding = preempted(report, own)
    assert [other for other in report["findings"] if "period" in other] == [finding]
    assert finding["period"]["ms"] == approx(500, rel=0.02)
    assert finding["count"] >= 8 and finding["lost_ms"] > 0.75 * own["lost_ms"]


def random_preemptor(report, own):
    assert preempted(report, own)["count"] == approx(own["spikes"], abs=1)
    assert not any("period" in finding for finding in report["findings"])


def every_300th(cause, words=None, file="_loop.cu"):
    def verdict(report, own):
        finding = main_spike(report, cause)
        assert finding["period"]["steps"] == approx(300, rel=0.02) and finding["site"]["file"].endswith(file)
        assert finding["lost_ms"] == approx(own["lost_ms"], rel=0.1)
        assert words is None or words in finding["causes"][0]["evidence"]
    return verdict


def busy_thread(report, own):
    every_300th("host-busy", file="case.cuh" if has_switches(report) else "_loop.cu")(report, own)
    if has_switches(report):
        (finding,) = [one for one in spikes_of(report, "host-busy") if "period" in one]
        assert finding["site"] == finding["stalled_in"]
        assert finding["site"]["function"].startswith(("busy_for", "now_ms"))


def fresh_memory(report, own):
    every_300th("page-faults")(report, own)
    if has_switches(report):
        assert spikes_of(report, "page-faults")[0]["stalled_in"]["function"] == "touch_fresh_memory"


def sporadic(cause):
    def verdict(report, own):
        finding = main_spike(report, cause)
        assert sum(one["lost_ms"] for one in spikes_of(report, cause)) == approx(own["lost_ms"], rel=0.1)
        return finding
    return verdict


def throttled(report, own):
    quota = sporadic("cpu-quota")(report, own)["quota"]
    assert (quota["ms"], quota["period_ms"]) == (200, 100)


def held_up_by(*calls):
    def verdict(report, own):
        held_by = sporadic("other-thread")(report, own)["held_by"]
        assert held_by["api"] in calls and held_by["site"]["file"].endswith("troubled_loop.cu")
    return verdict


def shared_gpu(report, own):
    finding = main_spike(report, "gpu-shared")
    assert finding["typical_ms"] == approx(own["before_ms"], rel=0.2)
    assert finding["lost_ms"] == approx(own["lost_ms"], rel=0.1)
    assert finding["shift"]["lasted_ms"] == approx(own["shared_for_ms"], rel=0.3)


def full_queue(report, own):
    (finding,) = spikes_of(report, "queue-full")
    assert finding["severity"] == "info" and finding["worst_ms"] == approx(own["lost_ms"], rel=0.1)
    assert all(other["lost_ms"] < finding["lost_ms"] / 4 for other in warnings(report, "spike"))


def emptied_cache(report, own):
    finding = main_spike(report, "allocation")
    assert finding["period"]["steps"] == approx(50, rel=0.02)
    assert finding["lost_ms"] == approx(own["lost_ms"], rel=0.1)
    assert_at(finding, "torch_loops.py", own["line"])


def checkpoints(report, own):
    finding = main_spike(report, "host-busy")
    assert (finding["count"], finding["period"]["steps"]) == (6, 200)
    assert finding["read_back"] == {"copies": 32, "bytes": 16 * 1025 * 1024 * 4}
    assert finding["lost_ms"] == approx(own["lost_ms"], rel=0.1)
    assert_at(finding, "torch_loops.py", own["line"])


def cold_host(report, own):
    (finding,) = [finding for finding in report["findings"] if finding["kind"] == "idle-wake"]
    assert causes(finding) == ["host-cold"] and 1 <= finding["idle_ms"] < 110
    assert own[f"launch_ms_after_{10 ** round(math.log10(finding['idle_ms']))}"] > 1.3 * own["launch_ms_after_0"]
    # The program makes its pauses by sleeping after one step in 51, and such a sleep is a stall.
    (sleeps,) = [spike for spike in warnings(report, "spike") if causes(spike)[0] == "host-blocked"]
    assert sleeps["lost_ms"] == approx(PAUSES_MS, rel=0.02)


def hidden_sync(cause):
    def verdict(report, own):
        (finding,) = warnings(report, "hidden-sync")
        assert causes(finding) == [cause] and finding["share"] == approx(own["share"], rel=0.1)
        assert finding["lost_ms"] == approx(own["lost_ms"], rel=0.1)
        assert_at(finding, "troubled_loop.cu", own["line"])
    return verdict


def rival(style, rounds=150_000):
    return Case(["rival", "periodic", style], periodic_preemptor, ["rival", "periodic", style, rounds])


def troubled(trouble, verdict, rounds=None, **more):
    return Case(["troubled_loop", trouble], verdict, rounds and ["troubled_loop", trouble, rounds], **more)


def torch_loop(name, verdict):
    return Case([sys.executable, TESTS / "cases/torch_loops.py", name], verdict, needs="torch")


STALLS = {
    "S1": rival("sync"),
    "S1-copy": rival("copy"),
    "S2": Case(["rival", "random", "sync"], random_preemptor),
    "S3": troubled("sleep", every_300th("host-blocked", "asleep")),
    "S3-write": troubled("write", every_300th("host-blocked", "in a write")),
    "S3-work": troubled("work", busy_thread),
    "S4": torch_loop("heap", sporadic("python-gc")),
    "S5": troubled("threads", throttled, SLOW_STEPS, quota_ms=200),
    "S6": torch_loop("empty-cache", emptied_cache),
    "S7-pin": troubled("pin", held_up_by("cudaMallocHost", "cudaHostAlloc"), SLOW_STEPS),
    "S7-free": troubled("free", held_up_by("cudaFree"), SLOW_STEPS),
    "S8": troubled("share", shared_gpu, SLOW_STEPS),
    "S9": troubled("queue", full_queue),
    "S10": troubled("faults", fresh_memory),
    "S10-managed": troubled("managed", every_300th("managed-memory")),
    "checkpoint": torch_loop("checkpoint", checkpoints),
    "L1-poll": rival("poll"),
    "L1-flag": rival("flag"),
    "L2-split": rival("split"),
    "L2-never": rival("never", 75_000),
    "W1": troubled("pauses", cold_host),
    "H1-copy": troubled("pageable", hidden_sync("pageable-copy")),
    "H1-allocate": troubled("allocate", hidden_sync("allocation")),
}
