"""The id, store, time and version of each event. A record with an unusable one is refused."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketstream.columns.items import Ints, Mask
from basketstream.events.parsed import ParsedRecords
from basketstream.events.parser import BAD, Field
from basketstream.events.reading import Reason
from basketstream.events.times import parse_times
from basketstream.spelling import tidy

ID_JOINT = "\x1f"  # between the parts of a composite id
NO_TIME = np.iinfo(np.int64).min  # in `times`, where neither the event nor its record has one
_UNVERSIONED = 2**62  # keeps events that lack their version clear of all that have one


def names_of(batch: ParsedRecords, field: Field | None) -> NDArray[np.object_] | None:
    fault = f"is not text or a number within max_name_length, {batch.options.max_name_length:,}"
    if field is None or (column := _texts(batch, field, Reason.BAD_FIELD, fault)) is None:
        return None
    if "NaN" in column:
        batch.refuse_nan(batch.events_of(_equal_to("NaN", column), field.depth), Reason.BAD_FIELD, field)
    column = tidy(column)
    if not all(column):
        column = [name or None for name in column]
    return batch.spread(np.fromiter(column, np.object_, len(column)), field.depth, batch.event_depth)


def ids_of(batch: ParsedRecords, voids: Mask) -> NDArray[np.object_] | None:
    fields = batch.parser.ids
    parts = [names_of(batch, field) for field in fields]
    ids = parts[0]
    if len(parts) > 1:
        table = np.stack([np.full(len(voids), None) if part is None else part for part in parts])
        given = table.astype(np.bool_)
        for field, row in zip(fields, given, strict=True):
            batch.refuse(given.any(0) & ~row, Reason.BAD_FIELD, field, "is missing from the id")
        whole = given.all(0)
        ids = np.full(len(voids), None)
        joined = map(ID_JOINT.join, zip(*table[:, whole].tolist(), strict=True))
        ids[whole] = np.fromiter(joined, np.object_)
    if voids.any():
        nameless = voids if ids is None else voids & ~ids.astype(np.bool_)
        batch.refuse(nameless, Reason.BAD_FIELD, fields[0], "is missing, and a void needs it")
    return ids


def times_of(batch: ParsedRecords) -> Ints:
    """The events' own times, or NO_TIME."""
    times = np.full(len(batch.records), NO_TIME)
    fault = "is not a time such as 2027-01-31T09:15:00Z; see time_unit and date_order"
    for field in batch.parser.times:
        if (found := _numbers(batch, field, Reason.BAD_TIME, fault)) is not None:
            times = np.where(times == NO_TIME, found, times)
    return times


def or_record_times(batch: ParsedRecords, times: Ints, record_times: Ints) -> Ints:
    """The record's time serves an event that has none. A record without a time has 0 or less."""
    sent, undated = record_times[batch.records], times == NO_TIME
    fault = "is missing, and the Kafka record has no time either"
    batch.refuse(undated & (sent <= 0), Reason.BAD_TIME, batch.parser.times[0], fault)
    return np.where(undated, sent, times)


def versions_of(batch: ParsedRecords, times: Ints, voids: Mask) -> Ints | None:
    """Without its version, a sale ranks below every event that has one, and a void above."""
    if batch.parser.version is None:
        return None
    clock = np.where(times == NO_TIME, 0, times)
    spare: Ints = np.where(voids, clock + _UNVERSIONED, lowest_versions(clock))
    found = _numbers(batch, batch.parser.version, Reason.BAD_FIELD, "is not a whole number or a time")
    return spare if found is None else np.where(found == NO_TIME, spare, found)


def lowest_versions(times: Ints) -> Ints:
    """Versions that keep the order of these times, and lose to any that an event brings."""
    return times - _UNVERSIONED


def _texts(batch: ParsedRecords, field: Field, reason: Reason, fault: str) -> list[Any] | None:
    """A field's text, with "" for what is missing or refused. None if no row has any."""
    column = batch.columns[field]
    if not all(column):
        if column.count(None) == len(column):
            return None
        if BAD in column:
            batch.refuse(batch.events_of(_equal_to(BAD, column), field.depth), reason, field, fault)
        column = [value or "" for value in column]
    if not any(column):
        return None
    batch.present.add(field.option)
    return column


def _numbers(batch: ParsedRecords, field: Field, reason: Reason, fault: str) -> Ints | None:
    """Times, or versions, which may also be whole numbers. NO_TIME where there is none."""
    column = _texts(batch, field, reason, fault)
    if column is None:
        return None
    text = pl.Series(column if all(column) else [value or None for value in column], dtype=pl.String)
    if field is batch.parser.version:
        numbers = text.cast(pl.Int64, strict=False)
        if numbers.null_count() > text.null_count():
            numbers = numbers.fill_null(parse_times(text, batch.options))
    else:
        numbers = parse_times(text, batch.options)
    if numbers.null_count() > text.null_count():
        unreadable = (numbers.is_null() & text.is_not_null()).to_numpy()
        batch.refuse(batch.events_of(unreadable, field.depth), reason, field, fault)
    if numbers.has_nulls():
        numbers = numbers.fill_null(NO_TIME)
    return batch.spread(numbers.to_numpy(writable=True), field.depth, batch.event_depth)


def _equal_to(marker: object, column: list[Any]) -> Mask:
    return np.array([value == marker for value in column], np.bool_)
