"""Drivers that do not describe kernels, whose layouts the agent reads from cubins, and the runtime of CUDA 11."""
import importlib.util
import random
import sys
from pathlib import Path

import pytest

from harness import AGENT, CASES, RECORDINGS, TESTS, measurements, report, run

GATHER = "_Z11gather_rowsP6float4PKS_m"
OLD_DRIVER = {"LD_PRELOAD": f"{AGENT} {CASES / 'libold_driver_mask.so'}"}
LEVELS = pytest.mark.parametrize("level", ["light", "full"])


def code_of(binary):
    if not binary.exists():
        pytest.skip(f"needs {binary.name}")
    assert run("objcopy", "-O", "binary", "--only-section=.nv_fatbin", binary, "code").returncode == 0
    return Path("code")


def layouts(code, architecture=90):
    result = run(CASES / "cubin_layouts", code, architecture)
    assert result.returncode == 0, result.stderr
    return {name: rest for name, *rest in map(str.split, result.stdout.splitlines())}


def test_packed_code_gives_the_layouts_of_plain_code():
    plain, plain_size = layouts(code_of(CASES / "gather")), Path("code").stat().st_size
    assert plain[GATHER] == ["0+8", "8+8", "16+8"] and len(plain) > 3
    assert layouts(code_of(CASES / "gather_lz4")) == plain and Path("code").stat().st_size < plain_size
    assert layouts(code_of(CASES / "first_call"))["_Z7nothingv"] == []


@pytest.mark.parametrize("gpu, offset", [(75, 32), (80, 32), (89, 32), (90, 112), (100, 112)])
def test_offsets_are_those_of_the_gpus_architecture(gpu, offset):
    """Parameters start at 0x160 of their constant bank up to 8.9, and at 0x210 in 9.0."""
    assert layouts(code_of(CASES / "over_aligned"), gpu) == {"_Z4takei5Tiled": ["0+4", f"{offset}+128"]}


def test_first_call_of_cuda_11_is_one_finding():
    """The runtime spent 16 ms between starting the driver and making the context. The program measured 301 ms."""
    findings = report(RECORDINGS / "first-launch-cuda-11.light.ctrace")["findings"]
    (finding,) = [one for one in findings if one["kind"] == "first-call"]
    assert finding["lost_ms"] == pytest.approx(301, rel=0.01)


def test_damaged_code_is_read_without_a_crash():
    code = code_of(CASES / "gather")
    whole, generator = code.read_bytes(), random.Random(0)
    for _ in range(200):
        damaged = bytearray(whole)
        for _ in range(100):
            damaged[generator.randrange(len(whole))] = generator.choice([0, 255, generator.randrange(256)])
        code.write_bytes(damaged)
        assert run(CASES / "cubin_layouts", code, 90).returncode == 0


def traced(*command, level, env):
    result = run(*command, env={**env, "COLDTRACE_LEVEL": level})
    assert result.returncode == 0, result.stderr
    return report("."), result.stdout


def assert_slow_gather(program, level, env):
    if not (CASES / program).exists():
        pytest.skip("needs COLDTRACE_CUDA_11_RUNTIME")
    found, output = traced(CASES / program, level=level, env=env)
    own = measurements(output)
    (finding,) = [one for one in found["findings"] if one["kind"] == "misaligned"]
    assert finding["kernel"].startswith("gather_rows(") and finding["site"]["line"] == own["line"]
    assert [(one["argument"], one["alignment"]) for one in finding["pointers"]] == [(0, 16), (1, 16)]
    assert finding["slowdown"] == pytest.approx(own["slowdown_16"], rel=0.15)
    assert not {"kernel-names", "kernel-arguments"} & {one["source"] for one in found["trace"]["unavailable"]}


@pytest.mark.gpu
@LEVELS
@pytest.mark.parametrize("program", ["gather", "gather_lz4", "gather_cuda_11"])
def test_misalignment_on_an_old_driver(program, level):
    assert_slow_gather(program, level, OLD_DRIVER)


@pytest.mark.gpu
@LEVELS
def test_misalignment_on_cuda_11(level):
    assert_slow_gather("gather_cuda_11", level, {"LD_PRELOAD": str(AGENT)})


@pytest.mark.gpu
@LEVELS
@pytest.mark.parametrize("mode, api", [("malloc", "cudaMalloc"), ("launch", "cudaLaunchKernel")])
def test_first_call_on_cuda_11(mode, api, level):
    if not (CASES / "first_call_cuda_11").exists():
        pytest.skip("needs COLDTRACE_CUDA_11_RUNTIME")
    found, output = traced(CASES / "first_call_cuda_11", mode, level=level, env={"LD_PRELOAD": str(AGENT)})
    own, finding = measurements(output), found["findings"][0]
    assert (finding["kind"], finding["api"], finding["site"]["line"]) == ("first-call", api, own["line"])
    assert finding["lost_ms"] == pytest.approx(own["first_ms"], rel=0.1)


@pytest.mark.gpu
def test_code_that_cannot_be_read_is_said_to_be_unchecked():
    found, _ = traced(CASES / "ptx_only", level="light", env=OLD_DRIVER)
    assert "driver-lacks-arguments" in [one.get("code") for one in found["trace"]["unavailable"]]


def torch_library():
    torch = importlib.util.find_spec("torch") or pytest.skip("needs PyTorch")
    return Path(torch.origin).parent / "lib/libtorch_cuda.so"


@pytest.mark.gpu
@pytest.mark.parametrize("name, least", [("gather_lz4", 4), ("launch_forms", 1), ("torch", 1000)])
def test_layouts_are_the_drivers(name, least):
    capability = run("nvidia-smi", "--id=0", "--query-gpu=compute_cap", "--format=csv,noheader").stdout
    code = code_of(torch_library() if name == "torch" else CASES / name)
    result = run(CASES / "cubin_layouts", code, capability.replace(".", ""), 30)
    counts = measurements(result.stdout)
    print(result.stderr, counts)
    assert counts["different"] == 0 and counts["same"] >= least and counts["unread"] <= 0.01 * counts["same"]


@pytest.mark.gpu
def test_misaligned_triton_kernel_on_an_old_driver():
    torch_library()
    found, _ = traced(sys.executable, TESTS / "cases/torch_views.py", "triton", level="light", env=OLD_DRIVER)
    assert [one for one in found["findings"] if one["kind"] == "misaligned" and one["pointers"]]
