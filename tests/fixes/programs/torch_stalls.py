"""A PyTorch loop that the host, the allocator or an odd matrix holds up."""
import gc
import io
import json
import multiprocessing
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor, wait

import torch
from torch.utils.data import DataLoader

from pair import parameter, run_scenario, timed

MEGABYTE = 1 << 20
RECORDS = [{"id": number} for number in range(120_000)]


def loop(extra, steps=400, size=2816):
    """By default a step takes 1 ms on the GPU. `extra` gets its number first, and adds to the result."""
    matrix = torch.full((size, size), 1 / size, device="cuda")
    for _ in range(20):
        (matrix @ matrix).sum().item()
    total = 0
    for step in range(1, steps + 1):
        with timed():
            total += (extra(step) or 0) + (matrix @ matrix).sum().item()
    return total


class Cycle:
    def __init__(self):
        self.itself = self


def collections(fixed):
    freed = []

    def collect(step):
        if step % 50 == 0:
            weakref.finalize(Cycle(), freed.append, step)
            gc.collect()
    if fixed:
        gc.freeze()
    return loop(collect) + sum(freed)


def serialise():
    return len(json.dumps(RECORDS))


def work(fixed):
    lengths = []

    def export(step):
        if step % 60 == 0:
            lengths.append(pool.apply_async(serialise) if fixed else serialise())
    with multiprocessing.Pool(1) as pool:
        return loop(export) + sum(one.get() if fixed else one for one in lengths)


def gil(fixed):
    due = threading.Semaphore(0)

    def serve():
        return sum(due.acquire() and (pool.apply(serialise) if fixed else serialise()) for _ in range(7))
    with multiprocessing.Pool(1) as pool, ThreadPoolExecutor(1) as thread:
        lengths = thread.submit(serve)
        return loop(lambda step: step % 60 == 10 and due.release()) + lengths.result()


class Samples(torch.utils.data.Dataset):
    """Every 50th comes from slow storage, which is more than one worker can work ahead of."""

    def __len__(self):
        return 500

    def __getitem__(self, index):
        time.sleep(0.018 if index % 50 == 49 else 0)
        return index


def loader(fixed):
    batches = iter(DataLoader(Samples(), batch_size=None, num_workers=12 if fixed else 1))
    next(batches)
    return loop(lambda step: step * next(batches))


def checkpoint(fixed):
    weights = [torch.ones(MEGABYTE // 2, device="cuda") for _ in range(48)]
    pinned = [torch.empty_like(one, device="cpu", pin_memory=True) for one in weights]
    saves = []

    def save(step):
        weights[-1].add_(1)
        if step % 100 == 50 and fixed:
            wait(saves)
            for copy, one in zip(pinned, weights):
                copy.copy_(one, non_blocking=True)
            torch.cuda.synchronize()
            saves.append(pool.submit(torch.save, pinned, f"checkpoint-{step}.pt"))
        elif step % 100 == 50:
            torch.save(weights, f"checkpoint-{step}.pt")
    torch.save(weights[0].add_(1), io.BytesIO())
    with ThreadPoolExecutor(1) as pool:
        total = loop(save, 600)
    saved = (torch.load(f"checkpoint-{step}.pt", "cpu", mmap=True) for step in range(50, 600, 100))
    return total + sum(one[-1][-1].item() for one in saved)


def blocks(count, megabytes):
    return [torch.empty(megabytes * MEGABYTE, dtype=torch.uint8, device="cuda") for _ in range(count)]


def through(block, step):
    """Passes the step's number through the end of the block."""
    return block[-16:].fill_(step % 100)[0].item()


def empty_cache(fixed):
    def extra(step):
        if step % 20 == 0 and not fixed:
            torch.cuda.empty_cache()
        return through(blocks(8, 256)[-1], step)
    torch.zeros(1, device="cuda")
    extra(1)
    return loop(extra)


def growing(fixed):
    def extra(step):
        return through(blocks(16, (step // 25 + 1) * 24)[-1], step + 1)
    extra(400 if fixed else 0)
    return loop(extra, size=1024)  # With longer steps, the GPU's clock varies by more than the fix saves.


def out_of_memory(fixed):
    """A tensor keeps growing, so no cached block fits it, and there is room for only one such block."""
    torch.zeros(1, device="cuda")
    # The driver may still be taking back the memory of the program before.
    while torch.cuda.mem_get_info()[0] < torch.cuda.mem_get_info()[1] * 0.95:
        time.sleep(0.5)
    no_longer_needed = blocks(1, torch.cuda.mem_get_info()[0] // MEGABYTE - 7800)
    first = through(no_longer_needed[0], 7)
    if fixed:
        no_longer_needed.clear()
    return first + loop(lambda step: through(blocks(1, 4000 + step // 25 * 32)[0], step))


def pageable(fixed):
    host = torch.ones(8 * MEGABYTE, pin_memory=fixed)
    device = torch.empty_like(host, device="cuda")

    def upload(step):
        host[-1] = step
        return device.copy_(host, non_blocking=fixed)[-1].item()
    return loop(upload, 100)


def products(first, second, columns):
    """The result is the length of the last column, which padding or a wrong offset would change."""
    for _ in range(10):
        (first @ second)[:, columns - 1].float().norm().item()
    for _ in range(100):
        with timed():
            length = (first @ second)[:, columns - 1].float().norm().item()
    return length


def odd_columns(fixed, columns):
    torch.manual_seed(columns)
    inputs = torch.randn(2048, 4096, device="cuda", dtype=torch.bfloat16)
    weights = torch.randn(4096, columns, device="cuda", dtype=torch.bfloat16)
    if fixed:
        weights = torch.nn.functional.pad(weights, (0, -columns % int(parameter("elements"))))
    return products(inputs, weights, columns)


def columns_1(fixed):
    return odd_columns(fixed, 16385)


def columns_2(fixed):
    return odd_columns(fixed, 16386)


def columns_4(fixed):
    return odd_columns(fixed, 16388)


def view(fixed):
    torch.manual_seed(0)
    block = torch.randn(4096 * 4096 + 1, device="cuda", dtype=torch.float16)
    inputs = block[1:].view(4096, 4096)
    return products(inputs.clone() if fixed else inputs, torch.randn_like(inputs), 4096)


if __name__ == "__main__":
    run_scenario(collections, work, gil, loader, checkpoint, empty_cache, growing, out_of_memory, pageable, columns_1,
                 columns_2, columns_4, view)
