"""Prints the tables of docs/performance.md and docs/development/benchmarks.md: run_benchmarks.py [PART...]"""
import importlib.util
import random
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from bench.attaching import print_attaching
from bench.cold_start import print_budgets, print_stalls, print_starts
from bench.jobs import print_collectives, print_jobs
from bench.serve import print_serve, print_soak
from bench.watched_service import print_watched_service
from bench.workers import WORST, generation, take_turns
from harness import (AGENT, COLDTRACE, LIGHT, PRELOAD, TESTS, TREE, find_nsys, has_gpu, measurements, report, run,
                     seconds_and_megabytes)
from opencl.vendors import PROGRAMS, only_vendor
from profiles import write_large_profile

TOOLS = TREE / "testing"


def preloaded(name, level, *settings):
    return ["env", f"LD_PRELOAD={AGENT}", f"COLDTRACE_LEVEL={level}", f"COLDTRACE_OUTPUT={name}.%p.ctrace", *settings]


# The control is untraced too, and shows how much processes differ by themselves.
MODES = {"untraced": [], "control": [], "unsampled": preloaded("unsampled", "light", "COLDTRACE_SAMPLE=0"),
         **{level: preloaded(level, level) for level in ("light", "full")}}
if find_nsys():
    MODES["nsys"] = [find_nsys(), "profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none", "-o", "nsys.%p"]


def interval(statistic, samples):
    """The statistic, and its 95% bootstrap interval over generations."""
    drawn = sorted(statistic(random.Random(seed).choices(samples, k=len(samples))) for seed in range(1000))
    return statistic(samples), drawn[25], drawn[974]


def cell(statistic, samples, digits):
    return "{:.{d}f} [{:.{d}f}, {:.{d}f}]".format(*interval(statistic, samples), d=digits)


def added(mode):
    return lambda samples: statistics.median(sample[mode] - sample["untraced"] for sample in samples)


def print_table(modes, rows):
    """Each row is a title, decimal places, and one {mode: figure} for each generation."""
    traced = list(modes)[1:]
    print("\n| | untraced |", " | ".join(f"{mode} adds" for mode in traced), "|")
    print("|---" * (len(modes) + 1) + "|")
    for title, digits, samples in rows:
        plain = statistics.median(sample["untraced"] for sample in samples)
        cells = " | ".join(cell(added(mode), samples, digits) for mode in traced)
        print(f"| {title} | {plain:.{digits}f} | {cells} |")


def own_start_up(trace):
    """From the trace, because the driver's own start varies by ten times as much."""
    (startup,) = report(trace)["startup"]
    return sum(part["ms"] for part in startup["parts"] if part["part"] == "tracer")


def bench_launches(generations=13):
    results = defaultdict(list)
    for _ in range(generations):
        with generation(MODES, [TOOLS / "bench_launches"], one_by_one=True) as (workers, folder):
            for name, rounds in ("launch", 5), ("loop", 2), ("graph", 2), ("threads", 3):
                results[name].append(take_turns(workers, name, rounds))
            results["worst"].append(take_turns(workers, "long-loop", 1, WORST))
            results["memory"].append({mode: worker.megabytes() for mode, worker in workers.items()})
            for level in "light", "full":
                results[level].append(own_start_up(next(Path(folder).glob(f"{level}.*.ctrace"))))
    print_table(MODES, [
        ("Launch, µs", 2, results["launch"]), ("Two-kernel loop, µs a step", 1, results["loop"]),
        ("Its worst step of 30,000, µs", 0, results["worst"]),
        ("Launch on each of 8 threads, µs", 2, results["threads"]),
        ("100-node graph, launch to finish, µs", 2, results["graph"]),
        ("Resident memory, MB", 0, results["memory"])])
    for level in "light", "full":
        print(f"\n`{level}` adds to start-up: {cell(statistics.median, results[level], 1)} ms")


def bench_wrapper(generations=13):
    """Does a traced process differ in anything but the wrapper? `bypassed` has the agent, but launches go past it."""
    modes = {"untraced": [], "control": [], "bypassed": preloaded("bypassed", "light", "BENCH_BYPASS=1"),
             "light": MODES["light"]}
    between, within = [], []
    for number in range(generations):
        with generation(modes, [TOOLS / "bench_switched_launches"], one_by_one=False) as (workers, _):
            between.append(take_turns(workers, "launch", 15))
        if number % 2 == 0:
            output = run(TOOLS / "bench_runtime_cost", env={**PRELOAD, **LIGHT, "COLDTRACE_OUTPUT": "/dev/null"}).stdout
            within += measurements(output).values()
    print_table(modes, [("Launch, µs", 3, between)])
    print(f"\nWithin one process, `light` adds {cell(statistics.median, within, 3)} µs")


