"""`coldtrace serve`."""
import contextlib
import json
import os
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import COLDTRACE, HAZARDS, TESTS, report, run, started, wait_until
from privileges import AS_USER, NOBODY, can_run
from prometheus import promtool
from schema import schema_fault
from services import attached, service
from serving import SOCKET, client, fetch, serving

FINDINGS = Path("traces/findings.jsonl")
BURST = 400_000  # calls, far more than the rings hold


def in_namespaces(*kinds):
    words = ["unshare", *kinds, *([] if os.geteuid() == 0 else ["--map-root-user"])]
    if run(*words, "true").returncode != 0:
        pytest.skip("needs namespaces")
    return words


def windows():
    return sorted(Path("traces").glob("window.*Z.*.ctrace"))


@pytest.mark.parametrize("level", ["light", "full"])
def test_logs_a_finding_once_and_saves_its_window(driver, level):
    with serving("--keep", "5s", env=driver) as server, service({**driver, **client(level)}, 1) as running:
        running.run_steps(2000)
        running.order("spikes")
        first_counts = {}

        # A busy machine adds sleeps of its own, which may be told first and blur the period for a while.
        def recurring():
            return [one for one in server.planted_spikes()
                    if one["count"] > first_counts.setdefault(one["id"], one["count"]) + 10
                    and one.get("period", {}).get("steps") == 200 and "trace" in one]
        finding = wait_until(recurring)[0]
        assert (finding["program"], finding["user"], finding["pid"]) == ("service", os.geteuid(), running.pid)
        assert finding["last_seen_at"] > finding["noticed_at"]
        assert len(re.findall(f"finding {finding['id']} in service.*(asleep|blocked).*Fix: ", server.log())) == 1
        assert server.metric("lost_seconds_total", kind="spike", cause="host-blocked") >= 0.29
        quick_steps = server.metric("step_duration_seconds_bucket", le="0.025")
        assert server.metric("step_duration_seconds_count") >= quick_steps + 10 > 2000
        assert server.metric("call_duration_seconds_count", call="graph-launch") > 2000
        assert json.loads(server.page("/view.json"))["live"] == {"processes": 1, "watched": 1, "dropped": 0}
        assert running.end() == ""
        live = json.loads(server.page("/view.json"))
        assert schema_fault("TracePage", live) == ""
        (exhibit,) = [one for one in live["exhibits"] if finding["id"] in [one["id"], *one["live"]["earlier_ids"]]]
        assert len(exhibit["spikes"]["ms"]) >= finding["count"]
        assert live["processes"][exhibit["process"]]["step_groups"]["budget"]["blocked"]
        assert exhibit["live"]["program"] == f"service (pid {running.pid})"
        assert exhibit["live"]["window"] in server.page("/")
        window = json.loads(re.search('id="data">(.*?)</script>', server.page("/" + exhibit["live"]["window"]))[1])
        opened = window["opens_on"]["finding"] - 1
        assert window["report"]["findings"][opened]["site"] == finding["site"] and "focus" in window["exhibits"][opened]
        assert fetch(server.address, "/window?finding=99999")[0] == 404
    saved = report(finding["trace"])
    (process,) = saved["trace"]["processes"]
    assert saved["trace"]["complete"] and process["events"] == process["emitted"] and "saved_for" in process
    assert any(one["causes"][0]["cause"] == "host-blocked" and one["site"] == finding["site"] and one["worst_ms"] >= 25
               for one in saved["findings"] if "site" in one)


def test_costlier_random_spikes_do_not_hide_periodic_ones_at_the_same_call(standin):
    with serving(env=standin) as server, service({**standin, **client()}, 1) as running:
        running.order("jitter")
        running.run_steps(3000)
        running.order("spikes")
        wait_until(lambda: {None, 200} <= {one.get("period", {}).get("steps")
                                           for one in server.findings("spike", "host-blocked")})


