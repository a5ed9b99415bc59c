"""Chooses its GPU, from CHOSEN_GPU, after it has imported torch."""

import phases

import os

import torch


def compute() -> bytes:
    matrix = torch.randn(256, 256)
    with phases.timed("cuda_init"):
        torch.cuda.init()
        torch.cuda.synchronize()
    with phases.timed("first_step"):
        matrix = matrix.cuda()
        output = torch.tanh(matrix @ matrix).sum(dim=1).cpu()
    return output.numpy().tobytes()


def main() -> None:
    phases.imported()
    # This is in time, since the driver reads the variable only when it is initialised.
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CHOSEN_GPU", "0")
    available = torch.cuda.is_available()
    print(f"available={available}")

    torch.manual_seed(0)
    phases.answered(compute() if available else b"")
    phases.report()


if __name__ == "__main__":
    main()
