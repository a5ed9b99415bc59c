"""Holds JSON against viewer/schema."""
import json
import subprocess

from harness import TESTS

PROGRAM = """
const { faultIn } = await import(process.argv[2]);
const { readFileSync } = await import("node:fs");
process.stdout.write(faultIn(process.argv[1], JSON.parse(readFileSync(0, "utf8"))) ?? "");
"""


def schema_fault(name, value):
    """Empty if the value fits the schema of that name."""
    command = ["node", "--input-type=module", "-e", PROGRAM, name, (TESTS.parent / "viewer/schema/load.mjs").as_uri()]
    return subprocess.run(command, input=json.dumps(value), capture_output=True, text=True, check=True).stdout
