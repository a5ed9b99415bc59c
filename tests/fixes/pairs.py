"""Each trouble, with the fix that its report must give and the way to apply that fix."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Pair:
    fix: str
    cause: str
    command: str  # a program and its scenario
    about: str
    is_first: bool = True  # of the finding's fixes
    env: Mapping[str, str] = field(default_factory=dict)  # of the trouble alone
    # A fix that needs no change of code runs the trouble's scenario again, with these variables or that build.
    fixed_env: Mapping[str, str] | None = None
    fixed_program: str | None = None
    keeps_caches: bool = False  # The fixed program finds the caches that an earlier run of it has filled.
    faults: bool = False
    tolerance: float = 0  # between the two results, where the fix picks other kernels
    is_steady: bool = False  # It is one of tests/steady, and its fixed program is recorded too.

    @property
    def is_reported(self) -> bool:
        return " " not in self.command and not self.is_steady


LAUNCH = "long_kernel launch"
PTX_LAUNCH = "long_kernel_ptx launch"
ROUNDING = 0.0001
EAGER = {"CUDA_MODULE_LOADING": "EAGER"}

PAIRS = {
    "start": Pair("start-cuda-early", "driver-init", "cold_starts start", "The first call is a cudaMalloc"),
    "torch-start": Pair("start-cuda-early", "driver-init", "torch_cold.py start", "PyTorch's first tensor"),
    "eager": Pair("lazy-loading", "module-load", "torch_cold.py start", "PyTorch under eager loading", env=EAGER,
                  fixed_env={}),
    "plan": Pair("plan", "driver-init", "torch_cold.py start", "PyTorch's start, under a plan", is_first=False,
                 fixed_env={}),
    "ptx": Pair("build-for-gpu", "ptx-jit", PTX_LAUNCH, "A binary with PTX alone", fixed_program="long_kernel"),
    "forced-ptx": Pair("unset-force-ptx-jit", "ptx-jit", LAUNCH, "Machine code is ignored",
                       env={"CUDA_FORCE_PTX_JIT": "1"}, fixed_env={}),
    "jit-cache": Pair("keep-jit-cache", "ptx-jit", PTX_LAUNCH, "The JIT cache is off", is_first=False,
                      env={"CUDA_CACHE_DISABLE": "1"}, fixed_env={}, keeps_caches=True),
    "load": Pair("load-kernels-early", "function-load", "cold_starts load", "A first launch beside a long kernel"),
    "load-eager": Pair("eager-loading", "function-load", "cold_starts load", "The same", is_first=False,
                       fixed_env=EAGER),
    "stack": Pair("set-stack-limit", "stack-growth", "cold_starts stack", "The same, with a large local array"),
    "printf": Pair("warm-up", "device-runtime", "cold_starts printf", "The first kernel with a printf"),
    "product": Pair("warm-up", "module-load", "torch_cold.py first-product", "PyTorch's first matrix product"),
    "import": Pair("load-early", "library-init", "torch_cold.py late-import", "An import inside the loop"),
    "triton-cache": Pair("keep-compiler-cache", "host-compile", "torch_cold.py first-triton",
                         "A Triton kernel with an empty cache", is_first=False, fixed_env={}, keeps_caches=True),
    "closure": Pair("compile-once", "host-compile", "jax_compiles.py closure", "A new JAX function in each step"),
    "constexpr": Pair("stop-specialising", "host-compile", "torch_cold.py constexpr", "A Triton constexpr changes"),
    "compiled": Pair("mark-dynamic", "host-compile", "torch_cold.py compiled", "torch.compile meets a second shape",
                     tolerance=ROUNDING),
    "jax-shapes": Pair("pad-shapes", "host-compile", "jax_compiles.py shapes", "JAX meets seven new shapes",
                       tolerance=ROUNDING),
    "graph-shapes": Pair("warm-up-shapes", "graph-setup", "torch_cold.py graphs-per-shape",
                         "torch.compile captures a graph for each shape", is_first=False),
    "attention": Pair("no-cudnn-attention", "host-compile", "torch_cold.py attention", "New sequence lengths",
                      tolerance=ROUNDING),
    "benchmark": Pair("no-cudnn-benchmark", "autotune", "torch_cold.py benchmark", "New image widths",
                      tolerance=ROUNDING),
    "autotune-key": Pair("bucket-autotune-key", "autotune", "triton_autotune_key.py", "Triton tunes each length"),
    "fft-plans": Pair("keep-plans", "ptx-jit", "cupy_fft_plans.py", "CuPy plans each transform anew"),
    "graph": Pair("upload-graph-early", "graph-setup", "cold_starts graph", "A graph is made at its first use"),
    "graphs": Pair("update-graph", "graph-setup", "cold_starts graphs", "A new graph for each request"),

    "preempted": Pair("pin-thread", "preempted", "host_stalls preempted", "Another process on the loop's core"),
    "fresh-memory": Pair("reuse-host-memory", "page-faults", "host_stalls fresh-memory", "16 MB of new pages"),
    "cold-file": Pair("read-data-early", "page-faults", "host_stalls cold-file", "A mapped file that is not cached"),
    "collections": Pair("freeze-heap", "python-gc", "torch_stalls.py collections", "A collection every 50 steps"),
    "forced-collection": Pair("stop-collecting", "python-gc", "torch_forced_collection.py",
                              "A collection after each tile", is_first=False),
    "gil": Pair("move-to-process", "python-gil", "torch_stalls.py gil", "Another thread serialises JSON"),
    "python-work": Pair("move-to-process", "host-busy", "torch_stalls.py work", "The loop serialises JSON"),
    "work": Pair("work-in-background", "host-busy", "host_stalls work", "10 ms of work every 200 steps"),
    "wait": Pair("wait-in-background", "host-blocked", "host_stalls wait", "10 ms of waiting, likewise"),
    "child": Pair("child-in-background", "child-process", "host_stalls child", "A child process, likewise"),
    "lock": Pair("shorten-lock", "host-blocked", "host_stalls lock", "Another thread works under a lock"),
    "epochs": Pair("persistent-workers", "host-blocked", "torch_epoch_workers.py", "New workers for each epoch"),
    "loader": Pair("more-workers", "host-blocked", "torch_stalls.py loader", "One worker, and some slow samples"),
    "checkpoint": Pair("save-in-background", "host-busy", "torch_stalls.py checkpoint", "torch.save of 96 MB"),
    "pauses": Pair("stay-awake", "host-cold", "host_stalls pauses", "Requests after 20 ms of sleep"),

    "allocate": Pair("reuse-memory", "allocation", "driver_stalls allocate", "cudaMalloc in each step"),
    "staging": Pair("reuse-memory", "allocation", "cuda_pinned_staging", "cudaMallocHost in each step"),
    "empty-cache": Pair("keep-allocator-cache", "allocation", "torch_stalls.py empty-cache", "PyTorch's cache"),
    "cupy-pool": Pair("keep-allocator-cache", "allocation", "array_copies.py cupy-pool", "CuPy's pool"),
    "growing": Pair("largest-input-first", "allocation", "torch_stalls.py growing", "Ever larger tensors"),
    "pool": Pair("keep-pool-memory", "allocation", "cuda_pool_release", "cudaMallocAsync in each step"),
    "thrust": Pair("thrust-allocator", "allocation", "thrust_temporaries", "A sort and a reduction"),
    "fragments": Pair("expandable-segments", "out-of-memory", "torch_stalls.py out-of-memory",
                      "A growing tensor on a full GPU",
                      fixed_env={"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}),
    "peak": Pair("lower-peak-memory", "out-of-memory", "torch_stalls.py out-of-memory",
                 "The same, beside a tensor that is no longer needed", is_first=False),
    "round-trip": Pair("keep-on-device", "pageable-copy", "numba_host_arrays.py", "Numba is given NumPy arrays"),
    "host-weights": Pair("keep-on-device", "gpu-bound", "jax_host_weights.py", "JAX is given NumPy weights",
                         tolerance=ROUNDING),
    "resumed-adam": Pair("fetch-less-often", "frequent-sync", "torch_resumed_adam.py", "Adam's counters on the GPU"),
    "pageable": Pair("pin-host-memory", "pageable-copy", "driver_stalls pageable", "32 MB in each step"),
    "torch-pageable": Pair("pin-host-memory", "pageable-copy", "torch_stalls.py pageable", "The same in PyTorch"),
    "cupy-pageable": Pair("pin-host-memory", "pageable-copy", "array_copies.py cupy-pageable", "The same in CuPy"),
    "numba-pageable": Pair("pin-host-memory", "pageable-copy", "array_copies.py numba-pageable", "The same in Numba"),
    "synchronous": Pair("make-async", "slow-call", "driver_stalls synchronous", "cudaMemcpy before host work"),
    "managed": Pair("prefetch-managed", "managed-memory", "driver_stalls managed", "Both sides touch 32 MB"),

    "few-workers": Pair("more-workers", "input-wait", "torch_few_workers.py", "Two workers in every step",
                        is_steady=True),
    "metrics": Pair("fetch-less-often", "frequent-sync", "torch_metrics.py", "15 calls of item() a step",
                    is_steady=True, tolerance=ROUNDING),
    "small-model": Pair("use-graph", "launch-bound", "torch_small_model.py", "A small eager model", is_steady=True,
                        tolerance=ROUNDING),
    "small-kernels": Pair("use-graph", "launch-bound", "cuda_small_kernels", "120 tiny kernels", is_steady=True),
    "tokenise": Pair("hide-host-work", "host-bound", "torch_tokenise.py", "Python prepares each batch", is_steady=True),
    "host-work": Pair("hide-host-work", "host-bound", "cuda_host_work", "Native work between steps", is_steady=True),
    "fp32": Pair("enable-tf32", "gpu-bound", "torch_fp32.py", "Training in fp32", is_steady=True, tolerance=0.01),
    "serial-copies": Pair("overlap-copies", "gpu-bound", "cuda_serial_copies", "A copy, and then a kernel",
                          is_steady=True),
    "ranks": Pair("communicate-less-often", "collective-bound", "torch_ranks.py", "Two ranks accumulate gradients",
                  is_steady=True, tolerance=ROUNDING),

    "other-thread": Pair("reuse-resource", "other-thread", "driver_stalls other-thread", "Another thread pins memory"),
    "default-stream": Pair("avoid-default-stream", "stream-wait", "driver_stalls default-stream",
                           "Another thread's cudaMemset"),
    "shared": Pair("own-gpu", "gpu-shared", "driver_stalls shared", "A second process comes and goes"),

    "offsets": Pair("align-offsets", "pointer-offset", "offsets launches", "A gather, 16 bytes into a block"),
    "graph-offsets": Pair("align-offsets", "pointer-offset", "offsets graphs", "The same in two graphs",
                          env={"COLDTRACE_GRAPH_NODES": "1"}),
    "view": Pair("copy-view", "fallback-kernel", "torch_stalls.py view", "A product of a view, 2 bytes in",
                 is_first=False, tolerance=ROUNDING),
    **{f"columns-{odd}": Pair("pad-dimension", "fallback-kernel", f"torch_stalls.py columns-{odd}",
                              f"A product with {16384 + odd:,} columns", tolerance=ROUNDING) for odd in (1, 2, 4)},
    "fault": Pair("align-data", "misaligned-access", "offsets typed", "A float4 pointer, 4 bytes in", faults=True),
    "row-pitch": Pair("find-access", "misaligned-access", "offsets row-pitch", "An odd row pitch", faults=True),
}
