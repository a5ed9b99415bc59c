"""Records cases on a real GPU, for replay without one: python3 tests/record_cases.py FOLDER [CASE...]"""
import json
import sys
import tempfile
from pathlib import Path

from cases.case import record
from cases.verdicts import ALL

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for name in sys.argv[2:] or ALL:
    (folder / f"{name}.ctrace").unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        case = ALL[name]
        own = record(case.brief or case.command, folder / f"{name}.ctrace", scratch, case.env)
    (folder / f"{name}.json").write_text(json.dumps(own) + "\n")
