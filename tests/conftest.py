import platform

import pytest

import harness

pytest.register_assert_rewrite("cases.alignment_verdicts", "cases.case", "cases.first_call_verdicts",
                               "cases.judging", "cases.stall_verdicts", "cases.verdicts", "hazards")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def without_sanitizer_reports(tmp_path_factory, monkeypatch):
    """Also from a process whose status the test does not see."""
    if not harness.IS_SANITIZED:
        yield
        return
    folder = tmp_path_factory.mktemp("reports")
    for name in "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS":
        monkeypatch.setenv(name, f"log_path={folder}/report")
    yield
    assert not any(folder.iterdir()), next(folder.iterdir()).read_text()


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not (harness.CASES.exists() and harness.has_gpu()):
        pytest.skip("needs an NVIDIA GPU")
    if item.get_closest_marker("injects") and platform.machine() != "x86_64":
        pytest.skip("needs x86-64")


@pytest.fixture
def standin():
    """The environment that swaps in the stand-in driver and CUPTI."""
    if not harness.HAZARDS.exists():
        pytest.skip("needs the CUDA Toolkit's headers")
    return harness.STANDIN


@pytest.fixture(params=["standin", pytest.param("real", marks=pytest.mark.gpu)])
def driver(request):
    """The environment for either driver."""
    return request.getfixturevalue("standin") if request.param == "standin" else {}


@pytest.fixture(params=["preload", "record", "light"])
def traced(request):
    """The words that trace a command, in each way."""
    preload = ["env", f"LD_PRELOAD={harness.AGENT}"]
    return {"preload": preload, "record": [harness.COLDTRACE, "record", "--"],
            "light": [*preload, "COLDTRACE_LEVEL=light"]}[request.param]


@pytest.fixture
def trace(traced):
    """Runs a hazard under the agent, checks its status, and returns the report."""
    def run_traced(env, name, *arguments, status=0):
        result = harness.run(*traced, harness.HAZARDS / name, *arguments, env=env)
        assert result.returncode == status, result.stderr
        assert harness.complaints(result) == []
        return harness.report(".")["trace"]
    return run_traced


def pytest_sessionfinish(session, exitstatus):
    """Tells CTest when everything was skipped."""
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus == 0 and "skipped" in outcomes and "passed" not in outcomes:
        session.exitstatus = 77
