"""The programs: how to start each, what it needs, and which troubles apply to it."""

import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent

HOST = ("sleep", "child", "busy_thread", "gc")
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}


@dataclass(frozen=True)
class Program:
    name: str
    framework: str  # the library that owns the GPU's memory
    modules: tuple[str, ...]
    troubles: tuple[str, ...]
    steps: int
    # Times are rough ones from an H200. Plans are sized from them, so changing one changes what a seed draws.
    step_ms: float  # from one step's start to the next one's
    gc_ms: float = 150
    shape_ms: float = 0
    offsets: tuple[int, ...] = ()  # bytes by which a view can be shifted without a fault
    ranks: int = 1
    variables: dict[str, str] = field(default_factory=dict)

    def command(self, build: Path, python: str = sys.executable) -> list[str]:
        if self.framework == "cuda":
            return [str(build / "testing" / "real" / self.name)]
        script = [python, str(HERE / "programs" / f"{self.name}.py")]
        if self.ranks > 1:
            return [python, str(HERE / "launch_ranks.py"), str(self.ranks), *script]
        return script

    def environment(self) -> dict[str, str]:
        variables = {"PYTHONPATH": str(HERE), "REAL_STEPS": str(self.steps), **self.variables}
        if self.framework == "numba" and (nvcc := shutil.which("nvcc")):
            variables["CUDA_HOME"] = str(Path(nvcc).resolve().parent.parent)  # where Numba looks for NVVM
        return variables


PROGRAMS = {program.name: program for program in (
    Program("generation_server", "torch", ("torch", "transformers"), (*HOST, "allocation"),
            steps=150, step_ms=27, gc_ms=250, variables=OFFLINE),
    Program("trainer_checkpoints", "torch", ("torch", "transformers", "accelerate"), (*HOST, "allocation"),
            steps=180, step_ms=23, gc_ms=250, variables=OFFLINE),
    Program("vision_training", "torch", ("torch", "torchvision"), (*HOST, "allocation", "shape"),
            steps=160, step_ms=16, shape_ms=100),
    Program("lightning_autoencoder", "torch", ("torch", "lightning"), (*HOST, "allocation"),
            steps=500, step_ms=6.5, gc_ms=250),
    Program("sentence_embedding", "torch", ("torch", "transformers", "sentence_transformers"), (*HOST, "allocation"),
            steps=200, step_ms=19, gc_ms=300, variables=OFFLINE),
    Program("compiled_scoring", "torch", ("torch", "triton"), (*HOST, "allocation", "shape", "misaligned"),
            steps=450, step_ms=7.5, gc_ms=200, shape_ms=700, offsets=(2, 4, 8)),
    Program("compiled_graphs", "torch", ("torch", "triton"), (*HOST, "allocation", "shape"),
            steps=450, step_ms=6, gc_ms=200, shape_ms=20),
    # Autotuning would add seconds to every compilation.
    Program("flax_training", "jax", ("jax", "flax", "optax"), (*HOST, "shape"),
            steps=500, step_ms=7.5, gc_ms=80, shape_ms=700,
            variables={"XLA_PYTHON_CLIENT_PREALLOCATE": "false",
                       "XLA_FLAGS": "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false"}),
    Program("graph_classification", "torch", ("torch", "torch_geometric"), (*HOST, "allocation"),
            steps=280, step_ms=12, gc_ms=200),
    Program("cupy_spectra", "cupy", ("cupy",), (*HOST, "allocation", "shape", "misaligned"),
            steps=450, step_ms=7.5, gc_ms=20, shape_ms=10, offsets=(4, 8, 16)),
    Program("numba_heat", "numba", ("numba", "numba_cuda"), (*HOST, "allocation", "misaligned"),
            steps=400, step_ms=8, gc_ms=50, offsets=(4, 8, 16)),
    Program("ddp_training", "torch", ("torch",), (*HOST, "allocation", "misaligned"),
            steps=300, step_ms=6.5, offsets=(4, 8), ranks=2,
            variables={"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}),
    Program("stream_pipeline", "cuda", (), ("sleep", "child", "allocation", "misaligned"),
            steps=500, step_ms=5, offsets=(16, 48, 80)),
)}
