"""The tutorial's commands, as they are printed."""
import os
import re
import shutil

import pytest

from harness import COLDTRACE, RECORDINGS, TESTS, run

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


@pytest.mark.gpu
def test_live():
    pytest.importorskip("torch")
    shutil.copy(DOCS / "train.py", ".")
    _, report, *_, proof, gate = [follow(commands) for commands, _ in STEPS]
    assert re.search(r"^1\. Bottleneck: each step waits .* for the DataLoader +__getitem__ train\.py:11$", report, re.M)
    assert proof.startswith("Faster: ") and "Gone: Bottleneck" in proof
    assert gate.endswith("too slow\n")
