"""Records cases on a real GPU, for replay without one: python3 tests/record_cases.py FOLDER [--whole] [CASE...]

With --whole, long loops run at their full speed, which makes traces too large to keep.
"""
import json
import shutil
import sys
import tempfile
from pathlib import Path

from cases.case import record_case
from cases.verdicts import ALL, KEPT

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for name in [word for word in sys.argv[2:] if word != "--whole"] or KEPT:
    with tempfile.TemporaryDirectory() as scratch:
        own = record_case(ALL[name], Path(scratch, "trace"), scratch, brief="--whole" not in sys.argv)
        shutil.copyfile(Path(scratch, "trace"), folder / f"{name}.ctrace")
    (folder / f"{name}.json").write_text(json.dumps(own) + "\n")
