"""`coldtrace attach`, both ways."""
import contextlib
import os
import platform
import random
import re
import signal
import socket
import struct
import time
from pathlib import Path

import pytest

from harness import (COLDTRACE, LIGHT, TIMEOUT, PRELOAD, calls, events, only_trace, report, run, started,
                     troubles, wait_until)
from privileges import AS_USER, can_run
from services import DORMANT, attached, service

WAYS = {"off": (DORMANT, []), "light": ({**PRELOAD, **LIGHT}, []), "inject": ({}, ["--inject"])}
CLAIM, RAISE, LOWER, FULL, DONE, REFUSED = 1, 2, 3, 2, 0, 5  # As in proto/control.h.
SPARED_SECONDS = 2
INJECT = pytest.param("inject", marks=pytest.mark.injects)
both_ways = pytest.mark.parametrize("way", ["off", INJECT])
every_way = pytest.mark.parametrize("way", ["off", "light", INJECT])


def refusal(*arguments, env=None, before=()):
    result = run(*before, COLDTRACE, "attach", *arguments, env=env)
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    return result.stderr


@every_way
def test_attaches_again_and_again(driver, way):
    env, flags = WAYS[way]
    with service({**driver, **env}) as running:
        for _ in range(3):
            with attached(running.pid, *flags, env=driver) as attachment:
                running.run_steps(100)
            found = attachment.report()
            (process,) = found["trace"]["processes"]
            assert found["trace"]["complete"] and found["trace"]["in_flight"] == []
            assert (process["level"], process["state"], process["dropped"]) == ("full", "detached", 0)
            assert process["emitted"] == process["events"] and process["kernels"] >= 90
            assert "device-times" not in attachment.unavailable()
            assert "node by node" in attachment.unavailable()["whole-graph-times"]
            assert not [finding for finding in found["findings"] if finding["kind"] == "first-call"]
            running.run_steps(20)


@both_ways
def test_diagnoses_a_spike(driver, way):
    env, flags = WAYS[way]
    with service({**driver, **env}, 1) as running:
        running.order("spikes")
        with attached(running.pid, *flags, env=driver) as attachment:
            running.run_steps(1500)
    # On a busy machine, preemption costs more than what was planted.
    spike = next(one for one in troubles(attachment.report()) if one["causes"][0]["cause"] != "preempted")
    assert (spike["kind"], spike["causes"][0]["cause"]) == ("spike", "host-blocked")
    assert spike["count"] >= 6 and spike["site"]["file"].endswith("service.cc")


@every_way
def test_knows_memory_from_before(driver, way):
    env, flags = WAYS[way]
    with service({**driver, **env}) as running:
        running.order("misalign")
        running.run_steps(10)
        for _ in range(2):
            with attached(running.pid, *flags, env=driver) as attachment:
                running.run_steps(50)
            launches = calls(attachment.path, "cuLaunchKernel")
            assert launches and all(call["pointers"] for call in launches)
            assert any(call["file"] for call in launches)


@pytest.mark.parametrize("how", ["duration", "killed"])
@both_ways
def test_cupti_leaves_at_detach(standin, way, how):
    env, flags = WAYS[way]
    with service({**standin, **env}) as running:
        with attached(running.pid, *flags, *(["--duration", "1s"] if how == "duration" else []), env=standin) as one:
            if how == "killed":
                assert running.order("observed") == 1
                one.process.kill()
            assert one.process.wait(TIMEOUT) == (0 if how == "duration" else -signal.SIGKILL)
        wait_until(lambda: running.order("observed") == 0)
        wait_until(lambda: "dormant" in run(COLDTRACE, "doctor", running.pid, env=standin).stdout)
        with attached(running.pid, env=standin) as two:
            running.run_steps(50)
        assert two.only_process()["kernels"] > 0


@pytest.mark.parametrize("way, step_ms", [("off", 20), ("off", 150), ("light", 150),
                                          pytest.param("inject", 20, marks=pytest.mark.injects)])
def test_no_graph_is_launched_while_cupti_is_finalised(standin, way, step_ms):
    """The threads are asleep when the detach begins, and the stand-in aborts if one launches its graph too early."""
    env, flags = WAYS[way]
    with service({**standin, **env, "STANDIN_CUPTI_FINALIZES_SLOWLY": "1"}, 2, step_ms * 1000) as running:
        with attached(running.pid, *flags, env=standin):
            running.run_steps(6)
        running.run_steps(4)
        assert running.order("observed") == 0


def test_level_light(driver):
    with service({**driver, **DORMANT}) as running:
        with attached(running.pid, "--level", "light", env=driver) as attachment:
            running.run_steps(50)
    process = attachment.only_process()
    assert (process["level"], process["kernels"]) == ("light", 0) and process["launches"] >= 45


