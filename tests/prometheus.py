"""A real Prometheus, which scrapes one `coldtrace serve`."""
import contextlib
import json
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from harness import TESTS, started
from serving import fetch

RULES = TESTS.parent / "deploy/prometheus-alerts.yml"


def promtool(*arguments, **more):
    if not shutil.which("promtool"):
        pytest.skip("needs Prometheus")
    result = subprocess.run(["promtool", *map(str, arguments)], text=True, capture_output=True, **more)
    assert result.returncode == 0, result.stdout + result.stderr


@contextlib.contextmanager
def scraping(server):
    """Yields a function that asks its API. The answer is empty until it is up, and for a query that it refuses."""
    promtool("--version")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = "127.0.0.1:{}".format(free.getsockname()[1])

    def ask(path):
        try:
            status, body = fetch(address, "/api/v1/" + path)
        except ConnectionError:
            return {}
        return json.loads(body)["data"] if status == 200 else {}

    Path("prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"}, "rule_files": [str(RULES)],
        "scrape_configs": [{"job_name": "coldtrace", "static_configs": [{"targets": [server.address]}]}]}))
    with started("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                 f"--web.listen-address={address}", stderr=subprocess.DEVNULL):
        yield ask
