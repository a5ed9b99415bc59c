"""The tutorial's program: it trains a small network on images that it makes up."""
import numpy
import torch


class Images(torch.utils.data.Dataset[tuple[torch.Tensor, int]]):
    def __len__(self) -> int:
        return 6400

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        image = numpy.random.default_rng(index).standard_normal((3, 128, 128), dtype=numpy.float32)
        return torch.from_numpy(image), index % 10


model = torch.nn.Sequential(
    torch.nn.Conv2d(3, 128, 3), torch.nn.ReLU(), torch.nn.Conv2d(128, 256, 3), torch.nn.ReLU(),
    torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), torch.nn.Linear(256, 10)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
loader = torch.utils.data.DataLoader(Images(), batch_size=32, pin_memory=True, num_workers=0)

for images, labels in loader:
    optimizer.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(images.cuda()), labels.cuda())
    loss.backward()
    optimizer.step()
print(f"loss {loss.item():.3f}")
