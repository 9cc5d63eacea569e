"""kafka-python's fetcher, made to pass over empty control batches, and to hand over whole record batches.

The client spends five microseconds on each record, most of what a backlog may cost, and raises on a header
name that is not UTF-8, which would stop the daemon at that offset for ever. It still does everything
else: leaders, checksums, aborted transactions, markers and positions.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.record import MemoryRecords
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch
from kafka.record.util import decode_varint

from basketstream.broker.internals.record_format import unpack_headers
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


def unpack_all(batches: Iterable[Any]) -> list[Record]:
    """The records in what `poll` gave after `fetch_whole_batches`."""
    return [record for batch in batches for record in unpack(batch.value, batch.topic, batch.partition)]


def unpack(packed: bytes, topic: str, partition: int) -> list[Record]:
    """The records of one batch, in Kafka's format 2."""
    batch = DefaultRecordBatch(packed)
    batch._maybe_uncompress()
    data, at, base_offset = bytes(batch._buffer), batch._pos, batch.base_offset
    own_times = batch.timestamp_type == batch.CREATE_TIME
    base_time = batch.first_timestamp if own_times else batch.max_timestamp
    records, new = [], tuple.__new__
    for _ in range(batch.records_count):
        size, at = decode_varint(data, at)
        end = at + size
        delay, at = decode_varint(data, at + 1)  # after a byte of attributes
        place, at = decode_varint(data, at)
        size, at = decode_varint(data, at)
        key = data[at : (at := at + size)] if size >= 0 else None
        size, at = decode_varint(data, at)
        value = data[at : (at := at + size)] if size >= 0 else None
        time = base_time + delay if own_times else base_time
        records.append(new(Record, (topic, partition, base_offset + place, time, key, value, data[at:end])))
        at = end
    return records
