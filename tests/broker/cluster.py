"""Three Kafka nodes as one cluster, with three replicas of everything and Kafka's own timeouts."""

import os
import shutil
import signal
import tempfile
import uuid
from contextlib import ExitStack, closing
from pathlib import Path

from kafka.errors import KafkaError

from basketstream.broker import BrokerError, clients
from basketstream.options.connection import ConnectionOptions
from tests.broker.harness import NoBrokerError, free_port, wait_until
from tests.broker.runtimes import Jvm

NODES = (1, 2, 3)
# With one partition in each internal topic, its leader is the coordinator.
SETTINGS = """
process.roles=broker,controller
controller.listener.names=CONTROLLER
auto.create.topics.enable=false
default.replication.factor=3
min.insync.replicas=2
offsets.topic.num.partitions=1
transaction.state.log.num.partitions=1
log.cleaner.dedupe.buffer.size=33554432
"""


class Cluster:
    """Use it in a `with`. A Shop takes it in place of a Broker."""

    def __enter__(self):
        if not Jvm.available():
            raise NoBrokerError("A cluster needs Java 17 or newer, and Maven.")
        ports = []
        for _ in range(2 * len(NODES)):
            ports.append(free_port(taken=ports))
        addresses = {node: f"127.0.0.1:{ports.pop()}" for node in NODES}
        controllers = {node: f"127.0.0.1:{ports.pop()}" for node in NODES}
        voters = ",".join(f"{node}@{address}" for node, address in controllers.items())
        self.bootstrap, self.nodes, name = ",".join(addresses.values()), {}, f"{uuid.uuid4().hex[:21]}A"
        with ExitStack() as stack:
            for node in NODES:
                folder = Path(tempfile.mkdtemp(prefix="basketstream-kafka-"))
                stack.callback(shutil.rmtree, folder, ignore_errors=True)
                jvm = self.nodes[node] = Jvm(folder)
                stack.callback(jvm.remove)
                own = f"node.id={node}\nlog.dirs={folder}/data\ncontroller.quorum.voters={voters}\n"
                own += f"listeners=PLAINTEXT://{addresses[node]},CONTROLLER://{controllers[node]}\n"
                jvm.create(SETTINGS + own, [f"--cluster-id={name}"], ports=())
            self.mend()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def admin(self):
        return clients.admin(ConnectionOptions(bootstrap=self.bootstrap))

    def create_topic(self, partitions=1, settings=()):
        name, layout = (
            f"topic-{uuid.uuid4().hex[:8]}",
            {"num_partitions": partitions, "configs": dict(settings)},
        )
        with closing(self.admin()) as admin:
            admin.create_topics({name: layout}, wait_for_metadata=True)
        return name

    def leader(self, topic, partition=0):
        with closing(self.admin()) as admin:
            partitions = admin.describe_topics([topic])[0]["partitions"]
        return next(each["leader_id"] for each in partitions if each["partition_index"] == partition)

    def signal(self, node, number):
        os.kill(self.nodes[node].process.pid, number)

    def stop(self, node):
        """Cleanly, so that it hands over what it leads."""
        self.signal(node, signal.SIGTERM)
        wait_until(lambda: not self.nodes[node].running(), seconds=120)
        self.nodes[node].kill()

    def mend(self):
        """Start the nodes that are down, and wait until every replica is in sync."""
        for jvm in self.nodes.values():
            if not jvm.running():
                jvm.start()
        wait_until(self._is_whole, seconds=240)

    def _is_whole(self):
        try:
            with closing(self.admin()) as admin:
                brokers, topics = admin.describe_cluster()["brokers"], admin.describe_topics()
        except (BrokerError, KafkaError):
            return False
        in_sync = (partition["isr_nodes"] for topic in topics for partition in topic["partitions"])
        return all(len(nodes) == len(NODES) for nodes in (brokers, *in_sync))