def test_finds_a_stall_in_a_program_that_then_idles(standin):
    with serving(env=standin) as server, service({**standin, **client()}, 1) as running:
        running.order("spikes")
        running.run_steps(1000)
        running.order("idle")
        wait_until(server.planted_spikes)


@pytest.mark.parametrize("workers", [0, 1])
def test_finds_the_first_call_of_a_thread_that_then_idles(standin, workers):
    with serving(env=standin) as server, service({**standin, **client()}, workers):
        wait_until(lambda: server.findings("first-call", "driver-init"))


def test_64_processes_at_once(standin):
    with serving(env=standin) as server, contextlib.ExitStack() as stack:
        services = [stack.enter_context(service({**standin, **client()}, 1, 20000)) for _ in range(64)]
        wait_until(lambda: server.metric("processes", program="service") == 64)
        wait_until(lambda: all(running.order("steps") > 50 for running in services))
        for running in services:
            running.order("idle")

        def counts_agree():
            steps = sum(running.order("steps") for running in services)
            return server.metric("call_duration_seconds_count", call="graph-launch") == steps
        wait_until(counts_agree)
        stack.close()
        wait_until(lambda: server.metric("processes") == 0)
        assert server.metric("dropped_events_total") == server.metric("refused_connections_total") == 0


def test_agents_find_it_again_after_sigkill_and_the_loss_is_counted(driver):
    with contextlib.ExitStack() as stack:
        with serving(env=driver) as first:
            services = [stack.enter_context(service({**driver, **client()}, 0)) for _ in range(3)]
            wait_until(lambda: first.metric("processes") == 3 and first.metric("events_total") > 0)
            first.process.kill()
            first.process.wait()
        for running in services:
            running.order("burst")
        with serving(env=driver) as second:
            wait_until(lambda: second.metric("events_total") + second.metric("dropped_events_total") >= 3 * BURST)
            assert second.metric("events_total") + second.metric("dropped_events_total") < 3.03 * BURST
            assert second.metric("dropped_events_total") > 0 and second.metric("processes") == 3


def test_events_that_a_killed_service_had_not_judged_count_as_lost(standin):
    with service({**standin, **client()}, 1) as running:
        with serving(env=standin) as first:
            wait_until(lambda: first.metric("events_total") > 1000)
            first.process.kill()
            first.process.wait()
        with serving(env=standin) as second:
            wait_until(lambda: second.metric("events_total") > 0)
            assert second.metric("dropped_events_total") > 0
        with serving(env=standin) as third:
            wait_until(lambda: third.metric("events_total") > 0)
            assert third.metric("dropped_events_total") == 0
        assert "start coldtrace serve" in running.end()


def test_program_that_outlives_it_says_what_is_lost(standin):
    with serving(env=standin) as server, service({**standin, **client()}, 1) as running:
        wait_until(lambda: server.metric("events_total") > 0)
        server.process.kill()
        server.process.wait()
        running.run_steps(500)
        assert "last events are lost" in running.end()


def test_an_attach_that_it_slept_through_is_no_spike(standin):
    with serving(env=standin) as server, service({**standin, **client()}, 1) as running:
        wait_until(lambda: server.metric("events_total") > 1000)
        server.process.send_signal(signal.SIGSTOP)
        assert "does not hand it over" in run(COLDTRACE, "attach", running.pid, env=standin).stderr
        running.run_steps(500)
        server.process.send_signal(signal.SIGCONT)
        received = server.metric("events_total")
        wait_until(lambda: server.metric("events_total") > received + 5000)
        running.end()
        wait_until(lambda: server.metric("processes") == 0)
        assert all(one["worst_ms"] < 4000 for one in server.findings("spike"))


