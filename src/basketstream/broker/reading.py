"""Reading a topic to its true end."""

import time
from collections.abc import Collection, Iterator
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, OffsetSpec, TopicPartition

from basketstream.broker.errors import UnreachableError, explained

COMMIT_WAIT = 2  # seconds; a commit reaches its partitions a moment after it has returned


def log_ends(admin: KafkaAdminClient, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
    """Where each log ends now.

    A committed reader's `end_offsets` stops at the first open transaction, and so hides what has been
    committed behind it.
    """
    with explained(f"find the end of {_named(partitions)}"):
        found = admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.LATEST))
    return {partition: end.offset for partition, end in found.items()}


def stable_ends(
    admin: KafkaAdminClient, consumer: KafkaConsumer, partitions: Collection[TopicPartition]
) -> dict[TopicPartition, int]:
    """For partitions with one writer: offsets between its transactions, past all that it has committed."""
    ends, deadline = log_ends(admin, partitions), time.monotonic() + COMMIT_WAIT
    while True:
        with explained(f"find the end of {_named(partitions)}"):
            stable: dict[TopicPartition, int] = consumer.end_offsets(list(partitions), timeout_ms=10_000)
        if all(stable[partition] >= ends[partition] for partition in ends) or time.monotonic() > deadline:
            return stable
        time.sleep(0.02)


def positions(consumer: KafkaConsumer) -> dict[TopicPartition, int | None]:
    """They move through aborted records too, which can take long and give nothing."""
    return {partition: consumer.position(partition, timeout_ms=0) for partition in consumer.assignment()}


def has_reached(consumer: KafkaConsumer, partition: TopicPartition, offset: int) -> bool:
    """Judged by position, since transaction markers and compacted records take offsets too."""
    position = consumer.position(partition, timeout_ms=0)
    return position is not None and position >= offset


def read_to_end(
    admin: KafkaAdminClient,
    consumer: KafkaConsumer,
    partitions: Collection[TopicPartition],
    patience: float = 90,
    ends: dict[TopicPartition, int] | None = None,
    starts: dict[TopicPartition, int] | None = None,
) -> Iterator[list[Any]]:
    """Every committed record, or those from `starts` and to `ends`, in batches from one partition each.

    It assigns the partitions to the consumer and waits for open transactions to end. While it waits it
    yields empty batches, so that the caller can give up; it does so itself after `patience` seconds
    without progress. A writer that goes on writing may add records from beyond the end.
    """
    ends = ends or log_ends(admin, partitions)
    with explained(f"read {_named(partitions)}"):
        consumer.assign(list(partitions))
        consumer.seek_to_beginning(*partitions)
        for partition, start in (starts or {}).items():
            consumer.seek(partition, start)
        deadline = time.monotonic() + patience
        while not all(has_reached(consumer, partition, end) for partition, end in ends.items()):
            before, batches = positions(consumer), consumer.poll(timeout_ms=50)
            yield from batches.values() or [[]]
            if positions(consumer) != before:
                deadline = time.monotonic() + patience
            elif time.monotonic() > deadline:
                raise UnreachableError(
                    f"could not read {_named(partitions)} to its end in {patience:g} s: "
                    "the broker is down, or a writer holds a transaction open"
                )


def _named(partitions: Collection[TopicPartition]) -> str:
    return " and ".join(sorted({partition.topic for partition in partitions}))
