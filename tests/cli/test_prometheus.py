"""The alert rules and the Grafana dashboard in deploy/."""
import json
import math
import sys
from urllib.parse import quote

from harness import TESTS, started, wait_until
from prometheus import RULES, promtool, scraping
from services import service
from serving import client, serving


def test_alert_rules():
    promtool("check", "rules", RULES)
    promtool("test", "rules", TESTS / "cli/alerts.yml")


def test_prometheus_alerts_on_a_spike(standin):
    with serving(env=standin) as server, service({**standin, **client()}, 1) as running, scraping(server) as ask:
        def firing():
            return [alert["labels"] for alert in ask("alerts").get("alerts", [])
                    if alert["state"] == "firing" and alert["labels"].get("cause") == "host-blocked"]

        wait_until(lambda: ask("query?query=coldtrace_step_duration_seconds_count").get("result"))
        # A virtual machine oversleeps now and then, which is a true spike.
        assert not firing() or server.findings("spike", "host-blocked")
        running.order("spikes")
        wait_until(lambda: server.planted_spikes() and firing())
        assert (firing()[0]["alertname"], firing()[0]["program"]) == ("GpuLatencySpike", "service")
        promtool("check", "metrics", input=server.page("/metrics"))


def test_every_query_of_the_dashboard_has_an_answer(standin):
    dashboard = json.loads((TESTS.parent / "deploy/grafana-dashboard.json").read_text())
    targets = [target for panel in dashboard["panels"] for target in panel["targets"]]
    env = {**standin, **client("full"), "PYTHONPATH": str(TESTS.parent / "python"),
           "RANK": "0", "WORLD_SIZE": "1"}
    with serving(env=standin) as server, scraping(server) as ask, \
            started("nice", sys.executable, TESTS / "python/marked_program.py", 10 ** 9, 0.002, env=env):
        def values(query):
            for variable, value in ("$__rate_interval", "1m"), ("$program", ".*"), ("$instance", ".*"):
                query = query.replace(variable, value)
            series = ask("query?query=" + quote(query)).get("result", [])
            return [float(one["value"][1]) for one in series if math.isfinite(float(one["value"][1]))]

        answers = {target["legendFormat"] + target["expr"]: wait_until(lambda: values(target["expr"]))
                   for target in targets}
        assert len(answers) > 10
        assert all(0 <= value <= 1 for query, own in answers.items() if "loop_seconds" in query for value in own)
        assert ask("label/program/values") == ["marked_program.py"]
