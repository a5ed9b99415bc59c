"""A benchmark worker for PyTorch, which answers as launches.cu does."""
import os
import statistics
import sys
import time

import torch


def transformer(width, layers):
    layer = torch.nn.TransformerEncoderLayer(width, 16, 4 * width, dropout=0, batch_first=True)
    return torch.nn.TransformerEncoder(layer, layers, enable_nested_tensor=False).cuda().bfloat16()


torch.backends.mha.set_fastpath_enabled(False)
with torch.device("cuda"):
    small, large = transformer(512, 12).eval(), transformer(2048, 4)
    request = torch.randn(1, 32, 512, dtype=torch.bfloat16)
    batch = torch.randn(16, 1024, 2048, dtype=torch.bfloat16)
optimizer = torch.optim.SGD(large.parameters(), lr=1e-4)


def infer():
    with torch.no_grad():
        small(request)


def train():
    optimizer.zero_grad()
    large(batch).float().square().mean().backward()
    optimizer.step()


def time_steps(step, count):
    samples = []
    for _ in range(1 + count):
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        samples.append((time.perf_counter() - start) * 1e6)
    return samples[1:]


WORKLOADS = {"infer": lambda: time_steps(infer, 8), "train": lambda: time_steps(train, 2), "pid": lambda: [os.getpid()]}
time_steps(infer, 3)
time_steps(train, 1)
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
for line in sys.stdin:
    result = WORKLOADS[line.strip()]()
    print("result", statistics.median(result), max(result), flush=True)
