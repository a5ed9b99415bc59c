"""One rank of a scoring loop: pairs of ranks share a model, and all ranks agree on metrics after each batch.

The sizes are chosen so that a mismatch hangs. NCCL does not compare calls, and pairs whatever comes next; but with
small messages, a rank that expects more bytes than its peer sent waits for the rest for ever. So calls that can
meet by mistake differ in size, and all are small. Gloo never pairs calls of different kinds. It aborts when calls of
one kind differ in size, unless one is empty, so the mode `size` is for NCCL alone.
"""

import argparse
import os
from datetime import timedelta

import torch
import torch.distributed as dist

from measures import Steps, emit

MODES = ["healthy", "skip", "skip-in-pair", "kind", "size", "empty", "rank0-logging"]
ROWS, WIDTH, OUTPUTS, BINS = 8192, 2048, 8, 1024


def gather_buffers(tensor):
    return [torch.empty_like(tensor) for _ in range(dist.get_world_size())]


def score(batch, weights, pair, cached):
    first, second, head = weights
    partial = ((batch @ first).relu() @ second).relu() @ head
    if not cached:  # culprit: skips pair
        dist.all_reduce(partial, group=pair)  # victim: pair all-reduce
    return partial[:, 0].contiguous()


def sync_metrics(scores, threshold, oddity):
    """`oddity` names what is unusual about this rank's batch, which the other ranks cannot know."""
    labelled = 0 if oddity == "skip" else ROWS
    bins = {"size": BINS // 4, "empty": 0}.get(oddity, BINS)  # as if counted from the classes in the batch
    histogram = torch.histc(scores, bins=BINS, min=-4, max=4)[:bins]
    if oddity == "kind":
        # A nearly empty histogram is cheaper to send as its few entries.
        entries = histogram[:8]
        dist.all_gather(gather_buffers(entries), entries)  # culprit: other kind
    elif labelled:  # culprit: skips histogram
        dist.all_reduce(histogram)  # collective: histogram all-reduce

    samples = scores[:64]
    gathered = gather_buffers(samples)
    dist.all_gather(gathered, samples)  # collective: samples all-gather
    threshold.copy_(torch.stack(gathered).mean())
    dist.broadcast(threshold, src=0)  # collective: threshold broadcast


def log_predictions(scores):
    predictions = scores[:2048]
    gathered = gather_buffers(predictions)
    dist.all_gather(gathered, predictions)  # culprit: logging all-gather
    print("mean prediction", torch.stack(gathered).mean().item())  # culprit: logging reads


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=MODES)
    parser.add_argument("--backend", choices=["nccl", "gloo"], default="nccl")
    parser.add_argument("--culprit", type=int, default=1, help="rank0-logging ignores it")
    parser.add_argument("--steps", type=int, default=90)
    parser.add_argument("--trouble-step", type=int, default=60)
    args = parser.parse_args()
    if args.mode == "size" and args.backend == "gloo":
        parser.error("gloo aborts on this mismatch; use the mode `empty`")

    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    timeout = timedelta(hours=2)
    torch.set_num_threads(1)  # as torchrun does
    torch.cuda.set_device(0)
    dist.init_process_group(args.backend, init_method=os.environ["INIT_METHOD"], rank=rank, world_size=size,
                            timeout=timeout)
    # Every rank must make every group, even those that it is not in.
    pairs = [dist.new_group([first, first + 1], timeout=timeout) for first in range(0, size, 2)]
    pair = pairs[rank // 2]

    torch.manual_seed(rank // 2)
    batches = torch.randn(2, ROWS, WIDTH, device="cuda")
    torch.manual_seed(100 + rank % 2)
    weights = [torch.randn(WIDTH, columns, device="cuda") / WIDTH ** 0.5 for columns in (WIDTH, WIDTH, OUTPUTS)]
    threshold = torch.zeros(1, device="cuda")

    steps = Steps()
    accepted = 0
    for step in range(args.steps):
        due = step == args.trouble_step
        oddity = None
        if due and rank == args.culprit and args.mode not in ("healthy", "rank0-logging"):
            oddity = args.mode
            emit("trouble", rank, step=step, **steps.summary())

        steps.begin()
        scores = score(batches[step % 2], weights, pair, cached=oddity == "skip-in-pair")
        sync_metrics(scores, threshold, oddity)
        accepted += (scores > threshold).sum().item()  # victim: reads count
        steps.end()

        if due and args.mode == "rank0-logging":
            if rank == 0:
                emit("trouble", rank, step=step, **steps.summary())
                log_predictions(scores)
    emit("done", rank, accepted=accepted, **steps.summary())
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
