"""A running program that takes orders, and `coldtrace attach` beside it."""
import contextlib
import json
import signal
from pathlib import Path

from harness import COLDTRACE, HAZARDS, TIMEOUT, PRELOAD, report, started, wait_until

DORMANT = {**PRELOAD, "COLDTRACE_LEVEL": "off"}


class Service:
    def __init__(self, process):
        self.process = process
        self.pid = process.pid

    def order(self, word):
        self.process.stdin.write(word + "\n")
        self.process.stdin.flush()
        answer = self.process.stdout.readline()
        assert answer, self.process.stderr.read()
        return json.loads(answer)

    def run_steps(self, count):
        goal = self.order("steps") + count
        wait_until(lambda: self.order("steps") >= goal)

    def has_cupti(self, standin):
        """The real one's threads end when it is finalised, and are named as the agent's own is."""
        if standin:
            return self.order("observed") == 1
        return [name.read_text() for name in Path(f"/proc/{self.pid}/task").glob("*/comm")].count("coldtrace\n") > 1

    def end(self):
        """Returns its stderr."""
        _, errors = self.process.communicate(timeout=TIMEOUT)
        assert self.process.returncode == 0, errors
        return errors


@contextlib.contextmanager
def service(env, *arguments, before=()):
    with started(*before, HAZARDS / "service", *arguments, env=env) as process:
        running = Service(process)
        running.order("steps")
        yield running
        if process.returncode is None:
            running.end()


class Attached:
    def __init__(self, process, path):
        self.process = process
        self.path = path
        self.errors = ""

    def report(self):
        return report(self.path)

    def only_process(self):
        (process,) = self.report()["trace"]["processes"]
        return process

    def unavailable(self):
        return {entry["source"]: entry["reason"] for entry in self.report()["trace"]["unavailable"]}


@contextlib.contextmanager
def attached(pid, *flags, env=None, path="attached.ctrace", before=()):
    """Detaches as Ctrl-C does."""
    with started(*before, COLDTRACE, "attach", pid, "-o", path, "--force", *flags, env=env) as process:
        first = process.stderr.readline()
        assert "attached to" in first, first + process.stderr.read()
        attachment = Attached(process, path)
        yield attachment
        if process.returncode is None:
            process.send_signal(signal.SIGINT)
            _, attachment.errors = process.communicate(timeout=TIMEOUT)
            assert process.returncode == 0, attachment.errors
