"""One rank of a text classifier under DistributedDataParallel.

Most of a step is tokenising on the host. Ranks share one GPU, so long kernels would hide a late rank: the others
would simply have the GPU to themselves meanwhile.
"""

import argparse
import ctypes
import io
import multiprocessing
import os
import queue
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
import zlib
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, Dataset

from measures import Steps, emit

MODES = ["healthy", "sleep-then-wait", "spin", "stuck-loader", "late-host", "late-input",
         "checkpoint", "compiler", "busy-child"]
BATCH, WORDS, VOCABULARY, WIDTH, CLASSES = 96, 512, 1024, 128, 16
SLEEPY_STEPS = (17, 26, 39, 44, 58, 71)
LATENESS = 0.25  # of a step without it, so a fifth of the step with it
PAUSE_SECONDS = 8
PR_SET_PDEATHSIG = 1
INDEXER = """
import hashlib, sys, time
deadline = time.monotonic() + float(sys.argv[1])
while time.monotonic() < deadline:
    hashlib.sha256(bytes(1 << 20)).digest()
"""


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.mixer = nn.Sequential(nn.Linear(WIDTH, 384), nn.ReLU(), nn.Linear(384, WIDTH))
        self.head = nn.Linear(WIDTH, CLASSES)

    def forward(self, tokens):
        return self.head(self.mixer(self.embedding(tokens)).mean(dim=1))


class Shards(Dataset):
    """Each item is a whole batch of documents."""

    def __init__(self, count, corrupt):
        words = [b"w%d" % number for number in range(5000)]
        self.documents = [b" ".join(random.choices(words, k=WORDS)) for _ in range(2 * BATCH)]
        self.count = count
        self.corrupt = corrupt
        self.latency = multiprocessing.RawValue("d", 0.0)  # shared, as a worker reads it

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        if self.latency.value:
            time.sleep(self.latency.value)  # culprit: slow storage
        if index == self.corrupt:
            # The worker still holds the writing end, so it never sees the end of the decoder's output.
            output, _ = os.pipe()
            os.read(output, 4096)  # culprit: worker blocks
        return random.sample(self.documents, BATCH)


def die_with_parent(_):
    # A stuck worker never notices that its rank was killed, and would outlive the test.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))


def tokenise(documents):
    return torch.tensor([[zlib.crc32(word) % VOCABULARY for word in document.split()] for document in documents])


def publish_rates(rates, schedule, steps):
    for step in range(steps):
        rates.put(schedule[step])  # a schedule that is too short kills this thread, and nobody is told


def draw_negative(positives):
    negative = random.randrange(CLASSES)
    while negative in positives:  # culprit: spins
        negative = random.randrange(CLASSES)  # culprit: retries
    return negative


def audit(documents, seconds):
    """Word statistics, which only one rank was asked to keep. Returns the time that they took."""
    began = time.perf_counter()
    while time.perf_counter() - began < seconds:  # culprit: audit loop
        len(set(random.choice(documents).split()))  # culprit: extra host work
    return time.perf_counter() - began


def save_checkpoint(model):
    state = io.BytesIO()
    torch.save({"model": model.module.state_dict(), "seen": torch.zeros(8 << 20)}, state)
    data = state.getvalue()
    pieces = 160
    size = len(data) // pieces + 1
    began = time.monotonic()
    with tempfile.TemporaryFile() as file:
        for piece in range(pieces):
            file.write(data[piece * size:(piece + 1) * size])  # pause: writes
            file.flush()
            # Throttled, as a network file system would be.
            time.sleep(max(0.0, began + PAUSE_SECONDS * (piece + 1) / pieces - time.monotonic()))  # pause: throttled


def build_extension():
    body = "float f%d(float *x, int n) { float s = 0; for (int i = 0; i < n; i++) s += x[i] * x[i + %d]; return s; }\n"
    deadline = time.monotonic() + PAUSE_SECONDS
    with tempfile.TemporaryDirectory() as folder:
        with open(os.path.join(folder, "ops.c"), "w") as file:
            file.writelines(body % (number, number) for number in range(200))
        while time.monotonic() < deadline:
            subprocess.run(["cc", "-O3", "-c", "ops.c"], cwd=folder, check=True)  # pause: compiler


