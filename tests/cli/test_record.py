"""Recording, by `record` and by a bare preload: statuses, output files, and things that are missing."""
import os
import resource
import shutil
import signal
import stat
from pathlib import Path

import pytest

from harness import (AGENT, COLDTRACE, HAZARDS, TIMEOUT, PRELOAD, TREE, complaints, has_gpu, only_trace, report, run,
                     started)

STEADY = HAZARDS / "steady"


def kernels_in(path):
    return sum(process["kernels"] for process in report(path)["trace"]["processes"])


def assert_ran_with_one_line(result, *words):
    assert (result.returncode, result.stdout) == (0, "done\n")
    (line,) = complaints(result)
    assert all(word in line for word in words), line


def test_preload_prints_the_report_that_the_file_gives(standin):
    result = run(STEADY, env={**standin, **PRELOAD})
    path = only_trace()
    assert result.stdout == "done\n" and "First call: cuInit" in result.stderr
    assert result.stderr == run(COLDTRACE, "report", path).stdout
    assert path.name == f"coldtrace.steady.{report(path)['trace']['processes'][0]['pid']}.ctrace"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_record_puts_a_process_tree_in_one_file(standin):
    script = f"'{STEADY}' 10 & '{STEADY}' 20; wait"
    result = run(COLDTRACE, "record", "-o", "all.ctrace", "sh", "-c", script, env=standin)
    assert result.stdout == "done\ndone\n"
    assert result.stderr == run(COLDTRACE, "report", "all.ctrace").stdout
    assert sorted(process["kernels"] for process in report(only_trace())["trace"]["processes"]) == [10, 20]


def test_record_passes_arguments_untouched():
    words = ["[a,b]", "--help", "", "-o", "--", "two words"]
    assert run(COLDTRACE, "record", "--", "printf", "%s|", *words).stdout == "|".join(words) + "|"


def test_a_run_with_no_gpu_call_is_not_called_clean():
    result = run(COLDTRACE, "record", "true")
    assert result.returncode == 0 and result.stderr.startswith("No GPU call was seen")
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize("arguments, status", [
    (["--", "no-such-command"], 127), (["--", "/etc/passwd"], 126), ([], 125), (["--level", "most", "true"], 125)])
def test_record_refusals(arguments, status):
    result = run(COLDTRACE, "record", *arguments)
    assert (result.returncode, len(result.stderr.splitlines()), os.listdir()) == (status, 1, [])


def test_record_dies_by_its_commands_signal():
    assert run(COLDTRACE, "record", "sh", "-c", "kill -SEGV $$").returncode == -signal.SIGSEGV


def test_record_passes_sigterm_on(standin):
    with started(COLDTRACE, "record", HAZARDS / "pauses", 1, env=standin) as record:
        assert record.stdout.readline() == "paused\n"
        record.terminate()
        assert "Incomplete" in record.stderr.read()
        assert record.wait() == -signal.SIGTERM


def test_overwrites_only_with_force(standin):
    Path("old.ctrace").write_text("precious")
    refused = run(COLDTRACE, "record", "-o", "old.ctrace", STEADY, env=standin)
    assert (refused.returncode, refused.stdout) == (125, "") and "--force" in refused.stderr
    assert run(COLDTRACE, "record", "-o", "old.ctrace", "--force", "mistyped").returncode == 127
    assert_ran_with_one_line(run(STEADY, env={**standin, **PRELOAD, "COLDTRACE_OUTPUT": "old.ctrace"}), "old.2.ctrace")
    assert Path("old.ctrace").read_text() == "precious"
    run(COLDTRACE, "record", "-o", "old.ctrace", "--force", STEADY, env=standin)
    assert kernels_in("old.ctrace") == kernels_in("old.2.ctrace") == 100


def test_output_pattern(standin):
    run(STEADY, env={**standin, **PRELOAD, "COLDTRACE_OUTPUT": "é %h-%p.ctrace"})
    assert only_trace().name == f"é {os.uname().nodename}-{report('.')['trace']['processes'][0]['pid']}.ctrace"


def test_a_preload_that_cannot_write_falls_back_on_tmpdir(driver):
    os.mkdir("spare")
    result = run(STEADY, env={**driver, **PRELOAD, "COLDTRACE_OUTPUT": "/proc/none/x.ctrace", "TMPDIR": "spare"})
    assert_ran_with_one_line(result, "cannot write /proc/none/x.ctrace", "COLDTRACE_OUTPUT")
    assert kernels_in("spare") == 100


@pytest.mark.parametrize("place", ["none/x.ctrace", "none/", "/proc/x.ctrace", "/proc", "%p/x.ctrace", "x" * 300])
def test_record_refuses_a_place_that_cannot_be_written(place):
    for words, env in (["-o", place], {}), ([], {"COLDTRACE_OUTPUT": place}):
        result = run(COLDTRACE, "record", *words, "touch", "ran", env={**env, "TMPDIR": "."})
        assert (result.returncode, os.listdir()) == (125, []) and f"cannot write {place}" in result.stderr


