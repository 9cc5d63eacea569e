"""A parsed batch while it is being read: moving between its levels, the filter, and what is refused."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from basketstream.columns.items import Ints, Mask
from basketstream.events.reading import Reason, Refusal
from basketstream.events.shape import Field, Shape
from basketstream.options.mapping import MappingOptions
from basketstream.options.paths import Condition

_NOT_JSON = "the event is not one JSON object in UTF-8"


class Levels:
    """Level 0 is the records, level `top` the events (usually also 0), and the last level their lines."""

    def __init__(self, shape: Shape, options: MappingOptions, values: Sequence[bytes | None]) -> None:
        self.shape, self.options, self.top = shape, options, shape.event_level
        self.refused: dict[int, Refusal] = {}  # the first fault found in a record stands
        self.present: set[str] = set()  # the options whose field was seen
        self._values = self._within_size(values)

        parsed = self.parsed = shape.parse(self._values)
        self._objects = np.array(parsed.objects, np.bool_)
        broken = [row for row in np.flatnonzero(~self._objects).tolist() if self._values[row] is not None]
        self._refuse_records(broken, Reason.NOT_JSON, _NOT_JSON)
        self.lists = [np.array(lengths, np.int64) for lengths in parsed.lengths]
        self.lengths = [np.maximum(lengths, 0) for lengths in self.lists]

        self.records = self._records_at(self.top)
        self.wanted = self.passing(self.top, range(self.top + 1))
        for level in range(self.top):
            lacking = (self.lists[level] < 0) & self.passing(level, range(level + 1))
            detail = f"item_field ({shape.item.text}) is missing"
            self._refuse_records(self._records_at(level)[lacking].tolist(), Reason.NO_ITEMS, detail)

    def spread(self, values: NDArray[Any], start: int, stop: int) -> NDArray[Any]:
        """Repeat each row's value for all its entries at a deeper level."""
        for lengths in self.lengths[start:stop]:
            values = np.repeat(values, lengths)
        return values

    def meets(self, field: Field, condition: Condition, level: int) -> Mask:
        column = self.parsed.columns[field]
        verdicts = {value: condition.holds(value) for value in set(column)}
        if len(set(verdicts.values())) == 1:
            met = np.full(len(column), verdicts[column[0]])
        else:
            met = np.fromiter(map(verdicts.__getitem__, column), np.bool_, len(column))
        return self.spread(met, field.level, level)

    def passing(self, level: int, among: range) -> Mask:
        """The rows of this level that meet the filter's conditions on the levels `among`."""
        passing = self.spread(self._objects, 0, level).copy()
        for field, condition in self.shape.filters:
            if field.level in among:
                passing &= self.meets(field, condition, level)
        return passing

    def events_of(self, rows: Mask, level: int) -> Mask:
        """The events that hold any of these rows, or lie in one."""
        if level <= self.top:
            return self.spread(rows, level, self.top)
        events = np.zeros(len(self.records), np.bool_)
        if rows.any():
            events[self.spread(np.arange(len(events)), self.top, level)[rows]] = True
        return events

    def refuse(self, events: Mask, reason: Reason, field: Field, fault: str) -> None:
        """Refuse the records of these events, unless the filter has left the events out."""
        if events.any():
            records = self.records[events & self.wanted].tolist()
            self._refuse_records(records, reason, f"{field.option} ({field.text}) {fault}")

    def refuse_nan(self, events: Mask, reason: Reason, field: Field) -> None:
        """Python's json writes a missing number as a bare NaN. That is not the name "NaN"."""
        bare = np.zeros(len(events), np.bool_)
        bare[events] = [not _strict_json(self._values[row]) for row in self.records[events].tolist()]
        self.refuse(bare, reason, field, "is NaN")

    def _records_at(self, level: int) -> Ints:
        return self.spread(np.arange(len(self._values)), 0, level)

    def _refuse_records(self, records: list[int], reason: Reason, detail: str) -> None:
        for record in records:
            self.refused.setdefault(record, Refusal(record, reason, detail))

    def _within_size(self, values: Sequence[bytes | None]) -> Sequence[bytes | None]:
        limit = self.options.max_event_size
        if max(map(len, filter(None, values)), default=0) <= limit:
            return values
        large = [record for record, value in enumerate(values) if value and len(value) > limit]
        self._refuse_records(large, Reason.TOO_LARGE, f"the event is over max_event_size, {limit:,} bytes")
        return [None if record in self.refused else value for record, value in enumerate(values)]


def equal_to(marker: object, column: list[Any]) -> Mask:
    return np.array([value == marker for value in column], np.bool_)


def _strict_json(value: bytes | None) -> bool:
    try:
        from_json(value or b"", allow_inf_nan=False)
    except ValueError:
        return False
    return True
