"""Trains a classifier with Flax NNX and Optax, on batches from the host, and evaluates it now and then."""

import injector

import flax
import jax
import numpy as np
import optax

if flax.__version__ == "0.12.9":
    # It derives classes, unused here, from one that JAX 0.11.2 has removed.
    from jax.experimental import hijax
    from jax.extend.core import Primitive
    vars(hijax).setdefault("HiPrimitive", Primitive)

from flax import nnx

BATCH = 4096
FEATURES = 1024
HIDDEN = 4096
CLASSES = 16
STORED_BATCHES = 8
EVALUATE_EVERY = 125

run = injector.Run("flax_training")


class Classifier(nnx.Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        self.first = nnx.Linear(FEATURES, HIDDEN, rngs=rngs)
        self.second = nnx.Linear(HIDDEN, HIDDEN, rngs=rngs)
        self.last = nnx.Linear(HIDDEN, CLASSES, rngs=rngs)

    def __call__(self, features: jax.Array) -> jax.Array:
        return self.last(nnx.relu(self.second(nnx.relu(self.first(features)))))


def cross_entropy(model: Classifier, features: jax.Array, labels: jax.Array) -> jax.Array:
    return optax.softmax_cross_entropy_with_integer_labels(model(features), labels).mean()


@nnx.jit
def train_step(model: Classifier, optimizer: nnx.Optimizer, features: jax.Array, labels: jax.Array) -> jax.Array:
    loss, gradients = nnx.value_and_grad(cross_entropy)(model, features, labels)
    optimizer.update(model, gradients)
    return loss


@nnx.jit
def evaluate(model: Classifier, features: jax.Array, labels: jax.Array) -> jax.Array:
    return cross_entropy(model, features, labels)


def main() -> None:
    rng = np.random.default_rng(0)
    features = rng.standard_normal((STORED_BATCHES + 1, BATCH, FEATURES), dtype=np.float32)
    labels = rng.integers(CLASSES, size=(STORED_BATCHES + 1, BATCH), dtype=np.int32)
    model = Classifier(nnx.Rngs(0))
    optimizer = nnx.Optimizer(model, optax.sgd(0.01, momentum=0.9), wrt=nnx.Param)

    losses = []
    for step in range(run.steps):
        run.begin_step()
        index, rows = step % STORED_BATCHES, run.batch_size(BATCH)
        batch = jax.device_put((features[index, :rows], labels[index, :rows]))
        run.mid_step()
        losses.append(float(train_step(model, optimizer, *batch)))
        run.end_step()
        if step % EVALUATE_EVERY == 0:
            with run.truth.phase("validation"):
                held_out = float(evaluate(model, *jax.device_put((features[-1], labels[-1]))))
            print(f"step {step}: loss {losses[-1]:.3f}, held out {held_out:.3f}")
    run.finish(); print(f"result: summed loss {sum(losses)!r}")  # noqa: E702 (recordings hold line numbers)


if __name__ == "__main__":
    main()
