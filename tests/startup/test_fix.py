"""coldtrace fix, around the stand-in driver. The gains that it must find are sleeps, many times the noise."""
import json
import os
import re
import signal
import sys
from pathlib import Path

import pytest

from harness import COLDTRACE, HAZARDS, TESTS, complaints, measurements, report, run, started, wait_until
from schema import schema_fault
from startup.fake_packages import install

SCRIPT = TESTS / "startup/slow_start.py"
PROGRAM = HAZARDS / "starts_cold"
SLOW_SET_UP = {"STANDIN_LOG": "1", "STANDIN_SET_UP_MS": "150"}
HOST_START = "sleep sleep sleep"


def fix(*words, env, status=0):
    result = run(COLDTRACE, "fix", "--json", *words, env=env)
    assert result.returncode == status, result.stderr
    assert schema_fault("FixResult", json.loads(result.stdout)) == ""
    return json.loads(result.stdout), result


def kept(found):
    return [one["id"] for one in found["fixes"] if one["kept"]]


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*")}


def test_keeps_caches_in_its_folder_and_its_lines_apply_them(standin):
    env = {**standin, **install()}
    before = files_in(".")
    folder = Path("it's $HOME \"100%\"")
    found, result = fix("-o", folder, "--", sys.executable, SCRIPT, env=env)
    assert found["verdict"] == "faster" and "triton-cache" in kept(found) and "new container" in found["note"]
    (triton,) = [one for one in found["fixes"] if one["id"] == "triton-cache"]
    assert triton["low"] < triton["measured_ms"] < triton["high"]
    assert "bytecode-cache" in [one["id"] for one in found["fixes"]]
    assert {path: time for path, time in files_in(".").items() if folder not in (path, *path.parents)} == before
    assert not (folder / "scratch").exists()

    first, *progress = complaints(result)
    assert len(progress) == found["runs"] <= int(re.search(r"at most (\d+) times", first)[1])
    assert f"run {found['runs']} of {found['runs']}" in progress[-1]

    applied = run("sh", "-c", "\n".join([*found["shell"], 'echo "$TRITON_CACHE_DIR" >&2', 'exec "$@"']), "sh",
                  sys.executable, SCRIPT, env=env)
    assert applied.returncode == 0 and Path(applied.stderr.strip()) == folder.resolve() / "caches/triton"
    assert "compile" in measurements(applied.stdout) and not Path("home/.triton").exists()
    here = os.getcwd()
    assert rf'''ENV TRITON_CACHE_DIR="{here}/it's \$HOME \"100%\"/caches/triton"''' in found["dockerfile"]
    assert rf'''Environment="TRITON_CACHE_DIR={here}/it's $HOME \"100%%\"/caches/triton"''' in found["systemd"]


def test_a_cache_that_is_warm_already_is_copied_and_no_gain(standin):
    env = {**standin, **install()}
    run(sys.executable, SCRIPT, env=env)
    before = files_in("home")
    found, _ = fix("--runs", 1, "--", sys.executable, SCRIPT, env=env)
    assert "triton-cache" not in [one["id"] for one in found["fixes"]] and files_in("home") == before


def test_keeps_a_plan(standin):
    env = {**standin, **SLOW_SET_UP, "STEPS": f"{HOST_START} start load loop"}
    found, _ = fix("--", PROGRAM, env={**env, "CUDA_VISIBLE_DEVICES": "0", "CUDA_HOME": "/toolkit"})
    assert kept(found) == ["plan"] and found["after_ms"] < found["before_ms"]
    applied = run(PROGRAM, env={**env, **found["environment"], "STEPS": "wait start load loop"})
    assert "main:" not in applied.stdout and applied.stderr == ""
    again = run(COLDTRACE, "record", "-o", "again", "--", PROGRAM, env={**env, **found["environment"]})
    assert report("again")["trace"]["processes"][0]["launches"] == 50 and complaints(again) == []
    for line in found["dockerfile"]:
        assert not line.startswith("COPY") or Path(json.loads(line[5:])[0]).exists()
    text = Path("coldtrace-fix/result.txt").read_text()
    assert re.search(r"Expected +Measured", text) and all(line in text for line in found["systemd"])


