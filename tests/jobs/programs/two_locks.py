"""A trainer and an evaluator share the GPU. The evaluator's report takes their two locks in the other order."""

import copy
import itertools
import threading
import time

import torch
from torch import nn

from measures import Steps, emit

ROWS, WIDTH = 12288, 2048
REPORT_STEP = 100

weights_lock = threading.Lock()
history_lock = threading.Lock()
losses = []
scores = []


def report(model, replica, held_out):
    with history_lock:
        scores.append(sum(replica(held_out).square().mean().item() for _ in range(20)) / 20)
        with weights_lock:  # culprit: evaluator wants weights
            replica.load_state_dict(model.state_dict())


@torch.no_grad()
def evaluate(model, replica, steps):
    held_out = torch.randn(2048, WIDTH, device="cuda")
    while len(losses) < REPORT_STEP:
        with weights_lock:
            replica.load_state_dict(model.state_dict())
        score = replica(held_out).square().mean().item()
        with history_lock:
            scores.append(score)
        time.sleep(0.03)
    with history_lock:
        emit("trouble", step=len(losses), **steps.summary())
    while True:  # the first report nearly always meets the trainer; a later one does if not
        report(model, replica, held_out)


def main():
    model = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batches = torch.randn(2, ROWS, WIDTH, device="cuda")
    steps = Steps()
    threading.Thread(target=evaluate, args=(model, copy.deepcopy(model), steps), name="evaluator", daemon=True).start()

    for step in itertools.count():
        steps.begin()
        optimizer.zero_grad()
        loss = model(batches[step % 2]).square().mean()
        loss.backward()
        value = loss.item()
        with weights_lock:
            optimizer.step()
            with history_lock:  # culprit: trainer wants history
                losses.append(value)
                steps.end()


if __name__ == "__main__":
    main()