def test_stopping_it_stalls_no_program_and_makes_no_false_spike(driver):
    with serving(env=driver) as server, service({**driver, **client()}, 1, 100) as running:
        wait_until(lambda: server.metric("events_total") > 1000)
        server.process.send_signal(signal.SIGSTOP)
        running.order("burst")
        running.run_steps(10000)
        with service({**driver, **client()}, 1) as newcomer:
            newcomer.run_steps(10)
        server.process.send_signal(signal.SIGCONT)
        wait_until(lambda: server.metric("events_total") + server.metric("dropped_events_total") > BURST + 30000)
        assert server.metric("dropped_events_total") > 0
        running.run_steps(100)
        running.end()
        wait_until(lambda: server.metric("processes") == 0)
        assert all(one["worst_ms"] < 1000 for one in server.findings("spike"))


def test_short_of_memory_it_starts_afresh_says_so_and_still_finds_stalls(standin):
    with serving("--memory-budget", "50MB", env=standin) as server, contextlib.ExitStack() as stack:
        services = [stack.enter_context(service({**standin, **client()}, 1, 50)) for _ in range(4)]
        wait_until(lambda: server.metric("memory_resets_total") > len(services))
        told = re.findall(r"\(pid (\d+)\) starts afresh.*--memory-budget", server.log())
        assert told and len(told) == len(set(told)) and set(told) <= {str(one.pid) for one in services}
        (planted,) = [one for one in services if str(one.pid) == told[0]]
        planted.order("spikes")
        wait_until(lambda: any(one["pid"] == planted.pid
                               and "write_checkpoint" in one.get("site", {}).get("function", "")
                               for one in server.planted_spikes()))


def test_short_of_memory_it_refuses_a_new_program_which_runs_all_the_same(standin):
    env = {**standin, **client()}
    with serving("--memory-budget", "50MB", env=standin) as server, contextlib.ExitStack() as stack:
        for _ in range(6):
            stack.enter_context(started(HAZARDS / "ticks", 20_000, 0, 0, 1e6, env=env))
        # The service's memory moves around its budget, so not every newcomer is refused.
        jobs = []

        def has_refused_a_job():
            with started(HAZARDS / "ticks", 100, 0, 0, 0.05, env=env) as job:
                jobs.append(job.wait())
            return "is not watched: memory is short; raise --memory-budget" in server.log()
        wait_until(has_refused_a_job)
        assert set(jobs) == {0} and server.metric("refused_connections_total") > 0


def test_a_full_disk_stalls_no_program_and_is_counted(driver):
    os.mkdir("traces")
    fill = 'mount -t tmpfs -o size=4k none traces && head -c 4096 /dev/zero > traces/filler && exec "$@"'
    with serving(before=[*in_namespaces("--mount"), "sh", "-c", fill, "sh"], env=driver) as server, \
            service({**driver, **client()}, 1) as running:
        running.order("spikes")
        wait_until(lambda: server.planted_spikes() and "No space left" in server.log())
        running.run_steps(100)
        assert server.metric("lost_windows_total") > 0 == server.metric("saved_windows_total")
        assert server.metric("dropped_events_total") == 0 and "trace" not in server.planted_spikes()[0]
        assert os.listdir(f"/proc/{server.process.pid}/cwd/traces") == ["filler"]


def test_disk_budget_removes_its_own_oldest(standin):
    Path("traces").mkdir()
    others = [Path("traces", name) for name in ("mine.ctrace", "window.of-mine.ctrace")]
    for path in others:
        path.write_bytes(bytes(50000))
    with serving("--disk-budget", "8KB", env=standin) as server:
        saved = []
        while len(saved) < 3 or saved[0].exists():
            assert run(HAZARDS / "steady", env={**standin, **client()}).returncode == 0
            wait_until(lambda: server.metric("saved_windows_total") > len(saved))
            saved.append(windows()[-1])
        assert windows() == saved[-len(windows()):] and all(path.exists() for path in others)
        assert server.metric("stored_bytes") == sum(path.stat().st_size for path in windows()) <= 8000
        assert {one.get("trace") for one in server.findings()} == {None, *(str(path.resolve()) for path in windows())}
    assert len(report(*windows())["trace"]["processes"]) == len(windows())


