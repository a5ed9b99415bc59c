"""Ways to run a program with fewer rights, and under a CPU quota."""
import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from harness import HAZARDS, run, wait_until

NOBODY = 65534
AS_USER = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"] if os.geteuid() == 0 else []

# The words to put before a command.
WAYS = {"own": [], "user": AS_USER, "no-perf": [*AS_USER, HAZARDS / "without_perf"]}


class Unavailable(Exception):
    """This machine cannot stage the case."""


def can_run(way, program):
    """False if another user cannot reach the build tree, or the machine allows no such thing."""
    try:
        return subprocess.run([*WAYS[way], "test", "-x", program]).returncode == 0
    except OSError:
        return False


def own_namespaces(*flags):
    """The words that put a command into new ones. It skips the test where that is not allowed."""
    words = ["unshare", *([] if os.geteuid() == 0 else ["--map-root-user"]), *flags]
    if run(*words, "true").returncode != 0:
        pytest.skip("needs namespaces")
    return words


def _own_cpu_cgroup():
    """Its version and folder."""
    for _, controllers, path in (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()):
        if "cpu" in controllers.split(","):
            return 1, Path(f"/sys/fs/cgroup/{controllers}{path}")
        if not controllers and Path("/sys/fs/cgroup/cgroup.controllers").exists():
            return 2, Path(f"/sys/fs/cgroup{path}")
    raise Unavailable("needs a cgroup with the cpu controller")


@contextlib.contextmanager
def cpu_quota(milliseconds):
    """Makes a child cgroup with that quota in every 100 ms. Yields the words that put a command into it."""
    version, parent = _own_cpu_cgroup()
    folder = parent / f"coldtrace-test-{os.getpid()}"
    with contextlib.ExitStack() as cleanup:
        try:
            folder.mkdir()
            cleanup.callback(_remove_when_empty, folder, version)
            if version == 1:
                (folder / "cpu.cfs_quota_us").write_text(str(milliseconds * 1000))
            else:
                (folder / "cpu.max").write_text(f"{milliseconds * 1000} 100000")
        except OSError as error:
            raise Unavailable(f"needs a cgroup of its own, with the cpu controller ({error})") from error
        yield ["sh", "-c", 'echo $$ > "$0" && exec "$@"', folder / "cgroup.procs"]


def _remove_when_empty(folder, version):
    wait_until(lambda: not (folder / ("tasks" if version == 1 else "cgroup.threads")).read_text())
    folder.rmdir()