def build_index():
    subprocess.run([sys.executable, "-c", INDEXER, str(PAUSE_SECONDS)], check=True)  # pause: busy child


def train(args, rank):
    mode = args.mode if rank == args.culprit else "healthy"
    network = Classifier().cuda()
    model = DistributedDataParallel(network, device_ids=[0])
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

    shards = Shards(args.steps, corrupt=args.trouble_step if mode == "stuck-loader" else None)
    batches = iter(DataLoader(shards, batch_size=None, num_workers=args.workers, worker_init_fn=die_with_parent))
    schedule = [0.01 * 0.99 ** step for step in range(args.trouble_step if mode == "sleep-then-wait" else args.steps)]
    rates = queue.Queue(maxsize=2)
    threading.Thread(target=publish_rates, args=(rates, schedule, args.steps), name="schedule", daemon=True).start()

    steps = Steps()
    slept_ms = []
    if mode in ("late-host", "late-input"):
        emit("trouble", rank, step=0)
    for step in range(args.steps):
        due = step == args.trouble_step
        if due and mode in ("sleep-then-wait", "spin", "stuck-loader"):
            emit("trouble", rank, step=step, slept_ms=slept_ms, **steps.summary())
        if mode == "late-input":
            # A worker reads during the step, so it only holds the rank up once it is slower than a whole step.
            shards.latency.value = steps.usual() * (1 + LATENESS if args.workers else LATENESS)

        steps.begin()
        documents = next(batches)  # culprit: next batch
        extra = time.perf_counter() - steps.began if mode == "late-input" else 0.0
        if mode == "late-host":
            extra = audit(documents, steps.usual() * LATENESS)  # culprit: calls audit
        if mode == "sleep-then-wait" and step in SLEEPY_STEPS:
            began = time.perf_counter()
            time.sleep(0.08)  # culprit: sleeps
            slept_ms.append(1e3 * (time.perf_counter() - began))
        optimizer.param_groups[0]["lr"] = rates.get()  # culprit: waits
        # A batch that holds every class leaves no negative to draw.
        negative = draw_negative(set(range(CLASSES if due and mode == "spin" else CLASSES // 2)))

        tokens = tokenise(documents).cuda()
        optimizer.zero_grad()
        logits = model(tokens)
        loss = nn.functional.cross_entropy(logits, tokens[:, 0] % (CLASSES // 2)) + logits[:, negative].sigmoid().mean()
        loss.backward()  # victim: all-reduce
        optimizer.step()
        last_loss = loss.item()  # victim: reads loss
        steps.end(extra)

        if due and mode in ("checkpoint", "compiler", "busy-child"):
            emit("pause", rank, step=step)
            if mode == "checkpoint":
                save_checkpoint(model)
            elif mode == "compiler":
                build_extension()
            else:
                build_index()
            emit("resume", rank, step=step)
        if due and args.mode == "checkpoint":
            dist.barrier(device_ids=[0] if args.backend == "nccl" else None)  # pause: barrier
    emit("done", rank, loss=last_loss, **steps.summary())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=MODES)
    parser.add_argument("--backend", choices=["nccl", "gloo"], default="nccl")
    parser.add_argument("--culprit", type=int, default=1)
    parser.add_argument("--workers", type=int, choices=[0, 1], default=1)
    parser.add_argument("--steps", type=int, default=120)
    parser.add_argument("--trouble-step", type=int, default=80)
    args = parser.parse_args()
    if args.mode == "stuck-loader" and not args.workers:
        parser.error("stuck-loader needs a worker")

    rank = int(os.environ["RANK"])
    random.seed(rank)
    torch.set_num_threads(1)  # as torchrun does
    torch.set_float32_matmul_precision("high")
    torch.cuda.set_device(0)
    dist.init_process_group(args.backend, init_method=os.environ["INIT_METHOD"], rank=rank,
                            world_size=int(os.environ["WORLD_SIZE"]), timeout=timedelta(hours=2))
    train(args, rank)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
