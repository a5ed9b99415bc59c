"""Other profilers' traces."""
import gzip
import json
import random
import shutil
import sqlite3
from pathlib import Path

import pytest

from harness import COLDTRACE, RECORDINGS, TESTS, report, run, seconds_and_megabytes, troubles
from profiles import (loop, waits_and_collectives, with_zstd, write_large_profile, write_nsys_export,
                      write_nsys_export_with_streams, write_profile)

SAMPLES = TESTS.parent.parent / "shared/traces"


def sample(name):
    if not SAMPLES.is_dir():
        pytest.skip("needs the sample traces, in shared/traces beside the checkout")
    return SAMPLES / f"{name}.gz"


def of_kind(found, kind):
    return [one for one in found["findings"] if one["kind"] == kind and one["severity"] != "info"]


def kernels(found):
    return sum(process["kernels"] for process in found["trace"]["processes"])


def cause(finding):
    return finding["causes"][0]["cause"]


def exported(path):
    """A function that answers queries about it."""
    assert run(COLDTRACE, "export", path, "--format", "sqlite", "-o", "ours").returncode == 0
    return lambda query: sqlite3.connect("ours").execute(query).fetchall()


def refusal(*arguments):
    result = run(COLDTRACE, *arguments)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1), result.stderr
    return result.stderr


@pytest.mark.parametrize("version", ["2025.3", "2025.6"])
def test_four_troubles(version):
    path = sample(f"nsys-{version}-four-troubles.sqlite")
    found = report(path)
    assert kernels(found) == 16100 and found["trace"]["complete"] and len(troubles(found)) == 4
    start, load = of_kind(found, "first-call")
    assert (start["api"], cause(start), round(start["worst_ms"])) == ("cudaMalloc", "context-create", 138)
    assert (cause(load), round(load["worst_ms"])) == ("module-load", 43)
    (spike,) = of_kind(found, "spike")
    assert (spike["count"], round(spike["worst_ms"]), round(spike["period"]["ms"])) == (9, 13, 250)
    (wake,) = of_kind(found, "idle-wake")
    assert wake["count"] == 3 and 0.06 < wake["worst_ms"] < 0.08
    assert "alignment could not be checked" in run(COLDTRACE, "report", path).stdout


def test_empty_cache():
    (spike,) = of_kind(report(sample("nsys-2025.3-empty-cache.sqlite")), "spike")
    assert (cause(spike), spike["period"]["steps"]) == ("allocation", 50)
    assert 1.4 < spike["lost_ms"] / spike["count"] < 1.7  # 1.2 ms, and the next step's refilling of the cache


def test_triton_recompile():
    path = sample("torch-2.11-triton-recompile.json")
    found = report(path)
    again, gap, load = of_kind(found, "first-call")
    assert kernels(found) == 1800 and not of_kind(found, "spike")
    assert (cause(again), again["count"], again["after_warmup"]) == ("host-compile", 5, True)
    assert round(again["causes"][0]["ms"] / 5) == 65 and 75 < gap["worst_ms"] < 77 and not gap["after_warmup"]
    assert (cause(load), round(load["causes"][0]["ms"])) == ("module-load", 38)
    assert run(COLDTRACE, "check", path).returncode == 1


def test_alexnet():
    found = report(sample("hta-alexnet.json"))
    leading = of_kind(found, "first-call")[:3]
    assert kernels(found) == 79
    assert [one["api"] for one in leading] == ["cudaDeviceGetStreamPriorityRange", "cudaFree", "cudaLaunchKernel"]
    assert [one["worst_ms"] for one in leading] == pytest.approx([29900, 6000, 3100], rel=0.03)


def test_training():
    found = report(sample("hta-training.json"))
    assert (kernels(found), found["steps"][0]["count"], troubles(found)) == (4350, 5, [])


def test_rocm():
    found = report(sample("hta-rocm.json"))
    (first,) = found["findings"]
    assert (kernels(found), first["api"], round(first["worst_ms"], 1)) == (14, "hipLaunchKernel", 6.5)


def test_cpu_only_is_not_clean():
    path = sample("hta-cpu-only.json")
    text = run(COLDTRACE, "report", path).stdout
    assert text.startswith("No GPU call") and "No warnings" not in text
    assert run(COLDTRACE, "check", path).returncode == 1