def test_startups_never_take_the_room_of_a_stall(standin):
    with serving(env=standin) as server, service({**standin, **client()}, 1) as running:
        running.order("spikes")
        stall = Path(wait_until(lambda: [one for one in server.planted_spikes() if "trace" in one])[0]["trace"])
    for other in set(windows()) - {stall.relative_to(Path.cwd())}:
        other.unlink()
    with serving("--disk-budget", str(stall.stat().st_size + 5000), env=standin) as server:
        for count in range(1, 9):
            run(HAZARDS / "steady", env={**standin, **client()})
            wait_until(lambda: server.metric("saved_windows_total") == count)
        assert stall.exists() and 1 < len(windows()) < 8


def test_a_service_takes_the_label_of_a_job_that_has_left(standin):
    with serving(env=standin) as server:
        for number in range(34):
            run(f"job{number}", executable=HAZARDS / "steady", env={**standin, **client()})
        wait_until(lambda: server.metric("call_duration_seconds_count", call="init") == 34)
        with service({**standin, **client()}, 1):
            wait_until(lambda: server.metric("processes", program="service") == 1)
            assert server.metric("processes") == 1
            assert len(re.findall("^coldtrace_processes", server.page("/metrics"), re.MULTILINE)) == 33
        wait_until(lambda: server.metric("processes") == 0)


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGKILL])
def test_findings_and_their_ids_survive_a_restart(standin, end):
    with serving(env=standin) as first:
        run(HAZARDS / "steady", env={**standin, **client()})
        wait_until(lambda: first.metric("processes") == 0 and first.metric("saved_windows_total") > 0)
        before = first.findings()
        wait_until(lambda: FINDINGS.exists() and '"trace"' in FINDINGS.read_text())
        first.process.send_signal(end)
        first.process.wait()
    with serving(env=standin) as second:
        assert second.findings() == before and '"lanes":' in second.page(f"/window?finding={before[0]['id']}")
        exhibits = json.loads(second.page("/view.json"))["exhibits"]
        assert {one["id"] for one in exhibits} == {one["id"] for one in before}
        run(HAZARDS / "steady", env={**standin, **client()})
        newest = wait_until(lambda: [one for one in second.findings() if one not in before])[-1]
        assert newest["id"] == before[0]["id"] + 1 + 1000 * (end == signal.SIGKILL)


def test_windows_are_served_in_turn_until_their_file_is_deleted(standin):
    with serving(env=standin) as server:
        run(HAZARDS / "steady", env={**standin, **client()})
        finding = wait_until(lambda: [one for one in server.findings() if "trace" in one])[0]
        path = f"/window?finding={finding['id']}"
        with ThreadPoolExecutor(8) as pool:
            assert [status for status, _ in pool.map(fetch, [server.address] * 8, [path] * 8)] == [200] * 8
        Path(finding["trace"]).unlink()
        assert fetch(server.address, path) == (404, "The trace of that finding has been deleted.\n")
        assert path[1:] not in server.page("/view.json")


def test_findings_of_format_1_open_though_the_last_line_is_cut():
    FINDINGS.parent.mkdir()
    FINDINGS.write_text((TESTS / "cli/findings.v1.jsonl").read_text() + '{"id":9,"progr')
    with serving() as server:
        assert [(one["id"], one["kind"], "trace" in one) for one in server.findings()] == [
            (2, "spike", False), (1, "first-call", False)]
        second = run(COLDTRACE, "serve", "--dir", "traces", "--socket", "second.sock", "--listen", "127.0.0.1:0")
        assert second.returncode == 2 and "its own --dir" in second.stderr


@pytest.mark.parametrize("kept", [0, 1])
def test_damaged_findings_are_kept_and_no_id_is_used_again(standin, kept):
    FINDINGS.parent.mkdir()
    damaged = "\0" * 100 + "\n" + kept * (TESTS / "cli/findings.v1.jsonl").read_text()
    FINDINGS.write_text(damaged)
    with serving(env=standin) as server:
        assert "is damaged" in server.log() and len(server.findings()) == 2 * kept
        run(HAZARDS / "steady", env={**standin, **client()})
        assert wait_until(lambda: server.findings()[:-2 if kept else None])[0]["id"] > 2
    assert Path(f"{FINDINGS}.damaged").read_text() == damaged


