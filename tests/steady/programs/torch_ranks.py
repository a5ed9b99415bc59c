"""Trains with gradient accumulation on two NCCL ranks that share a GPU. The first rank starts the second."""
import contextlib
import os
import subprocess
import sys
import tempfile
from datetime import timedelta

import timing

ACCUMULATION = 4
WARM_UP, STEPS = 2 * ACCUMULATION, 14 * ACCUMULATION
BATCH, FEATURES, WIDTH = 1024, 1024, 2048


def train(rank, fixed):
    # NCCL refuses two ranks on one GPU, unless it takes them to be on different hosts.
    os.environ.update(RANK=str(rank), WORLD_SIZE="2", NCCL_HOSTID=f"rank{rank}", NCCL_SOCKET_IFNAME="lo",
                      NCCL_IB_DISABLE="1")
    # Imported here, so that the two ranks load PyTorch at the same time.
    import torch
    import torch.distributed as dist
    from torch import nn
    from torch.nn.parallel import DistributedDataParallel

    torch.cuda.set_device(0)
    torch.manual_seed(rank)
    dist.init_process_group("nccl", init_method=os.environ["STEADY_RENDEZVOUS"], rank=rank, world_size=2,
                            timeout=timedelta(seconds=30))
    network = nn.Sequential(nn.Linear(FEATURES, WIDTH), nn.GELU(), nn.Linear(WIDTH, FEATURES))
    model = DistributedDataParallel(network.cuda(), device_ids=[0])
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5, momentum=0.9)
    batches = torch.randn(2 * ACCUMULATION, BATCH, FEATURES, device="cuda")

    def micro_step(step):
        inputs = batches[step % len(batches)]
        is_last = (step + 1) % ACCUMULATION == 0
        with model.no_sync() if fixed and not is_last else contextlib.nullcontext():
            loss = nn.functional.mse_loss(model(inputs), inputs)
            (loss / ACCUMULATION).backward()  # culprit
        if is_last:
            optimizer.step()
            optimizer.zero_grad()
        return loss.item()

    for step in range(WARM_UP):
        micro_step(step)

    total = 0.0
    steps = timing.Steps()
    for step in range(STEPS):
        total += micro_step(step)
        steps.end_step()
    if rank == 0:
        steps.report(total / STEPS)
    dist.destroy_process_group()


def main():
    fixed = timing.is_fixed()
    if "STEADY_RENDEZVOUS" in os.environ:
        train(1, fixed)
        return
    with tempfile.TemporaryDirectory() as folder:
        os.environ["STEADY_RENDEZVOUS"] = f"file://{folder}/rendezvous"
        second = subprocess.Popen([sys.executable, "-B", *sys.argv], stdout=sys.stderr,
                                  env={**os.environ, "RANK": "1", "WORLD_SIZE": "2"})
        try:
            train(0, fixed)
            status = second.wait(timeout=30)
        finally:
            second.kill()
    sys.exit(status)


if __name__ == "__main__":
    main()
