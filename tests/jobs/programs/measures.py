"""What the programs say about themselves, as JSON lines, so that a diagnosis can be checked against it."""

import json
import os
import statistics
import time

WARM_UP = 10


def emit(event, rank=0, **fields):
    line = json.dumps({"event": event, "rank": rank, "pid": os.getpid(), "monotonic": time.monotonic(), **fields})
    print(line + "\n", end="", flush=True)  # one write, as ranks share stdout


class Steps:
    """Times each step, and the part of it that this rank added by being late."""

    def __init__(self):
        self.seconds = []
        self.extra = []
        self.began = None

    def begin(self):
        self.began = time.perf_counter()

    def end(self, extra=0.0):
        self.seconds.append(time.perf_counter() - self.began)
        self.extra.append(extra)

    def usual(self):
        """Seconds that a recent step took without the extra. Lateness is sized by it, to suit any machine."""
        if len(self.seconds) < 5:
            return 0.015  # the first steps load libraries, and say nothing of the rest
        return statistics.median(total - extra for total, extra in zip(self.seconds[-15:], self.extra[-15:]))

    def summary(self):
        steady = self.seconds[WARM_UP:] or self.seconds
        extra = self.extra[WARM_UP:] or self.extra
        if not steady:
            return {"steps": 0}
        return {"steps": len(self.seconds), "measured_steps": len(steady),
                "mean_step_ms": 1e3 * statistics.mean(steady), "median_step_ms": 1e3 * statistics.median(steady),
                "extra_ms": 1e3 * statistics.mean(extra)}
