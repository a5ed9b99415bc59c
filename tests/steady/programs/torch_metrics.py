"""Trains a classifier, and keeps running totals of five metrics and of ten gradient norms."""
from collections import defaultdict

import torch
from torch import nn

import timing

WARM_UP, STEPS = 5, 300
BATCHES, BATCH, FEATURES, WIDTH, CLASSES = 8, 2048, 512, 1536, 16


@torch.no_grad()
def measure(logits, labels, loss):
    probabilities = logits.softmax(dim=1)
    return {
        "loss": loss.detach(),
        "accuracy": (logits.argmax(dim=1) == labels).float().mean(),
        "confidence": probabilities.amax(dim=1).mean(),
        "entropy": torch.special.entr(probabilities).sum(dim=1).mean(),
        "logit size": logits.abs().mean(),
    }


def main():
    fixed = timing.is_fixed()
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = nn.Sequential(nn.Linear(FEATURES, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH), nn.GELU(),
                              nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH), nn.GELU(),
                              nn.Linear(WIDTH, CLASSES))
    features = torch.randn(BATCHES, BATCH, FEATURES, device="cuda")
    classes = features[:, :, :CLASSES].argmax(dim=2)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    totals = defaultdict(float)

    def train(step):
        inputs, labels = features[step % BATCHES], classes[step % BATCHES]
        optimizer.zero_grad()
        logits = model(inputs)
        loss = nn.functional.cross_entropy(logits, labels)
        for name, value in measure(logits, labels, loss).items():
            totals[name] += value if fixed else value.item()  # culprit
        loss.backward()
        for name, parameter in model.named_parameters():
            norm = parameter.grad.norm()
            totals[name] += norm if fixed else norm.item()  # culprit
        optimizer.step()

    for step in range(WARM_UP):
        train(step)
    torch.cuda.synchronize()

    steps = timing.Steps()
    for step in range(STEPS):
        train(step)
        if step == STEPS - 1:
            torch.cuda.synchronize()
        steps.end_step()
    steps.report(float(sum(totals.values())) / (WARM_UP + STEPS))


if __name__ == "__main__":
    main()
