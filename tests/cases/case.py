"""What a case is, how it is recorded, and what verdicts share.

A verdict is right when kind, leading cause and place are right, a period is within 2%, and the time
is within 10% of the program's own figure.
"""
import contextlib
import os
from collections import namedtuple
from pathlib import Path

from harness import CASES, LIGHT, PRELOAD, measurements, run
from privileges import WAYS, cpu_quota

# `command` may be a function that prepares one in a scratch folder. `brief` is a variant whose trace is
# small enough to keep, `needs` a Python module, and `way` the rights that it runs with.
Case = namedtuple("Case", "command verdict brief env needs quota_ms way", defaults=[None, {}, None, None, "own"])

CACHES = ["CUDA_CACHE_PATH", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUPY_CACHE_DIR"]


def at_both_levels(cases):
    return {**cases, **{f"{name}.light": case._replace(env={**case.env, **LIGHT}) for name, case in cases.items()}}


def with_fewer_rights(cases):
    return {f"{name}.{way}": case._replace(way=way) for name, case in cases.items() for way in ("user", "no-perf")}


def record_case(case, path, scratch, brief=False):
    """`path` is in `scratch` if the case runs as another user."""
    if case.way != "own":
        os.chmod(scratch, 0o777)
    with cpu_quota(case.quota_ms) if case.quota_ms else contextlib.nullcontext([]) as into_cgroup:
        return record(brief and case.brief or case.command, path, scratch, case.env, [*into_cgroup, *WAYS[case.way]])


def record(command, path, scratch, env=None, before=()):
    """Runs a case under a bare preload, with its compilers' caches in `scratch`. Returns its own measurements."""
    if callable(command):
        command = command(Path(scratch))
    caches = {name: f"{scratch}/{name.lower().partition('_')[0]}_cache" for name in CACHES}
    result = run(*before, CASES / command[0], *command[1:], env={
        **PRELOAD, **caches, "XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TORCHINDUCTOR_COMPILE_THREADS": "1",
        **(env or {}), "COLDTRACE_OUTPUT": str(path)})
    assert result.returncode == 0, result.stderr
    return measurements(result.stdout)


def warnings(report, kind):
    return [finding for finding in report["findings"] if finding["kind"] == kind and finding["severity"] != "info"]


def causes(finding):
    return [cause["cause"] for cause in finding["causes"]]


def fix_ids(finding):
    return [fix["id"] for fix in finding["fixes"]]


def assert_at(finding, file, line):
    assert finding["site"]["file"].endswith(file) and finding["site"]["line"] == line
