"""A real PyTorch service under `coldtrace serve`: are its answers the same, and is each planted stall found?"""
import json
import random
import re
import sys
from pathlib import Path

from bench.serve import processor_seconds, resident_mb, server_in_new_folder
from harness import TESTS, TREE, started, wait_until
from serving import client

sys.path.append(str(TESTS / "real"))
import plans  # noqa: E402
from catalog import PROGRAMS  # noqa: E402

NAME = "generation_server"
STALL_MS = 80
SHORTEST_STEP_MS = 20  # on the fastest host, with the wait for the next request


def start_service(folder, steps, plan, env):
    Path(folder).mkdir()
    variables = {**plans.environment(NAME, plan, Path(folder).resolve()), "REAL_STEPS": str(steps), **env}
    return started(*PROGRAMS[NAME].command(TREE), env=variables)


def answers_of(process):
    output, errors = process.communicate()
    assert process.returncode == 0, errors[-2000:]
    return re.search("^result: .*", output, re.MULTILINE)[0]


def print_watched_service(seconds=300, stalls=20):
    """The untraced copy runs at the same time, on the same GPU."""
    steps = round(1000 * seconds / SHORTEST_STEP_MS)
    plan = {"trouble": "sleep", "ms": STALL_MS, "where": "inside", "trigger": "random",
            "at_steps": sorted(random.Random(0).sample(range(steps // 20, steps - 10), stalls))}
    with server_in_new_folder(env={}) as server:
        with start_service("alone", steps, plan, {}) as alone, \
                start_service("watched", steps, plan, client()) as watched:
            is_same = answers_of(alone) == answers_of(watched)
        wait_until(lambda: server.metric("processes") == 0)
        truth = json.loads(Path("watched/rank0.json").read_text())
        source = truth["planted"]["source"]
        spikes = server.findings("spike")
        planted = [one for one in spikes if one.get("site", {}).get("file", "").endswith(source["file"])]
        took = (truth["steps"][-1]["end"] - truth["steps"][0]["start"]) / 1e9
        print(f"\n| {len(truth['steps']):,} requests in {took:.0f} s | |\n|---|---|")
        print(f"| The same answers as untraced | {'Yes' if is_same else 'No'} |")
        print(f"| Planted stalls found at their line | {sum(one['count'] for one in planted)} of "
              f"{len(truth['planted']['occurrences'])} |")
        print(f"| Other spikes logged | {len(spikes) - len(planted)} |")
        print(f"| Events dropped | {server.metric('dropped_events_total'):.0f} |")
        print(f"| Share of a core for `serve` | {processor_seconds(server.process.pid) / took:.1%} |")
        print(f"| Its memory at the end, MB | {resident_mb(server.process.pid):.0f} |")
        print(server.log(), file=sys.stderr)
