"""Adds an SQLite export to a Parquet data set: to_parquet.py DATABASE FOLDER RUN. `coldtrace export` runs it.

With no arguments, its status says whether this Python has Arrow.
"""
import contextlib
import os
import sqlite3
import sys
from pathlib import Path

import pyarrow
import pyarrow.parquet

ROWS_IN_GROUP = 131_072


def public_tables(database: sqlite3.Connection) -> list[str]:
    """Views stand for the tables whose names are stored apart."""
    rows = database.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
    return [name for name, in rows if name != "texts" and not name.endswith("_rows")]


def write_table(database: sqlite3.Connection, table: str, path: Path) -> None:
    columns = database.execute("SELECT name, type FROM pragma_table_info(?)", [table]).fetchall()
    schema = pyarrow.schema([(name, pyarrow.int64() if "INT" in kind else pyarrow.string()) for name, kind in columns])
    rows = database.execute(f"SELECT * FROM {table}")
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file, \
            pyarrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        while group := rows.fetchmany(ROWS_IN_GROUP):
            writer.write_batch(pyarrow.record_batch([list(column) for column in zip(*group)], schema=schema))


def main(source: str, folder: str, run: str) -> None:
    database = sqlite3.connect(source)
    paths = {table: Path(folder, table, f"run={run}", "data.parquet") for table in public_tables(database)}
    # Readers skip hidden files, so the run appears only once all its tables are whole.
    drafts = {table: path.with_name(f".{os.getpid()}.draft") for table, path in paths.items()}
    try:
        for table, draft in drafts.items():
            draft.parent.mkdir(parents=True, exist_ok=True)
            write_table(database, table, draft)
        # The command looks at this table to see whether the run is there.
        for table in sorted(paths, key=lambda name: name == "processes"):
            drafts[table].replace(paths[table])
    except OSError as error:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink()
                draft.parent.rmdir()
        sys.exit(f"coldtrace: {error}")


if __name__ == "__main__" and len(sys.argv) > 1:
    main(*sys.argv[1:])
