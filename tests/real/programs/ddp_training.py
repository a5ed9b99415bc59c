"""One rank of a regression under DistributedDataParallel, with its shard of the data kept on the GPU."""

import injector

import os
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

BATCH = 65536
FEATURES = 1024
STORED_BATCHES = 2

run = injector.Run("ddp_training")
ON_GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda:0" if ON_GPU else "cpu")


def main() -> None:
    if ON_GPU:
        torch.cuda.set_device(DEVICE)
    torch.set_float32_matmul_precision("high")
    torch.manual_seed(run.rank)
    dist.init_process_group("nccl" if ON_GPU else "gloo", init_method=os.environ["INIT_METHOD"], rank=run.rank,
                            world_size=int(os.environ["WORLD_SIZE"]), timeout=timedelta(seconds=60))
    network = nn.Sequential(nn.Linear(FEATURES, 384), nn.ReLU(), nn.Linear(384, 384), nn.ReLU(), nn.Linear(384, 16))
    model = DistributedDataParallel(network.to(DEVICE), device_ids=[0] if ON_GPU else None)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    shard = torch.randn(STORED_BATCHES * BATCH * FEATURES + injector.SLACK, device=DEVICE)
    targets = torch.randn(STORED_BATCHES, BATCH, 16, device=DEVICE)

    total = 0.0
    for step in range(run.steps):
        run.begin_step()
        index = step % STORED_BATCHES
        features = run.view(shard, index * BATCH * FEATURES, BATCH * FEATURES).view(BATCH, FEATURES)
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(features), targets[index])
        run.mid_step()
        loss.backward()
        optimizer.step()
        total += loss.item()
        run.end_step()
    print(f"result: rank {run.rank}: mean loss {total / run.steps!r}\n", end="")  # one write, as ranks share stdout
    run.finish()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
