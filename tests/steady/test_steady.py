"""Replays recordings of loops that are slow at every step, and holds the reports against the programs' own figures."""
import gzip
import itertools
import json
import shutil
import sqlite3

import pytest
from pytest import approx

from harness import COLDTRACE, TESTS, TREE, report, run, seconds_and_megabytes
from pairs import PAIRS
from real_bottlenecks import BOTTLENECKS
from results import RECORDINGS as OF_PAIRS, Result

RECORDINGS = TESTS / "steady/recordings"
SERVER = RECORDINGS / "torch_token_server.0.ctrace"
STEADY = [name for name, pair in PAIRS.items() if pair.is_steady]
# The optimiser runs after every fourth of its batches, so that is the sequence which repeats.
OWN_STEPS_IN_ONE = {"ranks": 4}


def bottleneck_in(whole):
    return next(finding for finding in whole["findings"] if finding["kind"] == "bottleneck")


def own_output(trace):
    return json.loads(gzip.decompress(trace.with_suffix(".json.gz").read_bytes()))


def compare(before, after, *flags):
    return json.loads(run(COLDTRACE, "compare", "--json", before, after, *flags).stdout)


def shares(entry):
    return {part["category"]: part["share"] for part in entry["budget"]}


@pytest.mark.parametrize("name", STEADY)
def test_the_bottleneck_leads_the_report_with_its_line_and_the_true_step(name):
    pair, result, whole = PAIRS[name], Result.of(name), report(OF_PAIRS / f"{name}.ctrace")
    first = next(finding for finding in whole["findings"] if finding["after_warmup"])
    assert first == result.finding and (first["kind"], first["severity"]) == ("bottleneck", "warning")
    own = result.figures["traced"]
    assert whole["steps"][0]["mean_ms"] == approx(OWN_STEPS_IN_ONE.get(name, 1) * own["ms"] / own["steps"], rel=0.05)
    (source,) = (TESTS / "steady/programs").glob(pair.command.removesuffix(".py") + ".*")
    assert first["site"]["file"].endswith(source.name)
    for line in first.get("lines", []):
        assert "culprit" in source.read_text().splitlines()[line["site"]["line"] - 1]


@pytest.mark.parametrize("name", STEADY)
def test_the_prediction_holds(name):
    result = Result.of(name)
    assert result.is_as_expected
    if result.fix.get("upper_bound"):
        assert result.measured_ms <= 1.05 * result.fix["saving_ms"]


def test_the_evidence_of_each_cause():
    loader, waits, launches, host = (Result.of(name).finding
                                     for name in ("few-workers", "metrics", "small-kernels", "host-work"))
    assert loader["workers"] == 2 and loader["workers_busy"] > 0.9
    assert round(waits["waits"]) == 15 and len(waits["lines"]) == 2
    assert launches["launches"] == 120
    assert launches["predicted_step_ms"] == approx(Result.of("small-kernels").figures["fixed"]["median_ms"], rel=0.1)
    assert host["site"]["function"].startswith("SampleWind")
    (steps,) = report(OF_PAIRS / "fp32.ctrace")["steps"]
    assert steps["operations"]["matrix products"] > 0.8 * steps["mean_ms"]


@pytest.mark.parametrize("name", ["small-kernels", "small-model"])
def test_the_step_without_the_tracer_is_near_the_untraced_one(name):
    result = Result.of(name)
    untraced = result.figures["trouble"]
    assert result.finding["step_ms"] == approx(untraced["ms"] / untraced["steps"], rel=0.1)


@pytest.mark.parametrize("name, pair", [("few_workers", "few-workers"), ("metrics", "metrics"), ("fp32", "fp32")])
def test_a_trace_of_pytorchs_profiler_gets_the_same_bottleneck_and_fix(name, pair):
    whole = report(RECORDINGS / f"profiled_{name}.json.gz")
    assert [(steps["source"], steps["count"]) for steps in whole["steps"]] == [("marker", 20)]
    finding = bottleneck_in(whole)
    assert (finding["causes"][0]["cause"], finding["fixes"][0]["id"]) == (PAIRS[pair].cause, PAIRS[pair].fix)
    if name != "few_workers":  # whose fix names the number of workers, which such a trace lacks
        assert finding["fixes"][0]["parameters"] == Result.of(pair).fix["parameters"]


