"""The hooks that a program calls: they time its steps, and plant the plan's trouble.

A program imports this before its libraries, so that the phase `imports` covers them.
"""

import fcntl
import inspect
import json
import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import plans
import troubles
from catalog import HERE, PROGRAMS
from schedule import Schedule
from truth import Truth

# Elements that a buffer must have to spare after the last one that `view` is asked for.
SLACK = 256

# Runs that take turns on the GPU import on CPUs of their own, so as not to preempt the one that is stepping.
LOCK = os.environ.get("REAL_LOCK")
CPUS = sorted(os.sched_getaffinity(0))
if LOCK:
    os.sched_setaffinity(0, CPUS[:len(CPUS) // 4] or CPUS)


class Run:
    """One process's run. Steps may be on different threads, but must not overlap."""

    def __init__(self, name: str) -> None:
        program = PROGRAMS[name]
        self._plan: plans.Plan = json.loads(os.environ.get("REAL_PLAN") or "null") or {}
        plans.check(self._plan or None, name)
        self.rank = int(os.environ.get("RANK", 0)) if program.ranks > 1 else 0
        self.steps = int(os.environ.get("REAL_STEPS", program.steps))
        self._lock = os.open(LOCK, os.O_RDONLY) if LOCK and self.rank == 0 else None
        if self._lock is not None:
            fcntl.flock(self._lock, fcntl.LOCK_EX)
        if LOCK:
            for thread in os.listdir("/proc/self/task"):
                os.sched_setaffinity(int(thread), CPUS[len(CPUS) // 4:])
        self.truth = Truth(name, self.rank)
        self._schedule = Schedule(self._plan)
        self._occurrences: list[dict[str, int]] = []
        self._caller: dict[str, Any] | None = None
        self._input_changed: int | None = None
        self._jobs: queue.SimpleQueue[int | None] = queue.SimpleQueue()
        self._worker: threading.Thread | None = None

        self._hook: str | None = None
        self._planter: Callable[..., Any] | None = None
        if not self._plan or self._plan.get("rank", 0) != self.rank:
            return
        trouble = self._plan["trouble"]
        self._hook = trouble if trouble in plans.INPUT_TROUBLES else self._plan["where"]
        if trouble == "shape":
            self._planter = troubles.new_shape
        elif trouble == "misaligned":
            self._planter = troubles.misaligned_view
        elif trouble == "allocation":
            self._planter = troubles.ALLOCATORS[program.framework]
        else:
            self._planter = troubles.PLANTERS[trouble]
        if trouble == "busy_thread":
            self._worker = threading.Thread(target=self._work, daemon=True)
            self._worker.start()

    def begin_step(self) -> None:
        if self._due("between"):
            self._plant()
        self.truth.begin_step()

    def mid_step(self) -> None:
        if self._due("inside"):
            self._plant()

    def end_step(self) -> None:
        self.truth.end_step()
        if self._input_changed is not None:
            self._occurrences.append({"step": self._input_changed, **self.truth.steps[-1]})
            self._input_changed = None

    def batch_size(self, usual: int) -> int:
        """How many rows this step is to work on."""
        if not self._due("shape"):
            return usual
        self._input_changed = len(self.truth.steps)
        return troubles.new_shape(usual, len(self._occurrences))

    def view(self, flat: Any, start: int, length: int) -> Any:
        """This step's part of a one-dimensional device array."""
        if not self._due("misaligned"):
            return flat[start:start + length]
        self._input_changed = len(self.truth.steps)
        return troubles.misaligned_view(self._plan, flat, start, length)

    def finish(self) -> None:
        if self._worker:
            self._jobs.put(None)
            self._worker.join()
        if self._lock is not None:
            fcntl.flock(self._lock, fcntl.LOCK_UN)
        if folder := os.environ.get("REAL_TRUTH"):
            self.truth.write(Path(folder), {
                "plan": self._plan or None, "source": _source(self._planter) if self._planter else None,
                "caller": self._caller, "occurrences": self._occurrences})

    def _due(self, hook: str) -> bool:
        if hook != self._hook or not self._schedule.due(len(self.truth.steps), time.monotonic_ns()):
            return False
        if not self._caller:
            frame = sys._getframe(2)
            self._caller = {"file": _relative(frame.f_code.co_filename), "line": frame.f_lineno}
        return True

    def _plant(self) -> None:
        if self._worker:
            self._jobs.put(len(self.truth.steps))
        else:
            self._occur(len(self.truth.steps))

    def _work(self) -> None:
        while (step := self._jobs.get()) is not None:
            self._occur(step)

    def _occur(self, step: int) -> None:
        assert self._planter
        start = time.monotonic_ns()
        self._planter(self._plan)
        self._occurrences.append(
            {"step": step, "start": start, "end": time.monotonic_ns(), "thread": threading.get_native_id()})


def _relative(path: str) -> str:
    return os.path.relpath(os.path.realpath(path), HERE.parent.parent)


def _source(function: Callable[..., Any]) -> dict[str, Any]:
    lines, first = inspect.getsourcelines(function)
    return {"file": _relative(inspect.getfile(function)), "function": function.__name__,
            "first_line": first, "last_line": first + len(lines) - 1}
