"""`coldtrace export`, and the file that `coldtrace view` writes. viewer/test looks at that in a browser."""
import json
import os
import re
import sqlite3
from collections import Counter
from pathlib import Path

import pytest

from harness import COLDTRACE, RECORDINGS, TESTS, TREE, events, report, run, wait_until
from made_up_trace import (ANY_THREAD, COLLECTIVE, INIT, LAUNCH, RANGE, RANGE_BEGIN, event, write_trace,
                           write_trace_of_every_kind)
from perfetto import bars, counters
from profiles import loop, write_profile

DEMO = RECORDINGS / "demo.ctrace"
HOSTILE = "</script><script>alert(1)</script>'; DROP TABLE texts; --\033[31m"
VERBS = [["view", "--no-open"], ["export", "--format", "perfetto"], ["export", "--format", "sqlite"]]


def export(trace, format):
    result = run(COLDTRACE, "export", trace, "--format", format, "-o", format)
    assert result.returncode == 0, result.stderr
    return list(bars(Path(format).read_bytes())) if format == "perfetto" else sqlite3.connect(format)


def page_data(*traces):
    assert run(COLDTRACE, "view", *traces, "--no-open", "-o", "page.html").returncode == 0
    return json.loads(re.search(r'id="?data"?>(.*?)</script>', Path("page.html").read_text())[1])


def page_timelines():
    return json.loads(re.search(r'id="timelines">(.*?)</script>', Path("page.html").read_text())[1])


def documented_queries():
    return re.findall("```sql\n(.*?)```", (TESTS.parent / "docs/reference/exports.md").read_text(), re.DOTALL)


def recorded(trace):
    """Calls and device work, as starts and lengths from the first call."""
    calls = [one for one in events(trace, "call") if not one["is_node"]]
    origin = min(one["start"] for one in calls)
    return [Counter((one["start"] - origin, one["ns"]) for one in some)
            for some in (calls, events(trace, "device"))]


@pytest.mark.parametrize("name", ["demo", "F8"])
def test_perfetto_has_every_event_at_its_time(name):
    trace = RECORDINGS / f"{name}.ctrace"
    found = export(trace, "perfetto")
    calls = [bar for bar in found if re.fullmatch(r"Thread \d+( nested)?", bar.track)]
    work = [bar for bar in found if bar.track.startswith("GPU")]
    origin = min(bar.start for bar in calls)
    assert [Counter((bar.start - origin, bar.length) for bar in some) for some in (calls, work)] == recorded(trace)
    launches = {bar.flows[0]: bar for bar in calls if bar.category == "launch" and bar.flows}
    kernels = [bar for bar in work if bar.category == "kernel"]
    assert kernels and all(launches[bar.flows[0]].arguments["subject"] == bar.name for bar in kernels)
    assert {bar.name for bar in found if bar.track == "Findings"} == {one["title"] for one in report(trace)["findings"]}


