"""The account of time adds up, on every stored trace, whole and cut short."""
from pathlib import Path

import pytest

from harness import RECORDINGS, TESTS, report, troubles

SHARED = TESTS.parent.parent / "shared"
RECORDED = [*sorted(RECORDINGS.rglob("*.ctrace")), *sorted((TESTS / "real/recordings").glob("*.ctrace")),
            *sorted(SHARED.glob("failing/*.ctrace"))]
IMPORTED = sorted(SHARED.glob("traces/*.gz"))


def assert_adds_up(found):
    assert len(found["time"]) == len(found["trace"]["processes"])
    for time in found["time"]:
        assert min(part["ms"] for part in time["parts"]) >= 0
        assert sum(part["ms"] for part in time["parts"]) == pytest.approx(time["wall_ms"], abs=1e-4)
    for time, start in zip(found["time"], found["startup"], strict=True):
        assert sum(part["ms"] for part in start["parts"]) == pytest.approx(time["parts"][0]["ms"], abs=1e-4)
        assert start["ms"] == time["parts"][0]["ms"] and 0 <= start["first_step_ms"] <= time["wall_ms"]
    for main in found["steps"]:
        for steps in main, *main["other_series"]:
            assert sum(part["ms"] for part in steps["budget"]) == pytest.approx(steps["mean_ms"], abs=1e-4)
            assert 0 <= steps["idle_share"] <= 1 and steps["mean_ms"] <= steps["worst_ms"] + 1e-4
    for finding in found["findings"]:
        assert sum(cause["ms"] for cause in finding["causes"]) == pytest.approx(finding["lost_ms"], abs=1e-4)


@pytest.mark.parametrize("path", RECORDED, ids=lambda path: path.stem)
def test_recording(path):
    assert_adds_up(report(path))
    whole = path.read_bytes()
    Path("cut.ctrace").write_bytes(whole[:len(whole) * 3 // 4])
    assert_adds_up(report("cut.ctrace"))


@pytest.mark.parametrize("path", IMPORTED, ids=[path.stem for path in IMPORTED])
def test_import(path):
    assert_adds_up(report(path))


def test_a_late_rank_has_the_only_warning():
    """The other rank waits for it, and is a little slow in the step after each wait."""
    found = report(TESTS / "real/recordings/ddp_training.6001.full.ctrace")
    assert [one["causes"][0]["cause"] for one in troubles(found)
            if one["after_warmup"] and one["severity"] != "info"] == ["python-gil"]