def test_a_healthy_loop_gets_one_line_and_no_warning():
    trace = RECORDINGS / "torch_healthy.0.ctrace"
    late = [finding for finding in report(trace)["findings"] if finding["after_warmup"]]
    assert {finding["severity"] for finding in late} == {"info"}
    (line,) = [line for line in run(COLDTRACE, "report", trace).stdout.splitlines() if "Bottleneck" in line]
    assert line.startswith("Bottleneck: the GPU is busy") and "matrix products" in line


def test_a_bottleneck_fails_check_only_if_it_is_named():
    trace = OF_PAIRS / "serial-copies.ctrace"
    assert [run(COLDTRACE, "check", trace, *flags).returncode for flags in ([], ["--fail-on", "bottleneck"])] == [0, 1]


@pytest.mark.parametrize("trace", sorted((TESTS / "real/recordings").glob("*.0.full.ctrace")),
                         ids=lambda path: path.stem)
def test_a_real_program_has_the_bottleneck_that_its_source_suggests(trace):
    program = trace.name.split(".")[0]
    finding = bottleneck_in(report(trace))
    # Its waits cost over a tenth of the step, so they come before the larger gain from TF32.
    if program == "trainer_checkpoints":
        assert [finding["causes"][0]["cause"], finding["next"]["cause"]] == ["frequent-sync", "gpu-bound"]
    else:
        assert finding["causes"][0]["cause"] in BOTTLENECKS[program][0]


@pytest.mark.parametrize("name", STEADY)
def test_compare_is_right_in_both_directions(name):
    trouble, fixed = OF_PAIRS / f"{name}.ctrace", OF_PAIRS / f"{name}.fixed.ctrace"
    forward, backward = compare(trouble, fixed), compare(fixed, trouble)
    assert (forward["verdict"], backward["verdict"]) == ("faster", "slower")
    mean = forward["changes"][0]
    figures = Result.of(name).figures
    own = figures["traced_fixed"]["ms"] / figures["traced"]["ms"]
    assert mean["what"] == "mean" and mean["ratio"] == approx(own, rel=0.1) and mean["low"] < own < mean["high"]
    assert forward["budget"][0]["after_ms"] < forward["budget"][0]["before_ms"]
    gates = [run(COLDTRACE, "compare", *order, "--fail-if-slower", "5%")
             for order in ((trouble, fixed), (fixed, trouble))]
    assert [(gate.returncode, gate.stdout.split(":")[0]) for gate in gates] == [(0, "Faster"), (1, "Slower")]


def test_two_runs_of_one_program_are_the_same():
    verdicts = []
    for _, runs in itertools.groupby(sorted(RECORDINGS.glob("*.ctrace")), lambda path: path.name.split(".")[0]):
        for before, after in itertools.combinations(runs, 2):
            comparison = compare(before, after)
            verdicts.append(comparison["verdict"])
            assert [entry for entry in comparison["findings"] if entry["change"] in ("new", "gone")
                    and (entry.get("before") or entry["after"])["severity"] != "info"] == []
    assert len(verdicts) > 15 and set(verdicts) == {"same"}


def test_folders_of_runs_narrow_the_interval(tmp_path):
    for number in range(4):
        folder = tmp_path / ("before" if number < 2 else "after")
        folder.mkdir(exist_ok=True)
        shutil.copy(RECORDINGS / f"cuda_host_work.{number}.ctrace", folder)
    several = compare(tmp_path / "before", tmp_path / "after")
    single = compare(RECORDINGS / "cuda_host_work.0.ctrace", RECORDINGS / "cuda_host_work.2.ctrace")
    assert several["runs"] == {"before": 2, "after": 2} and several["verdict"] == "same"
    widths = [one["changes"][0]["high"] / one["changes"][0]["low"] for one in (several, single)]
    assert widths[0] < widths[1]
    assert len(several["findings"]) == len({(one.get("before") or one["after"])["key"] for one in several["findings"]})


