"""However a program lives and ends, it does so as it would untraced, and what it committed is in the trace."""
import ctypes.util
import importlib.util
import os
import shutil
import signal
import socket
import sys
from pathlib import Path

import pytest

from harness import (AGENT, COLDTRACE, HAZARDS, PRELOAD, TESTS, calls, complaints, measurements, only_trace,
                     report, run, started, wait_until)
from hazards import assert_whole, resume
from privileges import own_namespaces

KILLS_IN_EACH_WAY = 67


def test_killed_at_random_points(traced, driver):
    result = run(*traced, HAZARDS / "killed_at_random", KILLS_IN_EACH_WAY, 1, env=driver)
    assert result.returncode == 0, result.stderr
    assert [line for line in complaints(result) if "ended while connecting" not in line] == []
    returned = {int(pid): count for pid, count in measurements(result.stdout).items()}
    processes = {process["pid"]: process for process in report(".")["trace"]["processes"]}
    assert len(returned) == KILLS_IN_EACH_WAY and sum(count > 0 for count in returned.values()) > 40
    for pid, count in returned.items():
        if count > 0 or pid in processes:
            # One more may be committed, and not yet counted by the program.
            assert processes[pid]["launches"] - count in (0, 1)
            assert (processes[pid]["state"], processes[pid]["dropped"]) == ("vanished", 0)
            assert processes[pid]["events"] == processes[pid]["emitted"]


@pytest.mark.parametrize("how, status", [
    ("abort", -signal.SIGABRT), ("fault", -signal.SIGSEGV), ("term", -signal.SIGTERM), ("handled-term", 5)])
def test_death_by_signal(trace, driver, how, status):
    assert run(HAZARDS / "dies", how, env=driver).returncode == status
    (process,) = trace(driver, "dies", how, status=status)["processes"]
    assert (process["state"], process["launches"]) == ("vanished" if status < 0 else "exited", 100)
    assert process["events"] == process["emitted"]


def test_sigkill_leaves_the_call_in_flight(standin):
    with started(HAZARDS / "steady", env={**standin, **PRELOAD, "STANDIN_HANG": "1"}) as program:
        wait_until(lambda: "cuStreamSynchronize" in run(COLDTRACE, "report", ".").stdout)
        program.kill()
        live = program.stderr.read()
    assert "Incomplete" in live and "In flight: cuStreamSynchronize" in live
    trace = report(".")["trace"]
    assert not trace["complete"] and [call["api"] for call in trace["in_flight"]] == ["cuStreamSynchronize"]


@pytest.mark.parametrize("send, has_cat", [(os.kill, True), (os.killpg, True), (os.killpg, False)])
def test_a_signal_to_record_or_its_group_comes_once(driver, send, has_cat):
    hide_cat = 'mount --bind /dev/null /bin/cat && exec "$@"'
    before = [] if has_cat else [*own_namespaces("--mount"), "sh", "-c", hide_cat, "sh"]
    with started(*before, COLDTRACE, "record", HAZARDS / "counts_signals", env=driver) as record:
        assert record.stdout.readline() == "0\n"
        wait_until(lambda: "\nStep " in run(COLDTRACE, "report", ".").stdout)
        # Held back, so that a second SIGTERM could not merge with the first.
        record.send_signal(signal.SIGSTOP)
        send(record.pid, signal.SIGTERM)
        if send is os.kill:
            record.send_signal(signal.SIGCONT)
        assert record.stdout.readline() == "1\n"
        record.send_signal(signal.SIGCONT)
        status = Path(f"/proc/{record.pid}/status")
        wait_until(lambda: "ShdPnd:\t0000000000000000" in status.read_text())
        record.send_signal(signal.SIGSTOP)
        record.send_signal(signal.SIGCONT)
        record.send_signal(signal.SIGUSR2)
        assert (record.stdout.read(), record.wait()) == ("", 0)