@pytest.mark.parametrize("until, steps", [("first-step", "for-ever"), ("First-Step", "early serve"),
                                          ("ready", "early mark serve")])
def test_ends_a_service_gracefully(standin, until, steps):
    env = {**standin, "STEPS": f"start load {steps}"}
    found, _ = fix("--runs", 1, "--until", until, "--", "sh", "-c", '"$0"; sleep 1000', PROGRAM, env=env)
    assert not found["failed"] and found["before_ms"] > 0
    assert all("asked to end" in log.read_text() for log in Path("coldtrace-fix/runs").glob("*.log"))


@pytest.mark.parametrize("words, steps, said", [
    (["--", PROGRAM], "start exit", "ended with status 7"),
    (["--", "no-such-program"], "", "cannot be run"),
    (["--", "true"], "", "did not use the GPU"),
    (["--until", "ready", "--", PROGRAM], "start load early", "without an NVTX mark or range named ready")])
def test_a_command_that_fails_gets_a_plain_statement(standin, words, steps, said):
    found, _ = fix(*words, env={**standin, "STEPS": steps}, status=1)
    assert said in found["summary"] and (found["runs"], found["environment"], found["verdict"]) == (1, {}, "unclear")


def test_a_fix_that_breaks_the_command_is_not_kept(standin):
    env = {**standin, **SLOW_SET_UP, "STEPS": f"{HOST_START} start load loop"}
    found, _ = fix("--runs", 1, "--", "sh", "-c", 'test -z "$COLDTRACE_PLAN" && "$0"', PROGRAM, env=env)
    (plan,) = found["fixes"]
    assert not plan["kept"] and "ended with status 1" in plan["reason"] and not Path("coldtrace-fix/plan").exists()


def test_a_fix_that_only_makes_up_for_a_harmful_one_is_not_kept(standin):
    """The wrapper makes the first of the two caches cost 8 s, which the second takes back. Neither is used."""
    wrapper = ('case "${PYTHONPYCACHEPREFIX:+set}:$TRITON_CACHE_DIR" in set:*/scratch/* | :*/caches/*) sleep 8;; esac; '
               'PYTHONPYCACHEPREFIX= PYTHONDONTWRITEBYTECODE=1 TRITON_CACHE_DIR=$(mktemp -d) exec "$@"')
    found, _ = fix("--runs", 1, "--", "sh", "-c", wrapper, "sh", sys.executable, SCRIPT, env={**standin, **install()})
    assert kept(found) == [] and "only on top of" in found["fixes"][1]["reason"]


def test_says_when_there_is_nothing_to_gain(standin):
    """A parent that forks before CUDA starts can have no plan that starts early."""
    result = run(COLDTRACE, "fix", "--", PROGRAM, env={**standin, "STEPS": "fork"})
    assert result.returncode == 0 and result.stdout.startswith("Nothing to gain") and "export" not in result.stdout


def test_never_writes_into_a_folder_that_holds_something(standin):
    Path("coldtrace-fix").mkdir()
    Path("coldtrace-fix/plan").write_text("in use")
    refused = run(COLDTRACE, "fix", "-o", "coldtrace-fix", "--", "true")
    assert refused.returncode == 2 and "no empty folder" in refused.stderr
    assert fix("--", "true", env=standin, status=1)[0]["folder"].endswith("coldtrace-fix-2")
    assert os.listdir("coldtrace-fix") == ["plan"]


def test_a_signal_ends_it_and_its_command(standin):
    log = Path("coldtrace-fix/runs/1.log")
    with started(COLDTRACE, "fix", "--", PROGRAM, env={**standin, "STEPS": "start pause serve"}) as process:
        wait_until(lambda: log.exists() and "paused" in log.read_text())
        process.send_signal(signal.SIGTERM)
        process.communicate()
    assert process.returncode == -signal.SIGTERM and "asked to end" in log.read_text()
