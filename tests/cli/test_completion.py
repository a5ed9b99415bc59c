"""Each shell, with the script that `coldtrace completion` prints for it."""
import shutil
from pathlib import Path

import pytest

from harness import COLDTRACE, run

CASES = [("coldtrace re", ["record", "report"]), ("coldtrace view --fr", ["--from"]),
         ("coldtrace export run.ctrace --format p", ["parquet", "perfetto"]),
         ("coldtrace record --level ", ["full", "light"])]
ASK = {
    "bash": 'source ./script; read -ra COMP_WORDS <<<"$1"; [[ $1 == *" " ]] && COMP_WORDS+=(""); '
            'COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _coldtrace; printf "%s\\n" "${COMPREPLY[@]}"',
    "zsh": 'autoload -Uz compinit && compinit -u -D; source ./script; typeset -a words; words=(${=1}); '
           '[[ $1 == *" " ]] && words+=(""); COMP_WORDS=("${words[@]}"); COMP_CWORD=$(($#words - 1)); '
           'compgen -F _coldtrace',
    "fish": 'source script; complete -C "$argv[2]"'}


def offers(shell, line):
    if shutil.which(shell) is None:
        pytest.skip(f"needs {shell}")
    Path("script").write_text(run(COLDTRACE, "completion", shell.upper()).stdout)
    result = run(shell, "-c", ASK[shell], shell, line, env={"HOME": str(Path.cwd())})
    assert result.stderr == ""
    return sorted(line.split()[0] for line in result.stdout.splitlines() if line)


@pytest.mark.parametrize("shell", ASK)
@pytest.mark.parametrize("line, expected", CASES)
def test_words(shell, line, expected):
    offered = offers(shell, line)
    # fish also offers words that only contain what was typed.
    assert [word for word in offered if word.startswith(line.split(" ")[-1])] == expected


def test_bash_leaves_files_and_the_traced_command_alone():
    assert offers("bash", "coldtrace report ru") == offers("bash", "coldtrace record -- app --le") == []
    assert "printf" in offers("bash", "coldtrace record -- print")
