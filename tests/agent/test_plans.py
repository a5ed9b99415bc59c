"""A plan does a program's set-up in the background, and never harms it. The stand-in driver says who did what."""
import os
import shutil
from pathlib import Path

import pytest

from harness import (COLDTRACE, HAZARDS, PRELOAD, RECORDINGS, TESTS, calls, complaints, report, run, started,
                     wait_until)

PROGRAM = HAZARDS / "starts_cold"
USUAL = "wait start load early loop late"


@pytest.fixture
def plans(driver):
    class Plans:
        env = {**driver, "STANDIN_LOG": "1", "PLUGIN": "./libcode.so"}

        def make(self, steps, *command, level="full", **more):
            shutil.copy(HAZARDS / "libcode_plugin_first.so", "libcode.so")
            recorded = run(COLDTRACE, "record", "--force", "--level", level, "-o", "run.ctrace", "--",
                           *(command or [PROGRAM]), env={**self.env, "STEPS": steps, **more})
            assert recorded.returncode == 0, recorded.stderr
            made = run(COLDTRACE, "plan", "run.ctrace", "--force", "-o", "plan")
            assert made.returncode == 0, made.stderr
            return made.stdout

        def environment(self, steps, **more):
            return {**self.env, **PRELOAD, "COLDTRACE_PLAN": "plan", "COLDTRACE_LEVEL": "off", "STEPS": steps, **more}

        def use(self, steps, *command, status=0, **more):
            result = run(*(command or [PROGRAM]), env=self.environment(steps, **more))
            assert result.returncode == status, result.stderr
            return result

        def loaded(self, steps, *command, **more):
            """What the agent says that it loaded, on either driver."""
            result = self.use(steps, *command, COLDTRACE_LOG="debug", **more)
            return [line.partition("the plan ")[2] for line in complaints(result) if "the plan " in line]
    return Plans()


on_standin = pytest.mark.parametrize("driver", ["standin"], indirect=True)


def done_by(who, result):
    """The set-up in order, with a library's image left out."""
    return [line.partition(": ")[2].partition(" .version")[0].strip() for line in result.stdout.splitlines()
            if line.startswith(f"{who}: ")]


def take_steps_during(plans, piece, steps, before=""):
    """The program takes them while the plan is at that piece of set-up."""
    plans.make(USUAL)
    env = plans.environment(f"{before} pause {steps}", STANDIN_SET_UP_MS="1000")
    with open("log", "w") as log, started(PROGRAM, stdout=log, env=env) as process:
        wait_until(lambda: f"background: {piece}" in Path("log").read_text())
        _, errors = process.communicate("\n")
    return process.returncode, errors


@on_standin
@pytest.mark.parametrize("level", ["full", "light"])
def test_does_all_the_set_up_and_no_more(plans, level):
    assert "1 piece of GPU code and 2 kernels" in plans.make(USUAL, level=level)
    before = set(os.listdir())
    result = plans.use(USUAL)
    assert done_by("background", result) == ["init all", "context 0", "library", "kernel early", "launch set-up early",
                                             "kernel late", "launch set-up late"]
    assert (done_by("main", result), result.stderr, set(os.listdir())) == ([], "", before)


def test_hands_over_libraries_and_modules(plans):
    steps = "wait start load early module buffer late"
    plans.make(steps)
    assert plans.loaded(steps) == ["loaded 2 of its 2 pieces of code, and 3 kernels"]


@on_standin
def test_code_in_a_buffer_is_left_to_the_program(plans):
    plans.make("start buffer")
    assert done_by("main", plans.use("wait start buffer")) == ["library", "kernel made"]


@pytest.mark.parametrize("level", ["full", "light"])
def test_a_planned_run_can_be_traced_and_planned_again(plans, level):
    plans.make(USUAL)
    assert "1 piece of GPU code and 2 kernels" in plans.make(USUAL, level=level, COLDTRACE_PLAN="plan")
    trace = report("run.ctrace")["trace"]
    assert (trace["complete"], trace["dropped"], trace["processes"][0]["launches"]) == (True, 0, 52)
    assert len({call["thread"] for call in calls("run.ctrace", "cuLibraryLoadData")}) == 1


@on_standin
def test_a_library_is_loaded_once_the_program_has_opened_it(plans):
    plans.make("start load early plugin")
    result = plans.use("start load early open wait plugin")
    assert done_by("background", result)[-3:] == ["library", "kernel plugged", "launch set-up plugged"]
    assert "kernel plugged" not in done_by("main", result)


@on_standin
def test_nothing_is_loaded_beside_a_running_kernel(plans):
    plans.make("start plugin")
    result = plans.use("start endless open sleep stop sync wait plugin")
    assert done_by("background", result)[-2:] == ["kernel plugged", "launch set-up plugged"]
    assert "endless" not in result.stdout


