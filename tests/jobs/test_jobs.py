"""The recordings of real jobs, on one host and as if on several; and constructed jobs."""
import json
import os
import re
from pathlib import Path

import pytest

from harness import COLDTRACE, TREE, report, run
from job_cases import STORED, Case, faults

RECORDINGS = sorted(path.name for path in STORED.iterdir() if path.suffix != ".json")
OF_RANKS = [name for name in RECORDINGS if name.endswith(".ctrace") and Case.parse(name).ranks > 1]
KNOWN_FAULTS = json.loads((STORED / "known_faults.json").read_text())
HANG = "ddp_classifier.sleep-then-wait.nccl.4.light.ctrace"


def on_hosts(name, offset_ms=2000, drift_ppm=200):
    os.mkdir("hosts")
    assert run(TREE / "testing/split_hosts", STORED / name, "hosts", offset_ms, drift_ppm).returncode == 0
    return "hosts"


def verdict(found):
    """Who is blamed for each trouble that matters, where, and who waits."""
    return sorted((one["kind"], one["causes"][0]["cause"], one.get("rank", -1), one.get("site", {}).get("line", 0),
                   sorted(victim.get("rank", -1) for victim in one.get("victims", [])))
                  for one in found["findings"] if one["after_warmup"] and (one["severity"] != "info" or "late" in one))


def construct(ranks, late_rank, late_us, scatter_us=50, steps=40):
    os.mkdir("job")
    assert run(TREE / "testing/construct_job", "job", ranks, steps, late_rank, late_us, scatter_us).returncode == 0
    return "job"


def late_ranks(found):
    return [one for one in found["findings"] if "late" in one]


@pytest.mark.parametrize("name", RECORDINGS)
def test_recording(name):
    case = Case.parse(name)
    assert faults(case, report(STORED / name)) == KNOWN_FAULTS.get(name, [])
    if case.label["kind"] == "hang":
        assert run(COLDTRACE, "check", "--fail-on", "hang", STORED / name).returncode == 1


@pytest.mark.parametrize("name", OF_RANKS)
def test_hosts_with_other_clocks_give_the_same_verdict(name):
    merged = report(on_hosts(name))
    split, whole = verdict(merged), verdict(report(STORED / name))
    if Case.parse(name).backend != "nccl":
        # The clocks are then known to a step, and no rank may be blamed for a wait within that error.
        split, whole = ([one for one in found if one[:2] != ("spike", "peer-wait")] for found in (split, whole))
    assert split == whole
    for rank in merged["jobs"][0]["ranks"]:
        # The drift counts from the process's start, seconds before the collectives that show it.
        assert rank["clock_offset_ms"] == pytest.approx(-2000 * rank["rank"], abs=50)


@pytest.mark.parametrize("how", ["missing", "cut"])
def test_culprit_whose_trace_is_lacking_is_named(how):
    culprit = Path(on_hosts(HANG), "host1.ctrace")
    culprit.unlink() if how == "missing" else os.truncate(culprit, culprit.stat().st_size * 2 // 3)
    (hang,) = [one for one in report("hosts")["findings"] if one["kind"] == "hang"]
    assert (hang["causes"][0]["cause"], hang["unseen_ranks"]) == ("peer-wait", [1])
    assert "no trace of rank 1" in run(COLDTRACE, "report", "hosts").stdout


def test_victim_whose_trace_is_missing_changes_no_blame():
    Path(on_hosts(HANG), "host2.ctrace").unlink()
    (hang,) = [one for one in report("hosts")["findings"] if one["kind"] == "hang"]
    assert (hang["rank"], [one["rank"] for one in hang["victims"]], hang["unseen_ranks"]) == (1, [0, 3], [2])


def test_two_jobs_of_one_program_stay_apart():
    found = report(STORED / HANG, STORED / "ddp_classifier.healthy.nccl.2.full.ctrace")
    assert sorted((job["size"], len(job["ranks"])) for job in found["jobs"]) == [(2, 2), (4, 4)]


def test_large_constructed_job_fits_one_screen():
    text = run(COLDTRACE, "report", construct(1024, 517, 3000)).stdout
    assert len(text.splitlines()) <= 24 and "Job constructed: 1,024 ranks on 128 hosts" in text
    assert re.search(r"^1\. Late rank: 1,023 ranks wait 3(\.0\d)? ms .*constructed.py:20, rank 517$",
                     text, re.MULTILINE)


def test_collective_is_split_into_waiting_and_transfer():
    found = report(construct(16, 9, 3000))
    (collective,) = found["jobs"][0]["collectives"]
    assert collective["waiting_ms"] == pytest.approx(3 * 15 / 16, abs=0.1)
    assert collective["transfer_ms"] == pytest.approx(2.1, abs=0.1)
    (late,) = late_ranks(found)
    assert (late["rank"], late["late"]["category"]) == (9, "host")


def test_no_rank_is_late_in_an_even_job():
    assert not late_ranks(report(construct(16, 9, 0)))


def test_no_rank_is_blamed_within_the_error_of_the_clocks():
    found = report(construct(16, 9, 2500, scatter_us=6000, steps=400))
    assert found["jobs"][0]["clock_error_ms"] > 2.5 and not late_ranks(found)
    # The same rank is late beyond doubt to a host that sees it on its own clock.
    assert [one["rank"] for one in late_ranks(report(*(f"job/rank{rank}.ctrace" for rank in range(8, 16))))] == [9]
