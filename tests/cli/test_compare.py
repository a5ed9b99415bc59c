"""`compare`. Each pair is a real run, and the same with its printed remedy applied."""
import json

import pytest

from cases.case import record
from cases.verdicts import ALL
from harness import COLDTRACE, RECORDINGS, run

PAIRS = [("F1-malloc", "F1-fixed", "moved", ("driver-init", "context-create")),
         ("F2", "F4", "gone", ("ptx-jit",)),
         ("F5", "F5-loaded", "gone", ("function-load",)),
         ("F5", "F5-eager", "gone", ("function-load",)),
         ("F6", "F6-fixed", "gone", ("stack-growth",))]


def compare(before, after, *options, folder=RECORDINGS):
    result = run(COLDTRACE, "compare", folder / f"{before}.ctrace", folder / f"{after}.ctrace", *options)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout) if "--json" in options else result.stdout


def stalls(comparison, side):
    return [entry for entry in comparison["findings"]
            if entry.get(side, {}).get("kind") == "first-call" and entry[side]["severity"] == "warning"]


def assert_cured(before, after, change, causes, folder):
    comparison = compare(before, after, "--json", folder=folder)
    (entry,) = [entry for entry in stalls(comparison, "before") if entry["before"]["causes"][0]["cause"] in causes]
    assert entry["change"] == change
    assert [entry for entry in stalls(comparison, "after") if entry["after"]["after_warmup"]] == []
    assert f"{change.title()}: {entry['before']['title']}" in compare(before, after, folder=folder)


@pytest.mark.parametrize("before, after, change, causes", PAIRS)
def test_the_remedy_worked(before, after, change, causes):
    assert_cured(before, after, change, causes, RECORDINGS)


@pytest.mark.gpu
@pytest.mark.parametrize("before, after, change, causes", PAIRS)
def test_the_remedy_works_live(before, after, change, causes, tmp_path):
    for name in before, after:
        (tmp_path / name).mkdir()
        record(ALL[name].command, f"{name}.ctrace", tmp_path / name, ALL[name].env)
    assert_cured(before, after, change, causes, tmp_path)


def test_half_a_remedy_does_not_look_like_a_cure():
    comparison = compare("F6", "F6-eager", "--json")
    assert [entry["change"] for entry in stalls(comparison, "before") if entry["before"]["after_warmup"]] == ["same"]


def test_a_regression_is_new_and_comes_with_its_fix():
    assert "New: First call after warm-up" in compare("F5-loaded", "F5")
    assert "cudaFuncGetAttributes" in compare("F5-loaded", "F5")


def test_a_run_equals_itself():
    comparison = compare("demo", "demo", "--json")
    assert {entry["change"] for entry in comparison["findings"]} == {"same"} and comparison["surroundings"] == []
    (steps,) = comparison["steps"]
    assert steps["before"] == steps["after"] and steps["before"]["p99_ms"] > 0


def test_what_differed_in_the_surroundings():
    differences = {entry.pop("what"): entry for entry in compare("F10", "F10-eager", "--json")["surroundings"]}
    assert differences["module-loading"] == {"before": "lazy", "after": "eager"}
    assert differences["CUDA_CACHE_DISABLE"] == {"after": "1"}
    assert "CUDA_MODULE_LOADING: unset → EAGER" in compare("F10", "F10-eager")


def test_a_run_that_saw_nothing_cures_nothing(tmp_path):
    run(COLDTRACE, "record", "-o", "empty.ctrace", "true")
    text = run(COLDTRACE, "compare", RECORDINGS / "F5.ctrace", "empty.ctrace").stdout
    assert "no GPU call was seen" in text and "Gone" not in text
    as_json = run(COLDTRACE, "compare", "--json", RECORDINGS / "F5.ctrace", "empty.ctrace").stdout
    assert json.loads(as_json)["findings"] == []
