"""Answers requests of one shape with a small transformer under torch.compile."""

import phases

import os

# Otherwise Inductor chooses among reduction kernels by timing them, and they round differently.
os.environ.setdefault("TORCHINDUCTOR_DETERMINISTIC", "1")

import torch  # noqa: E402
from torch import nn  # noqa: E402

BATCH = 4
LENGTH = 128
WIDTH = 256
HEADS = 4
LAYERS = 4
REQUESTS = 30


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.feed_forward = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(),
                                          nn.Linear(4 * WIDTH, WIDTH))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        query, key, value = self.project(x).view(BATCH, LENGTH, 3, HEADS, -1).permute(2, 0, 3, 1, 4).unbind(0)
        attended = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.merge(attended.transpose(1, 2).reshape(BATCH, LENGTH, WIDTH))
        return x + self.feed_forward(x)


@torch.no_grad()
def main() -> None:
    phases.imported()
    torch.manual_seed(0)
    model = nn.Sequential(*(Block() for _ in range(LAYERS)), nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 64)).eval()

    with phases.timed("cuda_init"):
        torch.cuda.init()
        torch.cuda.synchronize()
    with phases.timed("upload"):
        model.cuda()
        torch.cuda.synchronize()
    compiled = torch.compile(model)

    for _ in range(REQUESTS):
        features = torch.randn(BATCH, LENGTH, WIDTH)
        with phases.timed("first_step"):
            output = compiled(features.cuda()).cpu()
        phases.answered(output.numpy().tobytes())
    phases.report()


if __name__ == "__main__":
    main()