@pytest.mark.parametrize("level", ["light", "full"])
def test_standing_collector_steps_aside_and_comes_back(standin, level):
    with service({**standin, **PRELOAD, "COLDTRACE_LEVEL": level, "COLDTRACE_OUTPUT": "own.ctrace"}) as running:
        running.run_steps(50)
        with attached(running.pid, env=standin) as attachment:
            running.run_steps(50)
        running.run_steps(200)
        assert "coldtrace attach took over" in running.end()
    assert attachment.only_process()["kernels"] > 0
    stretches = report("own.ctrace")["trace"]["processes"]
    assert [(one["state"], one["level"], one["dropped"]) for one in stretches] == [("detached", level, 0),
                                                                                   ("exited", level, 0)]
    assert all(one["launches"] >= 45 and one["events"] == one["emitted"] for one in stretches)


@both_ways
def test_idle_process(driver, way):
    env, flags = WAYS[way]
    with service({**driver, **env}, 0) as running:
        result = run(COLDTRACE, "attach", running.pid, *flags, "--duration", "100ms", env=driver)
        assert result.returncode == 0 and "No GPU call" in result.stderr, result.stderr
        assert run(COLDTRACE, "check", only_trace()).returncode == 1


@both_ways
def test_process_that_exits_meanwhile(driver, way):
    env, flags = WAYS[way]
    with service({**driver, **env}) as running, attached(running.pid, *flags, env=driver) as attachment:
        running.run_steps(50)
        assert running.end() == ""
        assert attachment.process.wait(TIMEOUT) == 0
    process = attachment.only_process()
    assert process["state"] == "exited" and process["kernels"] >= process["launches"] > 0


@both_ways
def test_persistent_kernel_before_attaching(driver, way):
    env, flags = WAYS[way]
    busy = {**driver, "STANDIN_BUSY": "1"}
    with service({**driver, **env}) as running:
        running.order("endless")
        running.run_steps(1000)
        if way == "inject":
            assert "must start at level full" in refusal(running.pid, *flags, "--assume-no-capture", env=busy)
        else:
            with attached(running.pid, env=busy) as attachment:
                running.run_steps(50)
            assert "persistent kernel" in attachment.unavailable()["device-times"]
            assert attachment.only_process()["launches"] > 0
        running.run_steps(50)
        running.order("stop")


@both_ways
def test_persistent_kernel_before_detaching(driver, way):
    env, flags = WAYS[way]
    with service({**driver, **env}) as running:
        with attached(running.pid, *flags, env=driver) as first:
            running.order("endless")
            running.run_steps(50)
        assert "removes CUPTI as soon as that ends" in first.errors and running.has_cupti(driver)
        running.run_steps(50)
        running.order("stop")
        wait_until(lambda: not running.has_cupti(driver))
        running.run_steps(50)
        with attached(running.pid, env=driver) as second:
            running.run_steps(50)
        assert second.only_process()["kernels"] > 0 and "CUPTI" not in second.errors.partition("(pid")[0]
        running.run_steps(50)


@both_ways
def test_graphs_are_matched_with_their_kernels_at_every_attach(driver, way):
    """NVIDIA reports wrong correlations before CUPTI 13.1 update 1."""
    env, flags = WAYS[way]
    with service({**driver, **env}) as running:
        for _ in range(3):
            with attached(running.pid, *flags, env=driver) as attachment:
                running.run_steps(100)
            timed = {op["correlation"] for op in events(attachment.path, "device")}
            launches = calls(attachment.path, "cuGraphLaunch")[2:-2]
            assert len(launches) >= 80 and {call["correlation"] for call in launches} <= timed


@both_ways
def test_open_capture_survives(driver, way):
    env, flags = WAYS[way]
    with service({**driver, **env}) as running:
        running.order("capture")
        with attached(running.pid, *flags, env=driver) as attachment:
            running.run_steps(50)
        running.order("end-capture")
    assert attachment.only_process()["kernels"] > 0


def test_open_capture_on_a_busy_gpu_survives(standin):
    with service({**standin, **DORMANT}) as running:
        running.order("capture")
        with attached(running.pid, env={**standin, "STANDIN_BUSY": "1"}) as attachment:
            running.run_steps(50)
        running.order("end-capture")
    assert "stream capture" in attachment.unavailable()["device-times"]


@pytest.mark.injects
def test_injection_spares_a_capture_on_a_busy_gpu(driver):
    busy = {**driver, "STANDIN_BUSY": "1"} if driver else {"COLDTRACE_NVML": "0"}
    with service(driver) as running:
        running.order("capture")
        assert "--assume-no-capture" in refusal(running.pid, "--inject", env=busy)
        running.order("end-capture")
        with attached(running.pid, "--assume-no-capture", env=busy) as attachment:
            running.run_steps(50)
    assert attachment.only_process()["kernels"] > 0


def test_program_cannot_close_the_control_socket(standin):
    with service({**standin, **DORMANT}) as running:
        assert sorted(os.listdir(f"/proc/{running.pid}/fd")) == ["0", "1", "2"]
        running.order("close-all")
        with attached(running.pid, env=standin) as attachment:
            running.run_steps(20)
    assert attachment.only_process()["launches"] > 0