def with_ids_as_strings(node):
    if isinstance(node, list):
        return [with_ids_as_strings(one) for one in node]
    if not isinstance(node, dict):
        return node
    return {key: str(value) if key in ("pid", "tid", "correlation", "stream", "device", "rank", "id")
            else with_ids_as_strings(value) for key, value in node.items()}


def shuffled(profile):
    return {**profile, "traceEvents": random.Random(1).sample(profile["traceEvents"], len(profile["traceEvents"]))}


REWRITES = {
    "sorted and indented": lambda profile: json.dumps(profile, indent=1, sort_keys=True).encode(),
    "byte-order mark and CRLF": lambda profile: json.dumps(profile, indent=0).replace("\n", "\r\n").encode("utf-8-sig"),
    "reordered": lambda profile: json.dumps(shuffled(profile)).encode(),
    "ids as strings": lambda profile: json.dumps(with_ids_as_strings(profile)).encode(),
    "gzipped": lambda profile: gzip.compress(json.dumps(profile).encode(), 1),
    "zstd": lambda profile: with_zstd(json.dumps(profile).encode()),
    "zstd in several frames, as pzstd writes": lambda profile: b"".join(
        b"P*M\x18\4\0\0\0skip" + with_zstd(part) for part in json.dumps(profile).encode().partition(b'"ts"')),
}


