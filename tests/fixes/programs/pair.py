"""Shared by the Python programs of the pairs. README.md gives their arguments and their output."""
import contextlib
import fcntl
import json
import os
import sys
import time

steps = []


@contextlib.contextmanager
def timed():
    start = time.monotonic_ns()
    yield
    steps.append((start, time.monotonic_ns()))


def parameter(name):
    """Of the fix that the report printed."""
    return os.environ[f"FIX_{name}"]


def run_scenario(*scenarios):
    by_name = {scenario.__name__.replace("_", "-"): scenario for scenario in scenarios}
    if len(sys.argv) != 3 or sys.argv[1] not in by_name or sys.argv[2] not in ("trouble", "fixed"):
        sys.exit(f"usage: {sys.argv[0]} SCENARIO trouble|fixed")
    # Programs import their libraries side by side, and then take turns on the GPU until they exit.
    if lock := os.environ.get("PAIR_LOCK"):
        fcntl.flock(os.open(lock, os.O_RDONLY), fcntl.LOCK_EX)
        os.sched_setaffinity(0, map(int, os.environ["PAIR_CPUS"].split(",")))
    result = by_name[sys.argv[1]](sys.argv[2] == "fixed")
    print(json.dumps({"steps": steps, "result": float(result)}), flush=True)
