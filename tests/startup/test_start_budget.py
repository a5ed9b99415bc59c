"""The start-up budget, against the program's own timings."""
import sys

import pytest

from harness import COLDTRACE, PRELOAD, TESTS, find_python, measurements, only_trace, report, run
from startup.fake_packages import install

PROGRAM = TESTS / "startup/slow_start.py"


def parts_of(trace):
    found = report(trace)
    (budget,) = found["startup"]
    assert sum(part["ms"] for part in budget["parts"]) == pytest.approx(budget["ms"])
    assert budget["ms"] == found["time"][0]["parts"][0]["ms"] >= budget["first_step_ms"] > 0
    return {part["part"]: part for part in budget["parts"]}


def record(env, python=sys.executable, launcher=()):
    result = run(COLDTRACE, "record", "--force", "-o", "trace", "--", *launcher, python, PROGRAM, env=env)
    assert result.returncode == 0, result.stderr
    return parts_of("trace"), measurements(result.stdout), " ".join(result.stderr.split())


@pytest.mark.parametrize("version", ["3.10", "3.11", "3.12", "3.13", "3.14"])
def test_record_splits_the_time_before_the_first_call(standin, version):
    env = {**standin, **install()}
    with open("weights", "wb") as file:
        file.truncate(1 << 30)
    # A fast interpreter can be through its own start between two samples.
    with open("site-packages/sitecustomize.py", "w") as file:
        file.write("import time\ntime.sleep(0.2)\n")
    parts, own, text = record(env, find_python(version))
    for name in "imports", "read", "compile":
        assert parts[name]["ms"] == pytest.approx(own[name], rel=0.1, abs=50), name
    assert parts["read"]["bytes"] == pytest.approx(1 << 30, rel=0.1) and "MB/s" in parts["read"]["detail"]
    heavy = parts["imports"]["items"][0]
    assert heavy["name"] == "heavy" and heavy["uncached_ms"] > heavy["ms"] / 2
    assert [(item["name"], item["cache"]) for item in parts["compile"]["items"]] == [("Triton", "miss")]
    assert parts["interpreter"]["ms"] > 150 and "unknown" not in parts and "coldtrace fix can remove" in text


def test_caches_that_hit_are_told_from_those_that_miss(standin, tmp_path):
    env = {**standin, **install(), "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(tmp_path / "bytecode")}
    # With bytecode the import would be over between two samples of a busy machine.
    with open("site-packages/heavy/__init__.py", "a") as package:
        package.write("import time\ntime.sleep(1)\n")
    record(env)
    parts, _, _ = record(env)
    assert parts["imports"]["detail"].endswith("no bytecode was compiled")
    assert parts["compile"]["items"][0]["cache"] == "hit"


def test_a_launchers_child_is_watched_too(standin):
    parts, own, _ = record({**standin, **install()}, launcher=["sh", "-c", 'sleep 0.2; env "$@"; true', "sh"])
    assert parts["imports"]["ms"] == pytest.approx(own["imports"], rel=0.1, abs=50)


def test_a_bare_preload_gives_one_part_and_says_what_would_split_it(standin):
    result = run(sys.executable, PROGRAM, env={**standin, **install(), **PRELOAD})
    parts = parts_of(only_trace())
    assert parts["unknown"]["ms"] > measurements(result.stdout)["imports"] and "interpreter" not in parts
    assert "record would split" in parts["unknown"]["detail"]
    assert "record would split" in " ".join(result.stderr.split())


def test_f15_a_start_that_is_mostly_imports_and_weights():
    """programs/big_weights.py on an H200, with no bytecode. The text file holds its own timings."""
    trace = TESTS / "startup/recordings/F15.ctrace"
    parts, own = parts_of(trace), measurements(trace.with_suffix(".txt").read_text())
    for name in "imports", "read", "cuda-init", "upload":
        assert parts[name]["ms"] == pytest.approx(own[f"{name.replace('-', '_')}_ms"], rel=0.1), name
    weights = 48 * 2048 * 2049 * 4
    assert [parts["read"]["bytes"], parts["upload"]["bytes"]] == pytest.approx([weights, weights], rel=0.05)
    assert [item["name"] for item in parts["code-load"]["items"]] == ["cuBLAS", "libtorch_cuda.so"]
    assert not any(finding["after_warmup"] for finding in report(trace)["findings"] if finding["kind"] == "first-call")
    table = run(COLDTRACE, "report", "--all", trace).stdout.partition("Start-up took")[2].partition("\n\n")[0]
    assert table and table in (TESTS.parent / "docs/startup.md").read_text()
