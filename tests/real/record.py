"""Records real programs under `coldtrace record`, on a GPU. COLDTRACE_TREE names another build tree."""

import argparse
import contextlib
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import plans
from catalog import HERE, PROGRAMS
from recording import Recording

TREE = Path(os.environ.get("COLDTRACE_TREE", HERE.parent.parent / "build")).resolve()
TIMEOUT_S = 150
CACHES = ("CUDA_CACHE_PATH", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUPY_CACHE_DIR", "NUMBA_CACHE_DIR",
          "HF_HOME", "XDG_CACHE_HOME", "PYTHONPYCACHEPREFIX")


class RunFailed(Exception):
    pass


@contextlib.contextmanager
def neutral_copy() -> Iterator[Path]:
    """A copy of the programs and the tracer, since a trace holds the paths of what ran."""
    with tempfile.TemporaryDirectory(prefix="real-", dir="/tmp") as folder:
        root = Path(folder)
        shutil.copytree(HERE, root / "tests/real", ignore=shutil.ignore_patterns("recordings", "__pycache__"))
        for built in ("bin/coldtrace", "lib/libcoldtrace.so", "testing/real/stream_pipeline"):
            if (TREE / built).exists():
                (root / built).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(TREE / built, root / built)
        yield root


def _run(command: list[str], env: dict[str, str], folder: Path, timeout_s: float) -> None:
    # A file, since a pipe would stay open for as long as any process that the program leaves behind.
    with open(folder / "stderr", "wb") as stderr:
        process = subprocess.Popen(command, env=env, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                   stderr=stderr, start_new_session=True)
    try:
        failure = f"status {process.returncode}" if process.wait(timeout_s) else None
    except subprocess.TimeoutExpired:
        failure = f"not done after {timeout_s:g} s"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    if failure:
        raise RunFailed("\n    ".join([failure, *(folder / "stderr").read_text(errors="replace").splitlines()[-15:]]))


def record(case: Recording, folder: Path, root: Path, scratch: Path, timeout_s: float = TIMEOUT_S) -> None:
    """Runs from `root`, a neutral copy, with caches in `scratch`. A run that fails leaves nothing in `folder`."""
    program = PROGRAMS[case.program]
    with tempfile.TemporaryDirectory(dir=root) as name:
        work = Path(name)
        variables = plans.environment(case.program, plans.draw(case.seed, case.program), work)
        env = {**os.environ, **{cache: str(scratch / cache.lower()) for cache in CACHES}, **variables,
               "PYTHONPATH": str(root / "tests/real"), "PWD": name, "REAL_LOCK": str(root)}
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        command = [word.replace(str(HERE), str(root / "tests/real")) for word in program.command(root)]
        # Runs take turns on the GPU. A Python program takes the lock itself, after its imports.
        lock = ["flock", str(root)] if program.framework == "cuda" else []
        tracer = [str(root / "bin/coldtrace"), "record", "--level", case.level, "-o", str(work / "trace"), "--"]
        _run([*lock, *tracer, *command], env, work, timeout_s)
        files = [work / f"rank{rank}.json" for rank in range(program.ranks)]
        if not all(file.exists() for file in files):
            raise RunFailed("a rank wrote no truth file")
        case.write_truth(folder, [json.loads(file.read_text()) for file in files])
        shutil.copyfile(work / "trace", case.trace(folder))


def summary(case: Recording, folder: Path) -> str:
    ranks = case.read_truth(folder)
    steps, plan = ranks[0]["steps"], ranks[0]["planted"]["plan"]
    median_ms = statistics.median(step["end"] - step["start"] for step in steps) / 1e6
    occurrences = sum(len(rank["planted"]["occurrences"]) for rank in ranks)
    planted = f"{occurrences} × {plan['trouble']}, {plan['where']}, by {plan['trigger']}" if plan else "healthy"
    return (f"{len(steps)} steps, median {median_ms:.2f} ms, trace {case.trace(folder).stat().st_size // 1000} kB, "
            f"truth {case.truth(folder).stat().st_size // 1000} kB; {planted}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the traces and truth files go")
    parser.add_argument("cases", nargs="+", metavar="NAME:SEED:LEVEL", help="seed 0 is healthy")
    parser.add_argument("--timeout", type=float, default=TIMEOUT_S, metavar="SECONDS", help="for each run")
    parser.add_argument("--scratch", type=Path, metavar="FOLDER",
                        help="keeps the caches and bytecode for the next call; traces hold its path")
    parser.add_argument("--jobs", type=int, default=1, help="runs that import their libraries while one uses the GPU")
    options = parser.parse_args()
    try:
        cases = [Recording.parse(text) for text in options.cases]
    except ValueError as error:
        parser.error(str(error))
    if not (TREE / "bin/coldtrace").exists():
        parser.error(f"there is no build in {TREE}")
    options.folder.mkdir(parents=True, exist_ok=True)

    def has_recorded(case: Recording) -> bool:
        start = time.monotonic()
        try:
            record(case, options.folder, root, (options.scratch or root / "caches").resolve(), options.timeout)
        except RunFailed as error:
            print(f"{case.name}: FAILED: {error}", flush=True)
            return False
        print(f"{case.name}: {time.monotonic() - start:.1f} s, {summary(case, options.folder)}", flush=True)
        return True

    with neutral_copy() as root, ThreadPoolExecutor(options.jobs) as pool:
        return int(not all(list(pool.map(has_recorded, cases))))


if __name__ == "__main__":
    sys.exit(main())