@contextlib.contextmanager
def client_of(pid):
    """A connection to the agent's own socket. It ends when the agent has hung up too."""
    (name,) = set(re.findall(rf"@(coldtrace-agent-{pid}-\w+)", Path("/proc/net/unix").read_text()))
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
        client.settimeout(TIMEOUT)
        client.connect("\0" + name)
        assert client.recv(4096)
        yield client
        client.shutdown(socket.SHUT_WR)
        while client.recv(4096):
            pass


def ask(client, *request):
    client.send(struct.pack("3I", *request))
    return struct.unpack("2I", client.recv(4096))[0]


@pytest.mark.parametrize("way, pause", [("waiting", SPARED_SECONDS), ("returning", 0)])
def test_thread_that_sleeps_through_two_detaches(standin, way, pause):
    def attach_and_detach():
        """Returns the size of the address space in GB, of which each state of the stand-in CUPTI takes one."""
        with client_of(running.pid) as client:
            assert [ask(client, verb, FULL, 0) for verb in (CLAIM, RAISE, LOWER)] == [DONE] * 3
        return int(Path(f"/proc/{running.pid}/statm").read_text().split()[0]) * 4096 / 2 ** 30

    with service({**standin, **DORMANT, "STANDIN_LATECOMER": way}, 1) as running:
        with_one_state = attach_and_detach()
        time.sleep(pause)
        attach_and_detach()
        running.run_steps(5)
        time.sleep(SPARED_SECONDS)
        assert attach_and_detach() == pytest.approx(with_one_state, abs=0.5)


@pytest.mark.parametrize("way", ["off", "light"])
def test_nonsense_on_the_agents_socket(standin, way):
    chance = random.Random(1)
    outcomes = set()
    with service({**standin, **WAYS[way][0]}) as running:
        for _ in range(30):
            with client_of(running.pid) as client:
                for _ in range(chance.randrange(12)):
                    outcomes.add(ask(client, *chance.choices([0, 1, 1, 2, 2, 3, 2 ** 32 - 1], k=3)))
                client.send(chance.randbytes(chance.choice([1, 11, 13, 5000])))
        with attached(running.pid, env=standin) as attachment:
            running.run_steps(50)
    assert outcomes == {DONE, REFUSED}
    assert attachment.only_process()["kernels"] >= 45


def test_one_at_a_time(standin):
    with service({**standin, **DORMANT}) as running, attached(running.pid, env=standin) as first:
        assert "attached already" in refusal(running.pid, env=standin)
        running.run_steps(50)
    assert first.only_process()["kernels"] >= 45


@pytest.mark.skipif(platform.machine() == "x86_64", reason="needs aarch64")
def test_injection_is_refused_where_it_is_unsafe(standin):
    with service(standin) as running:
        assert "only on x86-64" in refusal(running.pid, "--inject")
        running.run_steps(50)


def test_unprepared_process_is_told_of_both_ways(standin):
    with service(standin) as running:
        text = refusal(running.pid)
        assert "COLDTRACE_LEVEL=off LD_PRELOAD=" in text and "--inject" in text and "risk" in text
        assert "--level full" in refusal(running.pid, "--inject", "--level", "light")
        assert "libcoldtrace" not in Path(f"/proc/{running.pid}/maps").read_text()
    assert os.listdir() == []


def test_bad_usage(standin):
    assert "no process" in refusal(2 ** 22 + 1)
    with service({**standin, **DORMANT}) as running:
        assert "has no unit" in refusal(running.pid, "--duration", "3")
        Path("taken").write_text("kept")
        assert "cannot write" in refusal(running.pid, "-o", "none/x.ctrace")
        assert "--force" in refusal(running.pid, "-o", "taken") and Path("taken").read_text() == "kept"


def test_agent_turns_other_users_away(standin):
    if not (AS_USER and can_run("user", COLDTRACE)):
        pytest.skip("needs root, and a build that another user can run")
    with service({**standin, **DORMANT}) as running:
        assert "belongs to user 0" in refusal(running.pid, before=AS_USER)
        # Unlike attach, doctor knocks without looking at the owner first.
        assert "turned us away" in run(*AS_USER, COLDTRACE, "doctor", running.pid, env=standin).stdout


@both_ways
@pytest.mark.parametrize("attacher", [[], AS_USER], ids=["root", "owner"])
def test_attaches_to_an_ordinary_user(standin, way, attacher):
    if not (AS_USER and can_run("user", COLDTRACE)):
        pytest.skip("needs root, and a build that another user can run")
    env, flags = WAYS[way]
    with service({**standin, **env}, before=AS_USER) as running:
        with started(*attacher, COLDTRACE, "attach", running.pid, *flags, "-o", os.devnull, env=standin) as attach:
            said = attach.stderr.readline()
            assert "attached to" in said or "Yama" in said
