"""Writes the reference pages that come from the command's parser and from policy.h: reference_pages.py COMMAND"""
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "<!-- scripts/reference writes this page. -->"
UNITS = {"Nanosecond": "ns", "Microsecond": "µs", "Millisecond": "ms", "Second": "s", "Minute": "min", "Hour": "h"}


def commands_page(command: str) -> str:
    def help_of(*verb: str) -> str:
        text = subprocess.run([command, *verb, "--help"], check=True, capture_output=True, text=True).stdout
        return re.sub(r"^(  -h,--help|Or, with no command).*\n?", "", text, flags=re.MULTILINE).strip()

    parts = [NOTICE, "# Commands and options", "[The manual](../usage.md) explains them."]
    for verb in re.findall(r"^  ([a-z]+)  ", help_of(), re.MULTILINE):
        summary, _, rest = help_of(verb).partition("\n")
        sentence = summary if summary.endswith("?") else f"{summary}."
        parts += [f"## `coldtrace {verb}`", sentence, f"```text\n{rest.removesuffix('Options:').strip()}\n```"]
    return "\n\n".join(parts) + "\n"


def readable(value: str) -> str:
    if time := re.fullmatch(rf"(?:(\S+) \* )?k({'|'.join(UNITS)})", value):
        value = f"{time[1] or 1} {UNITS[time[2]]}"
    elif shifted := re.fullmatch(r"(\d+)U? << (\d+)", value):
        value = f"{int(shifted[1]) << int(shifted[2]):,}"
    return value.replace("'", ",")


def thresholds_page() -> str:
    """In policy.h, a comment between blank lines is a heading, and any other explains the constants below it."""
    _, *sections = re.split(r"(?<=\n)\n// (.*)\n\n", (ROOT / "collector/analysis/policy.h").read_text())
    lines = [NOTICE, "", "# Thresholds", "",
             "These constants decide the verdicts. They stand in `collector/analysis/policy.h`, and no option "
             "changes them."]
    for heading, source in zip(sections[::2], sections[1::2]):
        lines += ["", f"## {heading}", "", "| Name | Value | Reason |", "|---|---|---|"]
        for comment, code in re.findall(r"((?:^//.*\n)+)((?:^inline constexpr [^;]*;.*\n)+)", source, re.MULTILINE):
            names, values = zip(*re.findall(r"(k\w+) =\s+([^;]*);", code))
            reason = " ".join(line.removeprefix("// ") for line in comment.splitlines())
            lines.append(f"| `{'`, `'.join(names)}` | {'; '.join(map(readable, values))} | {reason} |")
    return "\n".join(lines) + "\n"


def pages(command: str) -> dict[Path, str]:
    return {ROOT / "docs/reference/commands.md": commands_page(command),
            ROOT / "docs/reference/thresholds.md": thresholds_page()}


if __name__ == "__main__":
    for path, page in pages(sys.argv[1]).items():
        path.write_text(page)
