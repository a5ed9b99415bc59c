"""Trains a deep and narrow residual network on small batches."""
import torch
from torch import nn

import timing

WARM_UP, STEPS = 3, 110
BATCH, WIDTH, BLOCKS = 64, 64, 20


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * WIDTH), nn.GELU(),
                                    nn.Linear(2 * WIDTH, WIDTH))

    def forward(self, x):
        return x + self.layers(x)  # culprit


def main():
    fixed = timing.is_fixed()
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = nn.Sequential(*(Block() for _ in range(BLOCKS)), nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 8))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.002, momentum=0.9)
    batches = torch.randn(STEPS, BATCH, WIDTH, device="cuda")
    inputs = batches[0].clone()
    total = torch.zeros((), device="cuda")

    def train():
        loss = nn.functional.mse_loss(model(inputs), inputs[:, :8].sin())  # culprit
        loss.backward()  # culprit
        optimizer.step()
        total.add_(loss.detach())

    def train_eagerly():
        optimizer.zero_grad()
        train()  # culprit

    # A capture needs a warm-up on a side stream. Both modes do it, so that they make the same updates.
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(WARM_UP):
            train_eagerly()
    torch.cuda.current_stream().wait_stream(side)

    run_step = train_eagerly
    if fixed:
        graph = torch.cuda.CUDAGraph()
        optimizer.zero_grad()
        with torch.cuda.graph(graph):
            train()
        run_step = graph.replay
    for _ in range(WARM_UP):
        run_step()
    total.zero_()
    torch.cuda.synchronize()

    steps = timing.Steps()
    for step in range(STEPS):
        inputs.copy_(batches[step])
        run_step()  # culprit
        if step == STEPS - 1:
            torch.cuda.synchronize()
        steps.end_step()
    steps.report(total.item() / STEPS)


if __name__ == "__main__":
    main()
