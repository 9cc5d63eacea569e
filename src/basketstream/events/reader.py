"""JSON events to columns, a batch at a time. How an event reads never depends on the others."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, count
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketstream.events.batch import Events
from basketstream.events.reading import Reading, Reason, Refusal
from basketstream.events.shape import BAD, Field, Level, Shape
from basketstream.events.times import parse_times
from basketstream.items import Ints, ItemLists, Mask, offsets_of
from basketstream.options.mapping import MappingOptions
from basketstream.options.paths import Condition

ID_JOINT = "\x1f"  # between the parts of a composite id
NO_TIME = np.iinfo(np.int64).min  # in `times`, where neither the event nor its record has one
_UNVERSIONED = -(2**62)  # plus its time: an event without its version ranks below all that have one
_NO_ITEM, _BAD_ITEM = -1, -2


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
        return _Batch(self._shape, self._options, values).read(record_times)


class _Batch:
    def __init__(self, shape: Shape, options: MappingOptions, values: Sequence[bytes | None]) -> None:
        self.shape, self.options = shape, options
        self.refused: dict[int, Refusal] = {}
        self.present: set[Field] = set()
        self.size = len(values)
        self.levels = self.parse(values)
        self.top = shape.event_level
        self.records = self.spread(np.arange(self.size), 0, self.top)
        self.wanted = self.passing(self.top, range(self.top + 1))
        if self.top:
            self.refuse_broken_lists(range(1, self.top + 1))

    def parse(self, values: Sequence[bytes | None]) -> list[Level]:
        limit = self.options.max_event_size
        if max(map(len, filter(None, values)), default=0) > limit:
            large = [record for record, value in enumerate(values) if value and len(value) > limit]
            self.refuse_records(large, Reason.TOO_LARGE, f"the event is over max_event_size, {limit:,} bytes")
            values = [None if record in self.refused else value for record, value in enumerate(values)]
        levels = self.shape.parse(values)
        self.parsed = ~_is(BAD, levels[0].rows)
        broken = [record for record in np.flatnonzero(~self.parsed).tolist() if values[record] is not None]
        self.refuse_records(broken, Reason.NOT_JSON, "the event is not one JSON object in UTF-8")
        return levels

    def read(self, record_times: Sequence[int] | Ints | None) -> Reading:
        shape = self.shape
        voids = np.logical_or.reduce([self.meets(field, test, self.top) for field, test in shape.voids])
        baskets = self.baskets(voids)
        ids = self.ids(voids)
        times = self.times(record_times)
        stores = self.names(shape.store)
        segments = (
            stores if shape.segment is shape.store else self.names(shape.segment) if shape.segment else None
        )
        versions = self.versions(shape.version, times, voids) if shape.version else None
        events = Events(baskets, times, ids, stores, segments, versions, voids if voids.any() else None)

        unread = np.ones(self.size, np.bool_)
        unread[list(self.refused)] = False
        kept = np.flatnonzero(self.wanted & unread[self.records])
        if len(kept) < len(events):
            events = _without_unused_names(events.take(kept))
        records = self.records[kept]
        unread[records] = False
        expected = [*shape.ids, shape.time, shape.item, shape.quantity, shape.version, shape.segment]
        absent = {f.option for f in expected if f and f.named and f not in self.present}
        refused = sorted(self.refused.values())
        return Reading(events, records, refused, np.flatnonzero(unread), frozenset(absent))

    # Levels

    def column(self, field: Field) -> list[Any]:
        return self.levels[field.level].column(field.key)

    def spread(self, values: NDArray[Any], start: int, stop: int) -> NDArray[Any]:
        """Repeat each row's value for all its entries at a deeper level."""
        for level in self.levels[start + 1 : stop + 1]:
            values = np.repeat(values, level.lengths)
        return values

    def events_of(self, rows: Mask, level: int) -> Mask:
        """The events that hold any of these rows, or lie in one."""
        if level <= self.top:
            return self.spread(rows, level, self.top)
        events = np.zeros(len(self.records), np.bool_)
        if rows.any():
            events[self.spread(np.arange(len(events)), self.top, level)[rows]] = True
        return events

    def meets(self, field: Field, condition: Condition, level: int) -> Mask:
        column = self.column(field)
        verdicts = {value: condition.holds(value) for value in set(column)}
        if len(set(verdicts.values())) == 1:
            return np.full(len(self.levels[level].rows), verdicts[column[0]])
        met = np.fromiter(map(verdicts.__getitem__, column), np.bool_, len(column))
        return self.spread(met, field.level, level)

    def passing(self, level: int, among: range) -> Mask:
        """The rows of this level that meet the filter's conditions on the levels `among`."""
        passing = self.spread(self.parsed, 0, level).copy()
        for field, condition in self.shape.filters:
            if field.level in among:
                passing &= self.meets(field, condition, level)
        return passing

    # Refusals: the first found for a record stands.

    def refuse_records(self, records: list[int], reason: Reason, detail: str) -> None:
        for record in records:
            self.refused.setdefault(record, Refusal(record, reason, detail))

    def refuse(self, events: Mask, reason: Reason, field: Field, fault: str) -> None:
        if events.any():
            records = self.records[events & self.wanted].tolist()
            self.refuse_records(records, reason, f"{field.option} ({field.text}) {fault}")

    def refuse_broken_lists(self, depths: range) -> None:
        """A record that passes the filter must hold its list of events."""
        for depth in depths:
            level = self.levels[depth]
            broken = (_is(None, level.lists) | _is(BAD, level.lists)) & self.passing(depth - 1, range(depth))
            records = self.spread(np.arange(self.size), 0, depth - 1)[broken].tolist()
            self.refuse_records(records, Reason.NO_ITEMS, f"item_field ({self.shape.item.text}) is missing")

    # Columns, with a row for each event

    def baskets(self, voids: Mask) -> ItemLists:
        shape, options, item = self.shape, self.options, self.shape.item
        column = self.column(item)
        if shape.either:
            column = [[value] if type(value) is str else value for value in column]
        if shape.listed or shape.either:
            self.levels.append(Level.of(column))
            column = self.levels[-1].rows
        bottom = len(self.levels) - 1

        numbers: dict[Any, int] = defaultdict(
            count().__next__, {None: _NO_ITEM, "": _NO_ITEM, BAD: _BAD_ITEM}
        )
        items = np.fromiter(map(numbers.__getitem__, column), np.int32, len(column))
        names: list[str] = list(numbers)[3:]
        bought = items >= 0
        counted = self.passing(bottom, range(self.top + 1, bottom + 1))

        def refuse(rows: Mask, level: int, reason: Reason, fault: str, field: Field = item) -> None:
            self.refuse(self.events_of(rows, level) & ~voids, reason, field, fault)

        for depth in range(self.top + 1, bottom + 1):
            lists, empty = self.levels[depth].lists, self.levels[depth].lengths == 0
            if empty.any():
                if depth == self.top + 1:
                    refuse(_is(None, lists), self.top, Reason.NO_ITEMS, "is missing")
                hint = "; for one event a till line, set lines" if shape.listed and item.named else ""
                refuse(_is(BAD, lists), depth - 1, Reason.BAD_ITEMS, f"does not lead to a list{hint}")
        fault = "holds something other than text or a number"
        refuse((items == _BAD_ITEM) & counted, bottom, Reason.BAD_ITEMS, fault)
        if max(map(len, names), default=0) > options.max_name_length:
            long = [number for number, name in enumerate(names) if len(name) > options.max_name_length]
            fault = f"is over max_name_length, {options.max_name_length:,} characters"
            refuse(np.isin(items, long) & counted, bottom, Reason.NAME_TOO_LONG, fault)
        if shape.quantity:
            quantities, bad = self.quantities(shape.quantity, bottom)
            refuse(bad & bought & counted, bottom, Reason.BAD_FIELD, "is not a number", shape.quantity)
            counted &= ~(quantities <= 0)
        if names:
            self.present.add(item)

        offsets = np.arange(len(voids) + 1)
        for level in self.levels[self.top + 1 :]:
            offsets = offsets_of(level.lengths)[offsets]
        fault = f"holds more than max_basket_items, {options.max_basket_items:,}"
        refuse(np.diff(offsets) > options.max_basket_items, self.top, Reason.TOO_MANY_ITEMS, fault)
        bought &= counted & ~self.spread(voids, self.top, bottom)
        if bought.all():
            return ItemLists(offsets, items, names)
        return _used_only(ItemLists(offsets_of(bought.astype(np.int64))[offsets], items[bought], names))

    def quantities(self, field: Field, level: int) -> tuple[NDArray[np.float64], Mask]:
        """Each line's quantity, NaN where it has none; and the lines where it is no number."""
        column = self.column(field)
        try:
            quantities = np.fromiter(column, np.float64, len(column))
            bad = np.zeros(len(column), np.bool_)
        except (TypeError, ValueError):
            bad = _is(BAD, column)
            quantities = np.array([None if value is BAD else value for value in column], np.float64)
        if not np.isnan(quantities).all():
            self.present.add(field)
        return self.spread(quantities, field.level, level), self.spread(bad, field.level, level)

    def texts(self, field: Field, reason: Reason, fault: str) -> list[str | None] | None:
        """A column of text, with None for what is missing, empty or refused. None if that is all of it."""
        column = self.column(field)
        if not any(column) and column.count(None) == len(column):
            return None
        if not all(column):
            self.refuse(self.events_of(_is(BAD, column), field.level), reason, field, fault)
            column = [value or None for value in column]
            if not any(column):
                return None
        self.present.add(field)
        return column

    def names(self, field: Field) -> NDArray[np.object_] | None:
        fault = f"is not text or a number within max_name_length, {self.options.max_name_length:,}"
        column = self.texts(field, Reason.BAD_FIELD, fault)
        if column is None:
            return None
        return self.spread(np.fromiter(column, np.object_, len(column)), field.level, self.top)

    def ids(self, voids: Mask) -> NDArray[np.object_] | None:
        fields = self.shape.ids
        parts = [self.names(field) for field in fields]
        ids = parts[0]
        if len(parts) > 1:
            table = np.stack([np.full(len(voids), None) if part is None else part for part in parts])
            given = table.astype(np.bool_)
            for field, row in zip(fields, given, strict=True):
                self.refuse(given.any(0) & ~row, Reason.BAD_FIELD, field, "is missing from the id")
            whole = given.all(0)
            ids = np.full(len(voids), None)
            ids[whole] = list(map(ID_JOINT.join, zip(*table[:, whole].tolist(), strict=True)))
        if voids.any():
            nameless = voids if ids is None else voids & ~ids.astype(np.bool_)
            self.refuse(nameless, Reason.BAD_FIELD, fields[0], "is missing, and a void needs it")
        return ids

    def times(self, record_times: Sequence[int] | Ints | None) -> Ints | None:
        field = self.shape.time
        fault = "is not a time such as 2027-01-31T09:15:00Z; see time_unit and date_order"
        column = self.texts(field, Reason.BAD_TIME, fault)
        spare = None if record_times is None else np.asarray(record_times, np.int64)[self.records]
        if column is None:
            return spare
        text = pl.Series(column, dtype=pl.String)
        times = self.numbers(field, text, parse_times(text, self.options), Reason.BAD_TIME, fault)
        return times if spare is None else np.where(times == NO_TIME, spare, times)

    def versions(self, field: Field, times: Ints | None, voids: Mask) -> Ints:
        fault = "is not a whole number or a time"
        clock = np.zeros(len(voids), np.int64) if times is None else np.where(times == NO_TIME, 0, times)
        spare = np.where(voids, -_UNVERSIONED, _UNVERSIONED) + clock  # but a void without one still voids
        column = self.texts(field, Reason.BAD_FIELD, fault)
        if column is None:
            return spare
        text = pl.Series(column, dtype=pl.String)
        numbers = text.cast(pl.Int64, strict=False)
        if numbers.null_count() > text.null_count():
            numbers = numbers.fill_null(parse_times(text, self.options))
        versions = self.numbers(field, text, numbers, Reason.BAD_FIELD, fault)
        return np.where(versions == NO_TIME, spare, versions)

    def numbers(self, field: Field, text: pl.Series, numbers: pl.Series, reason: Reason, fault: str) -> Ints:
        if numbers.null_count() > text.null_count():
            unreadable = (numbers.is_null() & text.is_not_null()).to_numpy()
            self.refuse(self.events_of(unreadable, field.level), reason, field, fault)
        if numbers.has_nulls():
            numbers = numbers.fill_null(NO_TIME)
        return self.spread(numbers.to_numpy(writable=True), field.level, self.top)


def _is(marker: object, column: list[Any]) -> Mask:
    if all(column):  # None and BAD are false
        return np.zeros(len(column), np.bool_)
    return np.array([value is marker for value in column], np.bool_)


def _used_only(lists: ItemLists) -> ItemLists:
    used = np.zeros(len(lists.names), np.bool_)
    used[lists.items] = True
    names = list(compress(lists.names, used.tolist()))
    return ItemLists(lists.offsets, (np.cumsum(used, dtype=np.int32) - 1)[lists.items], names)


def _without_unused_names(events: Events) -> Events:
    return replace(events, baskets=_used_only(events.baskets))