def test_record_waits_for_a_daemon_that_starts_cuda_later(standin):
    os.mkfifo("go")
    script = f"(setsid sh -c 'cat go; exec \"$0\"' '{STEADY}' &); exit 3"
    with started(COLDTRACE, "record", "sh", "-c", script, env=standin) as record:
        try:
            assert "may yet use the GPU" in record.stderr.readline()
        finally:
            Path("go").write_text("")
        assert record.wait() == 3
    assert kernels_in(".") == 100


def test_record_does_not_wait_for_a_helper_once_the_gpu_has_worked(standin):
    os.mkfifo("go")
    result = run(COLDTRACE, "record", "sh", "-c", f"cat go >/dev/null 2>&1 & '{STEADY}'", env=standin)
    Path("go").write_text("")
    assert_ran_with_one_line(result, "outlives the command")


def test_one_sigterm_ends_record_though_the_command_leaves_something_running():
    os.mkfifo("go")
    with started(COLDTRACE, "record", "sh", "-c", "cat go & echo; exec cat") as record:
        record.stdout.readline()
        record.terminate()
        try:
            assert record.wait(TIMEOUT) == -signal.SIGTERM
        finally:
            Path("go").write_text("")


def test_record_does_not_wait_for_its_shells_own_children():
    assert run("bash", "-c", 'exec "$0" record true 2> >(cat)', COLDTRACE).stdout.startswith("No GPU call")


@pytest.mark.parametrize("value, level", [("LIGHT", "light"), (" Light\r", "light"), ("FULL ", "full")])
def test_the_level_is_read_in_any_letter_case(standin, value, level):
    result = run(STEADY, env={**standin, **PRELOAD, "COLDTRACE_LEVEL": value, "COLDTRACE_MAX_SIZE": " 1 gb"})
    assert complaints(result) == [] and report(".")["trace"]["processes"][0]["level"] == level


def test_full_disk_ends_the_file_but_not_the_analysis(standin):
    result = run(STEADY, env={**standin, **PRELOAD, "COLDTRACE_OUTPUT": "/dev/full"})
    assert_ran_with_one_line(result, "No space left")
    assert "First call" in result.stderr


def test_size_limit(standin):
    result = run(STEADY, 200_000, env={**standin, **PRELOAD, "COLDTRACE_MAX_SIZE": "2kB"})
    assert_ran_with_one_line(result, "COLDTRACE_MAX_SIZE")
    trace = report(".")["trace"]
    # Any other process is a window, kept for a stall that this machine happened to cause.
    assert not trace["complete"] and trace["processes"][0]["events"] < 600_000


def test_file_size_limit_does_not_kill_the_program(standin):
    result = run(STEADY, env={**standin, **PRELOAD},
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert_ran_with_one_line(result, "not tracing", "ulimit")


@pytest.mark.parametrize("setting, words", [
    ({"COLDTRACE_CUPTI": "/none/libcupti.so"}, ["CUPTI was not found", "COLDTRACE_CUPTI"]),
    ({"COLDTRACE_SOCKET": "none.sock"}, ["no collector", "unset it"]),
    ({"COLDTRACE_LEVEL": "most"}, ["full, light or off"]),
    ({"COLDTRACE_CUPTI_MEMORY": "big"}, ["1GB"]),
    ({"COLDTRACE_GRAPH_NODES": "maybe"}, ["1 or 0"]),
    ({"COLDTRACE_MAX_SIZE": "big"}, ["500MB"])])
def test_bad_settings_name_the_fix(driver, setting, words):
    result = run(STEADY, env={**driver, **PRELOAD, **setting})
    assert_ran_with_one_line(result, *words)
    assert "No warnings.\n" not in result.stderr


def test_no_device(driver):
    result = run(STEADY, env={**driver, **PRELOAD, "STANDIN_NO_DEVICE": "1", "CUDA_VISIBLE_DEVICES": ""})
    (line,) = complaints(result)
    assert result.returncode == 99 and "nvidia-smi" in line and os.listdir() == []


def test_no_driver():
    demo = TREE / "bin/coldtrace-demo"
    if has_gpu() or not demo.exists():
        pytest.skip("needs the CUDA Toolkit, and no driver")
    plain, traced = run(demo), run(demo, env=PRELOAD)
    (line,) = complaints(traced)
    assert "no NVIDIA driver" in line
    assert (traced.returncode, traced.stderr) == (plain.returncode, plain.stderr + line + "\n")


def test_library_without_its_command(standin):
    shutil.copy(AGENT, ".")
    assert_ran_with_one_line(run(STEADY, env={**standin, "LD_PRELOAD": "./libcoldtrace.so"}), "installed layout")


def test_trace_holds_no_secrets(standin):
    run(STEADY, 100, 0, "hunter2", env={**standin, **PRELOAD, "API_TOKEN": "hunter2", "CUDA_MODULE_LOADING": "LAZY"})
    result = report(".")
    assert "hunter2" not in str(result)
    assert result["trace"]["processes"][0]["environment"]["CUDA_MODULE_LOADING"] == "LAZY"
