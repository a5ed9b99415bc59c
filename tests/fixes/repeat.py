"""Records programs of tests/steady several times on a GPU, each run with the program's own output beside it."""

import argparse
import gzip
import tempfile
from pathlib import Path

from measure import Runner, copy_programs
from pairs import Pair


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runs", nargs="+", metavar="PROGRAM:TIMES", help="such as torch_healthy.py:2")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="pairs-", dir="/tmp") as folder:
        root = Path(folder)
        copy_programs(root)
        for program, times in (run.split(":") for run in options.runs):
            runner = Runner(root, root, Pair("", "", program, "", is_steady=True))
            for number in range(int(times)):
                stem = options.folder.resolve() / f"{program.removesuffix('.py')}.{number}"
                run = runner.record("trouble", {}, Path(f"{stem}.ctrace"))
                print(stem.name, runner.figures(run), flush=True)
                Path(f"{stem}.json.gz").write_bytes(gzip.compress(run.stdout.encode(), mtime=0))


if __name__ == "__main__":
    main()
