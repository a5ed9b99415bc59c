"""Launches one Triton kernel, and no other, a known number of times."""
import torch
import triton
import triton.language as tl


@triton.jit
def add_one(values, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(values + offsets, tl.load(values + offsets) + 1)


values = torch.zeros(4096).cuda()
for _ in range(300):
    add_one[(16,)](values, BLOCK=256)
    torch.cuda.synchronize()
values = values.cpu()
print(f"result={values.sum().item()}")
print(f"kernels={values[0].item()}")
