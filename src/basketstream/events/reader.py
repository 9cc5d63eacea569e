"""JSON events to columns, a batch at a time. How an event reads never depends on the others."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketstream.columns.items import Ints, Mask
from basketstream.events.batch import Events
from basketstream.events.levels import Levels, equal_to
from basketstream.events.purchases import purchases, used_names_only
from basketstream.events.reading import Reading, Reason
from basketstream.events.shape import BAD, Field, Shape
from basketstream.events.times import parse_times
from basketstream.options.mapping import MappingOptions
from basketstream.spelling import tidy

ID_JOINT = "\x1f"  # between the parts of a composite id
NO_TIME = np.iinfo(np.int64).min  # in `times`, where neither the event nor its record has one
_UNVERSIONED = 2**62  # keeps events that lack their version clear of all that have one


class EventReader:
    """Reads Kafka values and the lines of a .jsonl file alike.

    `lines` lets an event hold a single item. It follows the option of that name, where `options` has it.
    """

    def __init__(self, options: MappingOptions, segment_by: str | None = None, lines: bool = False) -> None:
        self._options = options
        self._shape = Shape(options, segment_by, lines or getattr(options, "lines", False))

    def read(
        self, values: Sequence[bytes | None], record_times: Sequence[int] | Ints | None = None
    ) -> Reading:
        """`record_times`, in microseconds, serve the events that have no time of their own."""
        shape = self._shape
        batch = Levels(shape, self._options, values)
        voids = np.logical_or.reduce([batch.meets(field, mark, batch.top) for field, mark in shape.voids])
        baskets = purchases(batch, voids)
        ids = _ids(batch, voids)
        times = _times(batch, record_times)
        stores = _names(batch, shape.store)
        segments = None
        if shape.segment:
            segments = stores if shape.segment is shape.store else _names(batch, shape.segment)
        versions = _versions(batch, shape.version, times, voids) if shape.version else None
        events = Events(baskets, times, ids, stores, segments, versions, voids if voids.any() else None)

        skipped = np.ones(len(values), np.bool_)
        skipped[list(batch.refused)] = False
        kept = np.flatnonzero(batch.wanted & skipped[batch.records])
        if len(kept) < len(events):
            events = events.take(kept)
            events = replace(events, baskets=used_names_only(events.baskets))
        if record_times is None and events.times is not None and (events.times == NO_TIME).all():
            events = replace(events, times=None)
        records = batch.records[kept]
        skipped[records] = False
        fields = [*shape.ids, *shape.times, shape.item, shape.quantity, shape.version]
        expected = {field.option for field in fields if field and field.expected}
        if shape.segment and segments is None:
            expected.add("segment_by")
        absent = frozenset(expected - batch.present)
        return Reading(events, records, sorted(batch.refused.values()), np.flatnonzero(skipped), absent)


def _texts(batch: Levels, field: Field, reason: Reason, fault: str) -> list[Any] | None:
    """A field's text, with "" for what is missing or refused. None if no row has any."""
    column = batch.parsed.columns[field]
    if not all(column):
        if column.count(None) == len(column):
            return None
        if BAD in column:
            batch.refuse(batch.events_of(equal_to(BAD, column), field.level), reason, field, fault)
        column = [value or "" for value in column]
    return column if any(column) else None


def _names(batch: Levels, field: Field) -> NDArray[np.object_] | None:
    fault = f"is not text or a number within max_name_length, {batch.options.max_name_length:,}"
    column = _texts(batch, field, Reason.BAD_FIELD, fault)
    if column is None:
        return None
    batch.present.add(field.option)
    if "NaN" in column:
        batch.refuse_nan(batch.events_of(equal_to("NaN", column), field.level), Reason.BAD_FIELD, field)
    column = tidy(column)
    if not all(column):
        column = [name or None for name in column]
    return batch.spread(np.fromiter(column, np.object_, len(column)), field.level, batch.top)


def _ids(batch: Levels, voids: Mask) -> NDArray[np.object_] | None:
    fields = batch.shape.ids
    parts = [_names(batch, field) for field in fields]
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


def _times(batch: Levels, record_times: Sequence[int] | Ints | None) -> Ints | None:
    times = None if record_times is None else np.asarray(record_times, np.int64)[batch.records]
    fault = "is not a time such as 2027-01-31T09:15:00Z; see time_unit and date_order"
    for field in reversed(batch.shape.times):
        if (found := _numbers(batch, field, Reason.BAD_TIME, fault)) is not None:
            times = found if times is None else np.where(found == NO_TIME, times, found)
    return times


def _versions(batch: Levels, field: Field, times: Ints | None, voids: Mask) -> Ints:
    """Without its version, a sale ranks below every event that has one, and a void above."""
    clock = 0 if times is None else np.where(times == NO_TIME, 0, times)
    spare: Ints = np.where(voids, clock + _UNVERSIONED, clock - _UNVERSIONED)
    found = _numbers(batch, field, Reason.BAD_FIELD, "is not a whole number or a time")
    return spare if found is None else np.where(found == NO_TIME, spare, found)


def lowest_versions(times: Ints) -> Ints:
    """Versions that keep the order of these times, and lose to any that an event brings."""
    return times - _UNVERSIONED


def _numbers(batch: Levels, field: Field, reason: Reason, fault: str) -> Ints | None:
    """Times, or versions, which may also be whole numbers. NO_TIME where there is none."""
    column = _texts(batch, field, reason, fault)
    if column is None:
        return None
    batch.present.add(field.option)
    text = pl.Series(column if all(column) else [value or None for value in column], dtype=pl.String)
    if field is batch.shape.version:
        numbers = text.cast(pl.Int64, strict=False)
        if numbers.null_count() > text.null_count():
            numbers = numbers.fill_null(parse_times(text, batch.options))
    else:
        numbers = parse_times(text, batch.options)
    if numbers.null_count() > text.null_count():
        unreadable = (numbers.is_null() & text.is_not_null()).to_numpy()
        batch.refuse(batch.events_of(unreadable, field.level), reason, field, fault)
    if numbers.has_nulls():
        numbers = numbers.fill_null(NO_TIME)
    return batch.spread(numbers.to_numpy(writable=True), field.level, batch.top)
