"""Trains a twelve-layer transformer with a jitted JAX step."""

import phases

import os

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# Autotuning chooses among kernels by timing them, and they round differently.
os.environ.setdefault("XLA_FLAGS", "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false")

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
import numpy as np  # noqa: E402

BATCH, LENGTH, WIDTH, HEADS = 8, 128, 256, 4
LAYERS = 12
STEPS = 30
SHAPES = {"project": (WIDTH, 3 * WIDTH), "merge": (WIDTH, WIDTH), "up": (WIDTH, 4 * WIDTH), "down": (4 * WIDTH, WIDTH)}

Layer = dict[str, jax.Array]


def block(layer: Layer, x: jax.Array) -> jax.Array:
    projected = (jax.nn.standardize(x) @ layer["project"]).reshape(BATCH, LENGTH, 3 * HEADS, -1)
    query, key, value = jnp.split(projected, 3, axis=2)
    attention = jax.nn.softmax(jnp.einsum("bqhd,bkhd->bhqk", query, key) / (WIDTH // HEADS) ** 0.5)
    x = x + jnp.einsum("bhqk,bkhd->bqhd", attention, value).reshape(x.shape) @ layer["merge"]
    return x + jax.nn.gelu(jax.nn.standardize(x) @ layer["up"]) @ layer["down"]


def squared_error(layers: list[Layer], x: jax.Array, targets: jax.Array) -> jax.Array:
    for layer in layers:
        x = block(layer, x)
    return jnp.mean((x - targets) ** 2)


@jax.jit
def train_step(layers: list[Layer], x: jax.Array, targets: jax.Array) -> tuple[list[Layer], jax.Array]:
    loss, gradients = jax.value_and_grad(squared_error)(layers, x, targets)
    return jax.tree.map(lambda weight, gradient: weight - 0.01 * gradient, layers, gradients), loss


def main() -> None:
    phases.imported()
    rng = np.random.default_rng(0)
    weights = [{name: 0.02 * rng.standard_normal(shape, dtype=np.float32) for name, shape in SHAPES.items()}
               for _ in range(LAYERS)]

    with phases.timed("cuda_init"):
        jax.devices("gpu")  # fails where JAX would fall back to the CPU
    with phases.timed("upload"):
        layers = jax.block_until_ready(jax.device_put(weights))

    for _ in range(STEPS):
        x, targets = rng.standard_normal((2, BATCH, LENGTH, WIDTH), dtype=np.float32)
        with phases.timed("first_step"):
            layers, loss = train_step(layers, x, targets)
            output = np.asarray(loss)
        phases.answered(output.tobytes())
    phases.report()


if __name__ == "__main__":
    main()
