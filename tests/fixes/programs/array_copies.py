"""CuPy and Numba allocating and copying in the timed path."""
import cupy
import cupyx
import numpy as np

from pair import run_scenario, timed

# numba-cuda 0.30 refers to this alias, which NumPy 2.5 has removed.
vars(np).setdefault("row_stack", np.vstack)

from numba import cuda  # noqa: E402

COUNT = 1 << 23


def loop(step, steps):
    step(1)
    total = 0
    for number in range(1, steps + 1):
        with timed():
            total += step(number)
    return total


def cupy_pool(fixed):
    values = cupy.ones(2 * COUNT, cupy.float32)

    def step(number):
        if number % 20 == 0 and not fixed:
            cupy.get_default_memory_pool().free_all_blocks()
        return float(sum([values + number * term for term in range(6)], values)[0])
    return loop(step, 400)


def cupy_pageable(fixed):
    host = cupyx.empty_pinned(COUNT, np.float32) if fixed else np.empty(COUNT, np.float32)
    host[:] = 1
    device = cupy.empty(COUNT, cupy.float32)

    def step(number):
        host[-1] = number
        device.set(host)
        return float((device + 1)[-1])
    return loop(step, 100)


@cuda.jit
def accumulate(sums, values):
    sums[cuda.grid(1)] += values[cuda.grid(1)]


def numba_pageable(fixed):
    host = cuda.pinned_array(COUNT, np.float32) if fixed else np.empty(COUNT, np.float32)
    host[:] = 1
    device = cuda.device_array(COUNT, np.float32)
    sums = cuda.to_device(np.zeros(COUNT, np.float32))

    def step(number):
        host[-1] = number
        device.copy_to_device(host)
        accumulate[COUNT // 256, 256](sums, device)
        cuda.synchronize()
        return 0
    loop(step, 100)
    return sums[COUNT - 1]


if __name__ == "__main__":
    run_scenario(cupy_pool, cupy_pageable, numba_pageable)
