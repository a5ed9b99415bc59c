"""`export --format parquet`, and the fleet's queries in DuckDB and Spark."""
import json
import os
import shutil
import sqlite3
from collections import Counter
from pathlib import Path

import pytest

from analytics import ANALYTICS, analytics_python, evaluate
from harness import COLDTRACE, RECORDINGS, TESTS, TREE, report, run

FLEET = TESTS.parent / "deploy/fleet"
RUNS = [RECORDINGS / "A1.ctrace", RECORDINGS / "F1-launch.ctrace",
        TESTS / "steady/recordings/torch_few_workers.0.ctrace"]
DUCKDB = """if True:
    import duckdb, json, os, sys
    for table in os.listdir("fleet"):
        duckdb.sql(f"CREATE VIEW {table} AS FROM read_parquet('fleet/{table}/*/*.parquet')")
    print(json.dumps([duckdb.sql(query).fetchall() for query in sys.argv[1:]]))"""


def export(trace, *flags, **more):
    analytics_python()
    return run(COLDTRACE, "export", trace, "--format", "Parquet", "-o", "fleet", *flags, **more)


def test_tables_are_those_of_the_database():
    assert export(RUNS[2]).returncode == 0
    assert run(COLDTRACE, "export", RUNS[2], "--format", "sqlite", "-o", "run.db").returncode == 0
    database, tables = sqlite3.connect("run.db"), os.listdir("fleet")
    assert {"calls", "device_ops", "spans", "findings", "steps", "budgets"} < set(tables)
    for table, rows in zip(tables, evaluate(DUCKDB, *(f"SELECT * EXCLUDE run FROM {table}" for table in tables))):
        assert Counter(map(tuple, rows)) == Counter(database.execute(f"SELECT * FROM {table}")), table
    assert {path.stat().st_mode & 0o777 for path in Path("fleet").rglob("*") if path.is_file()} == {0o600}


def test_steps_and_budgets_equal_the_report():
    assert run(COLDTRACE, "export", RUNS[2], "--format", "sqlite", "-o", "run.db").returncode == 0
    database, found = sqlite3.connect("run.db"), report(RUNS[2])
    (steps,) = found["steps"]
    assert database.execute("SELECT count(*) FROM steps").fetchone() == (steps["count"],)
    count, worst = database.execute("SELECT count(*), max(duration_ns) / 1e6 FROM steps WHERE is_warm").fetchone()
    budget = database.execute("SELECT category, sum(ns) / 1e6 FROM budgets JOIN steps ON id = step WHERE is_warm "
                              "GROUP BY category")
    assert worst == steps["worst_ms"]
    assert dict(budget) == pytest.approx({part["category"]: part["ms"] * count for part in steps["budget"]})
    for table, parts in ("wall_times", found["time"][0]["parts"]), ("startup_times", found["startup"][0]["parts"]):
        rows = database.execute(f"SELECT part, ns / 1e6 FROM {table}")
        assert dict(rows) == {one["part"]: one["ms"] for one in parts}


def test_runs_add_up_and_none_counts_twice():
    assert [export(trace).returncode for trace in RUNS[:2]] == [0, 0]
    shutil.copy(RUNS[0], "copy.ctrace")
    refused = export("copy.ctrace")
    assert refused.returncode == 2 and "already holds this run" in refused.stderr
    assert export("copy.ctrace", "--force").returncode == 0
    assert evaluate(DUCKDB, "SELECT count(*), count(DISTINCT run) FROM processes") == [[[2, 2]]]


def test_failure_leaves_no_part_of_a_run():
    Path("fleet").mkdir()
    Path("fleet/steps").write_text("in the way")
    result = export(RUNS[1], env={"TMPDIR": "."})
    assert result.returncode == 2 and "cannot write fleet" in result.stderr and "Traceback" not in result.stderr
    assert [path for path in Path().rglob("*") if path.is_file()] == [Path("fleet/steps")]


def test_only_parquet_needs_arrow():
    for part in "bin/coldtrace", "share/coldtrace/to_parquet.py":
        Path(part).parent.mkdir(parents=True)
        shutil.copy(TREE / part, part)
    results = [run("bin/coldtrace", "export", RUNS[1], "--format", name, "-o", name, env={"PATH": "/absent"})
               for name in ("sqlite", "parquet")]
    assert [result.returncode for result in results] == [0, 2] and "pip install pyarrow" in results[1].stderr


def test_spark_and_duckdb_rank_the_fleet_alike():
    python = analytics_python()
    if shutil.which("java") is None:
        pytest.skip("needs Java")
    Path("damaged.ctrace").write_text("no trace")
    local = ["--master", "local[2]", "--conf", "spark.ui.enabled=false", "--conf", "spark.sql.shuffle.partitions=2"]
    result = run(ANALYTICS / "bin/spark-submit", *local, FLEET / "spark_job.py", "--output", "fleet",
                 "--coldtrace", COLDTRACE, *RUNS, "damaged.ctrace",
                 env={"PATH": f"{python.parent}:{os.environ['PATH']}", "SPARK_LOCAL_IP": "127.0.0.1", "PYTHONPATH": ""})
    assert result.returncode == 1 and "damaged.ctrace" in result.stdout + result.stderr
    printed = [json.loads(line) for line in result.stdout.splitlines() if line.startswith('{"query"')]
    queries = sorted(FLEET.glob("*.sql"))
    for query, rows in zip(queries, evaluate(DUCKDB, *(query.read_text() for query in queries))):
        assert rows and [list(row.values())[1:] for row in printed if row["query"] == query.stem] == rows

    lost = Counter()
    for finding in (finding for trace in RUNS for finding in report(trace)["findings"]):
        for cause in finding["causes"]:
            lost[finding["kind"], cause["cause"]] += cause["ms"] / 1000
    assert {(row["kind"], row["cause"]): row["seconds"] for row in printed if "cause" in row} == pytest.approx(
        {key: seconds for key, seconds in lost.items() if key[1] != "tracer"})
