"""One Kafka node with plain, TLS, mutual TLS and SASL listeners, which can be killed and started again."""

import os
import random
import shutil
import socket
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path

import trustme
from cryptography.hazmat.primitives import serialization
from kafka import KafkaAdminClient, TopicPartition
from kafka.errors import KafkaError

from basketstream.broker import BrokerError, clients
from basketstream.options.connection import ConnectionOptions
from tests.broker.runtimes import Docker, Jvm

PROTOCOLS = {"PLAIN": "PLAINTEXT", "TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_SSL", "ASTRAY": "PLAINTEXT"}
SETTINGS = """
process.roles=broker,controller
node.id=1
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAIN
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
transaction.abort.timed.out.transaction.cleanup.interval.ms=1000
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=500
broker.session.timeout.ms=2000
broker.heartbeat.interval.ms=500
log.cleaner.backoff.ms=200
log.cleaner.dedupe.buffer.size=33554432
ssl.keystore.type=PEM
ssl.truststore.type=PEM
listener.name.mutual.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.sasl.oauthbearer.connections.max.reauth.ms=3600000
"""


class NoBrokerError(Exception):
    """This machine has no way to run Kafka."""


class Broker:
    """Use it in a `with`. The variable TEST_BROKER, `docker` or `jvm`, insists on one way to run it."""

    username = "analyst"
    password = "correct-horse-7"
    # Settings for a topic that is compacted, and loses its tombstones, within seconds of one more write.
    FAST_COMPACTION = (
        ("cleanup.policy", "compact"),
        ("segment.ms", "200"),
        ("delete.retention.ms", "200"),
        ("min.compaction.lag.ms", "0"),
        ("min.cleanable.dirty.ratio", "0.01"),
    )

    def __init__(self, port=None):
        runtime = _runtime()
        self.folder = Path(tempfile.mkdtemp(prefix="basketstream-kafka-"))
        self._runtime = runtime(self.folder)
        self._ports = {}
        for listener in [*PROTOCOLS, "CONTROLLER"]:
            self._ports[listener] = free_port(port, taken=self._ports.values())
        self.astray_port = free_port(taken=self._ports.values())  # advertised, but nothing listens there
        self.bootstrap, self.tls, self.mutual_tls, self.sasl, self.astray = (
            f"127.0.0.1:{self._ports[listener]}" for listener in PROTOCOLS
        )
        self.ca, self.client_cert, self.client_key = (
            self.folder / name for name in ("ca.pem", "client.pem", "client.key")
        )

    def __enter__(self):
        users = [f"SCRAM-SHA-{bits}=[name={self.username},password={self.password}]" for bits in (256, 512)]
        arguments = [f"--cluster-id={uuid.uuid4().hex[:21]}A", *(f"--add-scram={user}" for user in users)]
        try:
            self._runtime.create(self._settings(), arguments, [self._ports[name] for name in PROTOCOLS])
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._runtime.remove()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        """Start it, with the data that it had, and wait until every partition has a leader."""
        if not self._runtime.running():
            self._runtime.start()
        wait_until(self._serves, seconds=120)

    def kill(self):
        """As `kill -9` does."""
        self._runtime.kill()

    def restart(self):
        self.kill()
        self.start()

    def admin(self) -> KafkaAdminClient:
        return clients.admin(ConnectionOptions(bootstrap=self.bootstrap))

    def create_topic(self, name=None, partitions=1, settings=()):
        """Create a topic, under a new name unless one is given, and return the name."""
        name = name or f"topic-{uuid.uuid4().hex[:8]}"
        with closing(self.admin()) as admin:
            layout = {"num_partitions": partitions, "replication_factor": 1, "configs": dict(settings)}
            admin.create_topics({name: layout}, wait_for_metadata=True)
        return name

    def delete_records(self, topic, partition, before):
        """As retention does."""
        with closing(self.admin()) as admin:
            admin.delete_records({TopicPartition(topic, partition): before})

    def _serves(self):
        if not self._runtime.running():
            raise RuntimeError(f"Kafka stopped:\n{self._runtime.log()[-3000:]}")
        options = ConnectionOptions(bootstrap=self.bootstrap, client={"bootstrap_timeout_ms": 1000})
        try:
            with closing(clients.admin(options)) as admin:
                topics = admin.describe_topics()
        except (BrokerError, KafkaError):
            return False
        return all(partition["leader_id"] >= 0 for topic in topics for partition in topic["partitions"])

    def _settings(self):
        interface, ports = self._runtime.interface, self._ports
        security = "org.apache.kafka.common.security"
        scram = f"{security}.scram.ScramLoginModule required;"
        plain = f'{security}.plain.PlainLoginModule required user_{self.username}="{self.password}";'
        # Kafka's validator of unsigned tokens, which checks their subject, scope and expiry.
        bearer = (
            f'{security}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker" '
            'unsecuredValidatorRequiredScope="kafka" unsecuredValidatorAllowableClockSkewMs="1000";'
        )
        protocols = {**PROTOCOLS, "CONTROLLER": "PLAINTEXT"}
        advertised = ports | {"ASTRAY": self.astray_port}  # a mistake that people make
        settings = {
            "log.dirs": f"{self._runtime.home}/data",
            "listeners": ",".join(f"{name}://{interface}:{port}" for name, port in ports.items()),
            "advertised.listeners": ",".join(
                f"{name}://127.0.0.1:{port}" for name, port in advertised.items()
            ),
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "controller.quorum.voters": f"1@127.0.0.1:{ports['CONTROLLER']}",
            "listener.name.sasl.plain.sasl.jaas.config": plain,
            "listener.name.sasl.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.sasl.scram-sha-512.sasl.jaas.config": scram,
            "listener.name.sasl.oauthbearer.sasl.jaas.config": bearer,
            **self._certificates(),
        }
        return SETTINGS + "".join(f"{key}={value}\n" for key, value in settings.items())

    def _certificates(self):
        authority = trustme.CA()
        server, client = authority.issue_cert("127.0.0.1"), authority.issue_cert("client.example")
        authority.cert_pem.write_to_path(self.ca)
        client.cert_chain_pems[0].write_to_path(self.client_cert)
        client.private_key_pem.write_to_path(self.client_key)
        key = serialization.load_pem_private_key(server.private_key_pem.bytes(), None).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        pems = {
            "ssl.keystore.key": key,
            "ssl.keystore.certificate.chain": server.cert_chain_pems[0].bytes(),
            "ssl.truststore.certificates": authority.cert_pem.bytes(),
        }
        return {name: pem.decode().replace("\n", "\\n") for name, pem in pems.items()}


def _runtime():
    wanted = os.environ.get("TEST_BROKER")
    for name, runtime in {"docker": Docker, "jvm": Jvm}.items():
        if wanted in (None, "", name) and runtime.available():
            return runtime
    insisted = f" (TEST_BROKER is {wanted})" if wanted else ""
    raise NoBrokerError(f"Kafka needs a running Docker engine, or Java 17 or newer and Maven{insisted}.")


def free_port(preferred=None, taken=()):
    """A port below the ephemeral range, so that no client's socket takes it while its server is down."""
    draw = random.SystemRandom()
    while True:
        port, preferred = preferred or draw.randrange(15_000, 32_000), None
        with socket.socket() as trial:
            trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                trial.bind(("127.0.0.1", port))
            except OSError:
                continue
        if port not in taken:
            return port


def wait_until(condition, seconds=60):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition.__qualname__} did not hold within {seconds} s")
        time.sleep(0.05)
    return value