@pytest.mark.parametrize("rewrite", REWRITES)
@pytest.mark.parametrize("name", ["made-up", "torch-2.11-triton-recompile.json", "hta-alexnet.json"])
def test_a_rewritten_file_gives_the_same_result(name, rewrite):
    original = write_profile("original", loop()) if name == "made-up" else sample(name)
    text = Path(original).read_bytes()
    profile = json.loads(text if name == "made-up" else gzip.decompress(text))
    Path("no-telling-name").write_bytes(REWRITES[rewrite](profile))
    expected = report(original)
    assert expected["findings"] and report("no-telling-name") == expected


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzipped"])
def test_cut_json_gives_what_it_holds(pack):
    whole = pack(Path(write_profile("whole", loop())).read_bytes())
    Path("cut").write_bytes(whole[:len(whole) * 2 // 3])
    found = report("cut")
    assert not found["trace"]["complete"] and "cut off" in found["trace"]["incomplete_because"][0]
    assert 300 < kernels(found) < 500 and of_kind(found, "spike")[0]["period"]["steps"] == 50
    assert run(COLDTRACE, "check", "cut", "--fail-on", "misaligned").returncode == 1


@pytest.mark.parametrize("write", [lambda path: write_profile(path, loop(steps=3000)),
                                   lambda path: write_nsys_export(path, steps=3000)], ids=["JSON", "database"])
def test_zstd_whole_cut_and_damaged(write):
    expected = report(write("plain"))
    whole = with_zstd(Path("plain").read_bytes())
    Path("whole").write_bytes(whole)
    assert report("whole") == expected
    for content in whole[:len(whole) * 2 // 3], whole[:-1], whole[:-1] + bytes([whole[-1] ^ 1]):
        Path("broken").write_bytes(content)
        trace = report("broken")["trace"]
        assert not trace["complete"] and trace["events"] > expected["trace"]["events"] / 3


@pytest.mark.parametrize("padding", range(4))
def test_a_character_may_lie_across_two_reads(padding):
    name = "\U0001f680" * 4000
    start = b'{"pad": "' + b"x" * (60000 + padding) + b'", "host_name": "' + name.encode() + b'", '
    Path("wide").write_bytes(start + Path(write_profile("plain", loop(steps=9))).read_bytes()[1:])
    assert report("wide")["trace"]["processes"][0]["host"] == name


def test_a_stray_byte_does_not_take_the_closing_quote():
    Path("odd").write_bytes(Path(write_profile("whole", loop(), host_name="caf@")).read_bytes().replace(b"@", b"\xe9"))
    trace = report("odd")["trace"]
    assert trace["complete"] and trace["processes"][0]["host"] == "caf?"


def test_bytes_that_are_not_text_lose_nothing():
    text = Path(write_profile("whole", loop(kernel="sc@le é"))).read_bytes().replace(b"\\u00e9", "é".encode())
    Path("odd").write_bytes(text.replace(b"@", b"\xff\x01\xe2"))
    found = report("odd")
    assert found["trace"]["complete"] and kernels(found) == 600


def test_events_with_senseless_times_are_counted():
    events = loop()
    for event, change in zip(events[1:], [{"ts": 1e300}, {"dur": -5}, {"ts": None}, {"ts": -1e14}]):
        event.update(change)
    found = report(write_profile("odd", events))
    assert found["trace"]["incomplete_because"][0].startswith("4 of") and of_kind(found, "spike")


def test_json_is_streamed():
    launches = write_large_profile("large", 64)
    assert seconds_and_megabytes(COLDTRACE, "report", "large")[1] < 128
    assert kernels(report("large")) == launches


def test_nsys_copies_graphs_polls_and_ranges():
    found = report(write_nsys_export("export"), "--warmup-until", "serve")
    assert [(one["pid"], one["graphs"], round(one["warm_at_ms"])) for one in found["trace"]["processes"]] == [
        (41, 300, 100), (42, 300, 100)]
    assert [one["count"] for one in found["steps"]] == [300, 300] and not of_kind(found, "spike")
    rows = exported("export")(
        "SELECT pid, api, bytes, is_nested, count(*) FROM calls JOIN processes p ON p.id = process "
        "WHERE kind = 'copy' GROUP BY 1, 2")
    assert rows == [(pid, api, pid * 1024, nested, 300) for pid in (41, 42)
                    for api, nested in [("cuMemcpyHtoD", 1), ("cudaMemcpy", 0)]]


CALLS_AND_RECORDS = ("SELECT calls.kind, calls.api_stream, calls.stream_kind, calls.event NOT NULL, recorder.api "
                     "FROM calls LEFT JOIN waits ON call = calls.id LEFT JOIN calls recorder ON recorder.id = record "
                     "JOIN processes p ON p.id = calls.process ORDER BY pid, calls.start_ns")


def test_nsys_streams_records_and_waits():
    assert exported(write_nsys_export_with_streams("export"))(CALLS_AND_RECORDS) == [
        ("fill", 7, "legacy", 0, None), ("event-record", 7, "legacy", 1, None),
        ("stream-wait", 13, "non-blocking", 1, "cudaEventRecord"), ("fill", 14, "blocking", 0, None),
        ("sync", None, None, 1, "cudaEventRecord"), ("poll", None, None, 1, "cudaEventRecord"),
        ("sync", 14, "blocking", 0, None), ("sync", None, None, 0, None), ("host-function", None, None, 0, None),
        ("resource", None, None, 0, None), ("stream-wait", 13, "unknown", 1, None)]


def test_nsys_payloads_and_ranges_that_end_elsewhere_or_never():
    query = exported(write_nsys_export_with_streams("export"))
    assert query("SELECT name, start_ns, duration_ns, thread, end_thread, is_open, payload FROM spans "
                 "WHERE kind = 'range' OR name = 'token' ORDER BY start_ns") == [
        ("serve", -500, 899_500, 9, None, 1, None), ("step", 0, 4000, 9, None, 0, -3),
        ("request", 1000, 398_000, 9, 10, 0, 81), ("token", 1500, 0, 9, None, None, 0)]
    assert query("SELECT phase FROM calls JOIN sites ON sites.id = site WHERE kind = 'resource'") == [("serve",)]


def test_nsys_sample_launches_into_the_null_stream():
    query = exported(sample("nsys-2025.6-four-troubles.sqlite"))
    assert query("SELECT api_stream, stream_kind, count(*) FROM calls WHERE kind = 'launch' GROUP BY 1, 2") == [
        (7, "legacy", 16100)]


@pytest.mark.parametrize("order", [1, -1])
def test_pytorch_waits_and_collectives(order):
    query = exported(write_profile("profile", waits_and_collectives()[::order], distributedInfo={"rank": 5}))
    assert query(CALLS_AND_RECORDS) == [
        ("event-record", 7, "unknown", 1, None), ("stream-wait", 20, "unknown", 1, "cudaEventRecord"),
        ("sync", None, None, 1, "cudaEventRecord"), ("sync", None, None, 1, None), ("sync", 20, "unknown", 0, None),
        ("sync", None, None, 0, None)]
    assert query("SELECT name, collective_bytes, communicator, rank, size FROM spans JOIN communicators "
                 "USING (process, communicator) WHERE kind = 'collective' ORDER BY start_ns") == [
        ("allreduce", 200, 3, 2, 4), ("_allgather_base", 200, 3, 2, 4)]


def test_alexnet_has_the_edges_that_its_file_names():
    path = sample("hta-alexnet.json")
    waits = [one["args"] for one in json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
             if one["name"] == "Stream Wait Event"]
    found = exported(path)("SELECT waiter.api_stream, recorder.api_stream FROM waits "
                           "JOIN calls waiter ON waiter.id = call JOIN calls recorder ON recorder.id = record")
    assert found and sorted(found) == sorted((one["stream"], one["wait_on_stream"]) for one in waits)


def test_training_has_its_collectives():
    assert exported(sample("hta-training.json"))(
        "SELECT name, count(collective_bytes) FROM spans WHERE kind = 'collective' GROUP BY 1") == [
        ("allreduce", 25), ("broadcast", 10)]


def test_quick_event_records_change_no_finding():
    events = loop(spike_ms=0)
    for one in events[901:]:
        one["ts"] += 50_000
    events.insert(1, {**events[1], "cat": "user_annotation", "name": "train", "dur": 10 ** 6})
    record = {**events[902], "name": "cudaEventRecord", "ts": events[902]["ts"] - 25_000, "args": {}}
    expected = report(write_profile("plain", events))["findings"]
    assert expected and report(write_profile("recorded", [*events, record]))["findings"] == expected


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzipped"])
def test_cut_database_gives_what_it_holds(pack):
    whole = pack(Path(write_nsys_export("whole")).read_bytes())
    Path("cut?#%").write_bytes(whole[:len(whole) * 2 // 3])
    found = report("cut?#%")
    assert not found["trace"]["complete"] and 0 < found["trace"]["events"] < report("whole")["trace"]["events"]
    assert sorted(path.name for path in Path().iterdir()) == ["cut?#%", "whole"]


def waiting_calls(path):
    return {one["api"] for one in report(path)["findings"] if one["kind"] == "hidden-sync"}


@pytest.mark.parametrize("api, work, waits", [
    ("cudaMemcpy", "Memcpy DtoH (Device -> Pinned)", True), ("cudaMemcpy", "Memcpy DtoD (Managed -> Device)", True),
    ("cudaMemcpy", "Memcpy", True), ("cudaMemcpy", "Memcpy DtoD (Device -> Device)", False),
    ("cuMemcpy", "Memcpy PtoP (Device -> Device)", False), ("cudaMemcpy3D", "Memcpy DtoA (Device -> Array)", False),
    ("cudaMemcpyToSymbol", "Memcpy DtoD (Device -> Device Static)", False), ("cuMemcpyAtoD", "Memcpy", False)])
def test_a_copy_within_the_gpu_is_no_wait(api, work, waits):
    events = loop(spike_ms=0)
    for kernel in [one for one in events if one["name"] == "scale"]:
        kernel["dur"] = 2
    for call in [one for one in events if one["name"] == "cudaDeviceSynchronize"]:
        call.update(name=api, args={**call["args"], "bytes": 1 << 20, "device": 0, "stream": 7})
        events.append({**call, "cat": "gpu_memcpy", "name": work, "ts": call["ts"] + 10, "dur": 380})
    assert waiting_calls(write_profile("copies", events)) == ({api} if waits else set())


@pytest.mark.parametrize("source_kind, waiting", [(1, {"cudaMemcpy"}), (2, set()), (5, set())],
                         ids=["pinned", "device", "symbol"])
def test_a_copy_within_the_gpu_is_no_wait_in_a_database(source_kind, waiting):
    assert waiting_calls(write_nsys_export("export", pids=[100], source_kind=source_kind)) == waiting


def test_no_gpu_is_picked_for_a_trace_that_holds_no_variables():
    start = {"ph": "X", "cat": "cuda_runtime", "name": "cudaMalloc", "pid": 100, "tid": 100, "ts": 1_699_999_000_000,
             "dur": 900_000}
    path = write_profile("job", [start, *loop(spike_ms=0)], deviceProperties=[{"id": 0}, {"id": 1}])
    (first,) = of_kind(report(path), "first-call")
    assert cause(first) == "context-create" and "CUDA_VISIBLE_DEVICES" not in first["remedy"]


def test_compare_takes_them_too():
    runs = write_profile("before", loop()), write_profile("after", loop(spike_ms=0))
    pairs = json.loads(run(COLDTRACE, "compare", "--json", *runs).stdout)["findings"]
    assert [one["change"] for one in pairs if one["before"]["kind"] == "spike"] == ["gone"]


def test_nsys_report_gets_the_command():
    Path("runs").mkdir()
    Path("runs/my run.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report 2025@3@2@474v0.")
    command = "nsys export --type sqlite --output 'runs/my run.sqlite' 'runs/my run.nsys-rep'"
    for path in "runs/my run.nsys-rep", "runs":
        assert command in refusal("report", path)
    write_nsys_export("runs/my run.sqlite")
    assert report("runs")["trace"]["complete"]


@pytest.mark.parametrize("content, words", [
    (b'{"name": "a package"}', "holds no trace events"), (b'{"na', "before its first event"),
    (b"[" * 100000, "256 deep"), ('{"traceEvents": []}'.encode("utf-16"), "iconv"),
    (b"SQLite format 3\0" + bytes(200), "cannot be read as a database"),
    (gzip.compress((RECORDINGS / "demo.ctrace").read_bytes()[:999]), "gunzip"),
    (b"\x28\xb5\x2f\xfd\0\xa8" + bytes(20), "cannot be unpacked")],
    ids=["other JSON", "cut early", "deep", "UTF-16", "broken database", "packed", "zstd with a 2 GiB window"])
def test_what_is_no_trace(content, words):
    Path("file").write_bytes(content)
    assert words in refusal("report", "file")


def write_job(**odd):
    Path("job").mkdir()
    for rank in range(4):
        write_profile(f"job/{rank}.json", loop(**(odd if rank == 2 else {})), distributedInfo={"rank": rank})
    Path("job/config.json").write_text('{"batch": 8}')
    shutil.copy("job/0.json", "job/copy.json")


def test_ranks_that_share_a_finding_show_it_once():
    write_job()
    found = report("job")
    (spike,) = of_kind(found, "spike")
    assert [one["rank"] for one in spike["ranks"]] == [0, 1, 2, 3] and not spike["stands_out"]
    assert [one["path"] for one in found["trace"].pop("skipped")] == ["job/config.json"]
    assert found == report(*(f"job/{rank}.json" for rank in range(4)))
    assert "all 4 ranks" in run(COLDTRACE, "report", "job").stdout


@pytest.mark.parametrize("name, content", [("9.json", b""), ("9.json", b'{"sche'), ("9.sqlite", b"SQLite format 3\0")])
def test_a_rank_that_cannot_be_read_is_not_passed_over(name, content):
    write_job()
    Path("job", name).write_bytes(content)
    trace = report("job")["trace"]
    assert len(trace["processes"]) == 4 and name in trace["incomplete_because"][0]


def test_two_runs_that_start_alike_are_no_copies():
    assert len(report(write_profile("a", loop(spike_ms=0)), write_profile("b", loop()))["trace"]["processes"]) == 2


def test_a_rank_that_is_far_worse_stands_out():
    write_job(spike_ms=100)
    worse, shared = of_kind(report("job"), "spike")
    assert (worse["rank"], worse["stands_out"], worse["others_lost_ms"]) == (2, True, shared["lost_ms"])
    text = run(COLDTRACE, "report", "job").stdout
    assert "Stands out: rank 2 lost" in text and "ranks 0-1, 3" in text


def test_a_rank_that_alone_is_slow_or_has_a_finding_stands_out():
    files = [write_profile(str(rank), loop(spike_ms=20 * (rank == 1), kernel_us=900 if rank == 3 else 400),
                           distributedInfo={"rank": rank}) for rank in range(4)]
    found = report(*files)
    (spike,) = of_kind(found, "spike")
    assert (spike["rank"], spike["stands_out"]) == (1, True)
    assert [one["rank"] for one in found["steps"] if "others_p50_ms" in one] == [3]
    text = run(COLDTRACE, "report", *files).stdout
    assert "only in rank 1" in text and "typical step of rank 3" in text
