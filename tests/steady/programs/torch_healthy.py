"""Trains a wide classifier in bf16, on large batches that are already on the GPU."""
import torch
from torch import nn

import timing

WARM_UP, STEPS = 3, 100
BATCHES, BATCH, WIDTH, CLASSES = 4, 16384, 4096, 1024


def main():
    timing.is_fixed()  # There is nothing to fix.
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH), nn.GELU(),
                              nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, CLASSES))
    features = torch.randn(BATCHES, BATCH, WIDTH, device="cuda", dtype=torch.bfloat16)
    labels = torch.randint(CLASSES, (BATCHES, BATCH), device="cuda")
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-5, fused=True)
    total = torch.zeros((), device="cuda")

    def train(step):
        optimizer.zero_grad()
        with torch.autocast("cuda", dtype=torch.bfloat16):
            loss = nn.functional.cross_entropy(model(features[step % BATCHES]), labels[step % BATCHES])
        loss.backward()
        optimizer.step()
        total.add_(loss.detach())

    for step in range(WARM_UP):
        train(step)
    torch.cuda.synchronize()

    steps = timing.Steps()
    for step in range(STEPS):
        train(step)
        if step == STEPS - 1:
            torch.cuda.synchronize()
        steps.end_step()
    steps.report(total.item() / (WARM_UP + STEPS))


if __name__ == "__main__":
    main()
