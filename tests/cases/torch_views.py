"""PyTorch and Triton on misaligned views and odd sizes: torch_views.py view|columns|add|triton [MULTIPLE]

With MULTIPLE, the offset or the size is rounded up to that many elements.
"""
import inspect
import statistics
import sys

import torch
import triton
import triton.language as tl


def round_up(number):
    multiple = int(sys.argv[2]) if len(sys.argv) > 2 else 1
    return -(-number // multiple) * multiple


def view(count, offset):
    return torch.ones(count + 256, device="cuda", dtype=torch.half)[offset:offset + count]


def median_ms(work):
    """Of the device's time: the first run keeps it busy while the second is launched."""
    times = []
    for _ in range(10):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        work()
        start.record()
        work()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end))
    return statistics.median(times)


def compare(aligned, odd):
    print(f"aligned_ms={median_ms(aligned)}\nodd_ms={median_ms(odd)}\nline={inspect.getsourcelines(odd)[1]}")


def matmul_on_view():
    left, right, shifted = (view(4096 * 4096, offset).view(4096, 4096) for offset in (0, 0, round_up(1)))
    compare(lambda: left @ right,
            lambda: shifted @ right)


def matmul_with_odd_columns():
    hidden, even, odd = (torch.ones(rows, 1024, device="cuda", dtype=torch.bfloat16)
                         for rows in (2048, 248_320, round_up(248_077)))
    compare(lambda: hidden @ even.T,
            lambda: hidden @ odd.T)


def add():
    values, more, shifted = (view(1 << 27, offset) for offset in (0, 0, round_up(1)))
    compare(lambda: values.add_(more),
            lambda: shifted.add_(more))


@triton.jit
def add_one(values, out, block: tl.constexpr):
    index = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(out + index, tl.load(values + index) + 1)


def add_with_triton():
    values, out, shifted, shifted_out = (view(1 << 27, offset) for offset in (0, 0, round_up(1), round_up(1)))
    compare(lambda: add_one[(1 << 17,)](values, out, 1024),
            lambda: add_one[(1 << 17,)](shifted, shifted_out, 1024))


{"view": matmul_on_view, "columns": matmul_with_odd_columns, "add": add, "triton": add_with_triton}[sys.argv[1]]()
