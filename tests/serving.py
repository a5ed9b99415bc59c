"""`coldtrace serve`, on a port of its own choosing."""
import contextlib
import http.client
import json
import re
import signal
import subprocess
from pathlib import Path

from harness import COLDTRACE, TIMEOUT, PRELOAD, started, wait_until

SOCKET = "serve.sock"


def client(level="light"):
    """The environment of a watched program."""
    return {**PRELOAD, "COLDTRACE_SOCKET": SOCKET, "COLDTRACE_LEVEL": level}


def fetch(address, path, method="GET", headers=None):
    with contextlib.closing(http.client.HTTPConnection(address, timeout=TIMEOUT)) as connection:
        connection.request(method, path, headers=headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode()


class Server:
    def __init__(self, process, log):
        self.process = process
        self.log = log.read_text
        wait_until(lambda: "/metrics" in self.log() or process.poll() is not None)
        self.address = re.search(r"^coldtrace: serving http://(\S+)/ ", self.log(), re.MULTILINE)[1]
        self.port = self.address.rsplit(":", 1)[1]

    def page(self, path):
        status, body = fetch(self.address, path)
        assert status == 200
        return body

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        samples = [line.rsplit(" ", 1) for line in self.page("/metrics").splitlines()
                   if re.match(f"coldtrace_{name}[{{ ]", line)]
        return sum(float(value) for series, value in samples
                   if all(f'{label}="{text}"' in series for label, text in labels.items()))

    def findings(self, kind=None, cause=None):
        return [one for one in json.loads(self.page("/findings"))["findings"]
                if kind in (None, one["kind"]) and cause in (None, one["causes"][0]["cause"])]

    def planted_spikes(self):
        return [one for one in self.findings("spike", "host-blocked") if one["worst_ms"] >= 25]


@contextlib.contextmanager
def serving(*flags, before=(), env=None, listen="127.0.0.1:0", folder="traces", socket=SOCKET):
    log = Path(f"serve.{len(list(Path().glob('serve.*.log')))}.log")
    command = [*before, COLDTRACE, "serve", "--dir", folder, "--socket", socket, "--listen", listen, *flags]
    with log.open("w") as output, started(*command, env=env, stdout=subprocess.DEVNULL, stderr=output) as process:
        yield Server(process, log)
        if process.poll() is None:
            process.send_signal(signal.SIGTERM)
            assert process.wait(TIMEOUT) == 0, log.read_text()
