"""For torchrun: each rank multiplies on the first GPU, and they add up their results over Gloo."""
import torch
import torch.distributed as job

job.init_process_group("gloo")
matrix = torch.full((256, 256), job.get_rank() + 1.0, device="cuda")
for _ in range(200):
    total = (matrix @ matrix)[0, 0].cpu()
job.all_reduce(total)
if job.get_rank() == 0:
    print(f"total={total.item()}")
job.destroy_process_group()
