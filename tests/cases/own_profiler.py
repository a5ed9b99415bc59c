"""Does GPU work, then starts the framework's own profiler and prints how many kernels it saw."""
import gzip
import json
import os
import sys
import tempfile
from pathlib import Path


def with_torch(folder):
    import torch
    values = torch.zeros(4096, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(5):
            values += 1
    for _ in range(100):
        values += 1
        graph.replay()
    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(200):
            values += 1
            graph.replay()
        torch.cuda.synchronize()
    return sum(event.device_type == torch.autograd.DeviceType.CUDA and event.device_time > 0
               for event in profile.events())


def with_proton(folder):
    import torch
    import triton.profiler as proton
    values = torch.zeros(4096, device="cuda")
    for _ in range(100):
        values += 1
    torch.cuda.synchronize()
    proton.start(str(folder / "profile"))
    for _ in range(200):
        values += 1
    torch.cuda.synchronize()
    proton.finalize()

    def count(node):
        return node["metrics"].get("count", 0) + sum(map(count, node["children"]))
    return count(json.loads((folder / "profile.hatchet").read_text())[0])


def with_jax(folder):
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax
    add_one = jax.jit(lambda values: values + 1)
    values = jax.numpy.zeros(4096)
    for _ in range(100):
        values = add_one(values).block_until_ready()
    with jax.profiler.trace(folder, create_perfetto_trace=True):
        for _ in range(200):
            values = add_one(values).block_until_ready()
    with gzip.open(next(folder.glob("**/perfetto_trace.json.gz"))) as file:
        return sum("kernel_details" in event.get("args", {}) for event in json.load(file)["traceEvents"])


with tempfile.TemporaryDirectory() as scratch:
    print(f"kernels={globals()['with_' + sys.argv[1]](Path(scratch))}")
