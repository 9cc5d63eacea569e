"""The alerts and the dashboard's queries, in a real Prometheus: `python -m tests.trials.monitoring`.

It scrapes the manifests' daemon, standby and `serve` under live sales, and then loses the broker.
"""

import json
import subprocess
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode
from urllib.request import urlopen

import yaml

from tests.broker import Broker, free_port, wait_until
from tests.daemon.harness import Shop, trade
from tests.deploying.manifests import ALERTS, PANELS, container
from tests.trials.servers import require, running

SECONDS = 60
VARIABLES = {"$job": "basketstream", "$__rate_interval": "10s", "$__interval": "5s"}


def get(url, **query):
    with urlopen(f"{url}?{urlencode(query)}", timeout=60) as answer:
        return json.load(answer)


def prometheus(folder, port, targets):
    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(ALERTS)],
        "scrape_configs": [{"job_name": "basketstream", "static_configs": [{"targets": targets}]}],
    }
    (file := folder / "prometheus.yml").write_text(yaml.safe_dump(settings))
    flags = [f"--config.file={file}", f"--storage.tsdb.path={folder}/data"]
    command = ["prometheus", *flags, f"--web.listen-address=127.0.0.1:{port}"]
    return running(command, f"http://127.0.0.1:{port}/-/ready")


def sell(shop, serve):
    """Sales and requests for a while, with a few events that are refused."""
    for seed in range(SECONDS):
        now = datetime.now(UTC).isoformat()
        sales = [{"timestamp": now, "items": sale["items"]} for sale in trade(200, 1, seed)]
        shop.send(sales + [b"not JSON"] * (seed % 10 == 5))
        get(f"http://{serve}/api/recommend", item="item1")
        time.sleep(1)


def check_panels(api, since):
    for panel in PANELS:
        for target in panel["targets"]:
            query = target["expr"]
            for variable, value in VARIABLES.items():
                query = query.replace(variable, value)
            found = get(f"{api}/query_range", query=query, start=since, end=time.time(), step=5)["data"][
                "result"
            ]
            values = [float(value) for series in found for _, value in series["values"] if value != "NaN"]
            assert values, f"{panel['title']} is empty: {query}"
            print(f"{panel['title']}, {target['legendFormat']}: {min(values):.3g} to {max(values):.3g}")


def main():
    require("prometheus", "promtool", source="Debian's prometheus")
    cases = Path(__file__).with_name("alerts.yml")
    subprocess.run(["promtool", "test", "rules", cases], check=True)
    alerts = [rule["alert"] for rule in yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]]
    assert [alert for alert in alerts if f'"{alert}"' not in cases.read_text()] == [], "alerts without a case"

    with Broker() as broker, TemporaryDirectory() as folder, ExitStack() as stack:
        shop, quick = Shop(broker), {"window": "20s", "slide": "2s", "grace": "1s"}
        parts = ("daemon", "daemon", "serve")
        targets = [stack.enter_context(container(part, shop, Path(folder), **quick)) for part in parts]
        stack.enter_context(prometheus(Path(folder), port := free_port(), targets))
        api, since = f"http://127.0.0.1:{port}/api/v1", time.time()

        def raised():
            """Those that fire, or will if the cause lasts."""
            return {alert["labels"]["alertname"] for alert in get(f"{api}/alerts")["data"]["alerts"]}

        sell(shop, targets[-1])
        check_panels(api, since)
        assert {rule["health"] for rule in get(f"{api}/rules")["data"]["groups"][0]["rules"]} == {"ok"}
        assert raised() == set(), raised()
        broker.kill()
        wait_until(lambda: raised() >= {"BasketstreamUnhealthy", "BasketstreamServeBehind"}, seconds=180)
        print(f"without Kafka: {', '.join(sorted(raised()))}")
        broker.start()
        wait_until(lambda: raised() <= {"BasketstreamFlapping"}, seconds=180)
    print("PASS: every panel has data, and alerts rise and clear with an outage")


if __name__ == "__main__":
    main()