@on_standin
def test_in_a_race_each_piece_is_loaded_once(plans):
    plans.make(USUAL)
    for milliseconds in 0, 1, 5, 20:
        result = plans.use("start load early late", STANDIN_SET_UP_MS=str(milliseconds))
        done = [piece for piece in done_by("main", result) + done_by("background", result) if "set-up" not in piece]
        assert sorted(done) == ["context 0", "init all", "kernel early", "kernel late", "library"]


@on_standin
def test_the_programs_release_still_ends_the_context(plans):
    plans.make(USUAL)
    assert done_by("main", plans.use(f"{USUAL} release")) == ["end of context"]


def test_a_fork_before_cuda_comes_first(plans):
    steps = f"sleep fork {USUAL}"
    assert "2 processes" in plans.make(steps)
    result = plans.use(steps)
    assert "worker: done" in result.stdout and result.stderr == ""
    assert "loaded 1 of its 1 pieces of code, and 2 kernels" in plans.loaded(steps)


@on_standin
def test_a_parent_that_only_forks_never_starts_cuda(plans):
    plans.make("sleep fork")
    result = plans.use("sleep fork sleep")
    assert "worker: done" in result.stdout and result.stderr == ""
    assert not {"init all", "context 0"} & set(done_by("background", result))


@on_standin
def test_a_variable_that_the_program_sets_comes_first(plans):
    plans.make(f"sleep choose {USUAL}")
    result = plans.use(f"sleep choose {USUAL}")
    assert (done_by("background", result)[0], done_by("main", result), result.stderr) == ("init 0", [], "")


@on_standin
@pytest.mark.parametrize("step, words", [("fork", "before a fork"), ("choose", "changed CUDA_VISIBLE_DEVICES")])
def test_what_it_did_not_expect_is_reported(plans, step, words):
    plans.make(USUAL)
    (line,) = complaints(plans.use(f"wait {step} {USUAL}"))
    assert words in line


@on_standin
def test_each_rank_has_its_own_gpu_and_the_launcher_none(plans):
    launcher = ["sh", "-c", 'for rank in 0 1; do LOCAL_RANK=$rank DEVICE=$rank "$0" || exit; done; sleep 0.1', PROGRAM]
    assert "2 processes" in plans.make(USUAL, *launcher, STANDIN_DEVICES="2")
    result = plans.use(USUAL, *launcher, STANDIN_DEVICES="2")
    assert [piece for piece in done_by("background", result) if piece.startswith(("init", "context"))] == [
        "init all", "context 0", "init all", "context 1"]
    assert (done_by("main", result), result.stderr) == ([], "")


@on_standin
def test_copies_that_use_different_gpus_wait_for_their_own_context(plans):
    launcher = ["sh", "-c", 'DEVICE=0 "$0" && DEVICE=1 "$0"', PROGRAM]
    assert "only once the program has made its context" in plans.make(USUAL, *launcher, STANDIN_DEVICES="2")
    result = plans.use("sleep start wait load early", STANDIN_DEVICES="2", DEVICE="1")
    assert done_by("main", result) == ["init all", "context 1"]
    assert done_by("background", result)[:2] == ["library", "kernel early"]


@on_standin
def test_is_given_up_when_the_program_takes_another_gpu(plans):
    plans.make(USUAL, STANDIN_DEVICES="2")
    (line,) = complaints(plans.use(USUAL, STANDIN_DEVICES="2", DEVICE="1"))
    assert "uses another GPU" in line


@pytest.mark.parametrize("command, variables, words", [
    ([HAZARDS / "starts_cold_rebuilt"], {}, "another build"),
    ([PROGRAM, "--more"], {}, "other arguments"),
    ([PROGRAM], {"CUDA_VISIBLE_DEVICES": "0"}, "other CUDA_ variables"),
    ([PROGRAM], {"COLDTRACE_PLAN": "missing"}, "no such file"),
    ([PROGRAM], {"COLDTRACE_PLAN": "run.ctrace"}, "is no plan"),
    ([PROGRAM], {"COLDTRACE_PLAN": "."}, "is no plan"),
    ([PROGRAM], {"COLDTRACE_PLAN": str(TESTS / "startup/version-2.plan")}, "later version")])
def test_a_foreign_plan_costs_one_line(plans, command, variables, words):
    plans.make(USUAL)
    result = plans.use("sleep start load early", *command, **variables)
    assert words in result.stderr and len(result.stderr.splitlines()) == 1
    assert done_by("background", result) == []


