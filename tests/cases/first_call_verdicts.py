"""The cases of the kind first-call, and their right verdicts given what each program measured itself."""
import re
import shlex
import sys
import tempfile

from pytest import approx

from cases.case import Case, assert_at, at_both_levels, causes, fix_ids, record, warnings
from harness import CASES, LIGHT, TESTS, report, run

LOADS = ["load-kernels-early", "eager-loading"]
STACK = ["set-stack-limit"]
EAGER = {"CUDA_MODULE_LOADING": "EAGER"}


def led_by(report, *wanted, after_warmup=None):
    (finding,) = [finding for finding in warnings(report, "first-call")
                  if causes(finding)[0] in wanted and after_warmup in (None, finding["after_warmup"])]
    return finding


def assert_explains(findings, milliseconds):
    """The items add up to the stall, and nine tenths of it have a cause."""
    items = [cause for finding in findings for cause in finding["causes"]]
    assert sum(item["ms"] for item in items) == approx(sum(finding["lost_ms"] for finding in findings))
    assert sum(item["ms"] for item in items) == approx(milliseconds, rel=0.1)
    assert sum(item["ms"] for item in items if item["cause"] != "unknown") > 0.9 * milliseconds


def cold_start(api):
    def verdict(report, own):
        (finding,) = warnings(report, "first-call")
        assert finding["api"] == api and not finding["after_warmup"]
        assert set(causes(finding)[:2]) == {"driver-init", "context-create"}
        assert_explains([finding], own["first_ms"])
        assert_at(finding, "first_call.cu", own["line"])
        assert fix_ids(finding)[0] == "start-cuda-early" and "cudaFree(0)" in finding["remedy"]
    return verdict


def cold_start_moved(report, own):
    (finding,) = warnings(report, "first-call")
    assert finding["api"] == "cudaFree" and own["first_ms"] < finding["lost_ms"] / 20
    assert "start-cuda-early" not in fix_ids(finding)
    assert_at(finding, "first_call.cu", own["early_line"])


def sorting(report, own):
    (finding,) = [finding for finding in warnings(report, "first-call") if "sort_slices(" in finding.get("kernel", "")]
    assert_explains([finding], own["first_ms"])
    assert_at(finding, "ptx_only.cu", own["line"])
    return finding


def ptx_jit(cache, advice):
    def verdict(report, own):
        finding = sorting(report, own)
        assert "ptx-jit" in causes(finding)[:2 if cache == "hit" else 1] and finding["jit_cache"] == cache
        target = int(own["architecture"])
        assert f"ptx_only with -gencode arch=compute_{target},code=sm_{target}" in finding["remedy"]
        to_cache = [fix["text"] for fix in finding["fixes"] if fix["id"] == "keep-jit-cache"]
        assert len(to_cache) == (cache != "hit") and all(advice in text for text in to_cache)
    return verdict


def machine_code(report, own):
    finding = sorting(report, own)
    assert causes(finding)[0] == "device-runtime" and "ptx-jit" not in causes(finding)
    assert fix_ids(finding) == ["warm-up"]


def first_use(cause):
    def verdict(report, own):
        finding = led_by(report, cause, after_warmup=True)
        assert_explains([finding], own["first_ms"])
        assert_at(finding, "first_use.cu", own["line"])
        assert finding["phase"] == "serving"
    return verdict


def held_up(cause, fixes, names):
    def verdict(report, own):
        finding = led_by(report, cause, after_warmup=True)
        assert_explains([finding], own["first_ms"])
        assert_at(finding, "busy_device.cu", own["line"])
        (victim,) = finding["victims"]
        assert victim["waited_ms"] == approx(own["victim_ms"], rel=0.1)
        assert fix_ids(finding) == fixes and re.search(names, finding["remedy"])
        assert [spike for spike in warnings(report, "spike") if spike["worst_ms"] > 50] == []
    return verdict


def not_held_up(report, own):
    assert own["first_ms"] < 5
    assert [finding["title"] for finding in warnings(report, "first-call") if finding["after_warmup"]] == []


def in_python(library, first, later=None, **fields):
    """The first step's stall is explained, and so are those of later steps if `later` names their cause."""
    def verdict(report, own):
        here = [finding for finding in report["findings"]
                if finding["kind"] == "first-call" and finding.get("library") == library]
        if first:
            at_start = [finding for finding in here if not finding["after_warmup"]]
            assert causes(at_start[0])[0] in first and at_start[0]["severity"] == "warning"
            assert_explains(at_start, own["first_ms"])
            assert_at(at_start[0], "cold_python.py", own["line"])
        if later:
            finding = led_by(report, later, after_warmup=True)
            assert finding in here and {name: finding.get(name) for name in fields} == fields
            assert_explains([finding], own["later_ms"])
            assert finding["site"]["file"].endswith("cold_python.py")
            assert finding["site"]["line"] in (own["line"], own.get("function_line"))
        assert report["steps"][0]["count"] == approx(own["steps"], rel=0.1)
    return verdict


