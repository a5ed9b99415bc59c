"""A benchmark worker for PyTorch, which answers as launches.cu does."""
import os
import statistics
import sys
import time

import torch


def transformer(width, layers):
    layer = torch.nn.TransformerEncoderLayer(width, 16, 4 * width, dropout=0, batch_first=True)
    return torch.nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)


torch.backends.mha.set_fastpath_enabled(False)
torch.set_num_threads(1)
on_host, host_request = transformer(16, 6).eval(), torch.randn(1, 2, 16)
with torch.device("cuda"):
    small, large = transformer(512, 12).bfloat16().eval(), transformer(2048, 4).bfloat16()
    request = torch.randn(1, 32, 512, dtype=torch.bfloat16)
    batch = torch.zeros(8, 1024, 2048, dtype=torch.bfloat16)
# On zeros the GPU stays under its power limit, where its clock would wander by several percent.
for parameter in large.parameters():
    torch.nn.init.zeros_(parameter)
optimizer = torch.optim.SGD(large.parameters(), lr=1e-4)


def infer():
    with torch.no_grad():
        small(request)
    torch.cuda.synchronize()


def yardstick():
    """The same Python with no CUDA call. A shared core slows both alike, from one moment to the next."""
    with torch.no_grad():
        on_host(host_request)


def train():
    optimizer.zero_grad()
    large(batch).float().square().mean().backward()
    optimizer.step()
    torch.cuda.synchronize()


def time_of(step):
    start = time.perf_counter()
    step()
    return (time.perf_counter() - start) * 1e6


WORKLOADS = {
    "infer": lambda: [time_of(infer) / time_of(yardstick) for _ in range(6)][1:],
    "yardstick": lambda: [(infer(), time_of(yardstick))[1] for _ in range(3)],
    "train": lambda: [time_of(train) for _ in range(3)][1:],
    "pid": lambda: [os.getpid()],
}
# New kernels are sampled more often, for about a second.
for _ in range(200):
    infer()
for _ in range(30):
    train()
if "BENCH_PROFILER" in os.environ:
    # Its cheapest setting with device times. Operators on the CPU would slow the yardstick too.
    profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
    profiler.start()
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
for line in sys.stdin:
    result = WORKLOADS[line.strip()]()
    print("result", statistics.fmean(result), max(result), flush=True)
