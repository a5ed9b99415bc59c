"""Writes a .ctrace from its events, by the field numbers of proto/trace.proto."""
import struct
from pathlib import Path

INIT, LAUNCH, SYNC, POLL, EVENT_RECORD, STREAM_WAIT = 1, 5, 10, 11, 16, 17
LEGACY, PER_THREAD, NON_BLOCKING = 1, 2, 4
RANGE, MARK, RANGE_BEGIN, COLLECTIVE, COMMUNICATOR, FORK, VARIABLE_CHANGE = 8, 9, 16, 17, 18, 19, 20
HAS_ID, ANY_THREAD = 1, 2
GPU_STATE = 12
RUNNING, VANISHED = 0, 2

CALL_COLUMNS = {"api": 5, "kind": 6, "result": 8, "stream": 25, "stream_kind": 26, "event": 27}
SPAN_COLUMNS = {"kind": 4, "subject": 5, "flags": 6, "id": 7, "value": 8}
HOST_SAMPLE_COLUMNS = {"kind": 4, "device": 5, "processes": 6, "clock": 7, "top_clock": 8, "slowed_by": 9}
NAMED = {"api", "subject"}


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def zigzag(value):
    return 2 * value if value >= 0 else -2 * value - 1


def field(number, content):
    if isinstance(content, int):
        return varint(number << 3) + varint(content)
    return varint(number << 3 | 2) + varint(len(content)) + content


def framed(content):
    """In a zstd frame of one raw block."""
    frame = b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(content)) + (len(content) << 3 | 1).to_bytes(3, "little")
    return b"\xc0\x1d\xb1\x0c" + struct.pack("<I", len(frame + content)) + frame + content


def event(start, end, thread, **columns):
    return {"start": start, "end": end, "thread": thread, **columns}


def in_columns(events, columns, names):
    def value(one, key):
        return names.setdefault(one[key], len(names) + 1) if key in NAMED and key in one else one.get(key, 0)

    pairs = list(zip([event(0, 0, 0), *events], events))
    values = {1: [one["start"] - before["end"] for before, one in pairs],
              2: [one["end"] - one["start"] for one in events],
              3: [one["thread"] - before["thread"] for before, one in pairs],
              **{number: [value(one, key) for one in events] for key, number in columns.items()}}
    return b"".join(field(number, b"".join(varint(zigzag(one)) for one in column)) for number, column in values.items())


def write_trace(path, *batches, exec_at=0, exit_began_at=0, ended_at=0):
    """Of one process that was killed. A batch is a dict that may have calls, spans, host_samples and complete_until."""
    content, names = b"\x89CTRACE\n" + struct.pack("<I", 2), {}
    times = {3: 1_700_000_000 * 10 ** 9, 8: exec_at, 9: exit_began_at, 10: ended_at}
    info = field(1, 100) + field(4, b"light") + b"".join(field(number, zigzag(time)) for number, time in times.items())
    for batch in batches:
        calls, spans, host_samples = (batch.get(key, []) for key in ("calls", "spans", "host_samples"))
        texts = [span.get("text", b"") for span in spans]
        content += framed(
            b"\x09" + struct.pack("<Q", 1) + field(2, zigzag(batch.get("complete_until", 0)))
            + field(3, field(1, VANISHED if batch is batches[-1] else RUNNING)) + field(4, info)
            + field(7, in_columns(calls, CALL_COLUMNS, names))
            + field(9, in_columns(spans, SPAN_COLUMNS, names) + field(9, b"".join(texts))
                    + field(10, b"".join(varint(len(text)) for text in texts)))
            + field(11, in_columns(host_samples, HOST_SAMPLE_COLUMNS, names))
            + b"".join(field(5, field(1, number) + field(2, name.encode())) for name, number in names.items()))
    Path(path).write_bytes(content + framed(field(10, b"")))
    return path


def write_trace_of_every_kind(path, **changes):
    """Its first call is at 1000 ns. Thread 2's events come a batch before those of thread 1 that led to them."""
    def record(start, number, **more):
        return event(start, start + 10, 1, api="cuEventRecord", kind=EVENT_RECORD, event=number, stream_kind=LEGACY,
                     **more)

    def request(start, end, thread, kind, number):
        return event(start, end, thread, kind=kind, subject="request #", flags=HAS_ID | ANY_THREAD, id=number,
                     text=b"request %d" % number)

    early = {"calls": [
        event(1200, 1210, 2, api="cuStreamWaitEvent", kind=STREAM_WAIT, event=1, stream=5, stream_kind=NON_BLOCKING),
        event(1300, 1600, 2, api="cuEventSynchronize", kind=SYNC, event=1),
        event(1610, 1800, 2, api="cuEventQuery", kind=POLL, event=2),
        event(1810, 1820, 2, api="cuEventSynchronize", kind=SYNC, event=3),
        event(1830, 1840, 2, api="cuStreamSynchronize", kind=SYNC, stream=6, stream_kind=PER_THREAD)],
        "spans": [request(1020, 1500, 2, RANGE, 7)]}
    late = {"calls": [event(1000, 1010, 1, api="cuLaunchKernel", kind=LAUNCH, stream_kind=LEGACY),
                      record(1050, 1), record(1100, 1), record(1150, 1, result=400), record(1400, 1), record(1700, 2)],
            "spans": [event(300, 300, 1, kind=FORK),
                      event(400, 400, 1, kind=VARIABLE_CHANGE, subject="CUDA_VISIBLE_DEVICES"),
                      event(500, 500, 1, kind=RANGE_BEGIN, subject="serve"),
                      event(600, 700, 1, kind=COMMUNICATOR, subject="ncclCommInitRank", id=9, value=8 << 32 | 3),
                      event(1010, 1010, 1, kind=RANGE_BEGIN, subject="step", flags=HAS_ID),
                      request(1020, 1020, 1, RANGE_BEGIN, 7), request(1030, 1030, 1, RANGE_BEGIN, 8),
                      event(1040, 1045, 1, kind=COLLECTIVE, subject="ncclAllReduce", id=9, value=4096),
                      event(1046, 1046, 1, kind=MARK, subject="token #", text=b"token 1 \x1b\xff")],
            "host_samples": [event(2000, 2000, 0, kind=GPU_STATE, device=1, clock=1980, top_clock=1980),
                             event(2500, 2500, 0, kind=GPU_STATE, device=1, processes=2, clock=1200, top_clock=1980,
                                   slowed_by=4)]}
    last = {"spans": [event(1010, 1300, 1, kind=RANGE, subject="step", flags=HAS_ID)], "complete_until": 3000}
    return write_trace(path, early, late, last, **{"exec_at": 100, "exit_began_at": 4000, "ended_at": 5000, **changes})
