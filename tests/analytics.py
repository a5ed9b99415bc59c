"""Other people's readers of what coldtrace exports. .ci/run installs them; elsewhere the tests may be skipped."""
import json
import os
from pathlib import Path

import pytest

from harness import TESTS, run

ANALYTICS = Path(os.environ.get("COLDTRACE_ANALYTICS", TESTS.parent / "build/analytics"))


def analytics_python():
    if not (ANALYTICS / "bin/python3").exists():
        pytest.skip("needs PySpark, DuckDB and opentelemetry-proto in build/analytics")
    return ANALYTICS / "bin/python3"


def evaluate(program, *arguments):
    """The JSON that a program prints there."""
    result = run(analytics_python(), "-c", program, *arguments, env={"PYTHONPATH": ""})
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)
