"""Plans do no harm to PyTorch programs that fork, choose their GPU, or run under a launcher."""
import importlib.util
import sys
from pathlib import Path

import pytest

from bench.cold_start import PROGRAMS, checked, printed
from harness import COLDTRACE, PRELOAD, complaints

pytestmark = pytest.mark.gpu
PLANNED = {**PRELOAD, "COLDTRACE_PLAN": "plan", "COLDTRACE_LEVEL": "off", "COLDTRACE_LOG": "debug"}


@pytest.fixture(autouse=True)
def needs_torch():
    if importlib.util.find_spec("torch") is None:
        pytest.skip("needs PyTorch")


def results(run):
    return {name: value for name, value in printed(run.stdout).items() if name.startswith(("result", "available"))}


def record_and_plan(*command):
    recorded = checked(COLDTRACE, "record", "-o", "trace", "--", *command)
    checked(COLDTRACE, "plan", "trace", "-o", "plan")
    return results(recorded)


def about_plan(run):
    return [line for line in complaints(run) if "the plan" in line]


@pytest.mark.parametrize("command, processes", [
    ([sys.executable, PROGRAMS / "forks_workers.py"], 3),
    ([sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", 2, PROGRAMS / "ranks.py"], 2)],
    ids=["fork", "torchrun"])
def test_each_process_gets_the_same_result(command, processes):
    expected = record_and_plan(*command)
    planned = checked(*command, env=PLANNED)
    assert results(planned) == expected and len(expected) == processes
    assert about_plan(planned) and all("the plan loaded" in line for line in about_plan(planned))


def test_the_programs_choice_of_gpu_holds():
    command = [sys.executable, PROGRAMS / "chooses_gpu.py"]
    expected = record_and_plan(*command)
    assert results(checked(*command, env=PLANNED)) == expected and expected["available"] == "True"
    assert results(checked(*command, env={**PLANNED, "CHOSEN_GPU": ""}))["available"] == "False"


def test_a_planned_program_that_makes_graphs_can_be_traced_in_full():
    Path("graphs.py").write_text(
        "import torch\nx = torch.ones(64, device='cuda')\ngraph = torch.cuda.CUDAGraph()\n"
        "with torch.cuda.graph(graph):\n    x += 1\nfor _ in range(50):\n    graph.replay()\n"
        "print(f'result={x.sum().item()}')\n")
    expected = record_and_plan(sys.executable, "graphs.py")
    planned = checked(COLDTRACE, "record", "-o", "again", "--", sys.executable, "graphs.py",
                      env={"COLDTRACE_PLAN": "plan"})
    assert results(planned) == expected == {"result": "3264.0"} and complaints(planned) == []
