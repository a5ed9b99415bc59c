"""Marks 100 steps of PyTorch, and prints each CUPTI that the process loaded."""
from pathlib import Path

import torch

import coldtrace

model, batch = torch.nn.Linear(256, 256).cuda(), torch.randn(64, 256, device="cuda")
for _ in range(100):
    with coldtrace.step():
        model(batch).sum().item()
for path in {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines() if "libcupti" in line}:
    print(path)
