"""What became of a batch of records."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from basketstream.columns.items import Ints
from basketstream.events.batch import Events


class Reason(StrEnum):
    """Why a record is refused. Alerts and scripts rely on these names."""

    TOO_LARGE = "too_large"
    NOT_JSON = "not_json"
    BAD_AVRO = "bad_avro"
    BAD_PROTOBUF = "bad_protobuf"
    UNKNOWN_SCHEMA = "unknown_schema"
    NO_ITEMS = "no_items"
    BAD_ITEMS = "bad_items"
    TOO_MANY_ITEMS = "too_many_items"
    NAME_TOO_LONG = "name_too_long"
    BAD_TIME = "bad_time"
    BAD_FIELD = "bad_field"
    FUTURE = "future"
    LATE = "late"


class Refusal(NamedTuple):
    record: int  # its place in the batch
    reason: Reason
    detail: str  # names settings and limits, never the record's content


def _no_records() -> Ints:
    return np.zeros(0, np.int64)


@dataclass(frozen=True, slots=True, eq=False)
class Reading:
    """Each record is refused, or skipped, or behind at least one event. All three are in the order read."""

    events: Events
    records: Ints  # the record behind each event
    refused: list[Refusal]
    skipped: Ints  # tombstones, and records that the filter left out
    absent: frozenset[str] = frozenset()  # settings that name a field which none of the events has
    record_times: Ints | None = None  # when each record first reached Kafka, in microseconds; 0 if unknown
    filtered: Ints = field(default_factory=_no_records)  # the skipped records that are not tombstones
    itemless: Ints = field(default_factory=_no_records)  # those of them that have no lines

    def slice(self, start: int, stop: int) -> "Reading":
        """That of these records alone. `absent` stays that of the whole batch."""

        def within(records: Ints) -> Ints:
            return records[records.searchsorted(start) : records.searchsorted(stop)] - start

        return Reading(
            self.events.slice(*self.records.searchsorted([start, stop]).tolist()),
            within(self.records),
            [one._replace(record=one.record - start) for one in self.refused if start <= one.record < stop],
            within(self.skipped),
            self.absent,
            None if self.record_times is None else self.record_times[start:stop],
            within(self.filtered),
            within(self.itemless),
        )

    def joined(self, other: "Reading") -> "Reading":
        """Two readings of one batch. A record that either refuses is refused whole."""
        refused = {refusal.record: refusal for refusal in self.refused + other.refused}
        records = np.concatenate([self.records, other.records])
        order = np.argsort(records, kind="stable")
        order = order[~np.isin(records[order], list(refused))]
        events = Events.concat([self.events, other.events]).take(order)
        skipped = np.intersect1d(self.skipped, other.skipped)
        absent = [part.absent for part in (self, other) if len(part.events)] or [frozenset()]
        return Reading(
            events,
            records[order],
            sorted(refused.values()),
            skipped,
            absent=absent[0] & absent[-1],
            filtered=np.intersect1d(np.union1d(self.filtered, other.filtered), skipped),
            itemless=np.intersect1d(np.union1d(self.itemless, other.itemless), skipped),
        )
