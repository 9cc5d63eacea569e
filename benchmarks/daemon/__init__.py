"""The daemon against a real broker on this machine. Each module is a command, and fails if it misses."""

import json
import sys
import time
from contextlib import closing
from itertools import count, islice

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from basketstream.broker import clients
from basketstream.broker.topics import partitions_of
from benchmarks.chain import Chain
from tests.daemon.harness import event

HOUR = 3600
_EAGER = {"fetch.queue.backoff.ms": 10}  # by default it idles for a second whenever its queue is full


def chain_events(an_hour, **chain):
    """The synthetic chain's receipts without end, each with an id, a time and one of 300 stores."""
    baskets, numbers = Chain(**chain), count()
    while True:
        for items, number in zip(baskets.rows(10_000), numbers, strict=False):
            yield event(number * HOUR // an_hour, items, id=f"r-{number}", store=f"s{number * 7 % 300}")


def preload(shop, events, size):
    for done in range(0, size, 30_000):
        shop.send(islice(events, min(30_000, size - done)))


def bare_read(shop, size, decode=json.loads):
    """Seconds that kafka-python takes to read the input in large polls, and to decode each value."""
    consumer = clients.consumer(shop.connection, fetch_max_bytes=50 * 2**20)  # the client's own default
    with closing(shop.broker.admin()) as admin, closing(consumer):
        consumer.assign(partitions_of(admin, shop.input))
        consumer.seek_to_beginning()
        started = time.monotonic()
        while size:
            for records in consumer.poll(timeout_ms=100).values():
                size -= len(records)
                for record in records:
                    decode(record.value)
        return time.monotonic() - started


def confluent_read(shop, size):
    """The same for confluent-kafka, which is built on librdkafka."""
    consumer = Consumer(
        {"bootstrap.servers": shop.broker.bootstrap, "group.id": f"{shop.name}-bare"} | _EAGER
    )
    with closing(consumer):
        partitions = consumer.list_topics(shop.input).topics[shop.input].partitions
        consumer.assign([TopicPartition(shop.input, number, OFFSET_BEGINNING) for number in partitions])
        started = time.monotonic()
        while size:
            records = consumer.consume(min(size, 10_000), timeout=0.1)
            size -= len(records)
            for record in records:
                json.loads(record.value())
        return time.monotonic() - started


def work_to_end(shop, **options):
    """Run a daemon process. Returns it, and the seconds from taking its shard to its last commit."""
    with shop.start(until_end=True, **options) as daemon:
        assert daemon.wait(3600) == 0, daemon.log[-5:]
    return daemon, daemon.said("committed")[-1]["seen"] - daemon.said("restoring")[0]["seen"]


def verdict(claim, holds):
    print(f"{'PASS' if holds else 'FAIL'}: {claim}")
    if not holds:
        sys.exit(1)
