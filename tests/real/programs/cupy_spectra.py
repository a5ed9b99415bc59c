"""Finds the main spectral component in each block of a long signal, with CuPy."""

import injector

import cupy as cp
import numpy as np

FRAMES = 8192
FRAME_LENGTH = 8192
STORED_BLOCKS = 2
POWER_ITERATIONS = 6

run = injector.Run("cupy_spectra")


def log_spectra(frames: cp.ndarray, window: cp.ndarray) -> cp.ndarray:
    spectra = cp.log1p(cp.abs(cp.fft.rfft(frames * window, axis=1)))
    spectra -= spectra.mean(axis=0)
    return spectra


def largest_variance(spectra: cp.ndarray) -> float:
    covariance = spectra.T @ spectra
    vector = cp.ones(len(covariance), dtype=cp.float32)
    for _ in range(POWER_ITERATIONS):
        vector = covariance @ vector
        length = cp.sqrt(vector @ vector)
        vector /= length
    return float(length) / len(spectra)


def main() -> None:
    cp.random.seed(0)
    cp.fft.config.get_plan_cache().set_size(2)  # each plan keeps a work area on the GPU
    block = FRAMES * FRAME_LENGTH
    signal = cp.random.standard_normal(STORED_BLOCKS * block + injector.SLACK, dtype=cp.float32)
    window = cp.asarray(np.hanning(FRAME_LENGTH).astype(np.float32))

    variances = []
    for step in range(run.steps):
        run.begin_step()
        samples = run.view(signal, step % STORED_BLOCKS * block, run.batch_size(FRAMES) * FRAME_LENGTH)
        spectra = log_spectra(samples.reshape(-1, FRAME_LENGTH), window)
        run.mid_step()
        variances.append(largest_variance(spectra))
        run.end_step()
    print(f"result: largest variance {max(variances)!r}, sum {sum(variances)!r}")
    run.finish()


if __name__ == "__main__":
    main()
