"""Trains a small ResNet from a DataLoader with workers, and validates it after each epoch."""

import injector

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset
from torchvision.models.resnet import BasicBlock, ResNet
from torchvision.transforms import v2

BATCH = 128
EPOCHS = 4
CLASSES = 10

run = injector.Run("vision_training")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Images(Dataset[tuple[torch.Tensor, int]]):
    def __init__(self, count: int, transform: nn.Module) -> None:
        self.images = torch.randint(256, (count, 3, 40, 40), dtype=torch.uint8)
        self.labels = torch.randint(CLASSES, (count,)).tolist()
        self.transform = transform

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return self.transform(self.images[index]), self.labels[index]


def prepare(images: torch.Tensor) -> torch.Tensor:
    """Scales up on the GPU, so that the workers pass small batches through shared memory."""
    images = images.to(DEVICE, non_blocking=True) / 255
    return nn.functional.interpolate(images, size=208, mode="bilinear").contiguous(memory_format=torch.channels_last)


def train(model: nn.Module, loader: DataLoader, optimizer: torch.optim.Optimizer) -> float:
    model.train()
    total = 0.0
    for images, labels in loader:
        run.begin_step()
        rows = run.batch_size(BATCH)
        images, labels = prepare(images[:rows]), labels[:rows].to(DEVICE, non_blocking=True)
        optimizer.zero_grad()
        with torch.cuda.nvtx.range("forward"):
            loss = nn.functional.cross_entropy(model(images), labels)
        run.mid_step()
        with torch.cuda.nvtx.range("backward"):
            loss.backward()
        optimizer.step()
        total += loss.item()
        run.end_step()
    return total / len(loader)


@torch.no_grad()
def validate(model: nn.Module, loader: DataLoader) -> float:
    model.eval()
    correct = 0
    for images, labels in loader:
        correct += (model(prepare(images)).argmax(1) == labels.to(DEVICE)).sum().item()
    return correct / (len(loader) * BATCH)


def main() -> None:
    torch.manual_seed(0)
    augment = v2.Compose([v2.RandomCrop(32), v2.RandomHorizontalFlip()])
    training = DataLoader(Images(run.steps // EPOCHS * BATCH, augment), BATCH, shuffle=True, num_workers=4,
                          pin_memory=True)
    validation = DataLoader(Images(8 * BATCH, v2.CenterCrop(32)), BATCH, num_workers=2, pin_memory=True)
    model = ResNet(BasicBlock, [1, 1, 1, 1], num_classes=CLASSES).to(DEVICE, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

    for epoch in range(EPOCHS):
        with run.truth.phase("epoch"):
            loss = train(model, training, optimizer)
        with run.truth.phase("validation"):
            accuracy = validate(model, validation)
        print(f"epoch {epoch}: loss {loss:.3f}, accuracy {accuracy:.3f}")
    run.finish(); print(f"result: loss {loss!r}")  # noqa: E702 (recordings hold line numbers)


if __name__ == "__main__":
    main()
