"""For tests of the programs in agent/programs/."""
from harness import PRELOAD

DEBUG = {**PRELOAD, "COLDTRACE_LOG": "debug"}


def assert_whole(trace, *kernel_counts):
    assert trace["complete"] and trace["dropped"] == 0
    assert sorted(process["launches"] for process in trace["processes"]) == sorted(kernel_counts)
    for process in trace["processes"]:
        assert process["events"] == process["emitted"]
        assert process["kernels"] == (process["launches"] if process["level"] == "full" else 0)


def private_collector_of(program):
    assert program.stdout.readline() == "paused\n"
    return int(program.stderr.readline().split()[-1])


def resume(program):
    print(file=program.stdin, flush=True)
