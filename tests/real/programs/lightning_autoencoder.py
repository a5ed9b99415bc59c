"""Trains an autoencoder with Lightning, with a CSV log and validation after each epoch."""

import injector

import tempfile
from typing import Any

import lightning as L
import torch
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

BATCH = 512
EPOCHS = 4
PIXELS = 28 * 28

run = injector.Run("lightning_autoencoder")


class Autoencoder(L.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(PIXELS, 4096), nn.ReLU(), nn.Linear(4096, 64))
        self.decoder = nn.Sequential(nn.Linear(64, 4096), nn.ReLU(), nn.Linear(4096, PIXELS))

    def loss(self, batch: list[torch.Tensor]) -> torch.Tensor:
        pixels = batch[0].flatten(1)
        return nn.functional.mse_loss(self.decoder(self.encoder(pixels)), pixels)

    def training_step(self, batch: list[torch.Tensor], batch_idx: int) -> torch.Tensor:
        loss = self.loss(batch)
        self.log("train_loss", loss)
        return loss

    def validation_step(self, batch: list[torch.Tensor], batch_idx: int) -> None:
        self.log("val_loss", self.loss(batch))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), lr=1e-3)


class Hooks(L.Callback):
    def on_train_batch_start(self, *args: Any, **kwargs: Any) -> None:
        run.begin_step()

    def on_before_backward(self, *args: Any, **kwargs: Any) -> None:
        run.mid_step()

    def on_train_batch_end(self, *args: Any, **kwargs: Any) -> None:
        run.end_step()

    def on_validation_start(self, *args: Any, **kwargs: Any) -> None:
        run.truth.begin_phase("validation")

    def on_validation_end(self, *args: Any, **kwargs: Any) -> None:
        run.truth.end_phase("validation")


def main() -> None:
    L.seed_everything(0)
    training = DataLoader(TensorDataset(torch.rand(run.steps // EPOCHS * BATCH, 1, 28, 28)), BATCH, shuffle=True)
    validation = DataLoader(TensorDataset(torch.rand(10 * BATCH, 1, 28, 28)), BATCH)
    with tempfile.TemporaryDirectory() as folder:
        # Naming the environment keeps Lightning from starting MPI where mpi4py is installed.
        trainer = L.Trainer(max_epochs=EPOCHS, devices=1, logger=CSVLogger(folder), callbacks=[Hooks()],
                            plugins=[LightningEnvironment()], enable_checkpointing=False, enable_progress_bar=False,
                            enable_model_summary=False)
        trainer.fit(Autoencoder(), training, validation)
    run.finish(); print(f"result: validation loss {trainer.callback_metrics['val_loss'].item()!r}")  # noqa: E702


if __name__ == "__main__":
    main()
