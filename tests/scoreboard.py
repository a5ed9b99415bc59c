"""Judges coldtrace's verdicts by the five rules of docs/reliability.md. By default it replays the stored recordings,
which needs no GPU, and its status is 1 if any differs from tests/board/expected_failures.txt. On other recordings and
live runs, its status is 1 if any is wrong."""

import argparse
import contextlib
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from board import expected_failures, gpu_cases, outside_cases, real_cases, standin_cases
from board.entry import Entry, RunFailed
from board.judge import RULES, Verdict
from catalog import PROGRAMS
from harness import has_gpu
from privileges import Unavailable
from record import neutral_copy
from recording import LEVELS, STORED, Recording

OUTCOMES = ("Right", "Partly judged", "Wrong", "Not run")


def stored() -> list[Entry]:
    return [*gpu_cases.stored(), *standin_cases.stored(), *real_cases.stored(STORED), *outside_cases.stored()]


def numbers(text: str) -> list[int]:
    """Such as 0,101-103."""
    ranges = [[int(end) for end in part.split("-", 1)] for part in text.split(",")]
    if any(ends[0] > ends[-1] for ends in ranges):
        raise ValueError(text)
    return [number for ends in ranges for number in range(ends[0], ends[-1] + 1)]


def is_named(name: str, word: str) -> bool:
    return bool(re.match(rf"{re.escape(word)}($|[-.])", name))


def verdict_of(entry: Entry, rules: Sequence[int], explains: bool) -> Verdict | None:
    """None if the case cannot run here. Prints the case's line."""
    try:
        verdict = entry.verdict().under(rules)
    except Unavailable as why:
        print(f"{entry.name}: not run: {why}", file=sys.stderr, flush=True)
        return None
    except RunFailed as error:
        verdict, explains = Verdict({rule: [f"the run failed: {error}"] for rule in rules[:1]}), True
    lines = [f"{entry.name}: {expected_failures.summary(verdict) or 'right'}"]
    for mark, reasons in (("", verdict.broken), ("?", verdict.gaps)) if explains else ():
        lines += [f"    {mark}{rule}: {reason}" for rule in sorted(reasons) for reason in reasons[rule]]
    print("\n".join(lines), file=sys.stderr, flush=True)
    return verdict


def counts_of(name: str, verdict: Verdict | None) -> Counter[str]:
    if verdict is None:
        return Counter(["Not run"])
    outcome = "Wrong" if verdict.broken else "Partly judged" if verdict.not_judged else "Right"
    at_light = ["Light", *["Light, not wrong"] * (not verdict.broken)] if name.endswith(".light") else []
    return Counter([outcome, *at_light, *(f"Breaks {rule}" for rule in verdict.broken)])


def table(groups: Mapping[str, Counter[str]], rules: Sequence[int]) -> str:
    columns = [*OUTCOMES, *(f"Breaks {rule}" for rule in rules)]
    rows = {**groups, "All": sum(groups.values(), Counter[str]())}
    lines = [["Cases", *columns, "Not wrong at `light`"],
             *([group, *(str(counts[column]) for column in columns),
                f"{counts['Light, not wrong']} of {counts['Light']}"]
               for group, counts in rows.items())]
    header, *body = (f"| {' | '.join(line)} |" for line in lines)
    return "\n".join([header, "|---" * len(lines[0]) + "|", *body])


def parser() -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(prog="scripts/scoreboard", description=__doc__)
    add = result.add_argument
    add("cases", nargs="*", help="such as S7 or numba_heat, for all its variants, or S7-pin.light; all by default")
    add("--why", action="store_true", help="give the reason for each broken rule, as naming cases does")
    add("--rules", type=numbers, default=list(RULES), help="judge by these alone, such as 1-3,5")
    add("--update", action="store_true", help="rewrite the expected failures from the stored recordings")
    add("--live", action="store_true", help="run the cases: those around the stand-in driver, and all on a GPU")
    add("--seeds", type=numbers, help="run the real programs on a GPU with these, such as 0,101-103; 0 is healthy")
    add("--light", action="store_true", help="run at level light too")
    add("--keep", type=Path, metavar="FOLDER", help="keep each live run's trace and own figures there")
    add("--recordings", type=Path, metavar="FOLDER", help="judge the real programs' recordings in that folder")
    return result


def entries_for(options: argparse.Namespace, cleanup: contextlib.ExitStack) -> list[Entry]:
    entries = real_cases.stored(options.recordings) if options.recordings else []
    folder = (options.keep or Path(cleanup.enter_context(tempfile.TemporaryDirectory()))).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    if options.live:
        entries += standin_cases.live(folder)
        entries += [entry for entry in (gpu_cases.live(folder) if has_gpu() else [])
                    if options.light or not entry.name.endswith(".light") or entry.name in options.cases]
    if options.seeds:
        cases = [Recording(program, seed, level) for seed in options.seeds for program in PROGRAMS
                 for level in LEVELS[:1 + options.light]]
        entries += real_cases.live(cases, folder, cleanup.enter_context(neutral_copy()))
    return entries


def main() -> int:
    arguments = parser()
    options = arguments.parse_args()
    replays = not (options.live or options.seeds or options.recordings)
    by_all_rules = set(options.rules) == set(RULES)
    if not set(options.rules) <= set(RULES):
        arguments.error("the rules are 1 to 5")
    if options.update and not (replays and by_all_rules):
        arguments.error("--update takes the stored recordings and all the rules")
    if options.seeds and not has_gpu():
        arguments.error("--seeds needs an NVIDIA GPU")

    groups: dict[str, Counter[str]] = defaultdict(Counter)
    verdicts: dict[str, Verdict] = {}
    with contextlib.ExitStack() as cleanup:
        entries = stored() if replays else entries_for(options, cleanup)
        if not entries:
            arguments.error(f"there is no recording in {options.recordings}")
        for word in options.cases:
            if not any(is_named(entry.name, word) for entry in entries):
                arguments.error(f"there is no case {word} to judge here")
        for entry in entries:
            if not options.cases or any(is_named(entry.name, word) for word in options.cases):
                verdict = verdict_of(entry, options.rules, options.why or bool(options.cases))
                groups[entry.group] += counts_of(entry.name, verdict)
                verdicts |= {entry.name: verdict} if verdict else {}
    print(table(groups, options.rules))

    if not (replays and by_all_rules):
        return any(verdict.broken for verdict in verdicts.values())
    listed = expected_failures.read()
    if options.update:
        # A case that was not judged now, such as an outside recording that is absent, keeps its line.
        expected_failures.write({entry.name: listed.get(entry.name, "") for entry in entries}
                                | {name: expected_failures.summary(verdict) for name, verdict in verdicts.items()})
        return 0
    surprises = [text for name in verdicts if (text := expected_failures.surprise(name, verdicts[name], listed))]
    print(*surprises, sep="\n", end="\n" * bool(surprises), file=sys.stderr)
    return bool(surprises)


if __name__ == "__main__":
    sys.exit(int(main()))
