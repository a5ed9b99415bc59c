"""PyTorch and Triton starting, compiling and tuning in the timed path."""
import importlib

import torch
import triton
import triton.language as tl
from torch.nn import functional

from pair import parameter, run_scenario, timed


def loop(work, inputs):
    """Warms up on the first input, and then times a step for each."""
    for _ in range(20):
        work(inputs[0]).sum().item()
    total = 0
    for one in inputs:
        with timed():
            total += work(one).sum().item()
    return total


def random(*shape, dtype=torch.float32):
    """Made on the host, so that it loads no kernel."""
    return torch.rand(shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype).cuda()


def in_turn(values, each=40):
    return [value for value in values for _ in range(each)]


def start(fixed):
    if fixed:
        torch.zeros(1, device="cuda")
    with timed():
        values = torch.zeros(1024, device="cuda")
        torch.cuda.synchronize()
    return loop(torch.cos, [values + random(1024)] * 50)


def first_product(fixed):
    values = random(256, 256)
    if fixed:
        torch.zeros_like(values) @ torch.zeros_like(values)
    return loop(lambda step: values @ values if step == 60 else values + 1, range(100))


def late_import(fixed):
    def smooth(step):
        return values + (importlib.import_module("scipy.signal").windows.hann(8)[2] if step == 60 else 1)
    if fixed:
        importlib.import_module("scipy.signal")
    values = random(1024)
    return loop(smooth, range(100))


@triton.jit
def add_constant(values, out, amount: tl.constexpr):
    offsets = tl.arange(0, 1024)
    tl.store(out + offsets, tl.load(values + offsets) + amount)


@triton.jit(do_not_specialize=["amount"])
def add_argument(values, out, amount):
    offsets = tl.arange(0, 1024)
    tl.store(out + offsets, tl.load(values + offsets) + amount)


def adder(kernel):
    values, out = random(2, 1024)
    values.sum().item()

    def add(amount):
        kernel[(1,)](values, out, amount)
        return out
    return add


def constexpr(fixed):
    return loop(adder(add_argument if fixed else add_constant), in_turn(range(2, 10)))


def first_triton(_fixed):
    add = adder(add_constant)
    with timed():
        add(2).sum().item()
    return loop(add, [2] * 50)


def activation(values):
    return torch.relu(values * 2 + 1)


def compiled(fixed):
    inputs = [random(rows, 256) for rows in (64, 96)]
    if fixed:
        torch._dynamo.mark_dynamic(inputs[0], 0)
    return loop(torch.compile(activation), in_turn(inputs))


def graphs_per_shape(fixed):
    inputs = [random(rows, 256) for rows in range(64, 160, 8)]
    run = torch.compile(activation, mode="reduce-overhead", dynamic=True)
    for one in inputs if fixed else ():
        for _ in range({"once": 1, "three times": 3}[parameter("times")]):
            run(torch.zeros_like(one)).sum().item()
    return loop(run, in_turn(inputs, 20))


def benchmark(fixed):
    torch.backends.cudnn.benchmark = not fixed
    weights = random(64, 64, 3, 3)
    inputs = [random(8, 64, 64, width) for width in range(64, 128, 8)]
    return loop(lambda images: functional.conv2d(images, weights), in_turn(inputs))


def attention(fixed):
    torch.backends.cuda.enable_cudnn_sdp(not fixed)
    inputs = [random(1, 8, length, 64, dtype=torch.float16) for length in range(64, 200, 24)]
    return loop(lambda one: functional.scaled_dot_product_attention(one, one, one).float(), in_turn(inputs))


if __name__ == "__main__":
    run_scenario(start, first_product, late_import, constexpr, first_triton, compiled, graphs_per_shape, benchmark,
                 attention)
