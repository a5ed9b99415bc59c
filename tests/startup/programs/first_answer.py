"""Classifies images one at a time with a ResNet-18."""

import phases

import torch
import torchvision

REQUESTS = 30


@torch.inference_mode()
def main() -> None:
    phases.imported()
    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    model = torchvision.models.resnet18(weights=None).eval()

    with phases.timed("cuda_init"):
        torch.cuda.init()
        torch.cuda.synchronize()
    with phases.timed("upload"):
        model.cuda()
        torch.cuda.synchronize()

    for _ in range(REQUESTS):
        image = torch.rand(1, 3, 224, 224)
        with phases.timed("first_step"):
            scores = model(image.cuda()).cpu()
        phases.answered(scores.numpy().tobytes())
    phases.report()


if __name__ == "__main__":
    main()
