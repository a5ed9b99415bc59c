"""The agent must not show in the program. Each hazard is a program in programs/."""
import os
import re
import resource
from pathlib import Path

import pytest

from harness import (AGENT, COLDTRACE, HAZARDS, PRELOAD, calls, events, only_trace, private_kilobytes, report, run,
                     started)
from hazards import DEBUG, assert_whole, private_collector_of, resume


def test_links_only_libc_and_libgcc():
    needed = re.findall(r"NEEDED\s+(\S+)", run("objdump", "-p", AGENT).stdout)
    assert "libc.so.6" in needed
    assert set(needed) <= {"libc.so.6", "libgcc_s.so.1", "ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1"}


def exports(library):
    return {line.split()[-1] for line in run("nm", "-D", "--defined-only", library).stdout.splitlines()}


def test_exports_only_its_hooks():
    with_toolkit = {"InitializeInjectionNvtx2", "InitializeInjectionNvtxExtension"} if HAZARDS.exists() else set()
    assert {name for name in exports(AGENT) if not re.match("cu([A-Z]|pti)|cl[A-Z]", name)} == {
        "InitializeInjection", "_Exit", "_exit", "__asan_default_options", "coldtrace_start_injected", "dlopen",
        "dlclose", "dlsym", "exit", "putenv", "setenv", "unsetenv", "coldtrace_begin_step", "coldtrace_end_step",
        "coldtrace_begin_request", "coldtrace_end_request", *with_toolkit}


def test_exports_every_form_of_each_wrapped_call():
    stub = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "lib64/stubs/libcuda.so")
    if not stub.exists():
        pytest.skip("needs the CUDA Toolkit")
    ours = exports(AGENT)
    forms = {name for name in exports(stub) if name.partition("_")[0] in {one.partition("_")[0] for one in ours}}
    of_cuda_2 = {name for name in forms if f"{name}_v2" in forms and re.match(
        "cu(Array|CtxCreate|MemAlloc|MemFree|MemGetInfo|Memset|Memcpy(?!.*Batch))", name)}
    assert len(forms) > 150 and {name for name in forms - ours if name[:2] == "cu"} == of_cuda_2 > {"cuMemAlloc"}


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


def test_fork_while_another_thread_is_traced(trace, driver):
    assert trace(driver, "forks_while_loading")["complete"]


def test_exit_while_threads_launch(trace, driver):
    result = trace(driver, "exits_while_launching")
    assert result["complete"] and result["processes"][0]["launches"] >= 1000


def test_closed_descriptors(trace, standin):
    """The real driver does not survive the loss of its own."""
    assert_whole(trace(standin, "closes_descriptors"), 100)


def test_short_threads(trace, driver):
    (process,) = trace(driver, "short_threads")["processes"]
    assert process["events"] + process["dropped"] == process["emitted"]
    # Far more threads than there are rings, so rings were reused.
    assert len({call["thread"] for call in calls(only_trace(), "cuLaunchKernel")}) > 3000


def test_signals(trace, standin):
    """The real driver's own threads would take the blocked signal."""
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


@pytest.mark.parametrize("level", ["full", "light"])
def test_memory_does_not_grow_with_launches(standin, level):
    with started(HAZARDS / "pauses", 1_000_000, env={**standin, **PRELOAD, "COLDTRACE_LEVEL": level}) as program:
        assert program.stdout.readline() == "paused\n"
        before = private_kilobytes(program.pid)
        resume(program)
        assert program.stdout.readline() == "paused\n"
        assert private_kilobytes(program.pid) - before < 1000
        program.communicate()


def test_a_copy_within_the_gpu_is_no_wait(trace, driver):
    trace(driver, "copies")
    blocking = 4
    for api in "cuMemcpy", "cuMemcpy2D", "cuMemcpy3D":
        assert [call["flags"] & blocking for call in calls(only_trace(), api)] == [0, blocking]


@pytest.mark.parametrize("way", ["preload", "record"])
def test_no_thread_of_ours_may_run_on_the_programs_cpu(driver, way):
    """A wider mask is not enough, since the kernel moves no thread off an isolated CPU."""
    def threads_of(pid, *names):
        return [int(task.name) for task in Path(f"/proc/{pid}/task").iterdir()
                if (task / "comm").read_text().strip() in names]

    allowed = os.sched_getaffinity(0)
    if len(allowed) < 2:
        pytest.skip("needs two CPUs")
    cpu = min(allowed)
    words, env = ([], DEBUG) if way == "preload" else ([COLDTRACE, "record"], {"COLDTRACE_LOG": "debug"})
    with started("taskset", "-c", cpu, *words, HAZARDS / "pauses", 1,
                 env={**driver, **env, "STANDIN_CUPTI_THREAD": "1"}) as program:
        other = private_collector_of(program)
        traced, collector = (program.pid, other) if way == "preload" else (other, program.pid)
        assert threads_of(traced, "pauses") == [traced] and os.sched_getaffinity(traced) == {cpu}
        ours = threads_of(traced, "coldtrace", "coldtrace-ctl", "coldtrace-smp") + threads_of(collector, "coldtrace")
        assert len(ours) >= 5 and not [thread for thread in ours if cpu in os.sched_getaffinity(thread)]
        program.communicate()


def test_a_process_that_never_uses_a_gpu_touches_few_of_our_pages():
    def faults(env):
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
        run("/bin/true", env=env)
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - before

    assert faults(PRELOAD) - faults({}) < 100