def test_a_signal_to_records_other_children_hides_no_later_one(standin):
    def others():
        children = Path(f"/proc/{record.pid}/task/{record.pid}/children").read_text().split()
        return [int(child) for child in children[1:]]

    with started(COLDTRACE, "record", HAZARDS / "counts_signals", env=standin) as record:
        assert record.stdout.readline() == "0\n"
        wait_until(others)
        for round_ in range(3):  # Each is noticed in a round of its own, which forgets the last.
            (sentinel,) = others()
            os.kill(sentinel, signal.SIGHUP if round_ else signal.SIGTERM)
            wait_until(lambda: len(now := others()) == 1 and now != [sentinel])
        record.send_signal(signal.SIGTERM)
        assert record.stdout.readline() == "1\n"


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_python_multiprocessing(traced, driver, start_method):
    # A child of a process that has CUDA cannot use it, so the workers start first.
    result = run(*traced, sys.executable, TESTS / "agent/python_workers.py", start_method, env=driver)
    assert (result.returncode, result.stdout, complaints(result)) == (0, "100 [0, 0, 0]\n", [])
    assert_whole(report(".")["trace"], 0, 0, 0, 0)
    assert sum(len(calls(path, "cuCtxSynchronize")) for path in Path().glob("*.ctrace")) == 100


@pytest.mark.gpu
def test_torchrun(traced):
    if importlib.util.find_spec("torch") is None:
        pytest.skip("needs torch")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        free_port = probe.getsockname()[1]
    result = run(*traced, sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2",
                 "--master-addr=127.0.0.1", f"--master-port={free_port}", TESTS / "cases/torch_ranks.py")
    assert (result.returncode, complaints(result)) == (0, []), result.stderr
    assert measurements(result.stdout) == {"total": 256 * 5}
    ranks = [process for process in report(".")["trace"]["processes"] if process["launches"] >= 200]
    assert sorted(process["rank"] for process in ranks) == [0, 1]
    assert all(process["state"] == "exited" and process["events"] == process["emitted"] for process in ranks)


@pytest.mark.parametrize("level", ["full", "light", "mistyped"])
def test_daemon(driver, level):
    env = {**driver, **PRELOAD, "COLDTRACE_LEVEL": level}
    assert run(HAZARDS / "becomes_daemon", *["again"] * bool(driver), env=env).returncode == 0
    wait_until(lambda: Path("done").exists() and '"complete": true' in run(COLDTRACE, "report", "--json", ".").stdout)
    assert_whole(report(".")["trace"], 100)
    assert Path("data").read_text() == ""


@pytest.mark.parametrize("has_spare_folder", [True, False])
def test_pid_1_in_a_read_only_folder(driver, has_spare_folder):
    os.mkdir("sealed")
    spare = Path.cwd() if has_spare_folder else Path("sealed").resolve()
    script = 'mount -t tmpfs -o ro none sealed && cd sealed && LD_PRELOAD="$0" exec "$1"'
    # The real driver does not start under another namespace's /proc.
    result = run(*own_namespaces("--mount" if driver else "--mount-proc", "--pid", "--fork"), "sh", "-c", script,
                 AGENT, HAZARDS / "has_no_children", env={**driver, "TMPDIR": str(spare)})
    (line,) = complaints(result)
    assert result.returncode == 0 and "Read-only" in line and "has_no_children (pid 1)" in result.stderr
    if has_spare_folder:
        assert only_trace().name == "coldtrace.has_no_children.1.ctrace"
        assert_whole(report(".")["trace"], 100)
    else:
        assert "no trace is kept" in line


def test_under_valgrind(standin):
    if shutil.which("valgrind") is None:
        pytest.skip("needs Valgrind")
    command = ["valgrind", "-q", "--tool=none", HAZARDS / "steady"]
    result = run(*command, env={**standin, **PRELOAD})
    assert (result.returncode, result.stdout) == (0, "done\n") and "coldtrace record" in complaints(result)[0]
    assert run(COLDTRACE, "record", "--", *command, env=standin).returncode == 0
    assert_whole(report(".")["trace"], 100)


def test_device_reset_and_several_contexts(trace, driver):
    assert_whole(trace(driver, "changes_contexts"), 100)


