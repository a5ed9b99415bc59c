"""Interleaves short rounds of one workload across modes.

A worker for each mode stays alive, and they take turns, so that all meet the same noise. Processes
differ among themselves too, so there are several generations of workers, and a generation's median
is one sample.
"""
import contextlib
import os
import random
import signal
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict

# What a worker tells of a round. Its median would leave out the cost of the few launches that are sampled.
MEAN, WORST = 0, 1


class Worker:
    def __init__(self, prefix, command, folder):
        self.process = subprocess.Popen([*prefix, *command], cwd=folder, text=True, start_new_session=True,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def ask(self, workload):
        """Returns the mean and the worst of one round."""
        print(workload, file=self.process.stdin, flush=True)
        for line in self.process.stdout:
            if line.startswith("result "):
                return [float(word) for word in line.split()[1:]]
        raise RuntimeError(f"{self.process.args} died")

    def megabytes(self):
        with open(f"/proc/{int(self.ask('pid')[0])}/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmRSS")) / 1024

    def stop(self, deadline):
        try:
            self.process.wait(max(deadline - time.monotonic(), 0.1))
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


@contextlib.contextmanager
def generation(modes, command, one_by_one):
    """Yields a ready worker for each mode, and the folder that they write to."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        workers = {}
        try:
            for mode in random.sample(list(modes), len(modes)):
                workers[mode] = Worker(modes[mode], command, folder)
                if one_by_one:
                    workers[mode].ask("pid")
            for worker in workers.values():
                worker.ask("pid")
            yield workers, folder
        finally:
            for worker in workers.values():
                worker.process.stdin.close()
            deadline = time.monotonic() + 5
            for worker in workers.values():
                worker.stop(deadline)


def take_turns(workers, workload, rounds, field=MEAN):
    """Returns each mode's median over the rounds."""
    results = defaultdict(list)
    for _ in range(rounds):
        for mode in random.sample(list(workers), len(workers)):
            results[mode].append(workers[mode].ask(workload)[field])
    return {mode: statistics.median(values) for mode, values in results.items()}
