"""Classifies graphs of mixed sizes with PyTorch Geometric, in mini-batches."""

import injector

import random

import torch
from torch import nn
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GraphConv, global_mean_pool

BATCH = 192
EPOCHS = 7
FEATURES = 32
HIDDEN = 256
CLASSES = 6

run = injector.Run("graph_classification")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(GraphConv(width, HIDDEN) for width in (FEATURES, HIDDEN, HIDDEN))
        self.classifier = nn.Linear(HIDDEN, CLASSES)

    def forward(self, graphs: Data) -> torch.Tensor:
        x = graphs.x
        for convolution in self.convolutions:
            x = convolution(x, graphs.edge_index).relu()
        x = nn.functional.dropout(global_mean_pool(x, graphs.batch), p=0.5, training=self.training)
        return self.classifier(x)


def random_graph() -> Data:
    nodes = random.randint(20, 120)
    return Data(x=torch.randn(nodes, FEATURES), edge_index=torch.randint(nodes, (2, 4 * nodes)),
                y=torch.randint(CLASSES, (1,)))


def train(model: Network, loader: DataLoader, optimizer: torch.optim.Optimizer) -> float:
    model.train()
    total = 0.0
    for graphs in loader:
        run.begin_step()
        graphs = graphs.to(DEVICE)
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(graphs), graphs.y)
        loss.backward()
        run.mid_step()
        optimizer.step()
        total += loss.item()
        run.end_step()
    return total / len(loader)


@torch.no_grad()
def validate(model: Network, loader: DataLoader) -> float:
    model.eval()
    correct = 0
    for graphs in loader:
        graphs = graphs.to(DEVICE)
        correct += int((model(graphs).argmax(dim=1) == graphs.y).sum())
    return correct / (len(loader) * BATCH)


def main() -> None:
    random.seed(0)
    torch.manual_seed(0)
    training = DataLoader([random_graph() for _ in range(run.steps // EPOCHS * BATCH)], BATCH, shuffle=True)
    validation = DataLoader([random_graph() for _ in range(4 * BATCH)], BATCH)
    model = Network().to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)

    for epoch in range(EPOCHS):
        loss = train(model, training, optimizer)
        with run.truth.phase("validation"):
            accuracy = validate(model, validation)
        print(f"epoch {epoch}: loss {loss:.3f}, accuracy {accuracy:.3f}")
    run.finish(); print(f"result: loss {loss!r}")  # noqa: E702 (recordings hold line numbers)


if __name__ == "__main__":
    main()
