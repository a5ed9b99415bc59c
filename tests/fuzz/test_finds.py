"""What the fuzzers have found stays mended. A find's name begins with its target."""
from pathlib import Path

import pytest

from fuzz.seeds import WRITERS
from harness import COLDTRACE, TREE, run

FUZZER = TREE / "testing/fuzzer"
FINDS = sorted(Path(__file__).with_name("finds").glob("*-*"))


@pytest.mark.parametrize("target", WRITERS)
def test_under_its_target(target):
    if not FUZZER.exists():
        pytest.skip("scripts/sanitize runs it")
    WRITERS[target](Path())
    inputs = [*sorted(Path().iterdir())[:3], *(find for find in FINDS if find.name.startswith(target))]
    result = run(FUZZER, "-timeout=100", *inputs, env={"COLDTRACE_FUZZ_TARGET": target})
    assert result.returncode == 0 and result.stderr.count("Executed ") == len(inputs), result.stderr


@pytest.mark.parametrize("find", [find for find in FINDS if not find.name.startswith(("rings", "socket", "plan"))],
                         ids=lambda find: find.name)
def test_as_a_file(find):
    result = run(COLDTRACE, "report", "--all", find)
    assert result.returncode == 0 or (result.returncode, len(result.stderr.splitlines())) == (2, 1), result.stderr
