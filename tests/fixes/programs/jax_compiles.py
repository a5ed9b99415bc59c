"""JAX compiling in the timed path."""
import jax
import jax.numpy as jnp
import numpy as np

from pair import run_scenario, timed


def random_rows(count):
    return np.random.default_rng(count).random((count, 512), np.float32)


def score(values):
    return jnp.sum(jnp.tanh(values * 2))


def shapes(fixed):
    """Zeros add nothing to the score, so the padding needs no mask."""
    run = jax.jit(score)
    inputs = [jax.device_put(np.pad(random_rows(rows), ((0, 4096 - rows if fixed else 0), (0, 0))))
              for rows in range(512, 4097, 512)]
    for _ in range(20):
        run(inputs[0]).block_until_ready()
    scores = []
    for one in inputs:
        for _ in range(40):
            with timed():
                scores.append(run(one).block_until_ready())
    return sum(map(float, scores[::40]))


def closure(fixed):
    values = jax.device_put(random_rows(512))
    kept = jax.jit(score)
    kept(values).block_until_ready()
    for _ in range(40):
        with timed():
            total = (kept if fixed else jax.jit(lambda one: score(one)))(values).block_until_ready()
    return total


if __name__ == "__main__":
    run_scenario(shapes, closure)
