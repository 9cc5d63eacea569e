"""Takes whole record batches from the client, and unpacks them only when asked.

The client spends five microseconds on each record, most of what a backlog may cost, and raises on a header
name that is not UTF-8, which would stop the daemon at that offset for ever. It still does everything
else: leaders, checksums, aborted transactions, markers and positions.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.record import MemoryRecords
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch
from kafka.record.util import decode_varint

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
        data, texts = self.packed_headers, []
        count, at = decode_varint(data, 0)
        for _ in range(2 * count):
            size, at = decode_varint(data, at)
            texts.append(data[at : (at := at + size)] if size >= 0 else None)
        names = [(name or b"").decode(errors="replace") for name in texts[::2]]
        return list(zip(names, texts[1::2], strict=True))


@dataclass
class Fetch:
    """What one poll brought from one partition."""

    source: TopicPartition
    batches: list[bytes]  # as Kafka stores them, perhaps compressed
    wanted: range  # the offsets; a batch may begin before them and end after

    @cached_property
    def records(self) -> list[Record]:
        records = [record for batch in self.batches for record in unpack(batch, *self.source)]
        if records and not (records[0].offset in self.wanted and records[-1].offset in self.wanted):
            return [record for record in records if record.offset in self.wanted]
        return records

    def record_at(self, offset: int) -> Record:
        return self.records[bisect_left(self.records, offset, key=attrgetter("offset"))]


def fetch_whole_batches(consumer: KafkaConsumer) -> None:
    """From now on `poll` gives one record for each batch, with the batch's bytes as its value."""
    consumer._fetcher.PartitionRecords = _WholeBatches


class _WholeBatches(Fetcher.PartitionRecords):  # type: ignore[misc]
    def _unpack_records(self, source: TopicPartition, batches: MemoryRecords, *rest: Any) -> Any:
        return super()._unpack_records(source, _Sealed(batches), *rest)


class _Sealed:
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
        return _SealedBatch(batch._buffer)


class _SealedBatch(DefaultRecordBatch):  # type: ignore[misc]
    def __iter__(self) -> Iterator[DefaultRecord]:
        yield DefaultRecord(self.size_in_bytes, self.last_offset, 0, 0, None, bytes(self._buffer), [])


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
