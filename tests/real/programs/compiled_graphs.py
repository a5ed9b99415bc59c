"""Samples from a flow model by Euler's method, under torch.compile with CUDA graphs."""

import injector

import torch
from torch import nn

BATCH = 8192
WIDTH = 1024
ITERATIONS = 8

run = injector.Run("compiled_graphs")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Flow(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.velocity = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.SiLU(), nn.Linear(4 * WIDTH, 4 * WIDTH),
                                      nn.SiLU(), nn.Linear(4 * WIDTH, WIDTH))

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        return samples + self.velocity(samples) / ITERATIONS


@torch.no_grad()
def main() -> None:
    torch.manual_seed(0)
    model = torch.compile(Flow().to(DEVICE, torch.bfloat16).eval(), mode="reduce-overhead", dynamic=True)

    spread = 0.0
    for _ in range(run.steps):
        run.begin_step()
        samples = torch.randn(run.batch_size(BATCH), WIDTH, device=DEVICE, dtype=torch.bfloat16)
        for iteration in range(ITERATIONS):
            torch.compiler.cudagraph_mark_step_begin()
            samples = model(samples).clone()  # the next replay overwrites the graph's output
            if iteration == ITERATIONS // 2:
                run.mid_step()
        spread += samples.std().item()
        run.end_step()
    print(f"result: mean spread {spread / run.steps!r}")
    run.finish()


if __name__ == "__main__":
    main()
