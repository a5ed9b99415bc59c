"""CUPTI is reported to grow, and its times to break, after 25 million kernel records from graphs."""
import pytest
from pytest import approx

from harness import CASES, COLDTRACE, complaints, measurements, report, run

pytestmark = pytest.mark.gpu
KERNELS = 32_000_000


def test_memory_stays_flat_and_times_sane():
    result = run(COLDTRACE, "record", "--graph-nodes", CASES / "soak", KERNELS, timeout=800)
    assert (result.returncode, complaints(result)) == (0, []), result.stderr
    own = measurements(result.stdout)
    print(own)
    for where in "host", "gpu":
        assert own[f"{where}_mb_10"] - own[f"{where}_mb_2"] < 16, where

    found = report(".")
    (process,) = found["trace"]["processes"]
    # A record with impossible times counts as dropped, and one far behind its launch as late.
    assert (process["level"], process["dropped"]) == ("full", 0)
    assert KERNELS <= process["kernels"] <= 1.06 * KERNELS  # The driver may make kernels of small copies.
    assert "late-records" not in [entry["source"] for entry in found["trace"]["unavailable"]]
    assert found["trace"]["duration_ms"] == approx(own["loop_ms"], abs=3000)
    assert found["steps"][0]["count"] == approx(own["replays"], abs=2)
