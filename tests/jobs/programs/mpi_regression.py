"""One rank of a random-feature regression: CuPy computes the gradient, and MPI sums it on the host."""

import argparse
import threading
import time

import cupy as cp
import numpy as np
from mpi4py import MPI

from measures import Steps, emit

ROWS, INPUTS, FEATURES = 1024, 1024, 4096
SLEEPY_STEPS = (14, 29, 35, 48, 61, 73)
LATENESS = 0.25  # of a step without it, so a fifth of the step with it


def write_snapshot(snapshots, name, weights, written):
    snapshots[name].append(weights)  # an unknown name kills this thread before it sets the event
    written.set()


def snapshot(snapshots, name, weights):
    written = threading.Event()
    threading.Thread(target=write_snapshot, args=(snapshots, name, weights.copy(), written), name="writer").start()
    written.wait()  # culprit: waits


def check_outliers(batch, seconds):
    """A check that only one rank was asked to make. Returns the time that it took."""
    began = time.perf_counter()
    while time.perf_counter() - began < seconds:  # culprit: check loop
        batch[:4].copy().sort()  # culprit: extra host work
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["healthy", "sleep-then-wait", "late-host"])
    parser.add_argument("--culprit", type=int, default=1)
    parser.add_argument("--steps", type=int, default=120)
    parser.add_argument("--trouble-step", type=int, default=80)
    args = parser.parse_args()

    world = MPI.COMM_WORLD
    rank, size = world.Get_rank(), world.Get_size()
    if size < 2:
        parser.error("start at least two ranks with mpirun")
    mode = args.mode if rank == args.culprit else "healthy"
    cp.cuda.Device(0).use()
    projection = cp.asarray(np.random.default_rng(0).standard_normal((INPUTS, FEATURES), dtype=np.float32) / 32)
    generator = np.random.default_rng(1 + rank)
    weights = np.zeros((FEATURES, 1), dtype=np.float32)
    total = np.empty_like(weights)
    snapshots = {"periodic": []}

    steps = Steps()
    slept_ms = []
    if mode == "late-host":
        emit("trouble", rank, step=0)
    for step in range(args.steps):
        steps.begin()
        batch = generator.standard_normal((ROWS, INPUTS), dtype=np.float32)
        extra = 0.0
        if mode == "late-host":
            extra = check_outliers(batch, steps.usual() * LATENESS)  # culprit: calls check
        if mode == "sleep-then-wait" and step in SLEEPY_STEPS:
            began = time.perf_counter()
            time.sleep(0.08)  # culprit: sleeps
            slept_ms.append(1e3 * (time.perf_counter() - began))
        if mode == "sleep-then-wait" and step == args.trouble_step:
            emit("trouble", rank, step=step, slept_ms=slept_ms, **steps.summary())
            snapshot(snapshots, "best", weights)

        features = cp.tanh(cp.asarray(batch) @ projection)
        error = features @ cp.asarray(weights) - cp.asarray(batch[:, :1].copy())
        gradient = cp.asnumpy(features.T @ error)
        world.Allreduce(gradient, total, op=MPI.SUM)  # victim: all-reduce
        weights -= 0.01 / (ROWS * size) * total
        steps.end(extra)
        if step % 50 == 49:
            snapshot(snapshots, "periodic", weights)
    emit("done", rank, norm=float(np.linalg.norm(weights)), **steps.summary())


if __name__ == "__main__":
    main()
