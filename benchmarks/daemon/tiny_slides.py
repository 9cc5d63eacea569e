"""Complete Journey by the hour, beside `replay` plus what the client alone needs for the same records."""

import subprocess
import tempfile
import time
from contextlib import closing

from basketstream.broker import clients
from benchmarks.daemon import bare_read, verdict
from tests.broker import Broker
from tests.daemon.harness import Shop, command
from tests.trials.journey import load_journey

OPTIONS = {"window": "28d", "slide": "1h", "min_count": 10, "min_confidence": 0.3}


def bare_send(shop, records):
    topic = shop.broker.create_topic()
    with closing(clients.producer(shop.connection)) as producer:
        started = time.monotonic()
        for record in records:
            producer.send(topic, record.value, record.key, record.headers, 0)
        producer.flush()
        return time.monotonic() - started


def timed(arguments):
    started = time.monotonic()
    subprocess.run(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.monotonic() - started


def main():
    with Broker() as broker, tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
        shop = Shop(broker, partitions=3, **OPTIONS)
        receipts = load_journey(shop, file.name)
        timed(command("demo", {}))  # so that neither side compiles
        replay = timed([*command("replay", OPTIONS), file.name])
        daemon = timed(command("run", shop.defaults | {"until_end": True}))
        rules, windows = shop.records(shop.topics.rules), shop.records(shop.topics.windows)
        client = bare_read(shop, len(receipts), decode=len) + bare_send(shop, rules + windows)
        commits = sum(record.key == b"checkpoint" for record in shop.records(shop.topics.state))
    print(f"{len(windows):,} windows and {len(rules):,} changes in {commits} transactions")
    print(f"whole processes: daemon {daemon:.1f} s, replay {replay:.1f} s; the client alone {client:.1f} s")
    ratio = daemon / (replay + client)
    verdict(f"the daemon takes {ratio:.2f} times replay plus the client (target 2)", ratio <= 2)


if __name__ == "__main__":
    main()
