"""What one poll brought from one partition. It is unpacked only when asked, perhaps by another process."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from kafka import TopicPartition

from basketstream.broker.internals.fetching import Record, as_records
from basketstream.broker.internals.record_format import RecordColumns, unpack_columns


@dataclass
class Fetch:
    source: TopicPartition
    batches: list[bytes]  # as Kafka stores them, perhaps compressed
    wanted: range  # the offsets; a batch may begin before them and end after

    def columns(self) -> Iterator[RecordColumns]:
        for part in unpack_columns(self.batches):
            yield part.take(slice(*part.offsets.searchsorted([self.wanted.start, self.wanted.stop])))

    @cached_property
    def records(self) -> list[Record]:
        return [record for part in self.columns() for record in as_records(part, *self.source)]

    def record_at(self, offset: int) -> Record:
        return self.records[bisect_left(self.records, offset, key=attrgetter("offset"))]
