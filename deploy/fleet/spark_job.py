"""Analyses many runs across a Spark cluster, and ranks the causes of lost time over all of them.

    spark-submit spark_job.py --output /shared/fleet /shared/traces/*

Each argument is one run: a trace, or the folder of a job's traces. Every worker needs coldtrace and pyarrow, and
must see the same paths. The output is a Parquet data set, to which later calls add.
"""
from __future__ import annotations

import argparse
import json
import subprocess
import sys
from pathlib import Path

from pyspark.sql import SparkSession

TABLES = ["processes", "findings", "causes", "steps", "budgets"]


def export(command: str, run: str, output: str) -> str | None:
    """Returns why it failed, if it did. One damaged trace must not stop the others."""
    # Spark may run a task twice, and the second then replaces the first.
    result = subprocess.run([command, "export", run, "--format", "parquet", "--force", "-o", output],
                            capture_output=True, text=True, errors="replace")
    return None if result.returncode == 0 else result.stderr.strip() or f"{run}: status {result.returncode}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--output", required=True, type=Path)
    parser.add_argument("--coldtrace", default="coldtrace", help="the command, as the workers find it")
    options = parser.parse_args()
    command, output = options.coldtrace, str(options.output.resolve())
    runs = sorted({str(run.resolve()) for run in options.runs})

    spark = SparkSession.builder.appName("coldtrace").getOrCreate()
    outcomes = spark.sparkContext.parallelize(runs, len(runs)).map(lambda run: export(command, run, output)).collect()
    failures = [outcome for outcome in outcomes if outcome is not None]
    for failure in failures:
        print(failure, file=sys.stderr)
    if len(failures) < len(runs):
        for table in TABLES:
            spark.read.parquet(f"file://{output}/{table}").createOrReplaceTempView(table)
        for query in sorted(Path(__file__).parent.glob("*.sql")):
            # As JSON, in which a name from a traced program cannot act on the terminal.
            for row in spark.sql(query.read_text()).collect():
                print(json.dumps({"query": query.stem, **row.asDict()}))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
