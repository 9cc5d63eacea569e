"""Hands kafka-python's producer whole batches. Its `send` spends most of its time on each record's future.

The producer still does everything else: sequence numbers, retries, and the transaction's partitions.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from kafka import KafkaProducer, TopicPartition
from kafka.errors import KafkaError
from kafka.producer.producer_batch import FinalState, ProducerBatch
from kafka.record.default_records import DefaultRecordBatchBuilder

from basketstream.broker.errors import UnreachableError
from basketstream.broker.internals.record_format import pack_batch, pack_headers, pack_record

# A batch expires by its age, even in the queue. So on a slow link it must not be queued long before its turn.
_UNACKNOWLEDGED_BYTES = 2**20


class Outgoing(NamedTuple):
    topic: str
    partition: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes]] | None = None


def send_all(producer: KafkaProducer, records: Iterable[Outgoing], patience: float) -> None:
    """Send inside the open transaction, taking the records only as fast as the broker does.

    Raises if a batch fails, or none is taken for `patience` seconds.
    """
    queued: deque[tuple[ProducerBatch, int]] = deque()  # each with its bytes before compression
    for place, packed in _batched(producer, records):
        producer._sender.wakeup()
        while sum(size for _, size in queued) > _UNACKNOWLEDGED_BYTES:
            _confirm(queued.popleft()[0], patience)
        batch = pack_batch(packed, producer.config["compression_attrs"])
        size = batch.size_in_bytes()
        queued.append((_enqueue(producer, ProducerBatch(TopicPartition(*place), batch)), size))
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
    producer: KafkaProducer, records: Iterable[Outgoing]
) -> Iterator[tuple[tuple[str, int], list[bytes]]]:
    """The packed records of each batch, as soon as it is full. Each partition joins the transaction."""
    unsent: dict[tuple[str, int], tuple[list[bytes], int]] = {}  # with the bytes that there is room for
    room = producer.config["batch_size"] - DefaultRecordBatchBuilder.header_size_in_bytes()
    for (topic, partition, headers), alike in groupby(records, itemgetter(0, 1, 4)):
        if (place := (topic, partition)) not in unsent:
            producer.partitions_for(topic)
            producer._transaction_manager.maybe_add_partition_to_transaction(TopicPartition(*place))
        (batch, free), packed_headers = unsent.get(place, ([], room)), pack_headers(headers or ())
        for _, _, key, value, _ in alike:
            packed = pack_record(len(batch), key, value, packed_headers)
            if len(packed) > free and batch:
                yield place, batch
                batch, free, packed = [], room, pack_record(0, key, value, packed_headers)
            batch.append(packed)
            free -= len(packed)
        unsent[place] = batch, free
    yield from ((place, batch) for place, (batch, _) in unsent.items())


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
