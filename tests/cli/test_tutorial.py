"""The tutorial's commands, as they are printed."""
import os
import re
import shutil

import pytest

from harness import COLDTRACE, RECORDINGS, TESTS, report, run

DOCS = TESTS.parent / "docs"
STEPS = re.findall(r"```sh\n(.*?)```(?:\n\n```\n(.*?)```)?", (DOCS / "tutorial.md").read_text(), re.DOTALL)


def follow(commands):
    result = run("bash", "-ec", commands, env={"PATH": f"{COLDTRACE.parent}:{os.environ['PATH']}", "BROWSER": "true"})
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_stored_recordings_give_the_output_shown():
    shutil.copytree(RECORDINGS / "tutorial", ".", dirs_exist_ok=True)
    printed = ""
    for commands, shown in STEPS:
        if "coldtrace record" not in commands:
            printed += (output := follow(commands))
            assert [line for line in shown.splitlines() if line not in output.splitlines()] == []
    assert "\nFaster: " in printed
    assert "Surroundings" not in printed  # Both ran on one host, and only the script differs.


def test_the_predicted_step_is_near_the_real_one_and_is_not_called_a_bound():
    before, after = (report(RECORDINGS / f"tutorial/{name}.ctrace") for name in ("before", "after"))
    (bottleneck,) = (one for one in before["findings"] if one["kind"] == "bottleneck")
    saved = before["steps"][0]["mean_ms"] - after["steps"][0]["mean_ms"]
    assert bottleneck["lost_ms"] / bottleneck["count"] == pytest.approx(saved, rel=0.25)
    assert not bottleneck["fixes"][0].get("upper_bound")


def test_the_loaders_own_thread_is_not_to_be_moved():
    (spike,) = (one for one in report(RECORDINGS / "tutorial/after.ctrace")["findings"]
                if one["causes"][0]["cause"] == "python-gil")
    assert [fix["id"] for fix in spike["fixes"]] == ["investigate"] and "DataLoader" in spike["remedy"]


@pytest.mark.gpu
def test_live():
    pytest.importorskip("torch")
    shutil.copy(DOCS / "train.py", ".")
    _, printed, *_, proof, gate = [follow(commands) for commands, _ in STEPS]
    assert re.search(r"^1\. Bottleneck: each step waits .* for the DataLoader +__getitem__ train\.py:11$",
                     printed, re.M)
    assert proof.startswith("Faster: ") and "Gone: Bottleneck" in proof
    assert gate.endswith("too slow\n")
