"""Hands kafka-python's producer whole batches. Its `send` spends most of its time on each record's future.

The producer still does everything else: sequence numbers, retries, and the transaction's partitions.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby, islice
from operator import attrgetter
from typing import NamedTuple, cast

from kafka import KafkaProducer, TopicPartition
from kafka.errors import KafkaError
from kafka.producer.producer_batch import FinalState, ProducerBatch

from basketstream.broker.errors import UnreachableError
from basketstream.broker.internals.packing import OpenBatch, pack_headers
from basketstream.columns.texts import Texts

# A batch expires by its age, even in the queue. So on a slow link it must not be queued long before its turn.
_UNACKNOWLEDGED_BYTES = 2**20
_RECORDS_AT_ONCE = 64  # copied into one set of columns; few, since each may be a megabyte


class Outgoing(NamedTuple):
    topic: str
    partition: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes]] | None = None


class OutgoingColumns(NamedTuple):
    """One or more records for the same partition."""

    topic: str
    partition: int
    keys: Texts
    values: Texts
    packed_headers: Texts


def add_partitions(producer: KafkaProducer, partitions: Iterable[TopicPartition]) -> None:
    """Add these partitions to the open transaction. Added together, they need only one request."""
    for partition in partitions:
        producer.partitions_for(partition.topic)
        producer._transaction_manager.maybe_add_partition_to_transaction(partition)
    producer._sender.wakeup()


def send_all(producer: KafkaProducer, records: Iterable[Outgoing | OutgoingColumns], patience: float) -> None:
    """Send inside the open transaction, taking the records only as fast as the broker does.

    Raises if a batch fails, or none is taken for `patience` seconds.
    """
    queued: deque[tuple[ProducerBatch, int]] = deque()  # each with its size in bytes
    compression = producer.config["compression_attrs"]
    for batches in _batched(producer, records):
        # Compressed before any waiting, while the broker takes the batches before them.
        built = {target: batch.built(compression) for target, batch in batches.items()}
        for target, batch in built.items():
            while sum(size for _, size in queued) > _UNACKNOWLEDGED_BYTES:
                producer._sender.wakeup()
                _confirm(queued.popleft()[0], patience)
            size = batch.size_in_bytes()
            queued.append((_enqueue(producer, ProducerBatch(target, batch)), size))
        producer._sender.wakeup()
    producer.flush(patience)
    for batch, _ in queued:
        _confirm(batch, patience)


def first_failure(producer: KafkaProducer) -> KafkaError | None:
    """What broke the transaction. Later calls raise only that an earlier request failed."""
    return producer._transaction_manager.last_error


def close_at_once(producer: KafkaProducer) -> None:
    """`close` alone flushes first, and leaves the I/O thread running if that times out."""
    producer._sender.force_close()
    with suppress(KafkaError):
        producer.close(timeout=1)


def _batched(
    producer: KafkaProducer, records: Iterable[Outgoing | OutgoingColumns]
) -> Iterator[dict[TopicPartition, OpenBatch]]:
    """Each full batch alone, at once. Then every partition's last batch together, to share a request."""
    size, unsent = producer.config["batch_size"], dict[TopicPartition, OpenBatch]()
    for topic, partition, *columns in _as_columns(records):
        if (target := TopicPartition(topic, partition)) not in unsent:
            add_partitions(producer, [target])
            unsent[target] = OpenBatch(size)
        row = 0
        while (row := unsent[target].fill(columns, row)) < len(columns[0]):
            yield {target: unsent[target]}
            unsent[target] = OpenBatch(size)
    yield unsent


def _as_columns(records: Iterable[Outgoing | OutgoingColumns]) -> Iterator[OutgoingColumns]:
    for (topic, partition, kind), alike in groupby(records, attrgetter("topic", "partition", "__class__")):
        if kind is OutgoingColumns:
            yield from cast(Iterator[OutgoingColumns], alike)
            continue
        while some := list(islice(alike, _RECORDS_AT_ONCE)):
            _, _, keys, values, headers = zip(*some, strict=True)
            packed = (pack_headers(pairs or ()) for pairs in headers)
            yield OutgoingColumns(topic, partition, *map(Texts.of, (keys, values, packed)))


def _enqueue(producer: KafkaProducer, batch: ProducerBatch) -> ProducerBatch:
    accumulator = producer._accumulator
    with accumulator._tp_lock(batch.topic_partition):
        accumulator._batches[batch.topic_partition].append(batch)
        accumulator._incomplete.add(batch)
    return batch


def _confirm(batch: ProducerBatch, patience: float) -> None:
    """Wait for the batch, and raise if it has failed. Neither `flush` nor a commit would."""
    if not batch.produce_future.wait(patience):
        raise UnreachableError(f"could not send to {batch.topic_partition.topic} within {patience:g} s")
    if batch.final_state is not FinalState.SUCCEEDED:
        _, _, error_of_record = batch.produce_future.value
        raise error_of_record(0)
