"""Hands the producer whole batches. Its `send` spends four fifths of its time on a future for each record.

The producer still does everything else: sequence numbers, retries, and the transaction's partitions.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kafka import KafkaProducer, TopicPartition
from kafka.producer.producer_batch import FinalState, ProducerBatch
from kafka.record import MemoryRecordsBuilder

from basketstream.broker.errors import UnreachableError


class Outgoing(NamedTuple):
    topic: str
    partition: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes]] | None = None


def send_all(producer: KafkaProducer, records: Iterable[Outgoing]) -> None:
    """Send inside the open transaction, and raise unless the brokers have taken every record."""
    places, batches, queues = defaultdict(list), [], producer._accumulator
    for record in records:
        places[record[:2]].append(record)
    for place in places:
        producer.partitions_for(place[0])
        producer._transaction_manager.maybe_add_partition_to_transaction(TopicPartition(*place))
    producer._sender.wakeup()  # the partitions join the transaction while the batches are packed
    for place, group in places.items():
        for packed in _packed(group, producer.config["compression_attrs"], producer.config["batch_size"]):
            batches.append(batch := ProducerBatch(TopicPartition(*place), packed))
            with queues._tp_lock(batch.topic_partition):
                queues._batches[batch.topic_partition].append(batch)
                queues._incomplete.add(batch)
    producer.flush()
    for batch in batches:  # neither `flush` nor a commit minds a failed one
        if batch.final_state is not FinalState.SUCCEEDED:
            if batch.produce_future.is_done:
                raise batch.produce_future.value[-1](0)
            raise UnreachableError(f"records for {batch.topic_partition.topic} were not taken")


def _packed(records: list[Outgoing], compression: int, size: int) -> Iterator[MemoryRecordsBuilder]:
    now, builder = time.time_ns() // 10**6, MemoryRecordsBuilder(2, compression, size)
    for _, _, key, value, headers in records:
        while not builder.append(now, key, value, headers):  # an empty builder takes any record
            yield builder
            builder = MemoryRecordsBuilder(2, compression, size)
    yield builder