def test_thread_with_the_least_stack(trace, driver):
    assert_whole(trace(driver, "small_stack"), 100)


@pytest.mark.parametrize("ours_first", [True, False])
@pytest.mark.parametrize("name", ["jemalloc", "asan"])
def test_another_preload(driver, name, ours_first):
    other = ctypes.util.find_library(name)
    if other is None:
        pytest.skip(f"needs lib{name}")
    preloads = [str(AGENT), other] if ours_first else [other, str(AGENT)]
    # The real driver maps memory in ASan's shadow gap.
    options = "detect_leaks=0:verify_asan_link_order=0:protect_shadow_gap=0"
    result = run(HAZARDS / "forks", env={**driver, "LD_PRELOAD": ":".join(preloads), "ASAN_OPTIONS": options})
    assert (result.returncode, complaints(result)) == (0, []), result.stderr
    assert_whole(report(".")["trace"], 30, 100)


@pytest.mark.parametrize("how, words", [("fatal", "shut itself down"), ("zero", "making sense"),
                                        ("future", "making sense")])
def test_cupti_fails(standin, how, words):
    with started(HAZARDS / "pauses", 30_000, env={**standin, **PRELOAD, "STANDIN_CUPTI_FAILS": how}) as program:
        assert program.stdout.readline() == "paused\n"
        resume(program)
        assert words in program.stderr.readline()
        program.communicate()
    trace = report(".")["trace"]
    (process,) = trace["processes"]
    assert (program.returncode, process["level"], process["state"]) == (0, "light", "exited")
    # The launch that is under way at the change may be seen by neither source.
    assert process["kernels"] <= 50 and 30_009 <= process["launches"] <= 30_010
    assert process["events"] + process["dropped"] == process["emitted"] and trace["duration_ms"] < 1e6
    assert words in str(trace["unavailable"]) and "rings" not in [entry["source"] for entry in trace["unavailable"]]


def test_calls_outlast_cuptis_times_with_no_preload(standin):
    env = {**standin, "CUDA_INJECTION64_PATH": str(AGENT), "STANDIN_CUPTI_FAILS": "zero"}
    with started(HAZARDS / "pauses", 30_000, env=env) as program:
        assert program.stdout.readline() == "paused\n"
        resume(program)
        assert "making sense" in program.stderr.readline()
        assert "going on" not in program.communicate()[1]
    trace = report(".")["trace"]
    assert trace["processes"][0]["launches"] == 30_010 and "making sense" in str(trace["unavailable"])


@pytest.mark.parametrize("locale", ["de_DE.ISO-8859-1", "tr_TR.UTF-8", "none"])
def test_any_locale_and_path(standin, locale):
    if locale != "none" and run("localedef", "-i", locale[:5], "-f", locale[6:], f"./{locale}").returncode != 0:
        pytest.skip("needs the locales' sources")
    env = {**standin, "LOCPATH": os.getcwd(), "LC_ALL": locale, "COLDTRACE_MAX_SIZE": "1.5GiB"}
    folder = Path(os.fsdecode(b"d\xc3\xa9j\xc3\xa0 vu \xe9"))
    folder.mkdir()
    program = shutil.copy(HAZARDS / "steady", folder / "grüße an").resolve()
    live = run(program, env={**env, **PRELOAD}, cwd=folder)
    assert (live.returncode, complaints(live)) == (0, []) and "grüße an (pid" in live.stderr
    for arguments in [["report", "--deadline", "0.5ms"], ["report", "--json"]]:
        plain = run(COLDTRACE, *arguments, folder, env={"LC_ALL": "C"})
        assert run(COLDTRACE, *arguments, folder, env=env).stdout == plain.stdout != ""
    for name, verb in [("é.html", ["view", "--no-open"]), ("é.db", ["export", "--format", "sqlite"])]:
        assert run(COLDTRACE, *verb, folder, "-o", folder / name, env=env).returncode == 0
        assert (folder / name).stat().st_size > 0
