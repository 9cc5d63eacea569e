"""The files for deploying fit the product. The trials put them to Kubernetes and to Prometheus."""

import re
import tomllib
from urllib.request import urlopen

import yaml
from pydantic import ByteSize, TypeAdapter

from basketstream.options.daemon import RunOptions
from tests.broker import wait_until
from tests.daemon.harness import Shop, trade
from tests.deploying.manifests import ALERTS, KUBERNETES, PANELS, container, pod_of


def test_the_daemons_memory_limit_fits_its_budget():
    options = RunOptions.checked(
        **tomllib.loads((KUBERNETES / "basketstream.toml").read_text()), sasl_username="a"
    )
    resources = pod_of("daemon")["containers"][0]["resources"]
    limit = TypeAdapter(ByteSize).validate_python(resources["limits"]["memory"] + "B")
    for_baskets = limit - (options.shards or 1) * options.memory_budget - 400 * 10**6
    assert 500 * 10**6 < for_baskets < limit / 2
    assert resources["requests"]["memory"] == resources["limits"]["memory"]


def test_the_containers_run_and_have_every_metric_of_the_alerts_and_the_dashboard(broker, tmp_path):
    rules = [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]
    queries = [query["expr"] for query in rules + [one for panel in PANELS for one in panel["targets"]]]
    named = set(re.findall(r"\b(?:basketstream|process)_\w+", " ".join(queries)))
    assert len(named) > 20

    def exported(address):
        with urlopen(f"http://{address}/metrics", timeout=60) as page:
            return set(re.findall(r"^\w+", page.read().decode(), re.MULTILINE))

    shop = Shop(broker)
    shop.send(trade(300, seconds=3 * 3600))
    with container("daemon", shop, tmp_path) as daemon, container("serve", shop, tmp_path) as serve:
        urlopen(f"http://{serve}/api/recommend?item=item1", timeout=60).close()
        wait_until(lambda: "basketstream_last_window_age_seconds" in exported(daemon))
        wait_until(lambda: "basketstream_serve_daemon_running" in exported(serve))
        assert named - exported(daemon) - exported(serve) == set()