def test_perfetto_keeps_bars_that_overlap():
    spans = [(0, 10), (5, 10), (12, 10), (12, 10), (15, 0), (22, 3)]
    profile = write_profile("profile", [
        {"ph": "X", "cat": "kernel", "name": f"k{index}", "pid": 0, "tid": 7, "ts": 100 + start, "dur": length}
        for index, (start, length) in enumerate(spans)])
    found = sorted(export(profile, "perfetto"), key=lambda bar: bar.name)
    assert [((bar.start - found[0].start) // 1000, bar.length // 1000) for bar in found] == spans


def test_sqlite_has_every_event_and_finding():
    database = export(DEMO, "sqlite")
    assert [Counter(database.execute(f"SELECT start_ns, duration_ns FROM {table}"))
            for table in ("calls", "device_ops")] == recorded(DEMO)
    rows = list(database.execute("SELECT title, sum(ns) / 1e6 FROM findings JOIN causes ON finding = id GROUP BY id"))
    assert rows == [(one["title"], one["lost_ms"]) for one in report(DEMO)["findings"]]


def test_sqlite_is_as_documented():
    database = export(DEMO, "sqlite")
    manual = (TESTS.parent / "docs/reference/exports.md").read_text()
    slowest, late, aligned, spikes = [database.execute(query).fetchall() for query in documented_queries()[:4]]
    assert slowest[0][0] == "cudaMalloc" and slowest[0][2:] == ("main", 59)
    assert sum(row[1] for row in late) == report(DEMO)["trace"]["processes"][0]["kernels"]
    gather = {row[1]: row[3] for row in aligned if row[0].startswith("gather")}
    assert gather[16] > 2 * gather[256] and len(spikes) == 9
    for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type != 'index' AND name NOT LIKE '%rows'"):
        (line,) = [line for line in manual.splitlines() if line.startswith(f"| `{table}` |")]
        assert all(f"`{column[1]}`" in line for column in database.execute(f"PRAGMA table_info({table})")), table


def test_sqlite_gives_each_wait_its_record():
    database = export(write_trace_of_every_kind("trace"), "sqlite")
    assert database.execute(
        "SELECT waiter.start_ns, waiter.event, recorder.start_ns FROM waits JOIN calls waiter ON waiter.id = call "
        "LEFT JOIN calls recorder ON recorder.id = record ORDER BY 1").fetchall() == [
        (200, 1, 100), (300, 1, 100), (610, 2, 700), (810, 3, None)]
    assert set(database.execute("SELECT kind, api_stream, stream_kind FROM calls WHERE stream_kind NOT NULL")) == {
        ("launch", None, "legacy"), ("event-record", None, "legacy"), ("stream-wait", 5, "non-blocking"),
        ("sync", 6, "per-thread")}
    assert database.execute(documented_queries()[4]).fetchall() == [(5, "non-blocking", None, "legacy", 1)]


def test_sqlite_has_each_range_once():
    database = export(write_trace_of_every_kind("trace"), "sqlite")
    assert database.execute("SELECT name, pattern, thread, start_ns, duration_ns, payload, is_open, end_thread "
                            "FROM spans WHERE kind LIKE 'range%' OR kind = 'mark' ORDER BY start_ns").fetchall() == [
        ("serve", "serve", 1, -500, 4500, None, 1, None), ("step", "step", 1, 10, 290, 0, 0, None),
        ("request 7", "request #", 1, 20, 480, 7, 0, 2), ("request 8", "request #", 1, 30, 3970, 8, 1, None),
        ("token 1 \\x1b\\xff", "token #", 1, 46, 0, None, None, None)]


def test_an_open_range_lasts_as_long_as_a_trace_with_no_end():
    database = export(write_trace_of_every_kind("trace", ended_at=0), "sqlite")
    assert set(database.execute("SELECT start_ns + duration_ns FROM spans WHERE is_open")) == {(2000,)}
    assert database.execute("SELECT ended_ns FROM processes").fetchall() == [(None,)]


def test_a_range_whose_beginning_was_lost_is_kept():
    trace = write_trace("trace", {"spans": [event(5, 9, 2, kind=RANGE, subject="request", flags=ANY_THREAD)]})
    assert export(trace, "sqlite").execute("SELECT name, duration_ns, is_open FROM spans").fetchall() == [
        ("request", 4, 0)]


def test_sqlite_has_the_process_its_collectives_and_its_clocks():
    database = export(write_trace_of_every_kind("trace"), "sqlite")
    for query, rows in {
        "exec_ns, exit_began_ns, ended_ns, state FROM processes": [(-900, 3000, 4000, "vanished")],
        "kind, name, start_ns FROM spans WHERE start_ns < -500": [
            ("fork", None, -700), ("variable-change", "CUDA_VISIBLE_DEVICES", -600)],
        "name, collective_bytes, rank, size FROM spans JOIN communicators USING (process, communicator) "
        "WHERE kind = 'collective'": [("ncclAllReduce", 4096, 3, 8)],
        "* FROM gpu_states": [(1, 1, 1000, 1980, 1980, 0, None), (1, 1, 1500, 1200, 1980, 4, 2)],
    }.items():
        assert database.execute("SELECT " + query).fetchall() == rows


def test_perfetto_has_a_flow_from_each_record_to_each_of_its_waits():
    found = export(write_trace_of_every_kind("trace"), "perfetto")
    (launch,) = [bar for bar in found if bar.category == "launch"]
    flows = {flow for bar in found for flow in bar.flows}
    assert sorted(sorted(bar.start - launch.start for bar in found if flow in bar.flows) for flow in flows) == [
        [100, 200], [100, 300], [610, 700]]
    (wait,) = [bar for bar in found if bar.category == "stream-wait"]
    assert wait.arguments == {"api_stream": 5, "stream_kind": "non-blocking", "event": 1}
    assert sum(bar.track in ("Thread 1", "Thread 2") for bar in found) == 11


def test_perfetto_has_ranges_collectives_clocks_and_the_process():
    found = export(write_trace_of_every_kind("trace"), "perfetto")
    (origin,) = [bar.start for bar in found if bar.category == "launch"]
    assert {bar.name: (bar.track, bar.start - origin, bar.length, bar.arguments) for bar in found
            if bar.category in ("range", "range-begin", "process", "collective", "communicator")} == {
        "serve": ("Thread 1 range", -500, 4500, {"is_open": 1}),
        "step": ("Thread 1 range", 10, 290, {"payload": 0}),
        "request 7": ("Ranges of any thread", 20, 480, {"payload": 7, "thread": 1, "end_thread": 2}),
        "request 8": ("Ranges of any thread", 30, 3970, {"payload": 8, "thread": 1, "is_open": 1}),
        "ncclCommInitRank": ("Thread 1 activity", -400, 100, {"communicator": 9, "rank": 3, "size": 8}),
        "ncclAllReduce": ("Thread 1 activity", 40, 5, {"communicator": 9, "bytes": 4096}),
        "exec": ("Process", -900, 0, {}), "exit began": ("Process", 3000, 0, {}), "vanished": ("Process", 4000, 0, {})}
    assert counters(Path("perfetto").read_bytes()) == {
        "GPU 1 clock (MHz)": [1980, 1200], "GPU 1 top clock (MHz)": [1980, 1980], "GPU 1 throttle reasons": [0, 4],
        "GPU 1 processes": [2]}


def test_page_shows_a_range_by_its_own_text():
    start, end = 10 ** 9, 2 * 10 ** 9
    calls = [event(start, end, 1, api="cuInit", kind=INIT),
             event(end, end + 5000, 1, api="cuLaunchKernel", kind=LAUNCH)]
    spans = [event(start, start, 1, kind=RANGE_BEGIN, subject="request #", flags=ANY_THREAD),
             event(start, end, 2, kind=RANGE, subject="request #", flags=ANY_THREAD, text=HOSTILE.encode()),
             event(start, end, 1, kind=COLLECTIVE, subject="ncclAllReduce", value=4096)]
    page_data(write_trace("trace", {"calls": calls, "spans": spans}))
    timelines = page_timelines()
    labels = [timelines["texts"][style[0]] for style in timelines["styles"]]
    shown = {(lane["layer"], lane["owner"]): [labels[style] for style in lane["slices"][2::4]]
             for lane in timelines["lanes"][0] if lane["layer"] not in ("call", "cause")}
    assert shown == {("range", 0): [HOSTILE.replace("\033", "\\x1b")], ("activity", 1): ["ncclAllReduce"]}
    assert "<script>alert" not in Path("page.html").read_text()


def test_names_stay_text():
    profile = write_profile("profile", loop(kernel=HOSTILE))
    plain = HOSTILE.replace("\033", "\\x1b")
    assert export(profile, "sqlite").execute("SELECT DISTINCT name FROM device_ops").fetchall() == [(plain,)]
    assert plain in {bar.name for bar in export(profile, "perfetto")}
    (row,) = page_data(profile)["kernels"]["rows"]
    assert row.get("full_name", row["name"]) == plain and "<script>alert" not in Path("page.html").read_text()


@pytest.mark.parametrize("name", ["demo", "F8"])
def test_page_tables_equal_the_database_to_the_nanosecond(name):
    data, database = page_data(RECORDINGS / f"{name}.ctrace"), export(RECORDINGS / f"{name}.ctrace", "sqlite")
    for table, source in [("calls", "api, duration_ns FROM calls WHERE NOT is_nested"),
                          ("kernels", "coalesce(name, kind), duration_ns FROM device_ops")]:
        times = {}
        for label, time in database.execute(f"SELECT {source} ORDER BY 2"):
            times.setdefault(label, []).append(time)
        shown = [(row["count"], *(round(row[f"{field}_ms"] * 1e6) for field in ("median", "worst", "total")))
                 for row in data[table]["rows"]]
        expected = [(len(own), own[(len(own) - 1) // 2], own[-1], sum(own)) for own in times.values()]
        assert sorted(shown) == sorted(expected)


def test_kernels_that_shorten_alike_get_different_labels():
    names = [f"void at::native::elementwise<4, {'Wrapper<' * 9}{functor}{'>' * 9}, std::array<char*, 3ul>>(int, Data)"
             for functor in ("AddFunctor<float>", "MulFunctor<float>", "MulFunctor<float, float>")]
    profile = write_profile("profile", [{"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7, "ts": 10 * index,
                                         "dur": 5} for index, name in enumerate(names)])
    labels = {row["full_name"]: row["name"] for row in page_data(profile)["kernels"]["rows"]}
    assert len(set(labels.values())) == 3 and "AddFunctor" in labels[names[0]] and "MulFunctor" in labels[names[1]]


def test_page_of_ten_million_events_is_small_and_keeps_every_spike():
    assert run(TREE / "testing/bench_pipeline", 10, "large.ctrace").returncode == 0
    data = page_data("large.ctrace")
    found, (process,) = data["report"], data["processes"]
    assert found["trace"]["events"] >= 10 ** 7 and Path("page.html").stat().st_size < 10 ** 7
    groups = process["step_groups"]
    marked = [time for exhibit in data["exhibits"] for time in exhibit.get("spikes", {}).get("ms", [])]
    assert len(marked) == sum(one["count"] for one in found["findings"] if one["kind"] == "spike") >= 3
    slow = [(start, start + time) for start, time in zip(groups["worst_at_ms"], groups["worst_ms"]) if time > 5]
    assert sorted(end - start for start, end in slow) == pytest.approx(sorted(marked), abs=0.001)
    assert sum(groups["count"]) == found["steps"][0]["count"]
    assert process["omissions"] and not [gap for gap in process["omissions"] for start, end in slow
                                         if gap["start_ms"] < end and start < gap["end_ms"]]
    (stream,) = [lane["slices"] for lane in page_timelines()["lanes"][0] if lane["layer"] == "stream"]
    assert sum(launch > 0 for launch in stream[3::4]) > 0.9 * len(stream) / 4


@pytest.mark.parametrize("words, message", [
    (["--from", "2s", "--to", "1 S"], "--to 1 S is not after --from"), (["--from", "5"], "has no unit"),
    (["--from", "1h"], "past the end of the trace, which is 2.7"), (["--compare"], "--compare takes two"),
    ([DEMO, "--compare", "--to", "1s"], "excludes")])
def test_view_refuses_a_wrong_range_or_comparison(words, message):
    result = run(COLDTRACE, "view", DEMO, *words, "--no-open")
    assert result.returncode == 2 and message in result.stderr and not list(Path().glob("*.html"))


@pytest.mark.parametrize("verb", VERBS, ids=lambda verb: verb[-1])
def test_output_loses_nothing(verb):
    Path("kept").write_text("kept")
    Path("trace").write_bytes(DEMO.read_bytes())
    for flags, words in [(["-o", "kept"], "--force"), (["-o", "trace", "--force"], "the trace itself"),
                         (["-o", "no/folder"], "cannot write"), (["-o", "."], "not a plain file"),
                         (["missing", "-o", "kept", "--force"], "does not exist")]:
        result = run(COLDTRACE, *verb, "trace", *flags)
        assert result.returncode == 2 and words in result.stderr
    with_little_room = "sh", "-c", 'trap "" XFSZ; ulimit -f 8; exec "$@"', "sh"
    full = run(*with_little_room, COLDTRACE, *verb, "trace", "-o", "kept", "--force")
    assert full.returncode == 2 and "cannot write" in full.stderr
    assert Path("kept").read_text() == "kept" and sorted(os.listdir()) == ["kept", "trace"]
    assert run(COLDTRACE, *verb, "trace", "-o", "kept", "--force").returncode == 0
    assert Path("kept").stat().st_size > 10000


def test_no_trace_of_a_folder_is_overwritten():
    write_profile("rank.json", loop())
    result = run(COLDTRACE, "view", ".", "-o", "rank.json", "--force")
    assert result.returncode == 2 and "one of the traces" in result.stderr and report("rank.json")["findings"]


def test_view_names_the_page_and_opens_it():
    Path("browser").write_text('#!/bin/sh\nprintf "%s\\n" "$@" > opening && mv opening opened\n')
    Path("browser").chmod(0o755)
    Path("a $b.ctrace").write_bytes(DEMO.read_bytes())
    for flags in ["--no-open"], []:
        assert run(COLDTRACE, "view", "a $b.ctrace", *flags, env={"BROWSER": "./browser"}).returncode == 0
    wait_until(Path("opened").exists)
    assert Path("opened").read_text() == f"{Path.cwd()}/a $b.2.html\n" and Path("a $b.html").exists()
