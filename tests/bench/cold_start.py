"""The start-up figures of the docs: what plans and `coldtrace fix` gain, and how true the start-up budget is."""
import json
import os
import re
import shutil
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from harness import CASES, COLDTRACE, PRELOAD, TESTS, TREE, complaints, report, run

PROGRAMS = TESTS / "startup/programs"
EAGER = {"CUDA_MODULE_LOADING": "EAGER"}
CACHES = ("CUDA_CACHE_PATH", "TRITON_CACHE_DIR", "CUPY_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR")
TIMEOUT_S = 550


@contextmanager
def empty_caches():
    with tempfile.TemporaryDirectory() as folder:
        yield {name: f"{folder}/torchinductor_{number}" for number, name in enumerate(CACHES)}


def printed(output):
    return dict(re.findall(r"^(\w+)=(.*)$", output, re.MULTILINE))


def checked(*command, **more):
    result = run(*command, timeout=TIMEOUT_S, **more)
    assert result.returncode == 0, (command, result.stdout[-2000:], result.stderr[-2000:])
    return result


def run_cold(command, env):
    """What the program printed, with the time from its start to its end and to its first answer."""
    with empty_caches() as caches:
        start = time.monotonic_ns()
        result = checked(*command, env={**caches, **env})
        end = time.monotonic_ns()
    assert not complaints(result), result.stderr
    own = printed(result.stdout)
    return {**own, "wall_ms": (end - start) / 1e6, "answer_ms": (int(own.get("first_answer_at_ns", end)) - start) / 1e6}


def in_turns(command, ways, rounds):
    runs = {way: [] for way in ways}
    for number in range(rounds):
        for way in list(ways)[::-1 if number % 2 else 1]:
            runs[way].append(run_cold(command, ways[way]))
    return runs


def make_plan(command, folder, env):
    checked(COLDTRACE, "record", "--force", "-o", folder / "trace", "--", *command, env=env)
    checked(COLDTRACE, "plan", folder / "trace", "--force", "-o", folder / "plan")
    return {**PRELOAD, "COLDTRACE_PLAN": str(folder / "plan"), "COLDTRACE_LEVEL": "off"}


def spread(values):
    return f"{statistics.median(values):.3g} [{min(values):.3g}, {max(values):.3g}]"


def print_stalls(rounds=5):
    def first(own):
        return float(own["first_ms"]) - float(own.get("later_ms", 0))

    def whole(own):
        return own["wall_ms"]

    late = {"HOST_START_MS": "1000"}
    print("\n| Stall, ms | As it is | With `EAGER` | With a plan |\n|---|---|---|---|")
    for title, words, env, figure in [
            ("F1, the first `cudaMalloc`", ["first_call", "malloc"], late, first),
            ("F1, the first launch", ["first_call", "launch"], late, first),
            ("F2, dynamic parallelism as PTX", ["ptx_only"], late, first),
            ("F4, the same as machine code", ["device_runtime"], late, first),
            ("F4, the first device `printf`", ["first_use", "printf"], late, first),
            ("F5, a new kernel on a busy GPU", ["busy_device", "small"], late, first),
            ("F6, the same with a large stack", ["busy_device", "big-stack"], late, first),
            ("F1 with no host start-up, the whole run", ["first_call", "launch"], {}, whole),
            ("F2 with no host start-up, the whole run", ["ptx_only"], {}, whole)]:
        command = [CASES / words[0], *words[1:]]
        with tempfile.TemporaryDirectory() as folder:
            planned = make_plan(command, Path(folder), {})
            runs = in_turns(command, {"plain": env, "eager": {**env, **EAGER}, "plan": {**env, **planned}},
                            rounds if env else 2 * rounds)
        print(f"| {title} |", " | ".join(spread([figure(own) for own in each]) for each in runs.values()), "|")


def fix_and_apply(title, rounds):
    """The fixes are then applied with no tracing, and timed by the program itself."""
    name, _, variant = title.partition(", ")
    command = [sys.executable, PROGRAMS / f"{name}.py"]
    # The program turns XLA's autotuning off, unless it is given flags.
    bare = {"PYTHONDONTWRITEBYTECODE": "1", **({"XLA_FLAGS": ""} if variant else {})}
    with tempfile.TemporaryDirectory() as folder, empty_caches() as caches:
        found = json.loads(checked(COLDTRACE, "fix", "--json", "-o", f"{folder}/fix", "--", *command,
                                   env={**bare, **caches}).stdout)
        runs = in_turns(command, {"plain": bare, "eager": {**bare, **EAGER}, "fixed": {**bare, **found["environment"]}},
                        rounds)
    seconds = {way: [own["answer_ms"] / 1000 for own in each] for way, each in runs.items()}
    results = {way: {own["result"] for own in each} for way, each in runs.items()}
    sameness = ("vary with no fix too" if len(results["plain"]) > 1
                else "same" if results["fixed"] == results["plain"] else "DIFFERENT")
    fixes = "; ".join(f"{fix['id']} {fix['expected_ms'] / 1000:.2g}, {fix.get('measured_ms', 0) / 1000:.2g}"
                      + ("" if fix["kept"] else " (not kept)") for fix in found["fixes"])
    return (f"| {title} | {' | '.join(spread(each) for each in seconds.values())} | "
            f"{statistics.median(seconds['plain']) / statistics.median(seconds['fixed']):.1f}× | {fixes} | "
            f"{sameness} |")


