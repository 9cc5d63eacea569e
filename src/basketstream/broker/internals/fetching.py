"""kafka-python's fetcher, made to pass over empty control batches, and to hand over whole record batches.

The client spends five microseconds on each record, most of what a backlog may cost, and raises on a header
name that is not UTF-8, which would stop the daemon at that offset for ever. It still does everything
else: leaders, checksums, aborted transactions, markers and positions.
"""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.record import MemoryRecords
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch

from basketstream.broker.internals.record_format import RecordColumns, unpack_columns, unpack_headers
from basketstream.errors import InputError


class Record(NamedTuple):
    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    packed_headers: bytes

    @property
    def headers(self) -> list[tuple[str, bytes | None]]:
        return unpack_headers(self.packed_headers)


def pass_empty_control_batches(consumer: KafkaConsumer) -> None:
    """Compaction takes the marker out of a transaction's last batch, and may keep the batch itself."""
    consumer._fetcher.PartitionRecords = _Records


def fetch_whole_batches(consumer: KafkaConsumer) -> None:
    """From now on `poll` gives one record for each batch, with the batch's bytes as its value."""
    consumer._fetcher.PartitionRecords = _WholeBatches


def fetch_ahead(consumer: KafkaConsumer) -> None:
    """After a `poll` that had to wait, the client would ask for more only at the next one."""
    consumer._fetcher.send_fetches()


class _Records(Fetcher.PartitionRecords):  # type: ignore[misc]
    def _contains_abort_marker(self, batch: DefaultRecordBatch) -> bool:
        return bool(batch.records_count and super()._contains_abort_marker(batch))


class _WholeBatches(_Records):
    def _unpack_records(self, source: TopicPartition, batches: MemoryRecords, *rest: Any) -> Any:
        return super()._unpack_records(source, _PackedBatches(batches), *rest)


class _PackedBatches:
    def __init__(self, batches: MemoryRecords) -> None:
        self._batches = batches

    def next_batch(self) -> Any:
        batch = self._batches.next_batch()
        if batch is None or (batch.magic == 2 and batch.is_control_batch):
            return batch
        if batch.magic != 2:
            raise InputError(
                "the input holds records in a format older than Kafka 0.11; copy it to a new topic"
            )
        return _PackedBatch(batch._buffer)


class _PackedBatch(DefaultRecordBatch):  # type: ignore[misc]
    def __iter__(self) -> Iterator[DefaultRecord]:
        yield DefaultRecord(self.size_in_bytes, self.last_offset, 0, 0, None, bytes(self._buffer), [])


def unpack_all(polled: Sequence[Any]) -> list[Record]:
    """The records in what `poll` gave for one partition after `fetch_whole_batches`."""
    return [
        record
        for columns in unpack_columns(batch.value for batch in polled)
        for record in as_records(columns, polled[0].topic, polled[0].partition)
    ]


def as_records(columns: RecordColumns, topic: str, partition: int) -> list[Record]:
    offsets, timestamps, *texts = columns
    fields = repeat(topic), repeat(partition), offsets.tolist(), timestamps.tolist(), *texts
    return list(map(Record._make, zip(*fields, strict=False)))