def test_a_run_that_was_killed_at_start_up_is_not_faster():
    comparison = compare(RECORDINGS / "torch_few_workers.0.ctrace", RECORDINGS / "killed_at_start.ctrace")
    assert comparison["verdict"] == "unclear" and "stopped before its warm-up" in comparison["reason"]


def test_short_and_long_waits_for_input_in_turn_are_no_shift():
    late = [one for one in report(RECORDINGS / "uneven_input.ctrace")["findings"] if one["after_warmup"]]
    assert [one["causes"][0]["cause"] for one in late if one["severity"] != "info"] == ["input-wait"]


def test_a_recording_is_compared_with_a_profile_of_the_same_program():
    assert compare(RECORDINGS / "torch_fp32.0.ctrace", RECORDINGS / "profiled_fp32.json.gz")["verdict"] == "same"


def test_different_programs_are_not_compared():
    pair = RECORDINGS / "torch_healthy.0.ctrace", RECORDINGS / "torch_fp32.0.ctrace"
    comparison = compare(*pair)
    assert (comparison["verdict"], comparison["changes"]) == ("unclear", [])
    assert "different programs" in comparison["reason"]
    gate = run(COLDTRACE, "compare", *pair, "--fail-if-slower", "5%")
    assert gate.returncode == 2 and "different programs" in gate.stderr


@pytest.mark.parametrize("limit, status", [("70%", 1), (" 70 % ", 1), ("0", 1), ("85.5%", 0), ("5", 2), ("0.05", 2),
                                           ("5,5%", 2), ("-5%", 2), ("", 2)])
def test_the_gate_takes_a_percentage(limit, status):
    """The second run takes 1.76 times as long."""
    pair = OF_PAIRS / "host-work.fixed.ctrace", OF_PAIRS / "host-work.ctrace"
    assert run(COLDTRACE, "compare", *pair, "--fail-if-slower", limit).returncode == status


@pytest.mark.parametrize("name", ["request", "request *", " REQUEST* "])
def test_the_slowest_requests_are_the_programs_own(name):
    whole = report(SERVER, "--request", name, "--step", "token")
    (requests,), own = whole["requests"], own_output(SERVER)
    by_time = sorted(own["requests"], key=lambda one: one["start"] - one["end"])
    assert requests["count"] == len(by_time) == 150
    assert requests["p50_ms"] == approx((by_time[75]["end"] - by_time[75]["start"]) / 1e6, rel=0.02)
    causes = {"gc": "python-gc", "sleep": "host-blocked", "long-output": "more-work", "long-kernel": "gpu-bound",
              "queued": "queued"}
    for found, truth in zip(requests["slowest"], by_time[:5]):
        assert (found["label"], found["causes"][0]["cause"]) == (truth["label"], causes[truth["cause"]])
        assert found["ms"] == approx((truth["end"] - truth["start"]) / 1e6, rel=0.01)
        assert found.get("behind") == ("request 117" if truth["cause"] == "queued" else None)
        hit_by = [one["causes"][0]["cause"] for one in whole["findings"] if one["key"] in found["findings"]]
        assert hit_by == ([causes[truth["cause"]]] if truth["cause"] in ("gc", "sleep") else [])
    for found in requests["slowest"]:
        for parts in found["budget"], found["causes"]:
            assert sum(part["ms"] for part in parts) == approx(found["ms"])
    (steps,) = whole["steps"]
    assert (steps["source"], steps["count"]) == ("marker", len(own["steps"]))
    assert steps["mean_ms"] == approx(sum(end - start for start, end in own["steps"]) / 1e6 / steps["count"], rel=0.05)


def test_a_deadline_applies_to_the_requests():
    whole = report(SERVER, "--request", "request", "--deadline", "50ms")
    late = {one["label"] for one in own_output(SERVER)["requests"] if one["end"] - one["start"] > 50e6}
    assert {miss["label"] for miss in whole["requests"][0]["deadline_misses"]} == late and len(late) == 5
    assert "missed" not in whole["steps"][0]
    gate = run(COLDTRACE, "check", SERVER, "--request", "request", "--deadline", "50ms", "--fail-on", "misaligned")
    assert gate.returncode == 1 and "Failed: 5 requests missed the deadline" in gate.stdout