def bench_memory():
    """Long enough to go round CUPTI's buffers many times."""
    modes = {level: MODES[level] for level in ("light", "full")}
    print("\n| Resident memory, MB | light | full |\n|---|---|---|")
    with generation(modes, [TOOLS / "bench_launches"], one_by_one=True) as (workers, folder):
        for title, workload, rounds in [
                ("After 1 million launches", "launch", 250), ("After 4 million", "launch", 750),
                ("After a first graph", "graph", 1), ("After 1 million more", "launch", 250)]:
            take_turns(workers, workload, rounds)
            print(f"| {title} |", " | ".join(f"{workers[mode].megabytes():.1f}" for mode in modes), "|")
        (process,) = report(next(Path(folder).glob("full.*.ctrace")))["trace"]["processes"]
    print(f"\nAt full: {process['launches']} launches, {process['kernels']} timed, {process['dropped']} dropped")


def bench_torch(generations=2, copies=4):
    """PyTorch starts slowly, so several sets of workers start side by side."""
    results = defaultdict(list)
    ways = {**MODES, "torch.profiler": ["env", "BENCH_PROFILER=1"]}
    modes = {(mode, copy): prefix for mode, prefix in ways.items() for copy in range(copies)}
    for _ in range(generations):
        with generation(modes, [sys.executable, TESTS / "bench/torch_steps.py"], one_by_one=False) as (workers, folder):
            yardstick = statistics.median(take_turns(workers, "yardstick", 2).values())
            for name, rounds, unit in ("infer", 24, yardstick), ("train", 5, 1):
                figures = take_turns(workers, name, rounds)
                results[name] += [{mode: figures[mode, copy] * unit / 1000 for mode in ways} for copy in range(copies)]
            trace = next(Path(folder).glob("full.*.ctrace"))
            size = trace.stat().st_size / report(trace)["trace"]["events"]
    print_table(ways, [("Batch-1 eager PyTorch step, ms", 2, results["infer"]),
                       ("GPU-bound training step, ms", 2, results["train"])])
    print(f"\nTrace of the PyTorch steps: {size:.1f} bytes an event")


def bench_attach():
    print_attaching()


def print_medians(title, command, runs, env=None):
    results = [measurements(run(*command, env=env).stdout) for _ in range(runs)]
    print(f"\n| {title} | |\n|---|---|")
    for name in results[0]:
        print(f"| {name} | {cell(statistics.median, [result[name] for result in results], 3)} |")


def bench_profile():
    for program in "bench_wrapper_cost", "bench_runtime_cost", "bench_cublas_cost":
        print_medians("`light` adds to a launch, µs", [TOOLS / program], 7,
                      {**PRELOAD, **LIGHT, "COLDTRACE_OUTPUT": "/dev/null"})
    print_medians("CUPTI's layers add to a launch, µs", [TOOLS / "bench_cupti_floor"], 3)


def bench_cpu():
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "bench.ctrace")
        print_medians("One core, ns an event", [TOOLS / "bench_pipeline", 10, trace], 5)
        print("\n| `report` | Seconds | Peak memory, MB |\n|---|---|---|")
        for millions, launches, kernels in (10, 150, 40), (100, 150, 40), (10, 2000, 2000), (10, 20000, 20000):
            run(TOOLS / "bench_pipeline", millions, trace, launches, kernels)
            print("| {} million events, {:,} distinct kernels in a step | {:.1f} | {:.0f} |".format(
                millions, kernels, *seconds_and_megabytes(COLDTRACE, "report", trace)))
        run(TOOLS / "bench_pipeline", 5, trace, 2, 2, "requests")
        print("| a million requests | {:.1f} | {:.0f} |".format(
            *seconds_and_megabytes(COLDTRACE, "report", trace, "--step", "step", "--request", "request")))
    pairs = [1000 * (seconds_and_megabytes("/bin/true", env=PRELOAD)[0] - seconds_and_megabytes("/bin/true", env={})[0])
             for _ in range(301)]
    print(f"\nAdded to a process that never touches a GPU: {cell(statistics.median, pairs, 2)} ms")


