"""Runs an autotuned gating kernel on batches whose number of tokens changes now and then."""
import torch
import triton
import triton.language as tl

import timing

WIDTH = 4096
TOKENS = [2304, 3072, 2560, 4096]
CONFIGS = [triton.Config({"BLOCK": block}, num_warps=warps) for block, warps in [(512, 2), (1024, 4), (4096, 8)]]


@triton.autotune(configs=CONFIGS, key=["tuned_for"])  # culprit
@triton.jit
def gate_kernel(gates, values, out, count, tuned_for, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < count
    gate = tl.load(gates + offsets, mask=inside, other=0.0)
    value = tl.load(values + offsets, mask=inside, other=0.0)
    tl.store(out + offsets, gate * tl.sigmoid(gate) * value, mask=inside)


def apply_gate(gates, values, out, fixed):
    tokens, count = gates.shape[0], gates.numel()
    tuned_for = triton.next_power_of_2(tokens) if fixed else tokens  # culprit
    gate_kernel[lambda meta: (triton.cdiv(count, meta["BLOCK"]),)](gates, values, out, count, tuned_for)  # culprit


def main():
    fixed = timing.is_fixed()
    torch.manual_seed(0)
    gates, values = torch.randn(2, max(TOKENS), WIDTH, device="cuda")
    out = torch.zeros_like(gates)

    steps = timing.Steps()
    for tokens in TOKENS:
        for _ in range(120):
            apply_gate(gates[:tokens], values[:tokens], out, fixed)  # culprit
            torch.cuda.synchronize()
            steps.end_step()
    steps.report(out.abs().mean().item())


if __name__ == "__main__":
    main()
