"""One rank of a small job that runs only in its own time slots: two_ranks.py START SLOT SLOTS ROUNDS

Several such jobs can then share a GPU, and meet the same state of the machine.
"""
import json
import os
import statistics
import sys
import time

import torch
import torch.distributed as dist
from torch import nn

SLOT_S, STEPS = 0.4, 25

start, slot, slots, rounds = float(sys.argv[1]), *map(int, sys.argv[2:])
rank = int(os.environ["RANK"])
dist.init_process_group("nccl", init_method=os.environ["INIT_METHOD"], rank=rank, world_size=2)
model = nn.parallel.DistributedDataParallel(nn.Sequential(*(nn.Linear(256, 256) for _ in range(4))).cuda())
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
batch = torch.randn(64, 256, device="cuda")


def step():
    optimizer.zero_grad()
    loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()
    dist.all_reduce(loss.detach())
    loss.item()


for _ in range(STEPS):
    step()
means = []
for turn in range(rounds):
    time.sleep(start + (turn * slots + slot) * SLOT_S - time.monotonic())
    step()
    began = time.perf_counter()
    for _ in range(STEPS):
        step()
    means.append((time.perf_counter() - began) / STEPS * 1000)
if rank == 0:
    print(json.dumps({"step_ms": statistics.median(means)}))
dist.destroy_process_group()
