"""Scores batches of texts, which a WordPiece tokeniser written in Python turns into numbers."""
import random
import string

import torch
from torch import nn

import timing

WARM_UP, STEPS = 3, 75
BATCH, WORDS, LENGTH, WIDTH = 64, 32, 128, 1024


def tokenise(texts, vocabulary):
    rows = []
    for text in texts:  # culprit
        row = []
        for word in text.lower().split():  # culprit
            while word:  # culprit
                end = len(word)  # culprit
                while word[:end] not in vocabulary:  # culprit
                    end -= 1  # culprit
                row.append(vocabulary[word[:end]])  # culprit
                word = word[end:]  # culprit
        rows.append((row + [0] * LENGTH)[:LENGTH])  # culprit
    return torch.tensor(rows)  # culprit


def random_word(shortest, longest):
    return "".join(random.choices(string.ascii_lowercase, k=random.randint(shortest, longest)))


@torch.no_grad()
def main():
    fixed = timing.is_fixed()
    random.seed(0)
    torch.manual_seed(0)
    pieces = sorted({*string.ascii_lowercase, *(random_word(2, 4) for _ in range(8000))})
    vocabulary = {piece: number for number, piece in enumerate(pieces, start=1)}
    words = [random_word(6, 16) for _ in range(2000)]
    batches = [[" ".join(random.choices(words, k=WORDS)) for _ in range(BATCH)] for _ in range(STEPS)]
    with torch.device("cuda"):
        model = nn.Sequential(nn.Embedding(len(pieces) + 1, WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(),
                              nn.Linear(4 * WIDTH, WIDTH)).eval()
    prepared = [tokenise(texts, vocabulary) for texts in batches] if fixed else None

    def score(step):
        tokens = prepared[step] if fixed else tokenise(batches[step], vocabulary)  # culprit
        return model(tokens.cuda(non_blocking=True)).mean(dim=1).norm(dim=1).mean().item()

    for step in range(WARM_UP):
        score(step)

    total = 0.0
    steps = timing.Steps()
    for step in range(STEPS):
        total += score(step)
        steps.end_step()
    steps.report(total / STEPS)


if __name__ == "__main__":
    main()
