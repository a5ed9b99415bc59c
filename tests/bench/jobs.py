"""What recording collectives costs, and how a report grows with the size of a job."""
import contextlib
import json
import statistics
import sys
import tempfile
import time

from harness import (COLDTRACE, HAZARDS, LIGHT, PRELOAD, STANDIN, TESTS, TREE, measurements, run, seconds_and_megabytes,
                     started)

TRACED = {**PRELOAD, **LIGHT, "COLDTRACE_OUTPUT": "/dev/null"}
MODES = {"without NCCL's calls": {**TRACED, "NVTX_INJECTION64_PATH": ""}, "with them": TRACED}


def print_jobs():
    print("\n| Constructed job | Million events | Seconds | Peak memory, MB |\n|---|---|---|---|")
    for ranks, steps in (128, 300), (1024, 300), (1024, 1200):
        with tempfile.TemporaryDirectory() as folder:
            run(TREE / "testing/construct_job", folder, ranks, steps, ranks // 2, 3000, 50)
            events = ranks * steps * 45 / 1e6
            print("| {:,} ranks, {:,} steps | {:.1f} | {:.1f} | {:.0f} |".format(
                ranks, steps, events, *seconds_and_megabytes(COLDTRACE, "report", folder)))
    for name, env in MODES.items():
        costs = [measurements(run(HAZARDS / "mimics_rank", 0, 50_000, "exits", env={**STANDIN, **env}).stdout)
                 for _ in range(5)]
        print(f"A collective's NVTX calls, {name}: {statistics.median(one['collective_ns'] for one in costs):.0f} ns")


def print_collectives(copies=3, rounds=15, start_up_s=25):
    order = list(MODES) * copies
    start = time.monotonic() + start_up_s
    with contextlib.ExitStack() as stack:
        jobs = [stack.enter_context(started(
            sys.executable, TESTS / "real/launch_ranks.py", 2,
            sys.executable, TESTS / "bench/two_ranks.py", start, slot,
            len(order), rounds, env={**MODES[mode], "NCCL_SOCKET_IFNAME": "lo"})) for slot, mode in enumerate(order)]
        steps = [json.loads(job.communicate()[0].splitlines()[-1])["step_ms"] for job in jobs]
    for mode in MODES:
        own = [step for step, its_mode in zip(steps, order) if its_mode == mode]
        print(f"A two-rank step at light, {mode}: {statistics.mean(own):.3f} ms, of", *(f"{one:.3f}" for one in own))
