"""Ranks that sum a tensor in every step, until one of them launches a kernel that does not end."""

import argparse
import itertools
import os
from datetime import timedelta

import torch
import torch.distributed as dist

from measures import Steps, emit

TROUBLE_STEP = 60


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=["nccl", "gloo"], default="nccl")
    args = parser.parse_args()
    rank = int(os.environ["RANK"])
    dist.init_process_group(args.backend, init_method=os.environ["INIT_METHOD"], rank=rank,
                            world_size=int(os.environ["WORLD_SIZE"]), timeout=timedelta(hours=2))
    weights = torch.randn(2048, 2048, device="cuda")
    steps = Steps()
    for step in itertools.count():
        steps.begin()
        total = (weights @ weights).sum(dim=0)
        if step == TROUBLE_STEP and rank == 1:
            emit("trouble", rank, step=step, **steps.summary())
            torch.cuda._sleep(10 ** 12)  # culprit: endless kernel
        dist.all_reduce(total)  # victim: all-reduce
        total[0].item()  # victim: reads total
        steps.end()


if __name__ == "__main__":
    main()
