"""Holds each pair's measured saving against the one that its report expects, and prints the table for the docs."""

import argparse
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pairs import PAIRS, Pair

HERE = Path(__file__).resolve().parent
TREE = Path(os.environ.get("COLDTRACE_TREE", HERE.parent.parent / "build")).resolve()
RECORDINGS = HERE / "recordings"
TOLERANCE = 0.25

Json = dict[str, Any]


def report_on(trace: Path) -> Json:
    return json.loads(subprocess.run([TREE / "bin/coldtrace", "report", "--json", trace], capture_output=True).stdout)


def fix_in(trace: Path, pair: Pair) -> tuple[Json, Json]:
    """The costliest finding that gives the pair's fix, and that fix. One after warm-up comes before any other."""
    found = [(finding, fix) for finding in report_on(trace)["findings"] for fix in finding["fixes"]
             if fix["id"] == pair.fix and any(cause["cause"] == pair.cause for cause in finding["causes"])]
    if not found:
        raise LookupError(f"no finding with the cause {pair.cause} gives {pair.fix}")
    return max(found, key=lambda one: (one[0]["after_warmup"] and one[0]["severity"] != "info", one[0]["lost_ms"]))


@dataclass(frozen=True)
class Result:
    finding: Json
    fix: Json
    figures: Json

    @classmethod
    def of(cls, name: str, folder: Path = RECORDINGS) -> "Result":
        return cls(*fix_in(folder / f"{name}.ctrace", PAIRS[name]), json.loads((folder / f"{name}.json").read_text()))

    @property
    def measured_ms(self) -> float:
        return self.figures["trouble"]["ms"] - self.figures["fixed"]["ms"]

    @property
    def is_as_expected(self) -> bool:
        return "saving_ms" in self.fix and abs(self.measured_ms / self.fix["saving_ms"] - 1) <= TOLERANCE


def table(folder: Path) -> str:
    lines = ["| Fix | Trouble | Expected (ms) | Measured (ms) | Within 25% |", "|---|---|---|---|---|"]
    close = []
    for name, pair in PAIRS.items():
        result = Result.of(name, folder)
        if pair.faults:
            outcome = "It names the kernel" if pair.fix == "find-access" else "The fault is gone"
            lines.append(f"| `{pair.fix}` | {pair.about} | | {outcome} | |")
            continue
        close.append(result.is_as_expected)
        bound = "at most " if result.fix.get("upper_bound") else ""
        expected = f"{bound}{result.fix['saving_ms']:,.1f}" if "saving_ms" in result.fix else ""
        lines.append(f"| `{pair.fix}` | {pair.about} | {expected} | {result.measured_ms:,.1f} | "
                     f"{'yes' if close[-1] else 'no'} |")
    summary = f"The saving was within 25% of the expected one in {sum(close)} of {len(close)} pairs."
    return "\n".join([*lines, "", summary])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=RECORDINGS)
    print(table(parser.parse_args().folder))
