"""Judges every case, live on a GPU, and prints how many verdicts were right, wrong or missed, and the false alarms."""
import argparse
import itertools
import re
import subprocess
import sys
import traceback
from collections import Counter, defaultdict
from pathlib import Path

from cases.case import causes
from cases.judging import check, live, replayed
from cases.verdicts import KEPT, WITH_OWN_RIGHTS
from harness import has_gpu
from privileges import Unavailable

COLUMNS = ["right", "wrong", "missed", "false alarms", "not run"]
KINDS = {"F": "first-call", "S": "spike", "L": "spike", "W": "idle-wake", "H": "hidden-sync", "A": "misaligned"}
# These come from the machine, whatever the program does.
OF_THE_MACHINE = {"preempted", "interrupts"}


def row_of(name):
    """S7 for S7-pin.light. None for the extra cases, which have no number."""
    match = re.match(r"[A-Z]\d+", name)
    return match and match[0]


def false_alarms(name, result):
    """Warnings of a kind that the case does not plant. Every program has true first calls."""
    return [finding for finding in result["findings"]
            if finding["severity"] != "info" and finding["kind"] not in ("first-call", KINDS.get(name[0]))
            and (causes(finding)[0] not in OF_THE_MACHINE or "period" in finding)]


def score(name, result, own):
    """Its counts, and a line for each thing that is amiss."""
    alarms = [f"false alarm: {finding['title']}" for finding in false_alarms(name, result)]
    try:
        check(name, result, own)
        return Counter({"right": 1, "false alarms": len(alarms)}), alarms
    except (AssertionError, LookupError, ValueError) as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        kind = KINDS.get(name[0])
        outcome = "wrong" if kind is None or any(one["kind"] == kind for one in result["findings"]) else "missed"
        return Counter({outcome: 1, "false alarms": len(alarms)}), [
            f"{outcome}: {Path(place.filename).name}:{place.lineno}: {place.line}", *alarms]


def judge(name, source):
    try:
        return score(name, *source(name))
    except Unavailable as why:
        return Counter({"not run": 1}), [f"not run: {why}"]
    except (AssertionError, ValueError, subprocess.TimeoutExpired) as error:
        return Counter({"wrong": 1}), [f"wrong: the run failed: {error}"]


def table(rows):
    def line(label, counts):
        return f"| {label} | " + " | ".join(str(counts[column]) for column in COLUMNS) + " |"

    order = sorted(rows, key=lambda row: ("FSLWHAC".index(row[0]), int(row[1:])))
    return "\n".join(["| Case | " + " | ".join(column.capitalize() for column in COLUMNS) + " |",
                      "|---" * (len(COLUMNS) + 1) + "|",
                      *(line(row, rows[row]) for row in order), line("All", sum(rows.values(), Counter()))])


def main():
    parser = argparse.ArgumentParser(prog="scripts/scoreboard", description=__doc__)
    parser.add_argument("cases", nargs="*", help="such as S7, for all its variants, or S7-pin.light; all by default")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--light", action="store_true", help="also run each case at level light")
    parser.add_argument("--replay", action="store_true", help="judge the kept recordings, once, with no GPU")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep each live run's trace and own figures there")
    options = parser.parse_args()
    if not options.replay and not has_gpu():
        parser.error("there is no NVIDIA GPU here; --replay judges the recordings")
    names = [name for name in WITH_OWN_RIGHTS if row_of(name) and (
        name in options.cases or (not options.cases or row_of(name) in options.cases)
        and (options.light or not name.endswith(".light")))]
    if unknown := set(options.cases) - {*names, *map(row_of, names)}:
        parser.error(f"there is no case {min(unknown)}; see tests/cases/*verdicts.py")

    def from_recording(name):
        if name not in KEPT:
            raise Unavailable("has no recording")
        return replayed(name)

    def from_live_run(name):
        return live(name, options.keep and options.keep / f"{name}.{round_}.ctrace")

    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    rows = defaultdict(Counter)
    for round_, name in itertools.product(range(1, 2 if options.replay else options.rounds + 1), names):
        counts, remarks = judge(name, from_recording if options.replay else from_live_run)
        rows[row_of(name)] += counts
        print(f"{name}: {'; '.join(remarks) or 'right'}", file=sys.stderr, flush=True)
    print(table(rows))
    return any(counts["wrong"] + counts["missed"] + counts["false alarms"] for counts in rows.values())


if __name__ == "__main__":
    sys.exit(main())
