"""Writes the inputs from which a fuzzer starts: python3 -m fuzz.seeds TARGET FOLDER"""
import gzip
import json
import random
import shutil
import sqlite3
import struct
import sys
from pathlib import Path

from harness import RECORDINGS, TESTS
from made_up_trace import write_trace_of_every_kind
from profiles import loop, waits_and_collectives, with_zstd, write_nsys_export, write_nsys_export_with_streams


def trace(folder):
    write_trace_of_every_kind(folder / "0-every-kind.ctrace")
    for path in RECORDINGS.glob("*.ctrace"):
        if path.stat().st_size < 40_000:
            shutil.copy(path, folder)


def rings(folder):
    for seed in range(20):
        chance = random.Random(seed)
        (folder / str(seed)).write_bytes(bytes(chance.choice([0, 0, 0, chance.randrange(8), chance.randrange(256)])
                                               for _ in range(2000)))


def socket(folder):
    (folder / "hello").write_bytes(bytes([2, 2, 0]) + b"COLDRING" + struct.pack("<II", 2, 1))


def of_json(folder):
    more = [{"ph": "X", "cat": category, "name": name, "pid": 100, "tid": 100, "ts": 1_700_000_000_001, "dur": 900,
             "args": {"correlation": 3, "bytes": 4096}}
            for category, name in [("cpu_op", "aten::mm"), ("user_annotation", "ProfilerStep#3"),
                                   ("overhead", "Lazy Function Loading"), ("cuda_driver", "cuModuleLoadData"),
                                   ("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)"), ("gpu_memset", "Memset")]]
    more += waits_and_collectives()
    for steps in 1, 24:
        text = json.dumps({"schemaVersion": 1, "distributedInfo": {"rank": 1}, "baseTimeNanoseconds": 5,
                           "deviceProperties": [{"id": 0, "name": "GPU"}], "traceEvents": more + loop(steps, every=6)})
        (folder / str(steps)).write_text(text)
        (folder / f"{steps}.gz").write_bytes(gzip.compress(text.encode()))
        (folder / f"{steps}.zst").write_bytes(with_zstd(text.encode()))


def of_sqlite(folder):
    write_nsys_export_with_streams(folder / "streams")
    database = sqlite3.connect(write_nsys_export(folder / "export", steps=12))
    database.executescript("""
        CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS SELECT *, 4 AS demangledName, 8 AS gridX, 1 AS gridY, 1 AS gridZ,
            32 AS blockX, 1 AS blockY, 1 AS blockZ, 0 AS dynamicSharedMemory FROM CUPTI_ACTIVITY_KIND_GRAPH_TRACE;
        CREATE TABLE PROCESSES AS SELECT 41 AS pid, 'python' AS name;
        CREATE TABLE TARGET_INFO_SESSION_START_TIME AS SELECT 1700000000000000000 AS utcEpochNs;
        INSERT INTO NVTX_EVENTS SELECT start, end, globalTid, 4, 'phase', 59 FROM CUPTI_ACTIVITY_KIND_RUNTIME LIMIT 3;
        PRAGMA page_size = 512;
        VACUUM;""")
    database.close()
    (folder / "export.gz").write_bytes(gzip.compress((folder / "export").read_bytes()))


def plan(folder):
    for path in (TESTS / "startup").glob("*.plan"):
        shutil.copy(path, folder)
        (folder / f"{path.stem}.body").write_bytes(path.read_bytes()[:-9])  # The target adds a checksum.


WRITERS = {"trace": trace, "rings": rings, "socket": socket, "json": of_json, "sqlite": of_sqlite, "plan": plan}

if __name__ == "__main__":
    WRITERS[sys.argv[1]](Path(sys.argv[2]))
