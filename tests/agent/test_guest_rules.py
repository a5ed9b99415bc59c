"""The agent must not show in the program. Each hazard is a program in programs/."""
import os
import re
import signal
from pathlib import Path

import pytest

from harness import (AGENT, COLDTRACE, HAZARDS, LIGHT, PRELOAD, calls, complaints, events, only_trace, report, run,
                     started, wait_until)


@pytest.fixture(params=["preload", "record", "light"])
def trace(request):
    """Runs a hazard under the agent, checks its status, and returns the report."""
    def run_traced(env, name, *arguments, status=0):
        command = [HAZARDS / name, *arguments]
        if request.param == "record":
            result = run(COLDTRACE, "record", "--", *command, env=env)
        else:
            result = run(*command, env={**env, **PRELOAD, **(LIGHT if request.param == "light" else {})})
        assert result.returncode == status, result.stderr
        assert complaints(result) == []
        return report(".")["trace"]
    return run_traced


def assert_whole(trace, *kernel_counts):
    assert trace["complete"] and trace["dropped"] == 0
    assert sorted(process["launches"] for process in trace["processes"]) == sorted(kernel_counts)
    for process in trace["processes"]:
        assert process["events"] == process["emitted"]
        assert process["kernels"] == (process["launches"] if process["level"] == "full" else 0)


def test_links_only_libc_and_libgcc():
    needed = re.findall(r"NEEDED\s+(\S+)", run("objdump", "-p", AGENT).stdout)
    assert "libc.so.6" in needed
    assert set(needed) <= {"libc.so.6", "libgcc_s.so.1", "ld-linux-x86-64.so.2"}


def exports(library):
    return {line.split()[-1] for line in run("nm", "-D", "--defined-only", library).stdout.splitlines()}


def test_exports_only_its_hooks():
    assert {name for name in exports(AGENT) if not re.match("cu([A-Z]|pti)|cl[A-Z]", name)} == {
        "InitializeInjection", "InitializeInjectionNvtx2", "_Exit", "_exit",
        "__asan_default_options", "coldtrace_start_injected", "dlopen", "dlsym"}


def test_exports_every_form_of_each_wrapped_call():
    stub = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "lib64/stubs/libcuda.so")
    if not stub.exists():
        pytest.skip("needs the CUDA Toolkit")
    ours = exports(AGENT)
    forms = {name for name in exports(stub) if name.partition("_")[0] in ours}
    assert len(forms) > 150 and forms - ours == set()


def test_is_dormant_without_cuda(standin):
    result = run(HAZARDS / "never_uses_gpu", env={**standin, **PRELOAD})
    assert (result.returncode, result.stderr, os.listdir()) == (0, "", [])


def test_level_off_records_nothing(standin):
    result = run(HAZARDS / "steady", env={**standin, **PRELOAD, "COLDTRACE_LEVEL": "off"})
    assert (result.returncode, result.stderr, os.listdir()) == (0, "", [])


def test_loader_still_acts_for_its_caller(standin):
    result = run(HAZARDS / "uses_loader", env={**standin, **PRELOAD})
    assert (result.returncode, result.stderr) == (0, "")


def test_exit_status_is_the_programs(trace, driver):
    assert_whole(trace(driver, "steady", 100, 42, status=42), 100)


def test_fork(trace, driver):
    assert_whole(trace(driver, "forks"), 30, 100)


def test_exec(trace, driver):
    first, second = trace(driver, "execs")["processes"]
    assert first["pid"] == second["pid"]
    assert (first["state"], second["state"], second["launches"]) == ("vanished", "exited", 30)
    assert first["events"] == first["emitted"] > 40


def test_exit_without_handlers(trace, driver):
    assert_whole(trace(driver, "exits_at_once", status=7), 100)


def test_first_thread_to_exit_sets_the_status(standin):
    assert run(HAZARDS / "exits_from_thread", env={**standin, **PRELOAD}).returncode == 3


def test_fork_while_another_thread_is_traced(trace, standin):
    assert trace(standin, "forks_while_loading")["complete"]


def test_exit_while_threads_launch(trace, driver):
    result = trace(driver, "exits_while_launching")
    assert result["complete"] and result["processes"][0]["launches"] >= 1000


def test_closed_descriptors(trace, standin):
    assert_whole(trace(standin, "closes_descriptors"), 100)


def test_short_threads(trace, driver):
    (process,) = trace(driver, "short_threads")["processes"]
    assert process["events"] + process["dropped"] == process["emitted"]
    # Far more threads than there are rings, so rings were reused.
    assert len({call["thread"] for call in calls(only_trace(), "cuLaunchKernel")}) > 3000


def test_signals(trace, standin):
    assert_whole(trace(standin, "takes_signals"), 20000)


def test_errno_and_results(trace, standin):
    assert_whole(trace(standin, "keeps_errno"), 100)


def test_reused_kernel_handle(trace, driver):
    assert_whole(trace(driver, "reuses_handle"), 2)


def test_linked_driver(trace, driver):
    assert_whole(trace(driver, "links_driver"), 0)
    assert len(calls(only_trace(), "cuInit")) == len(calls(only_trace(), "cuMemsetD8")) == 1


def test_address_sanitizer(trace, standin):
    assert_whole(trace({**standin, "ASAN_OPTIONS": "detect_leaks=0"}, "steady_asan"), 100)


def test_only_words_inside_allocations_are_pointers(trace, standin):
    trace(standin, "odd_pointers")
    assert [call["pointers"] for call in calls(only_trace(), "cuLaunchKernel")[-3:]] == [[[0, 0, 16]], [], []]


