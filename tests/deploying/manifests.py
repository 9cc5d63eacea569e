"""The Kubernetes manifests' containers, run as processes against a test broker."""

import json
import os
import re
import sys
from contextlib import contextmanager
from pathlib import Path

import yaml

from tests.broker import free_port
from tests.trials.servers import running

CONFIG = Path(__file__).parents[2] / "config"
KUBERNETES = CONFIG / "kubernetes"
ALERTS = CONFIG / "monitoring" / "alerts.yml"
DASHBOARD = json.loads((CONFIG / "monitoring" / "dashboard.json").read_text())
PANELS = [panel for panel in DASHBOARD["panels"] if panel["type"] != "row"]


def pod_of(component):
    deployment, *_ = yaml.safe_load_all((KUBERNETES / f"{component}.yaml").read_text())
    return deployment["spec"]["template"]["spec"]


@contextmanager
def container(component, shop, folder, **settings):
    """Gives its address once its probes pass. Only addresses, topics and paths change, and any `settings`."""
    pod, broker = pod_of(component), shop.broker
    (spec,), port = pod["containers"], free_port()
    (exposed,) = spec["ports"]
    folder = folder / str(port)

    def moved(text):
        text = text.replace("/etc/", f"{folder}/").replace("0.0.0.0", "127.0.0.1")
        return re.sub(rf"(^|:){exposed['containerPort']}$", rf"\g<1>{port}", text)

    secret = {"username": broker.username, "password": broker.password, "ca.pem": broker.ca.read_text()}
    toml = moved((KUBERNETES / "basketstream.toml").read_text()).replace("# tls_ca", "tls_ca")
    volumes = {v["name"]: secret if "secret" in v else {"basketstream.toml": toml} for v in pod["volumes"]}
    for mount in spec["volumeMounts"]:
        (path := Path(moved(mount["mountPath"]))).mkdir(parents=True)
        for name, text in volumes[mount["name"]].items():
            (path / name).write_text(text)
    settings |= {"bootstrap": broker.sasl, "name": shop.name, "input": shop.input}
    env = {f"BASKETSTREAM_{name.upper()}": str(value) for name, value in settings.items()}
    env |= {one["name"]: secret[one["valueFrom"]["secretKeyRef"]["key"]] for one in spec["env"]}

    probes = [spec[f"{kind}Probe"]["httpGet"] for kind in ("startup", "readiness", "liveness")]
    assert {probe["port"] for probe in probes} == {exposed["name"]}
    command = [sys.executable, "-m", "basketstream", *map(moved, spec["args"])]
    urls = [f"http://127.0.0.1:{port}{probe['path']}" for probe in probes]
    with running(command, *urls, env=os.environ | env):
        yield f"127.0.0.1:{port}"
