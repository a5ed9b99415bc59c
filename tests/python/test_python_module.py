"""The Python module, from the source tree. packages/test_portable.py installs it."""
import html
import json
import os
import re
import sys

import pytest

from harness import AGENT, COLDTRACE, RECORDINGS, TESTS, report, run

PROGRAM = TESTS / "python/marked_program.py"
MODULE = {"PYTHONPATH": str(TESTS.parent / "python"), "PATH": f"{COLDTRACE.parent}:{os.environ['PATH']}"}


def evaluate(expression):
    return run(sys.executable, "-c", f"import coldtrace, json; print(json.dumps({expression}))", env=MODULE)


def test_marks_are_the_units_with_no_option(standin, traced):
    assert run(*traced, sys.executable, PROGRAM, env={**standin, **MODULE}).stdout == "done\n"
    found = report(".")
    assert [(one["source"], one["count"]) for one in found["steps"]] == [("marker", 200)]
    (requests,) = found["requests"]
    assert requests["count"] == 100 and requests["slowest"][0]["label"] == "request ngé"
    assert requests["slowest"][0]["causes"][0]["cause"] == "host-blocked"
    assert "coldtrace.step" not in run(COLDTRACE, "report", ".").stdout
    late = report(".", "--deadline", "250ms")
    assert late["requests"][0]["missed"] == 1 and "missed" not in late["steps"][0]


def test_ids_of_any_form_use_up_no_names(standin):
    run(COLDTRACE, "record", "--", sys.executable, PROGRAM, 5000, env={**standin, **MODULE})
    assert report(".")["requests"][0]["count"] == 5000


def test_untraced_marks_do_nothing(standin):
    result = run(sys.executable, PROGRAM, env={**standin, **MODULE})
    assert (result.stdout, result.stderr, os.listdir()) == ("done\n", "", [])
    assert evaluate("coldtrace.step() is coldtrace.request(1)").stdout == "true\n"


def test_report_is_the_json():
    trace = TESTS / "steady/recordings/torch_token_server.0.ctrace"
    found = json.loads(evaluate(f"coldtrace.report({str(trace)!r}, request='request')").stdout)
    assert found == report(trace, "--request", "request")


def test_notebook_gets_the_viewer_in_a_sandbox():
    frame = json.loads(evaluate(f"coldtrace.report({str(RECORDINGS / 'demo.ctrace')!r})._repr_html_()").stdout)
    page = re.fullmatch(r'<iframe [^<>]*sandbox="allow-scripts" srcdoc="([^"<>]*)"[^<>]*></iframe>', frame)[1]
    assert run(COLDTRACE, "view", RECORDINGS / "demo.ctrace", "--no-open", "-o", "page.html").returncode == 0
    with open("page.html") as expected:
        assert html.unescape(page) == expected.read()


def test_errors_are_the_commands():
    assert re.search(r"Error: .*-absent.* does not exist", evaluate("coldtrace.report('-absent')").stderr)


@pytest.mark.parametrize("by_module", [False, True])
def test_agent_path(by_module):
    path = json.loads(evaluate("coldtrace.agent_path()").stdout) + "\n" if by_module else run(
        COLDTRACE, "--agent-path").stdout
    assert path == f"{AGENT}\n"