@on_standin
def test_a_damaged_plan_costs_one_line(plans):
    plans.make(USUAL)
    whole = Path("plan").read_bytes()
    for at in range(0, len(whole), 13):
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1:]:
            Path("plan").write_bytes(damaged)
            result = plans.use(USUAL)
            assert "damaged" in result.stderr and len(result.stderr.splitlines()) == 1
            assert done_by("background", result) == []


@on_standin
def test_another_gpu_costs_one_line(plans):
    plans.make(USUAL, STANDIN_GPU_NAME="Old \x1b[2J GPU")
    result = plans.use(USUAL)
    assert result.stderr.splitlines() == [
        "coldtrace: the plan in COLDTRACE_PLAN is not used: it was made for another GPU (Old ?[2J GPU); "
        "make it again here"]
    assert done_by("background", result) == ["init all"]


def test_a_rebuilt_library_is_skipped_and_counted(plans):
    steps = "open wait start load early plugin"
    plans.make(steps)
    shutil.copy(HAZARDS / "libcode_plugin_second.so", "libcode.so")
    stale, counts = plans.loaded(steps)
    assert "1 of its 2 pieces of code were skipped, since libcode.so has changed" in stale
    assert counts == "loaded 1 of its 2 pieces of code, and 1 kernels"


@on_standin
def test_an_edited_script_is_not_planned_for(plans):
    script = Path("app.py")
    script.write_text("import ctypes\ndriver = ctypes.CDLL('libcuda.so.1')\ndriver.cuInit(0)\n"
                      "driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0)\n")
    plans.make("", "python3", script)
    assert plans.use("", "python3", script).stderr == ""
    script.write_text("import os\n" + script.read_text())
    assert "has been edited" in plans.use("", "python3", script).stderr


@on_standin
@pytest.mark.parametrize("piece, steps", [("context", "exit"), ("init", "exit-on-thread")])
def test_an_exit_waits_for_the_step_under_way(plans, piece, steps):
    assert take_steps_during(plans, piece, steps) == (7, "")


@on_standin
def test_the_list_of_variables_is_not_freed_under_the_driver(plans):
    assert take_steps_during(plans, "init", "many-variables", before="one-variable") == (0, "")
    assert "old variables: whole" in Path("log").read_text()


@on_standin
def test_a_module_does_not_outlive_the_programs_context(plans):
    plans.make("start module")
    result = plans.use("start release wait start module", STANDIN_SET_UP_MS="50")
    assert done_by("main", result)[-2:] == ["context 0", "module"]


def test_a_library_that_the_program_closes_is_unloaded(plans):
    plans.make("start plugin")
    assert "plugin: gone" in plans.use("reload start plugin").stdout


@on_standin
def test_a_change_of_loading_mode_does_not_pass_for_the_choice_of_gpu(plans):
    plans.make(f"choose {USUAL}")
    result = plans.use(f"loading-mode sleep choose {USUAL}", CUDA_HOME="/elsewhere")
    assert (done_by("background", result)[0], result.stderr) == ("init 0", "")


@on_standin
def test_a_supervisor_that_runs_itself_again_starts_no_cuda(plans):
    plans.make("again start load early")
    assert "init all" not in done_by("background", plans.use("sleep again start load early"))


@pytest.mark.parametrize("steps", ["exit", "sleep exit", "start exit", "start load exit"])
def test_an_early_exit_keeps_its_status(plans, steps):
    plans.make(USUAL)
    assert plans.use(steps, status=7).stderr == ""


def test_a_trace_of_an_older_release_starts_nothing_early():
    made = run(COLDTRACE, "plan", RECORDINGS / "format-2.ctrace", "-o", "plan")
    assert made.returncode == 0 and "starts nothing early" in made.stdout


@on_standin
def test_a_stored_plan_of_version_1_still_works(plans):
    """Its entry goes by the program's name alone, so that any build can use it."""
    result = plans.use("start wait load early", COLDTRACE_PLAN=str(TESTS / "startup/version-1.plan"))
    assert (done_by("background", result), result.stderr) == (["limit 32768"], "")


@on_standin
def test_the_command_refuses_what_it_cannot_plan_and_loses_nothing(plans):
    plans.make(USUAL)
    before = Path("plan").read_bytes()
    assert "--force" in run(COLDTRACE, "plan", "run.ctrace", "-o", "plan").stderr
    assert "the trace itself" in run(COLDTRACE, "plan", "run.ctrace", "--force", "-o", "run.ctrace").stderr
    run(COLDTRACE, "record", "-o", "empty.ctrace", "--", "true")
    refused = run(COLDTRACE, "plan", "empty.ctrace", "--force", "-o", "plan")
    assert refused.returncode == 2 and "nothing to plan" in refused.stderr
    assert Path("plan").read_bytes() == before
