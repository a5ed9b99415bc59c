"""Answers requests with 800 MB of weights read from PATH. `big_weights.py PATH make` writes that file."""

import phases

import sys

import torch
from torch import nn

LAYERS = 48
WIDTH = 2048
REQUESTS = 30


def build(device: str) -> nn.Module:
    layers: list[nn.Module] = []
    for _ in range(LAYERS):
        layers += [nn.Linear(WIDTH, WIDTH, device=device), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


def make(path: str) -> None:
    weights = build("cpu").state_dict()
    for name, values in weights.items():
        if name.endswith("weight"):
            values *= 6 ** 0.5  # at the default scale, the input would fade out long before the last layer
    torch.save(weights, path)


@torch.no_grad()
def serve(path: str) -> None:
    model = build("meta").eval()  # no time is spent on weights that the file replaces
    with phases.timed("read"):
        weights = torch.load(path)
    model.load_state_dict(weights, assign=True)

    with phases.timed("cuda_init"):
        torch.cuda.init()
        torch.cuda.synchronize()
    with phases.timed("upload"):
        model.cuda()
        torch.cuda.synchronize()

    for _ in range(REQUESTS):
        features = torch.randn(8, WIDTH)
        with phases.timed("first_step"):
            output = model(features.cuda()).cpu()
        phases.answered(output.numpy().tobytes())
    phases.report()


def main() -> None:
    phases.imported()
    torch.manual_seed(0)
    match sys.argv[1:]:
        case [path]:
            serve(path)
        case [path, "make"]:
            make(path)
        case _:
            sys.exit("usage: big_weights.py PATH [make]")


if __name__ == "__main__":
    main()