def python_case(name, needs, verdict):
    return Case([sys.executable, TESTS / "cases/cold_python.py", name], verdict, needs=needs)


def remedy_for(command, cause):
    with tempfile.TemporaryDirectory() as folder:
        record(command, f"{folder}/before.ctrace", folder)
        return led_by(report(f"{folder}/before.ctrace"), cause)["remedy"]


def with_warm_cache(scratch):
    run(CASES / "ptx_only", env={"CUDA_CACHE_PATH": f"{scratch}/cuda_cache"})
    return ["ptx_only"]


def rebuilt_as_told(scratch):
    flag = re.search(r"-gencode arch=\w+,code=\w+", remedy_for(["ptx_only"], "ptx-jit"))[0]
    built = run("nvcc", "-g", "-O2", "-rdc=true", *shlex.split(flag), "-o", scratch / "ptx_only",
                TESTS / "cases/ptx_only.cu")
    assert built.returncode == 0, built.stderr
    return [scratch / "ptx_only"]


def stack_set_as_told(scratch):
    remedy = remedy_for(["busy_device", "big-stack"], "stack-growth")
    limit = re.search(r"cudaDeviceSetLimit\(cudaLimitStackSize, (\d+)\)", remedy)[1]
    return ["busy_device", "big-stack", f"stack={limit}", *["load"] * ("cudaFuncGetAttributes" in remedy)]


LOADING = ("library-init", "module-load")
COMPILING = ("host-compile", "library-init")  # A compiler's first run imports much of it.

FIRST_CALLS = {
    **at_both_levels({
        "F1-malloc": Case(["first_call", "malloc"], cold_start("cudaMalloc")),
        "F1-launch": Case(["first_call", "launch"], cold_start("cudaLaunchKernel")),
        "F1-fixed": Case(["first_call", "early-free"], cold_start_moved),
        "F2": Case(["ptx_only"], ptx_jit("empty", "between runs")),
        "F4-printf": Case(["first_use", "printf"], first_use("device-runtime")),
        "F5": Case(["busy_device", "small"], held_up("function-load", LOADS, "cudaFuncGetAttributes on newcomer")),
        "F6": Case(["busy_device", "big-stack"], held_up("stack-growth", STACK, r"cudaLimitStackSize, 3\d{4}\)")),
        "F7": python_case("triton_constexpr", "triton", in_python(
            "Triton", COMPILING, "host-compile", kernel="add_constant", count=5, compilations=6)),
        "F8": python_case("cudnn_benchmark", "torch", in_python(
            "cuDNN", ("autotune", *COMPILING), "autotune", count=5)),
        "F9-matmul": python_case("matmul", "torch", in_python("cuBLAS", LOADING)),
        "F9-cupy": python_case("cupy_function", "cupy", in_python("CuPy", ["host-compile"])),
        "F9-graph": Case(["first_use", "graph"], first_use("graph-setup")),
        "F10": Case(["first_call", "two-iterations"], cold_start("cudaLaunchKernel")),
    }),
    "F3-warm": Case(with_warm_cache, ptx_jit("hit", "")),
    "F3-disabled": Case(["ptx_only"], ptx_jit("disabled", "unset CUDA_CACHE_DISABLE"), env={"CUDA_CACHE_DISABLE": "1"}),
    "F3-unwritable": Case(["ptx_only"], ptx_jit("unwritable", "set CUDA_CACHE_PATH"),
                          env={"CUDA_CACHE_PATH": "/dev/null/cache"}),
    "F4": Case(rebuilt_as_told, machine_code),
    "F5-loaded": Case(["busy_device", "small", "load"], not_held_up),
    "F5-eager": Case(["busy_device", "small"], not_held_up, env=EAGER),
    "F6-eager": Case(["busy_device", "big-stack"], held_up("stack-growth", STACK, r"cudaLimitStackSize, \d+\)\."),
                     env=EAGER),
    "F6-fixed": Case(stack_set_as_told, not_held_up),
    "F10-eager": Case(["first_call", "two-iterations"], cold_start("cudaLaunchKernel"),
                      env={**EAGER, **LIGHT, "CUDA_CACHE_DISABLE": "1"}),
    "triton-autotune": python_case("triton_autotune", "triton", in_python(
        "Triton", ("autotune", *COMPILING), "autotune", count=2)),
    "cudnn-plans": python_case("cudnn_plans", "torch", in_python("cuDNN", COMPILING, "host-compile", count=3)),
    "torch-compile": python_case("torch_compile", "torch", in_python("torch.compile", None, "host-compile")),
    "jax-shapes": python_case("jax_shapes", "jax", in_python("XLA", None, "host-compile", count=2, compilations=3)),
}
