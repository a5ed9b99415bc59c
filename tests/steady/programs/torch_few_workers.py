"""Trains a pitch classifier on spectrograms, which a DataLoader's workers compute from noisy tones."""
import os

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

import timing

WARM_UP, STEPS = 16, 72  # The warm-up uses up what the workers have prefetched.
BATCH, CLASSES = 32, 10
FRAMES, WINDOW, HOP, BANDS = 128, 512, 128, 64


class Tones(Dataset):
    def __len__(self):
        return (WARM_UP + STEPS) * BATCH

    def __getitem__(self, index):
        rng = np.random.default_rng(index)
        label = index % CLASSES
        times = np.arange((FRAMES - 1) * HOP + WINDOW)
        audio = np.sin(0.25 * (label + 1) * times) + rng.standard_normal(len(times))
        frames = np.lib.stride_tricks.sliding_window_view(audio, WINDOW)[::HOP]
        spectra = np.abs(np.fft.rfft(frames * np.hanning(WINDOW)))[:, 1:]
        bands = np.log1p(spectra).reshape(FRAMES, BANDS, -1).mean(axis=2)
        return torch.from_numpy((bands - bands.mean()).astype(np.float32)), label


def main():
    workers = int(os.environ.get("FIX_workers", 7)) if timing.is_fixed() else 2
    torch.manual_seed(0)
    loader = DataLoader(Tones(), batch_size=BATCH, num_workers=workers, pin_memory=True)  # culprit
    with torch.device("cuda"):
        model = nn.Sequential(nn.Linear(BANDS, 2048), nn.GELU(), nn.Linear(2048, 2048), nn.GELU(),
                              nn.Linear(2048, 2048), nn.GELU(), nn.Linear(2048, CLASSES))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

    losses = []
    for spectrograms, labels in loader:  # culprit
        logits = model(spectrograms.cuda(non_blocking=True)).mean(dim=1)
        loss = nn.functional.cross_entropy(logits, labels.cuda(non_blocking=True))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        if len(losses) == WARM_UP:
            steps = timing.Steps()
        elif len(losses) > WARM_UP:
            steps.end_step()
    steps.report(sum(losses) / len(losses))


if __name__ == "__main__":
    main()
