"""The agent stores a code for each missing source, and the user reads its sentence."""
import pytest

from harness import (AGENT, COLDTRACE, HAZARDS, LIGHT, PRELOAD, RECORDINGS, complaints, events, only_trace, report,
                     run)

LEVEL_IS_LIGHT = "the level is light; set COLDTRACE_LEVEL=full"


def stored(path):
    """Each value that any block of the file holds for device times."""
    return {one["unavailable"].get("device-times") for one in events(path, "process")} - {None}


def reported(path):
    (entry,) = [one for one in report(path)["trace"]["unavailable"] if one["source"] == "device-times"]
    assert f"Unavailable (device-times): {entry['reason']}." in " ".join(run(COLDTRACE, "report", path).stdout.split())
    return entry


def test_the_trace_holds_the_code_and_the_report_the_sentence(standin):
    run(HAZARDS / "steady", env={**standin, **PRELOAD, **LIGHT})
    assert stored(only_trace()) == {"level-light"}
    assert reported(only_trace()) == {"source": "device-times", "reason": LEVEL_IS_LIGHT, "code": "level-light"}


def test_an_old_trace_keeps_its_sentence():
    path = RECORDINGS / "A1.light.ctrace"
    assert stored(path) == {LEVEL_IS_LIGHT}
    assert reported(path) == {"source": "device-times", "reason": LEVEL_IS_LIGHT}


@pytest.mark.parametrize("preload, value, remedy", [
    (f"{AGENT}", "cupti-too-old", "set COLDTRACE_CUPTI to a libcupti.so"),
    (f"{AGENT}:libcupti.so.13", "cupti-too-old+own-copy",
     "the program loads its own copy, so install a build of it (or of PyTorch) that brings one")], ids=["ours", "own"])
def test_stderr_and_the_report_give_the_same_advice(standin, preload, value, remedy):
    result = run(HAZARDS / "steady", env={**standin, "LD_PRELOAD": preload, "STANDIN_CUPTI_VERSION": "18"})
    sentence = f"this CUPTI is too old; {remedy} from CUDA 12.6 to 12.9, or 13.0 update 1 or later"
    assert complaints(result) == [f"coldtrace: going on at level light: {sentence}"]
    assert stored(only_trace()) == {value}
    assert reported(only_trace()) == {"source": "device-times", "reason": sentence, "code": "cupti-too-old"}


def test_doctor_gives_the_sentence(standin):
    result = run(COLDTRACE, "doctor", env={**standin, "COLDTRACE_CUPTI": "/none"})
    assert "device-times: CUPTI was not found; install the CUDA Toolkit" in result.stdout