def test_findings_of_a_later_release_are_left_alone():
    FINDINGS.parent.mkdir()
    FINDINGS.write_text('{"format":2}\n')
    result = run(COLDTRACE, "serve", "--dir", "traces", "--listen", "127.0.0.1:0")
    assert result.returncode == 2 and "later coldtrace" in result.stderr and FINDINGS.read_text() == '{"format":2}\n'


def test_it_keeps_a_fixed_number_of_threads_at_low_priority_off_its_clients_cpu(standin):
    allowed = os.sched_getaffinity(0)
    pinned = ["taskset", "-c", max(allowed), HAZARDS / "ticks", 100, 0, 0, 1000]
    with serving(env=standin) as server, contextlib.ExitStack() as stack:
        def threads_with(count):
            for _ in range(count - int(server.metric("processes"))):
                stack.enter_context(started(*pinned, env={**standin, **client()}))
            wait_until(lambda: server.metric("processes") == count)
            return [int(task) for task in os.listdir(f"/proc/{server.process.pid}/task")]
        tasks = threads_with(1)
        assert threads_with(12) == tasks
        assert all(os.getpriority(os.PRIO_PROCESS, task) >= 10 for task in tasks)
        wait_until(lambda: all(os.sched_getaffinity(task) == (allowed - {max(allowed)} or allowed) for task in tasks))


def test_a_change_of_pace_after_warm_up_is_no_spike(standin):
    with serving(env=standin) as server:
        run(HAZARDS / "ticks", 100, 0, 0, 7, env={**standin, **client()})
        wait_until(lambda: server.metric("step_duration_seconds_count") > 700)
        assert all(one["count"] < 50 for one in server.findings("spike"))


def test_attach_borrows_a_watched_process(standin):
    with serving(env=standin) as server, service({**standin, **client()}, 1) as running:
        wait_until(lambda: server.metric("events_total") > 0)
        with attached(running.pid, env=standin) as attachment:
            running.run_steps(100)
        assert attachment.only_process()["kernels"] >= 100
        running.order("spikes")
        wait_until(server.planted_spikes)
        assert server.metric("dropped_events_total") == 0 and server.metric("processes") == 1


def test_across_pid_namespaces(standin):
    before = in_namespaces("--pid", "--fork", "--mount-proc", "--kill-child")
    with serving(env=standin) as server, service({**standin, **client()}, 1, before=before) as one, \
            service({**standin, **client()}, 1, before=before) as other:
        for running in one, other:
            running.order("spikes")
        wait_until(lambda: len({finding["host_pid"] for finding in server.planted_spikes()}) == 2)
        assert {finding["pid"] for finding in server.planted_spikes()} == {1}


def test_serve_in_a_pid_namespace_of_its_own(standin):
    with serving(before=in_namespaces("--pid", "--fork", "--mount-proc", "--kill-child"), env=standin) as server:
        assert run(HAZARDS / "steady", env={**standin, **client()}).returncode == 0
        wait_until(lambda: server.findings("first-call") and server.metric("processes") == 0)
        assert "host_pid" not in server.findings()[0]
        server.process.kill()
        server.process.wait()


def test_takes_the_user_from_the_socket(standin, tmp_path):
    if not (AS_USER and can_run("user", HAZARDS / "steady")):
        pytest.skip("needs root, and a build that another user can run")
    tmp_path.chmod(0o755)
    with serving(env=standin) as server:
        # It takes itself for root, in a user namespace if it can get one.
        disguise = ["unshare", "--map-root-user"] if run(*AS_USER, "unshare", "-r", "true").returncode == 0 else []
        result = run(*AS_USER, *disguise, HAZARDS / "steady",
                     env={**standin, **client(), "COLDTRACE_SOCKET": "/proc/self/cwd/" + SOCKET})
        assert (result.returncode, result.stderr) == (0, "")
        wait_until(server.findings)
        assert server.findings()[0]["user"] == NOBODY


