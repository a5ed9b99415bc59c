"""Findings and slow requests as OpenTelemetry spans, decoded with the official schema."""
import contextlib
import http.server
import socket
import sys
import threading
import time
from pathlib import Path

import pytest

from analytics import evaluate
from harness import COLDTRACE, HAZARDS, TESTS, report, run, wait_until
from made_up_trace import field, varint
from profiles import loop, write_profile
from serving import client, serving

DECODE = """if True:
    import json, sys
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
    data = open(sys.argv[1], "rb").read()
    request = ExportTraceServiceRequest.FromString(data)
    request.DiscardUnknownFields()
    assert request.ByteSize() == len(data)
    print(json.dumps(MessageToDict(request)))"""
FIELDS = """if True:
    import json, sys
    from google.protobuf import descriptor_pb2, descriptor_pool
    from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service
    def fields(message, path):
        for one in message.fields:
            name = f"{path}.{one.name}"
            yield f"{name} = {one.number}: type {one.type}, repeated {one.is_repeated}"
            yield from (f"{name}.{value.name} = {value.number}" for value in getattr(one.enum_type, "values", []))
            if one.message_type and name.count(".") < 6:
                yield from fields(one.message_type, name)
    own = descriptor_pool.DescriptorPool().AddSerializedFile(
        descriptor_pb2.FileDescriptorSet.FromString(open(sys.argv[1], "rb").read()).file[0].SerializeToString())
    print(json.dumps([[line for root in ("ExportTraceServiceRequest", "ExportTraceServiceResponse")
                       for line in fields(file.message_types_by_name[root], root)]
                      for file in (own, service.DESCRIPTOR)]))"""


def spans_in(data):
    """Each with its attributes and its resource's as plain entries."""
    Path("spans.pb").write_bytes(data)
    return [{**span, **{one["key"]: next(iter(one["value"].values()))
                        for one in span["attributes"] + resource["resource"]["attributes"]}}
            for resource in evaluate(DECODE, "spans.pb").get("resourceSpans", [])
            for scope in resource["scopeSpans"] for span in scope["spans"]]


def exported(*words):
    assert run(COLDTRACE, "export", *words, "--format", "otlp", "--force", "-o", "out.pb").returncode == 0
    return spans_in(Path("out.pb").read_bytes())


def test_every_field_is_the_official_one():
    assert run("protoc", "-I", TESTS.parent / "proto", "-o", "schema.pb", "otlp.proto").returncode == 0
    own, official = evaluate(FIELDS, "schema.pb")
    assert len(own) > 30 and set(own) - set(official) == set()


def test_export_has_each_finding_and_slow_request():
    words = [TESTS / "steady/recordings/torch_token_server.0.ctrace", "--request", "request"]
    spans, found = exported(*words), report(*words)
    findings, requests = spans[:len(found["findings"])], spans[len(found["findings"]):]
    for span, finding in zip(findings, found["findings"]):
        assert (span["coldtrace.kind"], span["coldtrace.lost_ms"]) == (finding["kind"], finding["lost_ms"])
        assert span["coldtrace.cause"] in [cause["cause"] for cause in finding["causes"]]
        assert int(span.get("code.line.number", 0)) == finding.get("site", {}).get("line", 0)
    assert [(span["coldtrace.request"], (int(span["endTimeUnixNano"]) - int(span["startTimeUnixNano"])) / 1e6)
            for span in requests] == [(one["label"], one["ms"]) for one in found["requests"][0]["slowest"]]
    assert requests[0]["coldtrace.cause"] == "python-gc" and requests[0]["service.name"] == "torch_token_server.py"
    assert all(1.7e18 < int(span["startTimeUnixNano"]) < 2e18 for span in spans)
    assert len({span["spanId"] for span in spans}) == len(spans) and exported(*words) == spans


def test_a_hang_is_an_error_for_its_whole_length():
    trace = TESTS / "jobs/recordings/two_locks.plain.none.1.light.ctrace"
    span = exported(trace)[0]
    assert span["status"] == {"code": "STATUS_CODE_ERROR"}
    assert int(span["endTimeUnixNano"]) - int(span["startTimeUnixNano"]) == round(span["coldtrace.lost_ms"] * 1e6)


