"""A process's own record of its phases and steps. README.md lists the fields of the file."""

import gc
import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

LOADED_NS = time.monotonic_ns()


class Truth:
    def __init__(self, program: str, rank: int) -> None:
        self._program = program
        self._rank = rank
        self._created_ns = time.monotonic_ns()
        # Dicts of plain values, which Python's collector does not track.
        self.phases: list[dict[str, Any]] = [{"name": "imports", "start": LOADED_NS, "end": self._created_ns}]
        self.steps: list[dict[str, int]] = []
        self.tokens: list[dict[str, int]] = []
        self._open_phases: dict[str, int] = {}
        self._step_ns = self._token_ns = 0
        gc.callbacks.append(self._note_collection)

    def _note_collection(self, moment: str, info: dict[str, int]) -> None:
        if info["generation"] == 2:
            (self.begin_phase if moment == "start" else self.end_phase)("collection")

    def begin_phase(self, name: str) -> None:
        self._open_phases[name] = time.monotonic_ns()

    def end_phase(self, name: str) -> None:
        self.phases.append({"name": name, "start": self._open_phases.pop(name), "end": time.monotonic_ns()})

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        self.begin_phase(name)
        yield
        self.end_phase(name)

    def begin_step(self) -> None:
        self._step_ns = self._token_ns = time.monotonic_ns()
        if not self.steps:
            self.phases.append({"name": "set-up", "start": self._created_ns, "end": self._step_ns})

    def end_token(self) -> None:
        now = time.monotonic_ns()
        self.tokens.append({"step": len(self.steps), "start": self._token_ns, "end": now})
        self._token_ns = now

    def end_step(self) -> None:
        self.steps.append({"start": self._step_ns, "end": time.monotonic_ns(), "thread": threading.get_native_id()})

    def write(self, folder: Path, planted: dict[str, Any]) -> None:
        record = {"program": self._program, "pid": os.getpid(), "rank": self._rank,
                  "phases": sorted(self.phases, key=lambda phase: phase["start"]),
                  "steps": self.steps, "tokens": self.tokens, "planted": planted}
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"rank{self._rank}.json").write_text(json.dumps(record) + "\n")
