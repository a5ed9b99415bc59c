"""What a case is, how it is recorded, and what verdicts share.

A verdict is right when kind, leading cause and place are right, a period is within 2%, and the time
is within 10% of the program's own figure.
"""
from collections import namedtuple
from pathlib import Path

from harness import CASES, LIGHT, PRELOAD, measurements, run

# `command` may be a function that prepares one in a scratch folder. `brief` is a variant whose trace is
# small enough to keep, and `needs` a Python module.
Case = namedtuple("Case", "command verdict brief env needs", defaults=[None, {}, None])

CACHES = ["CUDA_CACHE_PATH", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUPY_CACHE_DIR"]


def at_both_levels(cases):
    return {**cases, **{f"{name}.light": case._replace(env={**case.env, **LIGHT}) for name, case in cases.items()}}


def record(command, path, scratch, env=None):
    """Runs a case under a bare preload, with its compilers' caches in `scratch`. Returns its own measurements."""
    if callable(command):
        command = command(Path(scratch))
    caches = {name: f"{scratch}/{name.lower().partition('_')[0]}_cache" for name in CACHES}
    result = run(CASES / command[0], *command[1:], env={
        **PRELOAD, **caches, "XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TORCHINDUCTOR_COMPILE_THREADS": "1",
        **(env or {}), "COLDTRACE_OUTPUT": str(path)})
    assert result.returncode == 0, result.stderr
    return measurements(result.stdout)


def warnings(report, kind):
    return [finding for finding in report["findings"] if finding["kind"] == kind and finding["severity"] != "info"]


def causes(finding):
    return [cause["cause"] for cause in finding["causes"]]


def assert_at(finding, file, line):
    assert finding["site"]["file"].endswith(file) and finding["site"]["line"] == line
