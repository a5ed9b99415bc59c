"""Trains a small PyTorch model. With --count, PyTorch's own profiler counts the kernels."""
import contextlib
import sys

import torch

counting = "--count" in sys.argv
activities = [torch.profiler.ProfilerActivity.CUDA]
with torch.profiler.profile(activities=activities) if counting else contextlib.nullcontext() as profile:
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 10)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(200):
        inputs = torch.randn(64, 256).cuda()
        targets = torch.randn(64, 10).cuda()
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(model(inputs), targets)
        loss.backward()
        optimizer.step()
        result = loss.item()

print(f"result={result!r}")
print("steps=200")
if counting:
    on_device = [event.name for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    print(f"kernels={sum(not name.startswith(('Memcpy', 'Memset')) for name in on_device)}")
