"""Hands kafka-python's producer whole batches. Its `send` spends most of its time on each record's future.

The producer still does everything else: sequence numbers, retries, and the transaction's partitions.
"""

import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from kafka import KafkaProducer, TopicPartition
from kafka.errors import KafkaError
from kafka.producer.producer_batch import FinalState, ProducerBatch
from kafka.record import MemoryRecordsBuilder

from basketstream.broker.errors import UnreachableError

# A batch expires by its age, even in the queue. So on a slow link it must not be queued long before its turn.
_UNACKNOWLEDGED_BYTES = 2**20


class Outgoing(NamedTuple):
    topic: str
    partition: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes]] | None = None


def send_all(producer: KafkaProducer, records: Iterable[Outgoing], patience: float) -> None:
    """Send inside the open transaction. Raises if a batch fails, or none is taken for `patience` seconds."""
    by_partition = defaultdict(list)
    for record in records:
        by_partition[record[:2]].append(record)
    for topic, partition in by_partition:
        producer.partitions_for(topic)
        producer._transaction_manager.maybe_add_partition_to_transaction(TopicPartition(topic, partition))
    producer._sender.wakeup()  # the partitions join the transaction while the batches are packed

    queued: deque[tuple[ProducerBatch, int]] = deque()  # each with its bytes before compression
    for place, group in by_partition.items():
        for packed in _packed(group, producer.config["compression_attrs"], producer.config["batch_size"]):
            while sum(size for _, size in queued) > _UNACKNOWLEDGED_BYTES:
                producer._sender.wakeup()
                _confirm(queued.popleft()[0], patience)
            size = packed.size_in_bytes()
            queued.append((_enqueue(producer, ProducerBatch(TopicPartition(*place), packed)), size))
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


def _packed(records: list[Outgoing], compression: int, size: int) -> Iterator[MemoryRecordsBuilder]:
    now, builder = time.time_ns() // 10**6, MemoryRecordsBuilder(2, compression, size)
    for _, _, key, value, headers in records:
        while not builder.append(now, key, value, headers):  # an empty builder takes any record
            yield builder
            builder = MemoryRecordsBuilder(2, compression, size)
    yield builder


def _enqueue(producer: KafkaProducer, batch: ProducerBatch) -> ProducerBatch:
    accumulator = producer._accumulator
    with accumulator._tp_lock(batch.topic_partition):
        accumulator._batches[batch.topic_partition].append(batch)
        accumulator._incomplete.add(batch)
    return batch


def _confirm(batch: ProducerBatch, patience: float) -> None:
    """Neither `flush` nor a commit minds a batch that has failed."""
    if not batch.produce_future.wait(patience):
        raise UnreachableError(f"could not send to {batch.topic_partition.topic} within {patience:g} s")
    if batch.final_state is not FinalState.SUCCEEDED:
        _, _, error_of_record = batch.produce_future.value
        raise error_of_record(0)
