"""Forks two workers that use the GPU, and then uses it too. The workers' lines end in `_0` and `_1`."""

import phases

import multiprocessing
import sys
from multiprocessing.connection import Connection

import torch

WORKERS = 2
SIDE = 128  # small enough that a result fits in a pipe before anyone reads it


def compute(seed: int) -> bytes:
    matrix = torch.randn(SIDE, SIDE, generator=torch.Generator().manual_seed(seed))
    with phases.timed("cuda_init"):
        torch.cuda.init()
        torch.cuda.synchronize()
    with phases.timed("first_step"):
        matrix = matrix.cuda()
        output = torch.tanh(matrix @ matrix).sum(dim=1).cpu().numpy().tobytes()
    phases.answered(output)
    return output


def work(index: int, results: Connection) -> None:
    results.send_bytes(compute(index))
    phases.report(f"_{index}")


def main() -> None:
    phases.imported()
    # A child cannot use CUDA if its parent has, so the workers come first.
    context = multiprocessing.get_context("fork")
    pipes = [context.Pipe(duplex=False) for _ in range(WORKERS)]
    workers = [context.Process(target=work, args=(index, sender)) for index, (_, sender) in enumerate(pipes)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    if any(worker.exitcode for worker in workers):
        sys.exit("a worker failed")

    compute(WORKERS)
    for receiver, _ in pipes:
        phases.answered(receiver.recv_bytes())
    phases.report()


if __name__ == "__main__":
    main()