def test_the_report_names_the_flags_and_a_wrong_name_lists_the_right_ones():
    text = " ".join(run(COLDTRACE, "report", SERVER).stdout.split())
    assert "--step token" in text and "--request 'request *'" in text
    assert "NVTX ranges" not in run(COLDTRACE, "report", SERVER, "--step", "token", "--request", "request").stdout
    for verb, flag in itertools.product(["report", "check", "view"], ["--step", "--request"]):
        result = run(COLDTRACE, verb, SERVER, flag, "tokens")
        assert result.returncode == 2 and "token (1,356), 'request *' (150)" in result.stderr
    assert "has no NVTX range" in run(COLDTRACE, "report", OF_PAIRS / "fp32.ctrace", "--step", "step").stderr


def test_ranges_that_hold_no_gpu_call_are_refused_as_steps():
    result = run(COLDTRACE, "report", RECORDINGS / "profiled_few_workers.json.gz", "--step", "enumerate(DataLoader)*")
    assert result.returncode == 2 and "hold a GPU call" in result.stderr


def test_a_million_requests_take_bounded_memory():
    assert run(TREE / "testing/bench_pipeline", 5, "large.ctrace", 2, 2, "requests").returncode == 0
    (requests,) = report("large.ctrace", "--request", "request")["requests"]
    assert requests["count"] >= 1_000_000 and requests["slowest"][0]["ms"] > 5
    flags = ["--request", "request", "--step", "step", "--deadline", "1us"]
    assert seconds_and_megabytes(COLDTRACE, "report", "large.ctrace", *flags)[1] < 200


def covered(intervals):
    total = reached = 0
    for start, end in sorted(intervals):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total


def temporal_breakdown(work):
    """As HolisticTraceAnalysis defines it: shares of the span in which kernels compute, and other work runs alone."""
    span = max(end for _, end, _ in work) - min(start for start, _, _ in work)
    computing = covered((start, end) for start, end, computes in work if computes)
    return computing / span, (covered((start, end) for start, end, _ in work) - computing) / span


def test_the_split_agrees_with_holistic_trace_analysis_on_its_trace():
    trace = TESTS.parent.parent / "shared/traces/hta-training.json.gz"
    if not trace.exists():
        pytest.skip("needs shared/traces")
    compute, other = temporal_breakdown([(one["ts"], one["ts"] + one["dur"], one["cat"] == "kernel")
                                         for one in json.loads(gzip.decompress(trace.read_bytes()))["traceEvents"]
                                         if one.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset")])
    whole = report(trace)
    (steps,) = whole["steps"]
    assert steps["source"] == "marker" and bottleneck_in(whole)["causes"][0]["cause"] == "gpu-bound"
    assert steps["gpu_busy"] == approx(compute + other, abs=0.002)
    assert shares(steps)["copy"] == approx(other, abs=0.002)
    # The holes between queued kernels are idle time there, and the GPU's here.
    assert shares(steps)["gpu"] == approx(compute, abs=0.015)


def test_the_split_agrees_with_that_definition_where_collectives_overlap_with_kernels():
    trace = TESTS / "real/recordings/ddp_training.0.full.ctrace"
    steps = report(trace)["steps"][0]
    run(COLDTRACE, "export", trace, "--format", "sqlite", "-o", "trace.db")
    work = sqlite3.connect("trace.db").execute(
        "SELECT start_ns, start_ns + duration_ns, kind = 'kernel' AND name NOT LIKE 'nccl%' FROM device_ops "
        "JOIN processes ON processes.id = process WHERE pid = ? ORDER BY start_ns", [steps["pid"]]).fetchall()
    compute, other = temporal_breakdown(work[len(work) // 10:])
    assert shares(steps)["collective"] + shares(steps).get("copy", 0) == approx(other, abs=0.03)
    assert steps["gpu_busy"] == approx(compute + other, abs=0.03)
