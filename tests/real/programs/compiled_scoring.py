"""Classifies batches of stored features with a fixed projection and a head under torch.compile, without graphs."""

import injector

import torch
from torch import nn

BATCH = 32768
WIDTH = 4096
STORED_BATCHES = 3

run = injector.Run("compiled_scoring")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@torch.no_grad()
def main() -> None:
    torch.manual_seed(0)
    projection = nn.Linear(WIDTH, WIDTH, bias=False, device=DEVICE, dtype=torch.bfloat16)
    layers: list[nn.Module] = []
    for _ in range(3):
        layers += [nn.Linear(WIDTH, WIDTH, device=DEVICE), nn.GELU()]
    model = nn.Sequential(*layers, nn.Linear(WIDTH, 64, device=DEVICE)).to(torch.bfloat16).eval()
    head = torch.compile(model, dynamic=False)
    store = torch.randn(STORED_BATCHES * BATCH * WIDTH + injector.SLACK, device=DEVICE, dtype=torch.bfloat16)

    classified = 0
    for step in range(run.steps):
        run.begin_step()
        rows = run.batch_size(BATCH)
        features = run.view(store, step % STORED_BATCHES * BATCH * WIDTH, rows * WIDTH).view(rows, WIDTH)
        projected = projection(features)
        run.mid_step()
        classes = head(projected).argmax(dim=1).cpu()
        classified += len(classes)
        run.end_step()
    print(f"result: classified {classified} rows, hash of the last classes {hash(tuple(classes.tolist()))}")
    run.finish()


if __name__ == "__main__":
    main()
