"""A batch of records as a column for each mapped field, and the records that have been refused so far."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import count
from operator import iadd, itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from basketstream.columns.items import Ints, Mask
from basketstream.events.parser import BAD, ENTRIES, AnyOf, Field, Parser, Value
from basketstream.events.reading import Reason, Refusal

NO_LIST, BAD_LIST = NO_ITEM, BAD_ITEM = -1, -2

_CHUNK = 32  # records; their dicts are freed, and the memory reused, while still in the CPU's cache
_NOT_JSON = "the event is not one JSON object in UTF-8"


class ItemNumbers:
    """Numbers names as they come, without a step of Python for each."""

    def __init__(self) -> None:
        self._reserved = {None: NO_ITEM, "": NO_ITEM, BAD: BAD_ITEM}
        self._numbers: dict[Any, int] = defaultdict(count().__next__, self._reserved)

    def of(self, names: Iterable[Any]) -> Ints:
        return np.fromiter(map(self._numbers.__getitem__, names), np.int32)

    @property
    def names(self) -> list[str]:
        return list(self._numbers)[len(self._reserved) :]


class ParsedRecords:
    """The rows at depth 0 are records, at `event_depth` (usually 0) events, and at `line_depth` lines."""

    columns: dict[Field, list[Any]]  # a value for each row at the field's depth
    lists: list[Ints]  # for each row at each depth above the lines: its entries, NO_LIST or BAD_LIST
    items: Ints  # for each line: a position in `names`, NO_ITEM or BAD_ITEM
    names: list[str]

    def __init__(self, parser: Parser, values: Sequence[Value]) -> None:
        self.parser, self.options, self.event_depth = parser, parser.options, parser.event_depth
        self.refused: dict[int, Refusal] = {}  # the first fault found in a record stands
        self.present: set[str] = set()  # the options whose field was seen
        self._values = self._within_size(values)
        self._parse()
        self.line_depth = len(self.lists)
        self.lengths = [np.maximum(lengths, 0) for lengths in self.lists]
        broken = [row for row in np.flatnonzero(~self.objects).tolist() if self._values[row] is not None]
        self.refuse_records(broken, Reason.NOT_JSON, _NOT_JSON)

        self.records = self._records_at(self.event_depth)  # of each event
        self.wanted = self.passing(parser.filter, self.event_depth)  # for each event
        for depth in range(self.event_depth):
            lacking = (self.lists[depth] < 0) & self.passing(parser.filter, depth)
            detail = f"item_field ({parser.item.text}) is missing"
            self.refuse_records(self._records_at(depth)[lacking].tolist(), Reason.NO_ITEMS, detail)

    def spread(self, values: NDArray[Any], start: int, stop: int) -> NDArray[Any]:
        """Repeat each row's value for all its entries at a greater depth."""
        for lengths in self.lengths[start:stop]:
            values = np.repeat(values, lengths)
        return values

    def meeting(self, any_of: AnyOf, depth: int) -> Mask:
        """The rows at this depth for which one of the conditions holds."""
        met = []
        for field, condition in any_of:
            column = self.columns[field]
            holds = {value: condition.holds(value) for value in set(column)}
            if len(set(holds.values())) == 1:
                rows = np.full(len(column), holds[column[0]])
            else:
                rows = np.fromiter(map(holds.__getitem__, column), np.bool_, len(column))
            met.append(self.spread(rows, field.depth, depth))
        return reduce(np.logical_or, met)

    def passing(self, conditions: list[AnyOf], depth: int, below: int = -1) -> Mask:
        """The rows at this depth that meet all the conditions which lie `below` another, and no deeper."""
        passing = self.spread(self.objects, 0, depth).copy()
        for any_of in conditions:
            if below < max(field.depth for field, _ in any_of) <= depth:
                passing &= self.meeting(any_of, depth)
        return passing

    def events_of(self, rows: Mask, depth: int) -> Mask:
        """The events that hold any of these rows, or lie in one."""
        if depth <= self.event_depth:
            return self.spread(rows, depth, self.event_depth)
        events = np.zeros(len(self.records), np.bool_)
        if rows.any():
            events[self.spread(np.arange(len(events)), self.event_depth, depth)[rows]] = True
        return events

    def refuse(self, events: Mask, reason: Reason, field: Field, fault: str) -> None:
        """Refuse the records of these events, unless the filter has left the events out."""
        if events.any():
            records = self.records[events & self.wanted].tolist()
            self.refuse_records(records, reason, f"{field.option} ({field.text}) {fault}")

    def refuse_nan(self, events: Mask, reason: Reason, field: Field) -> None:
        """Python's json writes a missing number as a bare NaN. That is not the name "NaN"."""
        bare = np.zeros(len(events), np.bool_)
        bare[events] = [_has_bare_nan(self._values[row]) for row in self.records[events].tolist()]
        self.refuse(bare, reason, field, "is NaN")

    def refuse_records(self, records: list[int], reason: Reason, detail: str) -> None:
        for record in records:
            self.refused.setdefault(record, Refusal(record, reason, detail))

    def _parse(self) -> None:
        parser, item, quantity = self.parser, self.parser.item, self.parser.quantity
        objects: list[bool] = []
        lengths: list[list[int]] = [[] for _ in range(len(parser.lists) + (item.kind != "text"))]
        self.columns = {field: [] for field in parser.fields if field not in (item, quantity)}
        numbers, items, quantities = ItemNumbers(), [np.empty(0, np.int32)], [np.empty(0)]
        for start in range(0, len(self._values), _CHUNK):
            rows = [parser.validator.validate_python(self._values[start : start + _CHUNK])]  # by depth
            objects += map(bool, rows[0])
            for depth in range(len(parser.lists)):
                rows.append(_flatten(list(map(itemgetter(ENTRIES), rows[depth])), lengths[depth]))
            for field, column in self.columns.items():
                column += _values_of(field, rows)
            names = _values_of(item, rows)
            if item.kind == "text or list":
                names = [[name] if type(name) is str else name for name in names]
            items.append(numbers.of(names if item.kind == "text" else _flatten(list(names), lengths[-1])))
            if quantity:
                quantities.append(np.fromiter(_values_of(quantity, rows), np.float64))
        self.objects = np.array(objects, np.bool_)  # for each record: it is a JSON object or an Avro record
        self.lists = [np.array(counts, np.int64) for counts in lengths]
        self.items, self.names = np.concatenate(items), numbers.names
        self.quantities = np.concatenate(quantities)  # NaN where missing, infinite where BAD

    def _records_at(self, depth: int) -> Ints:
        return self.spread(np.arange(len(self._values)), 0, depth)

    def _within_size(self, values: Sequence[Value]) -> Sequence[Value]:
        limit = self.options.max_event_size
        if max(map(len, filter(None, values)), default=0) <= limit:
            return values
        large = [record for record, value in enumerate(values) if value and len(value) > limit]
        self.refuse_records(large, Reason.TOO_LARGE, f"the event is over max_event_size, {limit:,} bytes")
        return [None if record in self.refused else value for record, value in enumerate(values)]


def _values_of(field: Field, rows: list[list[Any]]) -> Iterable[Any]:
    return map(itemgetter(field.key), rows[field.depth])


def _flatten(lists: list[Any], lengths: list[int]) -> list[Any]:
    """The entries of all the lists. Their lengths are added to `lengths`."""
    if all(lists):
        lengths += map(len, lists)
    else:
        lengths += [NO_LIST if one is None else BAD_LIST if one is BAD else len(one) for one in lists]
    return reduce(iadd, filter(None, lists), [])


def _has_bare_nan(value: Value) -> bool:
    try:
        if isinstance(value, bytes):
            from_json(value, allow_inf_nan=False)
    except ValueError:
        return True
    return False