def test_names_stay_text():
    spans = exported(write_profile("profile", loop(kernel="\033[31m</x>")))
    assert spans and "\\u001b" not in str(spans) and "\033" not in "".join(map(str, spans[0].values()))


@contextlib.contextmanager
def receiver(*answers):
    """Gives those answers, as status, headers and body, and then success. Yields its URL and what it was sent."""
    posts = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            assert (self.path, self.headers["Content-Type"]) == ("/v1/traces", "application/x-protobuf")
            status, headers, body = answers[len(posts)] if len(posts) < len(answers) else (200, {}, b"")
            posts.append((time.monotonic(), self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", posts
        finally:
            server.shutdown()


def cause_finding(server, standin):
    run(HAZARDS / "steady", env={**standin, **client()})
    wait_until(lambda: server.findings() and server.metric("processes") == 0)


def outcomes(server):
    return [server.metric(f"otlp_{outcome}_spans_total") for outcome in ("sent", "rejected", "dropped")]


def test_serve_sends_findings_and_slow_requests_once(standin):
    with receiver() as (url, posts):
        with serving("--otlp", f" {url.upper()}/ ", env=standin) as server:
            run(sys.executable, TESTS / "python/marked_program.py",
                env={**standin, **client(), "PYTHONPATH": str(TESTS.parent / "python")})
            wait_until(lambda: server.metric("processes") == 0)
            findings = server.findings()
        spans = spans_in(b"".join(body for _, body in posts))
    assert sorted(span["coldtrace.kind"] for span in spans if "coldtrace.key" in span) == sorted(
        one["kind"] for one in findings)
    assert [span["coldtrace.cause"] for span in spans if span.get("coldtrace.request") == "request ngé"] == [
        "host-blocked"]


def test_serve_retries_no_sooner_than_it_is_told(standin):
    with receiver((503, {"Retry-After": 3}, b""), (429, {}, b"")) as (url, posts), \
            serving("--otlp", url, env=standin) as server:
        cause_finding(server, standin)
        wait_until(lambda: outcomes(server) == [len(server.findings()), 0, 0])
        assert posts[0][1] == posts[1][1] == posts[2][1] and posts[1][0] - posts[0][0] >= 3


PARTIAL = field(1, varint(8) + varint(1) + field(2, b"too old\033"))


@pytest.mark.parametrize("answer, words", [((400, {}, b""), "status 400"), ((500, {}, b""), "status 500"),
                                           ((200, {}, PARTIAL), "rejects some spans: too old\\x1b")])
def test_serve_does_not_retry_what_was_rejected(standin, answer, words):
    with receiver(answer) as (url, posts), serving("--otlp", url, env=standin) as server:
        for _ in range(2):
            cause_finding(server, standin)
        wait_until(lambda: sum(outcomes(server)) == len(server.findings()))
        assert outcomes(server)[1] >= 1 and len({body for _, body in posts}) == len(posts) > 1 and words in server.log()


def test_a_silent_receiver_holds_nothing_up(standin):
    with socket.create_server(("127.0.0.1", 0)) as silent, \
            serving("--otlp", "http://127.0.0.1:{}".format(silent.getsockname()[1]), env=standin) as server:
        cause_finding(server, standin)
        assert server.page("/healthz") == "ok\n" and outcomes(server) == [0, 0, 0]


@pytest.mark.parametrize("url, words", [("https://127.0.0.1:1", "TLS"), ("127.0.0.1:1", "http://localhost:4318"),
                                        ("http://me:secret@127.0.0.1:1", "no user name"), ("", "empty")])
def test_bad_address(url, words):
    result = run(COLDTRACE, "serve", "--dir", "traces", "--listen", "127.0.0.1:0", "--otlp", url)
    assert result.returncode == 2 and words in result.stderr and "secret" not in result.stderr
