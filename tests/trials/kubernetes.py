"""The manifests, put to a real API server: `python -m tests.trials.kubernetes`.

It checks every field, and the restricted Pod Security Standard. There is no node, so no pod starts.
"""

import json
import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory

import trustme

from tests.broker import free_port
from tests.deploying.manifests import KUBERNETES
from tests.trials.servers import require, running


@contextmanager
def api_server(folder):
    """Gives a kubectl that can reach this server only."""
    authority, token = trustme.CA(), token_hex()
    ca, key, users, empty = (folder / name for name in ("ca.pem", "key.pem", "users.csv", "kubeconfig"))
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(key)
    users.write_text(f"{token},trial,1,system:masters\n")
    empty.touch()
    ports = []
    for _ in range(3):
        ports.append(free_port(taken=ports))
    store, peer, server = f"http://127.0.0.1:{ports[0]}", f"http://127.0.0.1:{ports[1]}", ports[2]
    etcd = ["etcd", f"--data-dir={folder}/etcd", f"--listen-peer-urls={peer}"]
    etcd += [f"--listen-client-urls={store}", f"--advertise-client-urls={store}"]
    etcd += [f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}"]
    api = ["kube-apiserver", f"--etcd-servers={store}", f"--secure-port={server}", "--bind-address=127.0.0.1"]
    api += ["--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--authorization-mode=RBAC"]
    api += [f"--tls-cert-file={key}", f"--tls-private-key-file={key}", f"--token-auth-file={users}"]
    api += [f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"]
    api += ["--service-account-issuer=trial"]
    client = ["kubectl", f"--kubeconfig={empty}", f"--cache-dir={folder}/cache", f"--token={token}"]
    client += [f"--server=https://127.0.0.1:{server}", f"--certificate-authority={ca}"]

    def kubectl(*arguments):
        done = subprocess.run([*client, "--warnings-as-errors", *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    tls = ssl.create_default_context(cafile=ca)
    with running(etcd, f"{store}/health"), running(api, f"https://127.0.0.1:{server}/readyz", tls=tls):
        yield kubectl


def main():
    require("kubectl", "kube-apiserver", "etcd", source="conda-forge's kubernetes and etcd")
    with TemporaryDirectory() as folder, api_server(Path(folder)) as kubectl:
        kubectl("create", "namespace", "shop")
        kubectl("label", "namespace", "shop", "pod-security.kubernetes.io/warn=restricted")
        print(kubectl("apply", "-n", "shop", "--validate=strict", "-k", KUBERNETES), end="")
        for kind in ("deployments", "poddisruptionbudgets"):
            assert len(json.loads(kubectl("get", "-n", "shop", kind, "-o", "json"))["items"]) == 2
        for deployment in json.loads(kubectl("get", "-n", "shop", "deployments", "-o", "json"))["items"]:
            pod = deployment["spec"]["template"]["spec"]
            (settings,) = (volume["configMap"]["name"] for volume in pod["volumes"] if "configMap" in volume)
            assert "basketstream.toml" in kubectl("get", "-n", "shop", "configmap", settings, "-o", "yaml")
            assert pod["containers"][0]["image"] != "basketstream"  # which would name a stranger's image
        version = json.loads(kubectl("version", "-o", "json"))["serverVersion"]["gitVersion"]
    print(f"PASS: Kubernetes {version} accepts the manifests without a warning")


if __name__ == "__main__":
    main()
