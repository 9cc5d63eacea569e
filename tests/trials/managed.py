"""Apache Kafka, set up to refuse what managed services do: `python -m tests.trials.managed`. Needs a JDK."""

import subprocess

from tests.broker import Broker
from tests.broker.runtimes import Jvm
from tests.daemon.harness import Shop, command

POLICY = """
import java.util.*;
import org.apache.kafka.common.errors.PolicyViolationException;

public class Policy implements org.apache.kafka.server.policy.CreateTopicPolicy {
    public void configure(Map<String, ?> settings) {}
    public void close() {}
    public void validate(RequestMetadata request) {
        if (request.topic().startsWith("basic") && request.configs().containsValue("compact"))
            throw new PolicyViolationException("Not in this tier");
        if (request.topic().startsWith("shop") && request.configs().size() > 1)
            throw new PolicyViolationException("Not editable");
    }
}
"""


class JvmWithPolicy(Jvm):
    def class_path(self):
        (source := self.home / "Policy.java").write_text(POLICY)
        subprocess.run(["javac", "-cp", jars := super().class_path(), source], check=True)
        return f"{jars}:{self.home}"


class StrictBroker(Broker):
    def __init__(self):
        super().__init__()
        self._runtime = JvmWithPolicy(self.folder)

    def _settings(self):
        return f"{super()._settings()}create.topic.policy.class.name=Policy\n"


class BrokerWithoutTransactions(Broker):
    """One broker, with Kafka's default of three replicas for the transaction log."""

    def _settings(self):
        return f"{super()._settings()}transaction.state.log.replication.factor=3\n"


def call(shop, name, **options):
    done = subprocess.run(command(name, shop.defaults | options), capture_output=True, text=True, timeout=300)
    print(f"{name} ends with {done.returncode}: {done.stderr.splitlines()[-1]}")
    return done.returncode, done.stderr


def main():
    with StrictBroker() as broker:
        shop = Shop(broker, window=2, min_count=1, until_end=True, compression="gzip")
        shop.send([{"items": ["a", "b"]}] * 2)
        for name in ("check", "run"):
            status, said = call(shop, name)
            assert status == 0 and "the cluster refuses segment.ms=" in said, said
        assert "readers may see part of a window" in said and len(shop.windows()) == 1
        assert shop.settings_of(shop.topics.state)["cleanup.policy"] == "compact"
        shop.defaults["name"] = "basic"
        for name in ("check", "run"):
            status, said = call(shop, name)
            assert status == 1 and "cleanup.policy=compact" in said and "Not in this tier" in said, said

    with BrokerWithoutTransactions() as broker:
        shop = Shop(broker, min_count=1)
        status, said = call(shop, "check")
        assert status == 1 and "transaction.state.log.replication.factor" in said, said
        for client_patience in 5_000, 60_000:  # less and more than the daemon's own
            with shop.start(client=f"max_block_ms={client_patience}", session_timeout="2s") as daemon:
                assert "could not start transactions" in daemon.wait_for("starting over")["error"], daemon.log
    print("PASS: refused tuning is left out, and a lack of compaction or of transactions is named")


if __name__ == "__main__":
    main()
