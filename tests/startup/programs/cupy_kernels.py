"""Smooths signals and takes their statistics with CuPy, which compiles each kernel at its first use."""

import phases

import cupy as cp
import numpy as np

ROWS = 512
COLUMNS = 2048
THREADS = 256
STEPS = 30

smooth = cp.RawKernel(r"""
extern "C" __global__ void smooth(const float* in, float* out, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = 0.25f * in[max(i - 1, 0)] + 0.5f * in[i] + 0.25f * in[min(i + 1, count - 1)];
}
""", "smooth")


def step(signals: cp.ndarray) -> tuple[cp.ndarray, cp.ndarray]:
    smoothed = cp.empty_like(signals)
    smooth((signals.size // THREADS,), (THREADS,), (signals, smoothed, np.int32(signals.size)))
    centred = smoothed - smoothed.mean(axis=1, keepdims=True)
    scaled = centred / cp.sqrt(cp.square(centred).mean(axis=1, keepdims=True))
    scores = cp.log1p(cp.exp(scaled).sum(axis=1)) + cp.abs(scaled).max(axis=1)
    return cp.tanh(scaled), scores


def main() -> None:
    phases.imported()
    samples = np.random.default_rng(0).standard_normal((ROWS, COLUMNS), dtype=np.float32)

    with phases.timed("cuda_init"):
        cp.cuda.runtime.deviceSynchronize()
    with phases.timed("upload"):
        signals = cp.asarray(samples)
        cp.cuda.runtime.deviceSynchronize()

    for _ in range(STEPS):
        with phases.timed("first_step"):
            signals, scores = step(signals)
            output = scores.get()
        phases.answered(output.tobytes())
    phases.report()


if __name__ == "__main__":
    main()
