"""Solves the heat equation on a plate with a Numba kernel, and reads one row back after each step."""

import injector

from typing import Any

import numpy as np

# numba-cuda 0.30 refers to this alias, which NumPy 2.5 has removed.
vars(np).setdefault("row_stack", np.vstack)

from numba import cuda  # noqa: E402

SIDE = 8192
SWEEPS = 24
BLOCK = (64, 4)

run = injector.Run("numba_heat")


@cuda.jit
def sweep(old: Any, new: Any, source: Any, side: int) -> None:
    x, y = cuda.grid(2)  # type: ignore[call-arg, var-annotated]
    if 0 < x < side - 1 and 0 < y < side - 1:
        i = y * side + x
        new[i] = np.float32(0.25) * (old[i - 1] + old[i + 1] + old[i - side] + old[i + side]) + source[i]


def main() -> None:
    cells = SIDE * SIDE
    sources = cuda.to_device(np.random.default_rng(0).random(cells + injector.SLACK, dtype=np.float32))
    old = cuda.to_device(np.zeros(cells, dtype=np.float32))
    new = cuda.to_device(np.zeros(cells, dtype=np.float32))
    grid = (SIDE // BLOCK[0], SIDE // BLOCK[1])

    hottest = 0.0
    for _ in range(run.steps):
        run.begin_step()
        source = run.view(sources, 0, cells)
        for done in range(SWEEPS):
            sweep[grid, BLOCK](old, new, source, SIDE)
            old, new = new, old
            if done == 0:
                run.mid_step()
        middle_row = old[cells // 2:cells // 2 + SIDE].copy_to_host()
        hottest = max(hottest, float(middle_row.max()))
        run.end_step()
    print(f"result: hottest cell {hottest!r}, hash of the last row {hash(tuple(middle_row.tolist()))}")
    run.finish()


if __name__ == "__main__":
    main()
