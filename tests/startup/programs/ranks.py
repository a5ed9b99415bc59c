"""One rank of a small training job on a shared GPU, for `torchrun --standalone --nproc-per-node 2`."""

import phases

from datetime import timedelta

import torch
import torch.distributed as dist
from torch import nn

BATCH = 64
WIDTH = 256
STEPS = 10


def train_step(model: nn.Module, features: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    parameters = list(model.parameters())
    loss = nn.functional.mse_loss(model(features), targets)
    gradient = torch.cat([part.flatten() for part in torch.autograd.grad(loss, parameters)]).cpu()
    dist.all_reduce(gradient)
    with torch.no_grad():
        update = 0.1 / dist.get_world_size() * gradient.cuda()
        for parameter, part in zip(parameters, update.split([each.numel() for each in parameters])):
            parameter -= part.view_as(parameter)
    return loss.detach().cpu()


def main() -> None:
    phases.imported()
    dist.init_process_group("gloo", timeout=timedelta(seconds=120))
    rank = dist.get_rank()
    torch.manual_seed(0)  # the ranks start from the same weights
    model = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 16))
    torch.manual_seed(1 + rank)  # but each has data of its own

    with phases.timed("cuda_init"):
        torch.cuda.init()
        torch.cuda.set_device(0)
        torch.cuda.synchronize()
    with phases.timed("upload"):
        model.cuda()
        torch.cuda.synchronize()

    for _ in range(STEPS):
        features, targets = torch.randn(BATCH, WIDTH), torch.randn(BATCH, 16)
        with phases.timed("first_step"):
            loss = train_step(model, features.cuda(), targets.cuda())
        phases.answered(loss.numpy().tobytes())
    dist.destroy_process_group()
    phases.report(f"_{rank}")


if __name__ == "__main__":
    main()