STARTS = "first_answer", "compiled_model", "jax_model", "jax_model, with XLA's defaults", "cupy_kernels"


def print_starts(names=STARTS, rounds=3):
    """One after another, since their noise would hide the smaller gains."""
    print("\n| First answer, s | As it is | With `EAGER` | Fixed | Sooner | Fixes: expected, measured | Results |")
    print("|---" * 7 + "|")
    for name in names:
        print(fix_and_apply(name, rounds))


# These add floats in an order that varies, with or without a plan, unless PyTorch is told not to.
UNSTEADY = ("trainer_checkpoints", "vision_training", "graph_classification")
STEADILY = ("import runpy, sys, torch; torch.use_deterministic_algorithms(True); "
            "type(torch.backends.cudnn).benchmark = False; runpy.run_path(sys.argv[1], run_name='__main__')")


def import_ms(errors):
    """By CPython's own -X importtime: the outermost imports, from the script's first on."""
    outermost = re.findall(r"^import time: +\d+ \| +(\d+) \| (\S+)$", errors, re.MULTILINE)
    of_interpreter = {"_frozen_importlib_external", "zipimport", "encodings", "encodings.utf_8", "_signal", "io",
                      "site"}
    return sum(int(time) for time, name in outermost if name not in of_interpreter) / 1000


def check_real_program(program, shared, keep):
    command = program.command(TREE)
    if program.framework != "cuda":
        command[-1:-1] = ["-X", "importtime", *(["-c", STEADILY] if program.name in UNSTEADY else [])]
    with tempfile.TemporaryDirectory() as name, empty_caches() as caches:
        folder = Path(name)
        env = {**program.environment(), **caches, **shared, "REAL_STEPS": "60", "REAL_TRUTH": name, "REAL_PLAN": "null",
               "CUBLAS_WORKSPACE_CONFIG": ":4096:8", "TORCHINDUCTOR_DETERMINISTIC": "1"}
        start = time.monotonic_ns()
        recorded = checked(COLDTRACE, "record", "-o", folder / "trace", "--", *command, env=env, cwd=folder)
        truth = json.loads((folder / "rank0.json").read_text())
        (budget,) = [one for one in report(folder / "trace")["startup"] if one["pid"] == truth["pid"]]
        checked(COLDTRACE, "plan", folder / "trace", "-o", folder / "plan")
        planned = checked(*command, cwd=folder, env={**env, **PRELOAD, "COLDTRACE_PLAN": str(folder / "plan"),
                                                     "COLDTRACE_LEVEL": "off", "COLDTRACE_LOG": "debug"})
        if keep:
            shutil.copy(folder / "trace", f"{keep}/{program.name}.ctrace")
    parts = {part["part"]: part["ms"] for part in budget["parts"]}
    imports = import_ms(recorded.stderr) / program.ranks
    first_step = (truth["steps"][0]["end"] - start) / 1e6
    before, after = (sorted(re.findall("^result: .*", one.stdout, re.MULTILINE)) for one in (recorded, planned))
    notes = "; ".join(sorted({line.partition("the plan ")[2] for line in complaints(planned) if "the plan " in line}))
    return (f"| `{program.name}` | {parts.get('imports', 0):.0f}, {imports:.0f} | "
            f"{budget['first_step_ms']:.0f}, {first_step:.0f} | "
            f"{'same' if before and before == after else 'DIFFERENT'} | {notes} |")


def print_budgets(jobs=4):
    sys.path.append(str(TESTS / "real"))
    from catalog import PROGRAMS as REAL
    print("\n| ms: the budget's, the program's own | Imports | The first step's end | Result under its plan | Plan |")
    print("|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as bytecode, ThreadPoolExecutor(jobs) as pool:
        shared = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": bytecode}
        for row in pool.map(lambda one: check_real_program(one, shared, os.environ.get("KEEP_TRACES")), REAL.values()):
            print(row)
