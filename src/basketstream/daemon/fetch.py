"""What one poll brought from one partition. It is unpacked only when asked, perhaps by another process."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from kafka import TopicPartition

from basketstream.broker.internals.fetching import Record, as_records
from basketstream.broker.internals.record_format import unpack_columns


@dataclass
class Fetch:
    source: TopicPartition
    batches: list[bytes]  # as Kafka stores them, perhaps compressed
    wanted: range  # the offsets; a batch may begin before them and end after

    @cached_property
    def records(self) -> list[Record]:
        records = [one for part in unpack_columns(self.batches) for one in as_records(part, *self.source)]
        if records and not (records[0].offset in self.wanted and records[-1].offset in self.wanted):
            return [record for record in records if record.offset in self.wanted]
        return records

    def record_at(self, offset: int) -> Record:
        return self.records[bisect_left(self.records, offset, key=attrgetter("offset"))]
