"""A PyTorch loop that the host, the allocator or an odd matrix holds up."""
import gc
import io
import json
import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import torch
from torch.utils.data import DataLoader

from pair import parameter, run_scenario, timed

MEGABYTE = 1 << 20
RECORDS = [{"id": number} for number in range(120_000)]


def loop(extra=lambda step: None, steps=400):
    """A step takes about 1 ms on the GPU. `extra` comes first in each, and gets its number."""
    matrix = torch.full((2816, 2816), 1 / 2816, device="cuda")
    for _ in range(20):
        (matrix @ matrix).sum().item()
    for step in range(1, steps + 1):
        with timed():
            extra(step)
            total = (matrix @ matrix).sum().item()
    return total


def collections(fixed):
    if fixed:
        gc.freeze()
    return loop(lambda step: step % 50 == 0 and gc.collect())


def serialise():
    return len(json.dumps(RECORDS))


def work(fixed):
    with multiprocessing.Pool(1) as pool:
        return loop(lambda step: step % 60 == 0 and (pool.apply_async(serialise) if fixed else serialise()))


def gil(fixed):
    due = threading.Semaphore(0)

    def serve():
        while due.acquire():
            pool.apply(serialise) if fixed else serialise()
    with multiprocessing.Pool(1) as pool:
        threading.Thread(target=serve, daemon=True).start()
        return loop(lambda step: step % 60 == 10 and due.release())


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
    return loop(lambda step: next(batches))


def checkpoint(fixed):
    weights = [torch.ones(MEGABYTE // 2, device="cuda") for _ in range(48)]
    pinned = [torch.empty_like(one, device="cpu", pin_memory=True) for one in weights]

    def save(step):
        if step % 100 == 50 and fixed:
            for copy, one in zip(pinned, weights):
                copy.copy_(one, non_blocking=True)
            torch.cuda.synchronize()
            pool.submit(torch.save, pinned, f"checkpoint-{step}.pt")
        elif step % 100 == 50:
            torch.save(weights, f"checkpoint-{step}.pt")
    torch.save(weights[:1], io.BytesIO())
    with ThreadPoolExecutor(1) as pool:
        return loop(save, 600)


def empty_cache(fixed):
    def extra(step):
        if step % 20 == 0 and not fixed:
            torch.cuda.empty_cache()
        return [torch.empty(256 * MEGABYTE, dtype=torch.uint8, device="cuda") for _ in range(8)]
    torch.zeros(1, device="cuda")
    extra(1)
    return loop(extra)


def growing(fixed):
    def extra(step):
        return [torch.empty((step // 25 + 1) * 24 * MEGABYTE, dtype=torch.uint8, device="cuda") for _ in range(16)]
    extra(400 if fixed else 0)
    return loop(extra)


def out_of_memory(_fixed):
    """A tensor keeps growing, so no cached block fits it, and there is room for only one such block."""
    torch.zeros(1, device="cuda")
    # The driver may still be taking back the memory of the program before.
    while torch.cuda.mem_get_info()[0] < torch.cuda.mem_get_info()[1] / 2:
        time.sleep(0.5)
    weights = torch.empty(torch.cuda.mem_get_info()[0] - 7800 * MEGABYTE, dtype=torch.uint8, device="cuda")

    def extra(step):
        return torch.empty((4000 + step // 25 * 32) * MEGABYTE, dtype=weights.dtype, device="cuda")
    return loop(extra)


def pageable(fixed):
    host = torch.ones(8 * MEGABYTE, pin_memory=fixed)
    device = torch.empty_like(host, device="cuda")
    return loop(lambda step: device.copy_(host, non_blocking=fixed), 100) + device[0].item()


def products(first, second, columns):
    for _ in range(10):
        (first @ second)[:, :columns].float().mean().item()
    for _ in range(100):
        with timed():
            total = (first @ second)[:, :columns].float().mean().item()
    return total


def odd_columns(fixed, columns):
    inputs = torch.ones(2048, 4096, device="cuda", dtype=torch.bfloat16)
    weights = torch.full((4096, columns), 1 / 4096, device="cuda", dtype=torch.bfloat16)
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
    block = torch.ones(4096 * 4096 + 1, device="cuda", dtype=torch.float16)
    inputs = block[1:].view(4096, 4096)
    return products(inputs.clone() if fixed else inputs, torch.full_like(inputs, 1 / 4096), 4096)


if __name__ == "__main__":
    run_scenario(collections, work, gil, loader, checkpoint, empty_cache, growing, out_of_memory, pageable, columns_1,
                 columns_2, columns_4, view)
