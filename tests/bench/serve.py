"""What `coldtrace serve` costs, with clients around the stand-in driver."""
import contextlib
import os
import re
import tempfile
import time
from pathlib import Path

from harness import HAZARDS, STANDIN, run, started, wait_until
from serving import client, serving

BUSY, IDLE, QUIET = (100, 50, 20, 1e6), (0, 0, 0, 0), (100, 0, 0, 1e6)


def processor_seconds(pid):
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def resident_mb(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def launches_read(server):
    return server.metric("call_duration_seconds_count", call="launch")


@contextlib.contextmanager
def server_in_new_folder(env=STANDIN):
    before = os.getcwd()
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        os.chdir(folder)
        stack.callback(os.chdir, before)
        yield stack.enter_context(serving(env=env))


@contextlib.contextmanager
def clients(server, count, arguments):
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(started(HAZARDS / "ticks", *arguments, env={**STANDIN, **client()}))
        wait_until(lambda: server.metric("processes") == count)
        yield


def print_serve(warm_up_s=20, measure_s=40):
    print("\n| Clients | Launches read a second | Share of a core | Threads | Memory, MB | Dropped |")
    print("|---" * 6 + "|")
    for name, count, arguments in (("20 at 100 Hz, each stalling twice a second", 20, BUSY), ("20 idle", 20, IDLE),
                                   ("100 at 100 Hz", 100, QUIET), ("200 at 100 Hz", 200, QUIET)):
        with server_in_new_folder() as server, clients(server, count, arguments):
            pid = server.process.pid
            time.sleep(warm_up_s)
            before, launches = processor_seconds(pid), -launches_read(server)
            time.sleep(measure_s)
            share = (processor_seconds(pid) - before) / measure_s
            launches += launches_read(server)
            print(f"| {name} | {launches / measure_s:,.0f} | {share:.2%} | "
                  f"{len(os.listdir(f'/proc/{pid}/task'))} | {resident_mb(pid):.0f} | "
                  f"{server.metric('dropped_events_total'):.0f} |")


def print_soak(minutes=30, jobs=1200):
    print("\n| 20 services and 1,200 short jobs | Share of a core | Memory, MB |\n|---|---|---|")
    with server_in_new_folder() as server:
        pid, start, before = server.process.pid, time.monotonic(), 0.0
        with clients(server, 20, BUSY):
            for job in range(1, jobs + 1):
                run(f"job{job}", 100, 0, 0, 0.3, executable=HAZARDS / "ticks", env={**STANDIN, **client()})
                time.sleep(max(start + 60 * minutes * job / jobs - time.monotonic(), 0))
                if job % (jobs // 6) == 0:
                    used, before = processor_seconds(pid) - before, processor_seconds(pid)
                    print(f"| After {minutes * job // jobs} minutes | {used / (10 * minutes):.1%} "
                          f"| {resident_mb(pid):.0f} |")
        wait_until(lambda: server.metric("processes") == 0)
        time.sleep(5)
        print(f"| After all have left | | {resident_mb(pid):.0f} |")
