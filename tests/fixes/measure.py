"""Runs pairs on a GPU: the trouble under `coldtrace record`, and then both programs untraced.

COLDTRACE_TREE names another build tree.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from pairs import PAIRS, Pair
from results import HERE, TREE, fix_in

TIMEOUT_S = 300
NATIVE_RUNS = 3
CACHES = ("CUDA_CACHE_PATH", "TORCHINDUCTOR_CACHE_DIR", "CUPY_CACHE_DIR", "TRITON_HOME")
# Imports stay off the CPUs of the program that is being timed.
CPUS = [str(cpu) for cpu in sorted(os.sched_getaffinity(0))]
RUN_CPUS, IMPORT_CPUS = ",".join(CPUS[:(len(CPUS) + 1) // 2]), ",".join(CPUS[len(CPUS) // 2:])
# Otherwise the first program to import one of these would compile its bytecode in the timed path.
LATE_IMPORTS = "import scipy.signal, torch._inductor.compile_fx, triton.compiler"


class Runner:
    """Runs one pair's programs from `root`, a copy whose paths say nothing of the checkout."""

    def __init__(self, root: Path, work: Path, pair: Pair) -> None:
        self.root, self.work, self.pair = root, work, pair
        self.program, *self.scenario = pair.command.split()
        self.is_python = self.program.endswith(".py")
        self.runs = 1 if self.is_python else NATIVE_RUNS

    def run(self, mode: str, env: Mapping[str, str], before: tuple[str, ...] = (), program: str | None = None,
            caches: str | None = None) -> "subprocess.CompletedProcess[str]":
        path = str(self.root / "programs" / (program or self.program))
        # Overwriting an earlier run's files would take longer than writing new ones.
        folder = tempfile.mkdtemp(dir=self.work)
        cache = caches or folder
        # The programs of tests/fixes take the lock themselves, after their imports.
        takes_lock = self.is_python and bool(self.scenario)
        variables = {**os.environ, **{name: f"{cache}/{name.lower()}" for name in CACHES}, **env,
                     "PYTHONPYCACHEPREFIX": str(self.root / "bytecode"), "TORCHINDUCTOR_COMPILE_THREADS": "1",
                     "XLA_PYTHON_CLIENT_PREALLOCATE": "false", "PAIR_LOCK": str(self.root), "PAIR_CPUS": RUN_CPUS}
        variables.pop("PYTHONDONTWRITEBYTECODE", None)
        place = (["taskset", "-c", IMPORT_CPUS] if takes_lock
                 else ["flock", "-o", str(self.root), *(["taskset", "-c", RUN_CPUS] if self.is_python else [])])
        command = [*place, *before,
                   *([sys.executable] if self.is_python else []), path, *self.scenario, mode]
        return subprocess.run(command, env=variables, cwd=folder, capture_output=True, text=True, timeout=TIMEOUT_S)

    def figures(self, run: "subprocess.CompletedProcess[str]") -> dict[str, Any]:
        if run.returncode != 0:
            raise RuntimeError(run.stderr[-1500:])
        output = json.loads(next(line for line in run.stdout.splitlines() if line.startswith("{")))
        # The first step of a reported program holds its cold start, which is no part of the trouble.
        steps = [(end - start) / 1e6 for start, end in output["steps"][self.pair.is_reported:]]
        return {"ms": round(sum(steps), 3), "steps": len(steps), "result": output["result"],
                "median_ms": round(statistics.median(steps or [0]), 4)}

    def untraced(self, mode: str, env: Mapping[str, str], **options: Any) -> dict[str, Any]:
        runs = [self.figures(self.run(mode, env, **options)) for _ in range(self.runs)]
        return sorted(runs, key=lambda run: run["ms"])[len(runs) // 2]

    def record(self, mode: str, env: Mapping[str, str], trace: Path) -> "subprocess.CompletedProcess[str]":
        return self.run(mode, env, (str(self.root / "bin/coldtrace"), "record", "--force", "-o", str(trace), "--"))

    def traced(self, trace: Path, mode: str = "trouble") -> dict[str, Any]:
        """Keeps the trace of the median run."""
        runs = []
        for name in map(str, range(1 if self.pair.faults else self.runs)):
            run = self.record(mode, self.pair.env, self.work / name)
            runs.append(({"ms": 0} if self.pair.faults else self.figures(run), name))
        figures, name = sorted(runs, key=lambda run: run[0]["ms"])[len(runs) // 2]
        shutil.copyfile(self.work / name, trace)
        return figures

    def measure(self, trace: Path) -> dict[str, Any]:
        pair = self.pair
        traced = self.traced(trace)
        parameters = fix_in(trace, pair)[1].get("parameters", {}) if self.scenario else {}
        given = {f"FIX_{name}": value for name, value in parameters.items()}
        if pair.faults:
            sanitized = self.run("trouble", {}, ("compute-sanitizer", "--tool", "memcheck")).stdout
            faults = self.run("trouble", {}).returncode != 0
            return {"trouble": {"faults": faults, "sanitizer": sanitized.splitlines()[1:3]},
                    "fixed": self.untraced("fixed", given)}
        mode = "fixed" if pair.fixed_env is None else "trouble"
        options: dict[str, Any] = {"program": pair.fixed_program,
                                   "caches": str(self.work / "kept") if pair.keeps_caches else None}
        if pair.fix == "plan":
            subprocess.run([self.root / "bin/coldtrace", "plan", trace, "-o", self.work / "plan"], check=True)
            given = {"COLDTRACE_PLAN": str(self.work / "plan"), "COLDTRACE_LEVEL": "off",
                     "LD_PRELOAD": str(self.root / "lib/libcoldtrace.so")}
        if pair.keeps_caches:
            self.run(mode, pair.fixed_env or {}, **options)
        figures = {"traced": traced, "trouble": self.untraced("trouble", pair.env),
                   "fixed": self.untraced(mode, {**given, **(pair.fixed_env or {})}, **options)}
        if pair.is_steady:
            figures["traced_fixed"] = self.traced(trace.with_suffix(".fixed.ctrace"), "fixed")
        return figures


def copy_programs(root: Path) -> None:
    shutil.copytree(TREE / "testing/fixes", root / "programs")
    for source in (*(HERE / "programs").glob("*.py"), *(HERE.parent / "reported").glob("*.py"),
                   *(HERE.parent / "steady/programs").glob("*.py")):
        shutil.copy(source, root / "programs")
    for built in ("bin/coldtrace", "lib/libcoldtrace.so"):
        (root / built).parent.mkdir()
        shutil.copy(TREE / built, root / built)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the traces and the figures go")
    parser.add_argument("names", nargs="*", metavar="PAIR", help="all, if none is named")
    parser.add_argument("--jobs", type=int, default=1, help="Python programs that import while one uses the GPU")
    options = parser.parse_args()
    if unknown := set(options.names) - set(PAIRS):
        parser.error(f"there is no pair {unknown.pop()}")
    options.folder.mkdir(parents=True, exist_ok=True)

    def has_measured(name: str) -> bool:
        start = time.monotonic()
        try:
            with tempfile.TemporaryDirectory(dir=root) as work:
                figures = Runner(root, Path(work), PAIRS[name]).measure(options.folder / f"{name}.ctrace")
        except (RuntimeError, LookupError, OSError, subprocess.TimeoutExpired) as error:
            print(f"{name}: FAILED: {error}", flush=True)
            return False
        (options.folder / f"{name}.json").write_text(json.dumps(figures) + "\n")
        print(f"{name}: {time.monotonic() - start:.0f} s", flush=True)
        return True

    names = options.names or list(PAIRS)
    in_python = [name for name in names if ".py" in PAIRS[name].command]
    with tempfile.TemporaryDirectory(prefix="pairs-", dir="/tmp") as folder, ThreadPoolExecutor(options.jobs) as pool:
        root = Path(folder)
        copy_programs(root)
        # These have short steps, which another program's imports would disturb.
        done = [has_measured(name) for name in names if name not in in_python]
        if in_python:
            subprocess.run(["env", "-u", "PYTHONDONTWRITEBYTECODE", f"PYTHONPYCACHEPREFIX={root}/bytecode",
                            sys.executable, "-c", LATE_IMPORTS], check=True)
        return 0 if all([*done, *pool.map(has_measured, in_python)]) else 1


if __name__ == "__main__":
    sys.exit(main())