def bench_files():
    with tempfile.TemporaryDirectory() as folder:
        trace, profile, output = (Path(folder, name) for name in ("bench.ctrace", "profile.json", "output"))
        run(TOOLS / "bench_pipeline", 10, trace)
        write_large_profile(profile, 1000)
        print("\n| | Seconds | Peak memory, MB | Output, MB |\n|---|---|---|---|")
        for words in ["view", "--no-open"], ["export", "--format", "perfetto"], ["export", "--format", "sqlite"]:
            cost = seconds_and_megabytes(COLDTRACE, *words, trace, "--force", "-o", output)
            print("| `{}`, 10 million events | {:.0f} | {:.0f} | {:.1f} |".format(
                " ".join(words), *cost, output.stat().st_size / 1e6))
        cost = seconds_and_megabytes(COLDTRACE, "report", profile)
        print("| `report`, 1 GB of JSON | {:.0f} | {:.0f} | |".format(*cost))


def bench_opencl(generations=9):
    vendor = "nvidia" if has_gpu() else "pocl"
    with tempfile.TemporaryDirectory() as folder:
        env = only_vendor(vendor, folder)
        traced = {**env, **PRELOAD, "COLDTRACE_OUTPUT": "/dev/null"}
        ways = {"untraced": ([], env), "light": ([], {**traced, **LIGHT}), "full": ([], traced),
                "its own profiling": (["profiled"], env)}
        samples = [{mode: measurements(run(PROGRAMS / "enqueue_cost", *words, env=way).stdout)
                    for mode, (words, way) in ways.items()} for _ in range(generations)]
    others = list(ways)[1:]
    print(f"\n| OpenCL on {vendor}, µs | untraced |", " | ".join(f"{mode} adds" for mode in others), "|")
    print("|---" * (len(ways) + 1) + "|")
    for name in samples[0]["untraced"]:
        figures = [{mode: sample[mode][name] for mode in ways} for sample in samples]
        print(f"| {name} | {statistics.median(one['untraced'] for one in figures):.2f} |",
              " | ".join(cell(added(mode), figures, 2) for mode in others), "|")


def bench_viewer():
    with tempfile.TemporaryDirectory() as folder:
        trace, job = Path(folder, "bench.ctrace"), Path(folder, "job")
        job.mkdir()
        run(TOOLS / "bench_pipeline", 10, trace)
        run(TOOLS / "construct_job", job, 64, 1200, 32, 3000, 50)
        print("\n| | `view`, s | Page, MB | Browser | First paint, s | Timeline, s | A zoom step, ms | Its worst |")
        print("|---" * 8 + "|")
        for title, path in ("10 million events", trace), ("64 ranks, 3.5 million events", job):
            page = path.with_suffix(".html")
            seconds, _ = seconds_and_megabytes(COLDTRACE, "view", path, "--no-open", "-o", page)
            for row in run("node", TESTS.parent / "viewer/test/bench.mjs", page).stdout.splitlines():
                print(f"| {title} | {seconds:.1f} | {page.stat().st_size / 1e6:.1f} | {row} |")


bench_stalls, bench_starts, bench_budgets = print_stalls, print_starts, print_budgets
bench_jobs, bench_collectives = print_jobs, print_collectives
bench_serve, bench_soak, bench_service = print_serve, print_soak, print_watched_service
PARTS = ["cpu", "files", "viewer", "opencl", "launches", "wrapper", "memory", "profile", "torch", "attach", "stalls",
         "starts", "budgets", "jobs", "collectives", "serve", "soak", "service"]
sys.stdout.reconfigure(line_buffering=True)
for part in sys.argv[1:] or PARTS:
    if part not in PARTS:
        sys.exit(f"There is no benchmark {part}; choose from {', '.join(PARTS)}.")
    needs_torch = part in ("torch", "attach", "starts", "budgets", "collectives", "service")
    needs_gpu = part not in ("cpu", "files", "viewer", "opencl", "jobs", "serve", "soak")
    if needs_gpu and not has_gpu() or needs_torch and importlib.util.find_spec("torch") is None:
        print(f"\nSkipped {part}: it needs an NVIDIA GPU" + (" and PyTorch." if needs_torch else "."))
    else:
        globals()[f"bench_{part}"]()
