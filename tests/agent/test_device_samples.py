"""Device times at level light, from events around some launches. The program must not be able to tell."""
import pytest

from harness import HAZARDS, LIGHT, PRELOAD, complaints, events, only_trace, report, run

TIMED = {"STANDIN_TIMED": "1"}


def traced(env, name, *arguments):
    result = run(HAZARDS / name, *arguments, env={**env, **TIMED, **PRELOAD, **LIGHT})
    assert (result.returncode, complaints(result)) == (0, []), result.stderr
    return result.stdout


def assert_same_as_untraced(env, name, *arguments):
    alone = run(HAZARDS / name, *arguments, env={**env, **TIMED})
    assert alone.returncode == 0, alone.stderr
    assert traced(env, name, *arguments) == alone.stdout


def samples():
    return events(only_trace(), "timed-launch")


def timed_launches(skipped=0):
    launches = [call for call in events(only_trace(), "call") if call["kind"] == "launch"]
    return [call for call in launches[skipped:] if call["flags"] & 128]


def why_not_sampled():
    return {one["source"]: one.get("code") for one in report(only_trace())["trace"]["unavailable"]}.get("sampled-times")


@pytest.mark.parametrize("name", ["timed_captures", pytest.param("timed_errors", marks=pytest.mark.native),
                                  "timed_endings"])
def test_program_cannot_tell(driver, name):
    assert_same_as_untraced(driver, name)
    assert len(samples()) > 20


def test_sampling_goes_on_in_a_new_context(driver):
    traced(driver, "timed_endings")
    resets = [call["start"] for call in events(only_trace(), "call") if "Reset" in call["api"]]
    assert any(sample["start"] > resets[1] for sample in samples())


def test_stream_with_dependent_launches_is_left_alone(driver):
    assert_same_as_untraced(driver, "timed_dependent_launch")
    assert {call["stream_kind"] for call in timed_launches()} == {"legacy"}
    assert why_not_sampled() == "dependent-launches"


def test_replays_are_timed_in_a_stream_with_dependent_launches(driver):
    assert_same_as_untraced(driver, "timed_dependent_replays")
    timed = [call["api"] for call in events(only_trace(), "call") if call["flags"] & 128]
    assert set(timed) == {"cuGraphLaunch"} and len(timed) >= 12


@pytest.mark.native
@pytest.mark.parametrize("made, used, stride, queues, is_sampled", [
    (2, 2, 1, 8, True), (40, 8, 1, 8, True), (40, 5, 8, 8, True), (40, 10, 1, 8, False), (2, 2, 1, 1, False)])
def test_streams_still_run_side_by_side(driver, made, used, stride, queues, is_sampled):
    assert_same_as_untraced({**driver, "CUDA_DEVICE_MAX_CONNECTIONS": str(queues)}, "timed_streams", made, used, stride)
    assert why_not_sampled() == (None if is_sampled else "streams-share-queues")
    # Each stream has been used by the end of the first rounds.
    assert bool(timed_launches(skipped=2 * used)) == is_sampled


@pytest.mark.gpu
@pytest.mark.parametrize("transfer", ["copy", "fill"])
@pytest.mark.parametrize("streams", [2, 20])
def test_transfers_still_run_beside_a_kernel(transfer, streams):
    assert_same_as_untraced({}, "timed_transfers", transfer, streams)


@pytest.mark.parametrize("setting", [{"COLDTRACE_SAMPLE": "0"}, {"COLDTRACE_SAMPLE": " Off "},
                                     {"CUDA_LAUNCH_BLOCKING": "1"}])
def test_sampling_is_turned_off(standin, setting):
    traced({**standin, **setting}, "timed_steps", 100, 100, 50)
    assert samples() == []


@pytest.mark.native
def test_samples_do_not_lock_onto_the_loop(driver):
    kernels = [30, 1, 1, 1, 1, 1, 1, 2]
    traced(driver, "timed_steps", 8000, 0, *kernels)
    launches = [call for call in events(only_trace(), "call") if call["kind"] == "launch"]
    later = [index % len(kernels) for index, call in enumerate(launches) if call["flags"] & 128][40:]
    assert len(set(later)) >= len(kernels) - 1 and len(later) < len(launches) / 10


def test_graph_replays_are_sampled(driver):
    traced(driver, "timed_replays", 3000, 400)
    (steps,) = report(only_trace())["steps"]
    (graph,) = steps["kernels"]
    assert (steps["gpu_busy_basis"], graph["basis"], graph["count"]) == ("sampled", "sampled", 1)
    assert graph["ms"] == pytest.approx(0.4, rel=0.1)


def test_device_that_slows_down_is_a_shift(driver):
    traced(driver, "timed_slowdown")
    (shift,) = [one for one in report(only_trace())["findings"] if "shift" in one]
    assert (shift["causes"][0]["cause"], shift["severity"]) == ("device-slow", "warning")
