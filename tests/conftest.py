import pytest

import harness

pytest.register_assert_rewrite("cases.alignment_verdicts", "cases.case", "cases.first_call_verdicts",
                               "cases.stall_verdicts", "cases.verdicts")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not (harness.CASES.exists() and harness.has_gpu()):
        pytest.skip("needs an NVIDIA GPU")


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


def pytest_sessionfinish(session, exitstatus):
    """Tells CTest when everything was skipped."""
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus == 0 and "skipped" in outcomes and "passed" not in outcomes:
        session.exitstatus = 77
