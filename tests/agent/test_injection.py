"""Loading the agent with ptrace: what is checked first, and that the target comes to no harm."""
import itertools
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import AGENT, COLDTRACE, HAZARDS, TIMEOUT, report, run, started, wait_until
from services import attached, service

pytestmark = pytest.mark.injects

WAITS = ["epoll", "sleep", "read", "condition", "none"]
INJECTIONS = 200


@pytest.fixture(autouse=True)
def needs_ptrace():
    with started("cat") as other:
        if "does not use CUDA" not in inject(other.pid).stderr:
            pytest.skip("needs the right to use ptrace")


def inject(pid, env=None, trace="in.ctrace"):
    return run(COLDTRACE, "attach", pid, "--inject", "--duration", "20ms", "-o", trace, "--force", env=env)


def hammers(wait, env, before=()):
    return started(*before, HAZARDS / "hammers", HAZARDS / "libnapping_plugin.so", wait, env=env)


def assert_ends_well(target, pid=None):
    os.kill(pid or target.pid, signal.SIGTERM)
    _, errors = target.communicate(timeout=TIMEOUT)
    assert (target.returncode, errors) == (0, "")


def has_agent(pid):
    return "libcoldtrace" in Path(f"/proc/{pid}/maps").read_text()


def test_into_a_target_that_hammers_malloc_and_dlopen(standin):
    def level_recorded(attempt):
        trace = f"{attempt}.ctrace"
        with hammers(WAITS[attempt % len(WAITS)], standin) as target:
            assert target.stdout.readline() == "ready\n"
            result = inject(target.pid, standin, trace)
            assert result.returncode == 0, result.stderr
            assert_ends_well(target)
        return report(trace)["trace"]["processes"][0]["level"]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(level_recorded, range(INJECTIONS))) == ["full"] * INJECTIONS


def test_across_mount_and_pid_namespaces(standin):
    """The target has a /tmp of its own, and cannot see the library."""
    script = f'mount -t tmpfs none "{AGENT.parent}" && mount -t tmpfs none /var/tmp && exec "$@"'
    before = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child",
              *([] if os.geteuid() == 0 else ["--map-root-user"]), "sh", "-c", script, "sh"]
    if run(*before, "true").returncode != 0:
        pytest.skip("needs namespaces")
    with hammers("epoll", standin, before) as outer:
        assert outer.stdout.readline() == "ready\n"
        pid = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
        with attached(pid, "--inject", env=standin) as attachment:
            wait_until(lambda: attachment.report()["trace"]["events"] > 100)
        process = attachment.only_process()
        assert process["pid"] == 1 and process["kernels"] > 0 and "host" not in attachment.unavailable()
        (copy,) = {line.split()[5] for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
                   if "libcoldtrace" in line}
        assert copy.startswith("/tmp/") and not Path(f"/proc/{pid}/root{copy}").exists()
        assert_ends_well(outer, pid)


def test_target_survives_the_injector_being_killed(standin):
    for attempt, wait in zip(range(30), itertools.cycle(WAITS[1:])):
        with hammers(wait, standin) as target:
            assert target.stdout.readline() == "ready\n"
            threads = Path(f"/proc/{target.pid}/task")
            with started(COLDTRACE, "attach", target.pid, "--inject", "-o", os.devnull, env=standin) as injector:
                while not has_agent(target.pid) and not is_any_traced(threads):
                    assert injector.poll() is None
                time.sleep(attempt * 0.0005)
                injector.kill()
            assert_ends_well(target)


def is_any_traced(threads):
    try:
        return any("TracerPid:\t0\n" not in (thread / "status").read_text() for thread in threads.iterdir())
    except OSError:
        return False


def test_gives_up_with_no_safe_point(standin):
    """Its only thread sleeps inside the loader."""
    with started(HAZARDS / "sleeps_in_loader", HAZARDS / "libnapping_plugin.so",
                 env={**standin, "NAP_UNTIL_INPUT": "1"}) as target:
        assert target.stdout.readline() == "napping\n"
        result = inject(target.pid)
        assert result.returncode == 2 and "left as it was" in result.stderr
        assert not has_agent(target.pid) and len(os.listdir(f"/proc/{target.pid}/task")) == 1
        assert target.communicate(timeout=TIMEOUT) == ("", "") and target.returncode == 0


def test_refuses_a_stopped_process(standin):
    with service(standin) as running:
        os.kill(running.pid, signal.SIGSTOP)
        wait_until(lambda: "T (stopped)" in Path(f"/proc/{running.pid}/status").read_text())
        assert "kill -CONT" in inject(running.pid).stderr and not has_agent(running.pid)
        os.kill(running.pid, signal.SIGCONT)


def test_refuses_a_process_under_a_debugger(standin):
    seize = "import ctypes, sys; print(ctypes.CDLL(None).ptrace(0x4206, int(sys.argv[1]), 0, 0), flush=True); input()"
    with service(standin) as running, started("python3", "-c", seize, running.pid) as debugger:
        assert debugger.stdout.readline() == "0\n"
        assert f"pid {debugger.pid} is tracing it" in inject(running.pid).stderr and not has_agent(running.pid)


def test_does_not_start_cuda(standin):
    code = "import ctypes; driver = ctypes.CDLL('libcuda.so.1'); print(flush=True); input(); driver.cuInit(0); " \
           "print(flush=True); input()"
    with started("python3", "-c", code, env=standin) as target:
        target.stdout.readline()
        assert "has not started CUDA" in inject(target.pid).stderr
        print(file=target.stdin, flush=True)
        target.stdout.readline()
        assert inject(target.pid, standin).returncode == 0


def test_says_why_the_library_would_not_load(standin, tmp_path):
    for folder in ("bin", "lib"):
        (tmp_path / folder).mkdir()
    subprocess.run(["cp", COLDTRACE, tmp_path / "bin"], check=True)
    (tmp_path / "lib/libcoldtrace.so").write_text("no library")
    with service(standin) as running:
        result = run(tmp_path / "bin/coldtrace", "attach", running.pid, "--inject")
        assert result.returncode == 2 and "file too short" in result.stderr
        running.run_steps(10)