def test_a_graphs_nodes_are_followed(trace, driver):
    trace(driver, "changes_graph")
    nodes = [(call["api"], call["pointer_starts"]) for call in events(only_trace(), "call") if call["is_node"]]
    offsets = range(1, 201)
    assert nodes == [*(("cuGraphAddKernelNode", [offset]) for offset in offsets),
                     *(("cuGraphInstantiateWithFlags", [offset]) for offset in offsets),
                     ("cuGraphExecKernelNodeSetParams", [1000]),
                     *(("cuGraphExecUpdate", [offset]) for offset in offsets)]


def test_the_first_misaligned_launch_has_a_place(trace, standin):
    trace(standin, "odd_pointers")
    assert calls(only_trace(), "cuLaunchKernel")[-3]["file"].endswith("gpu.h")


def test_device_times_are_on_the_hosts_clock(driver):
    run(HAZARDS / "steady", env={**driver, **PRELOAD})
    launches = {call["correlation"]: call["start"] for call in calls(only_trace(), "cuLaunchKernel")}
    last_wait = calls(only_trace(), "cuStreamSynchronize")[-1]
    kernels = events(only_trace(), "device")
    slack = 1_000_000
    assert len(kernels) == 100
    assert all(launches[kernel["correlation"]] - slack < kernel["start"] < last_wait["start"] + last_wait["ns"] + slack
               for kernel in kernels)


def test_injection_path_works_in_place_of_the_preload(driver):
    result = run(HAZARDS / "steady", env={**driver, "CUDA_INJECTION64_PATH": str(AGENT)})
    assert result.returncode == 0 and "Unavailable (driver-start)" in result.stderr
    assert_whole(report(".")["trace"], 100)


@pytest.mark.parametrize("arguments", [[], ["subreaper"]])
def test_private_collector_is_hidden_from_wait(driver, arguments):
    result = run(HAZARDS / "has_no_children", *arguments, env={**driver, **PRELOAD})
    assert result.returncode == 0, result.stderr
    assert_whole(report(".")["trace"], 100)


def test_program_as_pid_1(standin):
    unshare = ["unshare", "--map-root-user", "--pid", "--fork"]
    if run(*unshare, "true").returncode != 0:
        pytest.skip("cannot make a pid namespace")
    result = run(*unshare, "env", f"LD_PRELOAD={AGENT}", HAZARDS / "has_no_children", env=standin)
    assert result.returncode == 0, result.stderr
    assert only_trace().name == "coldtrace.has_no_children.1.ctrace"
    assert_whole(report(".")["trace"], 100)


def test_garbage_in_the_rings_harms_only_that_process(standin):
    result = run(COLDTRACE, "record", "--", "sh", "-c", f"'{HAZARDS}/scribbles' && '{HAZARDS}/steady'", env=standin)
    assert result.returncode == 0, result.stderr
    assert "Unavailable (rings)" in result.stderr
    healthy = report(".")["trace"]["processes"][1]
    assert (healthy["kernels"], healthy["dropped"]) == (100, 0)


def test_sigkill_leaves_the_call_in_flight(standin):
    with started(HAZARDS / "steady", env={**standin, **PRELOAD, "STANDIN_HANG": "1"}) as program:
        wait_until(lambda: "cuStreamSynchronize" in run(COLDTRACE, "report", ".").stdout)
        program.kill()
        live = program.stderr.read()
    assert "Incomplete" in live and "In flight: cuStreamSynchronize" in live
    trace = report(".")["trace"]
    assert not trace["complete"] and [call["api"] for call in trace["in_flight"]] == ["cuStreamSynchronize"]


def private_collector_of(program):
    assert program.stdout.readline() == "paused\n"
    return int(program.stderr.readline().split()[-1])


def resume(program):
    print(file=program.stdin, flush=True)


DEBUG = {**PRELOAD, "COLDTRACE_LOG": "debug"}


def test_full_ring_drops_and_counts(standin):
    with started(HAZARDS / "pauses", 300_000, env={**standin, **DEBUG}) as program:
        collector = private_collector_of(program)
        os.kill(collector, signal.SIGSTOP)
        try:
            resume(program)
            assert program.stdout.readline() == "paused\n"
        finally:
            os.kill(collector, signal.SIGCONT)
        wait_until(lambda: "Lost events" in run(COLDTRACE, "report", ".").stdout)
        live = program.communicate()[1]
    assert program.returncode == 0 and live.startswith("Lost events")
    (process,) = report(".")["trace"]["processes"]
    assert process["dropped"] > 0 and process["events"] + process["dropped"] == process["emitted"] >= 900_000


@pytest.mark.parametrize("level", ["full", "light"])
def test_memory_does_not_grow_with_launches(standin, level):
    def private_kilobytes(pid):
        return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])

    with started(HAZARDS / "pauses", 1_000_000, env={**standin, **PRELOAD, "COLDTRACE_LEVEL": level}) as program:
        assert program.stdout.readline() == "paused\n"
        before = private_kilobytes(program.pid)
        resume(program)
        assert program.stdout.readline() == "paused\n"
        assert private_kilobytes(program.pid) - before < 1000
        program.communicate()


def test_program_outlives_its_collector(standin):
    with started(HAZARDS / "pauses", 300_000, env={**standin, **DEBUG}) as program:
        os.kill(private_collector_of(program), signal.SIGKILL)
        errors = program.communicate()[1]
    assert program.returncode == 0 and "the collector is not answering" in errors


def test_collector_sheds_the_programs_pinning(standin):
    allowed = os.sched_getaffinity(0)
    if len(allowed) < 2:
        pytest.skip("needs two CPUs")
    with started("taskset", "-c", min(allowed), HAZARDS / "pauses", 1, env={**standin, **DEBUG}) as program:
        assert os.sched_getaffinity(private_collector_of(program)) >= allowed
        assert os.sched_getaffinity(program.pid) == {min(allowed)}
        program.communicate()