def test_http():
    with serving() as server:
        port = server.port
        assert server.page("/healthz") == "ok\n" and server.findings() == []
        for host in "localhost", f"LOCALHOST:{port}", f"127.0.0.1:{port}", f"[::1]:{port}":
            assert fetch(server.address, "/metrics?x", headers={"Host": host})[0] == 200
        for host in "example.com", f"example.com:{port}", "127.0.0.1.example.com", "localhost.example.com":
            assert fetch(server.address, "/findings", headers={"Host": host})[0] == 403
        assert fetch(server.address, "/metrics", "HEAD") == (200, "")
        assert fetch(server.address, "/metrics", "POST")[0] == 405 and fetch(server.address, "/nope")[0] == 404
        with socket.create_connection(("127.0.0.1", port)) as silent:
            assert server.page("/healthz") == "ok\n"
            silent.sendall(b"\xff nonsense\r\n\r\n")
            assert silent.recv(100).startswith(b"HTTP/1.1 400")


def test_refuses_what_is_no_agent():
    with serving() as server, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as stranger:
        stranger.connect(SOCKET)
        stranger.send(b"hello")
        assert stranger.recv(1) == b"" and server.metric("refused_connections_total") == 1


@pytest.mark.parametrize("flags, words", [
    (["--listen", "9464"], "127.0.0.1:9464"), (["--listen", "127.0.0.1:99999"], "127.0.0.1:9464"),
    (["--disk-budget", "lots"], "500MB"), (["--keep", "1s"], "5s or more"), (["--socket", "x" * 200], "too long"),
    (["--socket", SOCKET], "another collector"), (["--socket", "kept"], "another --socket"),
    (["--dir", "kept"], "--dir"), (["--memory-budget", "2MB"], "50MB or more")])
def test_bad_usage(flags, words):
    Path("kept").write_text("kept")
    options = {"--dir": "other", "--socket": "other.sock", "--listen": "127.0.0.1:0", flags[0]: flags[1]}
    with serving():
        result = run(COLDTRACE, "serve", *(word for pair in options.items() for word in pair))
        assert (result.returncode, len(result.stderr.splitlines())) == (2, 1) and words in result.stderr
        assert Path("kept").read_text() == "kept" and Path(SOCKET).is_socket()


def test_names_from_programs_stay_text_and_bounded(standin):
    names = ['a"} 1\nfake{b="\\', "\033[31m\udcff", *(f"name{number}" for number in range(40))]
    with serving(env=standin) as server:
        for count, name in enumerate(names, 1):
            run(name, executable=HAZARDS / "steady", env={**standin, **client()})
            wait_until(lambda: server.metric("call_duration_seconds_count", call="init") == count)
        wait_until(lambda: server.metric("processes") == 0)
        text = server.page("/metrics")
        assert len(re.findall("^coldtrace_processes", text, re.MULTILINE)) == 33 and "\nfake" not in text
        assert names[0] in {one["program"] for one in server.findings()} and "\033" not in server.log()
    promtool("check", "metrics", input=text)


def test_named_units_get_histograms_and_the_loop_its_shares(standin):
    with serving("--step", "step", "--request", "request") as server:
        result = run(HAZARDS / "serves_requests", "steps", env={**standin, **client("full")})
        assert result.returncode == 0, result.stderr
        wait_until(lambda: server.metric("request_duration_seconds_count") == 100)
        assert server.metric("request_duration_seconds_bucket", le="60") == 100
        assert server.metric("request_duration_seconds_bucket", le="0.001") == 0
        assert 290 <= server.metric("step_duration_seconds_bucket", le="60") <= 300
        span = server.metric("loop_seconds_total")
        assert 0 < server.metric("gpu_busy_seconds_total") < span and 0 < server.metric("idle_seconds_total") < span
        assert server.metric("lost_seconds_total", kind="bottleneck") == 0
