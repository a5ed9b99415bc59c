"""Runs the labelled cases on a GPU, and keeps each trace with all that was printed meanwhile."""

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from job_cases import HERE, Case, faults

TREE = Path(os.environ.get("COLDTRACE_TREE", HERE.parent.parent / "build")).resolve()
TIMEOUT_S, HANG_S = 90, 5
WAYS = ("record", "preload", "serve", "untraced")


@contextlib.contextmanager
def neutral_copy():
    """A trace holds the paths of what ran."""
    with tempfile.TemporaryDirectory(prefix="jobs-", dir="/tmp") as folder:
        root = Path(folder)
        shutil.copytree(HERE / "programs", root / "tests/jobs/programs")
        for file in (HERE.parent / "real/launch_ranks.py", TREE / "bin/coldtrace", TREE / "lib/libcoldtrace.so"):
            place = root / ("tests/real" if file.suffix == ".py" else file.parent.name)
            place.mkdir(parents=True)
            shutil.copy(file, place)
        yield root


def descendants(pid):
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, file.read_text().split()):
            yield child
            yield from descendants(child)


def ranks_under(pid, script):
    """The processes that run the script, without the workers that they have forked."""
    def runs_it(one):
        return Path(f"/proc/{one}/cmdline").read_bytes().split(b"\0")[1].endswith(script.encode())
    found = [one for one in [pid, *descendants(pid)] if runs_it(one)]
    return [one for one in found if not any(one in descendants(other) for other in found)]


def wait_for(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return bool(condition())


def run(case, way, attaches, root, work):
    """Returns what the program, coldtrace and `attach` printed, and how soon."""
    tracer, output, errors = root / "bin/coldtrace", work / "stdout", work / "stderr"
    env = {**os.environ, "NCCL_SOCKET_IFNAME": "lo", "GLOO_SOCKET_IFNAME": "lo", "COLDTRACE_LEVEL": case.level,
           "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    preload = {"LD_PRELOAD": str(root / "lib/libcoldtrace.so")} if way in ("preload", "serve") else {}
    command = [*[tracer, "record", "-o", work / "traces/job.ctrace", "--"] * (way == "record"),
               *case.command(sys.executable, root / "tests")]
    (work / "traces").mkdir()
    seen = {}
    with output.open("w") as out, errors.open("a") as err, contextlib.ExitStack() as stack:
        if way == "serve":
            preload["COLDTRACE_SOCKET"] = str(work / "socket")
            server = subprocess.Popen([tracer, "serve", "--dir", work / "traces", "--socket", work / "socket",
                                       "--listen", "127.0.0.1:0"], stderr=err)
            stack.callback(server.wait)
            stack.callback(server.terminate)
        job = subprocess.Popen(list(map(str, command)), env={**env, **preload}, cwd=work / "traces", stdout=out,
                               stderr=err, stdin=subprocess.DEVNULL, start_new_session=True)
        if case.label["kind"] == "hang" and wait_for(lambda: '"trouble"' in output.read_text(), TIMEOUT_S):
            began = time.monotonic()
            ranks = ranks_under(job.pid, case.label["program"])
            if way != "untraced" and wait_for(
                    lambda: "Hang" in errors.read_text() or "Deadlock" in errors.read_text(), 8):
                seen["told_after_s"] = time.monotonic() - began
            if attaches:
                asked = time.monotonic()
                # One that finds no hang goes on to record.
                result = subprocess.run(["timeout", "8", tracer, "attach", *map(str, ranks)], capture_output=True,
                                        text=True, cwd=work)
                seen.update(attach=result.stderr, attach_s=time.monotonic() - asked,
                            attach_found="(error)" in result.stderr)
            time.sleep(max(0, began + HANG_S - time.monotonic()))
            seen["hung_s"] = time.monotonic() - began
            for rank in ranks:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(rank, signal.SIGKILL)
        if not wait_for(lambda: job.poll() is not None, TIMEOUT_S):
            os.killpg(job.pid, signal.SIGKILL)
        time.sleep(1 if way == "preload" else 0)  # for the collectors, which outlive their programs
    own = [json.loads(line) for line in output.read_text().splitlines() if line.startswith("{")]
    return {**seen, "own": own, "stderr": errors.read_text()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="+", metavar="PROGRAM.MODE.BACKEND.RANKS.LEVEL[.WAY]", help=f"WAY: {WAYS}")
    parser.add_argument("--jobs", type=int, default=1, help="runs that share the GPU, which suits only hangs")
    parser.add_argument("--attach", action="store_true", help="also look at each hang from outside")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    def record(name):
        case, way = Case.parse(name), (name.split(".")[5:] or ["record"])[0]
        with tempfile.TemporaryDirectory(dir=root) as work:
            seen = run(case, way, options.attach, root, Path(work))
            traces = options.folder / (f"{name}.ctrace" if way == "record" else name)
            shutil.move(Path(work, "traces/job.ctrace" if way == "record" else "traces"), traces)
        (options.folder / f"{name}.json").write_text(json.dumps(seen, indent=1))
        result = subprocess.run([root / "bin/coldtrace", "report", "--json", traces], capture_output=True, text=True)
        verdict = faults(case, json.loads(result.stdout)) or "right" if result.returncode == 0 else "no trace"
        print(name, verdict, {key: round(value, 1) for key, value in seen.items() if key.endswith(("_s", "_found"))},
              flush=True)

    with neutral_copy() as root, ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(record, options.cases))


if __name__ == "__main__":
    main()
