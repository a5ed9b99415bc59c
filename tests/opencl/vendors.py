"""The OpenCL runtimes to test on."""
from pathlib import Path

from harness import TREE

PROGRAMS = TREE / "testing/opencl"
LIBRARIES = {"pocl": "libpocl.so.2", "nvidia": "libnvidia-opencl.so.1"}


def only_vendor(name, folder):
    """The environment that selects it, with empty caches."""
    folder = Path(folder).resolve()
    (folder / "vendors").mkdir(exist_ok=True)
    (folder / "vendors/only.icd").write_text(LIBRARIES[name] + "\n")
    return {"OCL_ICD_VENDORS": f"{folder}/vendors/", "POCL_CACHE_DIR": f"{folder}/pocl", "POCL_MAX_PTHREAD_COUNT": "1",
            "CUDA_CACHE_PATH": f"{folder}/nvidia"}
