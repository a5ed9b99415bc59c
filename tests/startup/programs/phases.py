"""A program's own timings and the digest of its outputs, printed as `name=value` lines.

A program imports this before its libraries, so that `imports_ms` covers them.
"""

import hashlib
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

_values: dict[str, str] = {}
_digest = hashlib.sha256()
_started = time.monotonic_ns()


def _note_duration(name: str, start: int) -> None:
    _values.setdefault(f"{name}_ms", f"{(time.monotonic_ns() - start) / 1e6:.3f}")


def imported() -> None:
    _note_duration("imports", _started)


@contextmanager
def timed(name: str) -> Iterator[None]:
    """Only the first time counts, so a loop can time each of its steps as `first_step`."""
    start = time.monotonic_ns()
    yield
    _note_duration(name, start)


def answered(output: bytes) -> None:
    """Takes an output that has just reached the host."""
    _values.setdefault("first_answer_at_ns", str(time.monotonic_ns()))
    _digest.update(output)


def report(suffix: str = "") -> None:
    sys.stdout.flush()
    for name, value in {**_values, "result": _digest.hexdigest()}.items():
        # One write a line, so that the lines of several processes do not mix.
        os.write(sys.stdout.fileno(), f"{name}{suffix}={value}\n".encode())
