"""Launches one XLA kernel a known number of times."""
import jax
import numpy

add_one = jax.jit(lambda values: values + 1)
values = jax.device_put(numpy.zeros(4096, dtype=numpy.float32), jax.devices("gpu")[0])
for _ in range(300):
    values = add_one(values).block_until_ready()
values = numpy.asarray(values)
print(f"result={values.sum()}")
print(f"kernels={values[0]}")
