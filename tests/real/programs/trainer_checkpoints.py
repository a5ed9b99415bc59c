"""Trains a small language model with the Trainer of transformers, which logs and saves checkpoints."""

import injector

import tempfile
from typing import Any

import torch
from transformers import AutoModelForCausalLM, GPT2Config, Trainer, TrainerCallback, TrainingArguments

VOCABULARY = 4096
LENGTH = 256
BATCH = 24

run = injector.Run("trainer_checkpoints")


class Hooks(TrainerCallback):
    is_logging = False  # The Trainer also logs once when it has finished.

    def on_step_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        run.begin_step()

    def on_pre_optimizer_step(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        run.mid_step()

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        run.end_step()
        if control.should_log:
            self.is_logging = True
            run.truth.begin_phase("logging")
        if control.should_save:
            run.truth.begin_phase("checkpoint")

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **kwargs: Any) -> None:
        if self.is_logging:
            self.is_logging = False
            run.truth.end_phase("logging")

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        run.truth.end_phase("checkpoint")


def main() -> None:
    torch.manual_seed(0)
    config = GPT2Config(vocab_size=VOCABULARY, n_positions=LENGTH, n_embd=768, n_layer=2, n_head=12,
                        activation_function="gelu_pytorch_tanh", bos_token_id=0, eos_token_id=0, use_cache=False)
    model = AutoModelForCausalLM.from_config(config)
    tokens = torch.randint(VOCABULARY, (run.steps * BATCH, LENGTH))
    dataset: Any = [{"input_ids": row, "labels": row} for row in tokens]

    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            output_dir=folder, per_device_train_batch_size=BATCH, max_steps=run.steps, learning_rate=1e-4,
            logging_steps=25, save_steps=60, save_total_limit=1, report_to="none", disable_tqdm=True)
        trainer = Trainer(model=model, args=arguments, train_dataset=dataset, callbacks=[Hooks()])
        loss = trainer.train().training_loss
    run.finish(); print(f"result: mean loss {loss!r}")  # noqa: E702 (recordings hold line numbers)


if __name__ == "__main__":
    main()
