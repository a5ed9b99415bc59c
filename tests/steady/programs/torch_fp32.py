"""Trains a wide autoencoder in fp32."""
import torch
from torch import nn

import timing

WARM_UP, STEPS = 3, 56
BATCHES, BATCH, WIDTH = 4, 4096, 4096


def main():
    if timing.is_fixed():
        torch.set_float32_matmul_precision("high")
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH), nn.GELU(),
                              nn.Linear(WIDTH, WIDTH))
    batches = torch.rand(BATCHES, BATCH, WIDTH, device="cuda")
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)

    def train(step):
        inputs = batches[step % BATCHES]
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(inputs), inputs)  # culprit
        loss.backward()  # culprit
        optimizer.step()
        return loss.item()

    for step in range(WARM_UP):
        train(step)

    total = 0.0
    steps = timing.Steps()
    for step in range(STEPS):
        total += train(step)
        steps.end_step()
    steps.report(total / STEPS)


if __name__ == "__main__":
    main()
