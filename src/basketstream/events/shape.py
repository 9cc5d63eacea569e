"""A mapping, compiled to a pydantic validator that picks its fields out of each JSON event.

An event is read in levels: the record itself, then each list on the way to the items. The validator never
fails: a value of the wrong type becomes BAD. So a bad record costs no more than a good one, and since each
record is parsed on its own, it cannot change how another reads.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import count
from math import inf
from operator import iadd, itemgetter
from typing import Any

import numpy as np
from pydantic_core import CoreSchema, SchemaValidator
from pydantic_core import core_schema as cs

from basketstream.columns.items import Floats, Ints
from basketstream.errors import OptionError
from basketstream.options.mapping import MappingOptions
from basketstream.options.paths import Condition, FieldPath, Hop

_CHUNK = 32  # records; their dicts are freed, and the memory reused, while still in the CPU's cache
_ENTRIES = "entries"
_PER_LINE = ("item_field", "quantity_field", "filter")


class _Bad:
    """A value of the wrong type. It is an empty list, an infinite number, and an object of BAD fields."""

    def __len__(self) -> int:
        return 0

    def __float__(self) -> float:
        return inf

    def __getitem__(self, key: str) -> "_Bad":
        return self


BAD = _Bad()
NO_LIST, BAD_LIST = NO_ITEM, BAD_ITEM = -1, -2


@dataclass(frozen=True, slots=True)
class Field:
    key: str  # in the validator's dicts
    option: str
    text: str  # the path as the user wrote it
    level: int
    expected: bool  # the user named it, so some event should have it

    def among(self, levels: list[list[Any]]) -> Iterable[Any]:
        return map(itemgetter(self.key), levels[self.level])


@dataclass(frozen=True, slots=True)
class Parsed:
    """A batch, flattened. Level 0 has a row for each record, and each further level one for each entry."""

    objects: list[bool]  # for each record: it is a JSON object
    lengths: list[list[int]]  # for each row of each level but the last: its entries, NO_LIST or BAD_LIST
    columns: dict[Field, list[Any]]
    items: Ints  # for each row of the last level: a position in `names`, NO_ITEM or BAD_ITEM
    names: list[str]
    quantities: Floats  # NaN where missing, infinite where BAD


class ItemNumbers:
    """Numbers names as they come, without a step of Python for each."""

    def __init__(self) -> None:
        self._marks = {None: NO_ITEM, "": NO_ITEM, BAD: BAD_ITEM}
        self._numbers: dict[Any, int] = defaultdict(count().__next__, self._marks)

    def of(self, names: Iterable[Any]) -> Ints:
        return np.fromiter(map(self._numbers.__getitem__, names), np.int32)

    @property
    def names(self) -> list[str]:
        return list(self._numbers)[len(self._marks) :]


class Shape:
    def __init__(self, options: MappingOptions, segment_by: str | None, lines: bool) -> None:
        item_text = options.item_field or "items"
        item = _path("item_field", item_text)
        self._lists = item.lists
        self._schemas: list[dict[str, cs.TypedDictField]] = [{} for _ in range(len(item.lists) + 1)]
        self._fields: list[Field] = []

        text = cs.str_schema(coerce_numbers_to_str=True)
        name = cs.str_schema(coerce_numbers_to_str=True, max_length=options.max_name_length)
        mark = cs.union_schema([text, cs.bool_schema(strict=True), cs.tuple_schema([])], mode="left_to_right")
        texts = cs.list_schema(_or_bad(cs.nullable_schema(text)))
        number = cs.float_schema(allow_inf_nan=False)

        # An id inside a list makes each entry of that list an event.
        self.event_level = max((len(_path("id_field", part).lists) for part in options.id_field), default=0)
        self.ids = [self._add("id_field", part, name) for part in options.id_field or ["id"]]
        time = options.time_field or "timestamp"
        self.times = [self._add("time_field", time, text, path) for path in _paths("time_field", time)]
        self.store = self._add("store_field", options.store_field or "store", name)
        self.segment = self.store if segment_by in ("store", self.store.text) else None
        if segment_by and not self.segment:
            self.segment = self._add("segment_by", segment_by, name)
        self.version = None
        if options.version_field:
            self.version = self._add("version_field", options.version_field, text)
        self.voids = [
            (self._add("void_field", condition.field, mark), condition)
            for condition in map(Condition.parse, options.void_field or ["void"])
        ]
        self.filters = [
            (self._add("filter", condition.field, mark), condition)
            for condition in map(Condition.parse, options.filter)
        ]

        # The path ends at a list of items or at one line's item. Without `lines`, an event that is a
        # single line would replace the rest of its basket, so that is refused.
        in_lines = len(item.lists) > self.event_level
        self.listed = item_text.endswith("[]") or not (lines or in_lines)
        self._either = not self.listed and not in_lines
        one_or_list = cs.union_schema([text, texts], mode="left_to_right")
        items = texts if self.listed else one_or_list if self._either else text
        self.item = self._add("item_field", item_text, items)
        self.quantity = None
        if options.quantity_field:
            self.quantity = self._add("quantity_field", options.quantity_field, number)
        elif options.item_field and not self.listed:
            self.quantity = self._add("quantity_field", "quantity", number, item.beside("quantity"))
        records = cs.list_schema(_or_bad(cs.json_schema(self._level(0))))
        self._validator = SchemaValidator(records, {"cache_strings": False})  # a catalogue overflows it

    def parse(self, values: Sequence[bytes | None]) -> Parsed:
        last_list = self.listed or self._either
        objects: list[bool] = []
        lengths: list[list[int]] = [[] for _ in range(len(self._lists) + last_list)]
        columns: dict[Field, list[Any]] = {f: [] for f in self._fields if f not in (self.item, self.quantity)}
        numbers, items, quantities = ItemNumbers(), [np.empty(0, np.int32)], [np.empty(0)]
        for start in range(0, len(values), _CHUNK):
            levels = [self._validator.validate_python(values[start : start + _CHUNK])]
            objects += map(bool, levels[0])
            for level in range(len(self._lists)):
                levels.append(_flatten(list(map(itemgetter(_ENTRIES), levels[level])), lengths[level]))
            for field, column in columns.items():
                column += field.among(levels)
            names = self.item.among(levels)
            if self._either:
                names = [[name] if type(name) is str else name for name in names]
            items.append(numbers.of(_flatten(list(names), lengths[-1]) if last_list else names))
            if self.quantity:
                quantities.append(np.fromiter(self.quantity.among(levels), np.float64))
        return Parsed(
            objects, lengths, columns, np.concatenate(items), numbers.names, np.concatenate(quantities)
        )

    def _add(self, option: str, text: str, schema: CoreSchema, path: FieldPath | None = None) -> Field:
        path = path or _path(option, text)
        level = len(path.lists)
        if path.lists != self._lists[:level]:
            raise OptionError(f"{option}: {text} is in a list that item_field does not pass through")
        if level > self.event_level and option not in _PER_LINE:
            raise OptionError(f"{option}: {text} has a value for each line; write [0] for the first")
        usual = text in ("id", "timestamp", "items", "quantity")
        field = Field(f"f{len(self._fields)}", option, text, level, not usual and not text.endswith("?"))
        self._schemas[level][field.key] = _optional(path.end, schema)
        self._fields.append(field)
        return field

    def _level(self, level: int) -> CoreSchema:
        fields = self._schemas[level]
        if level < len(self._lists):
            fields[_ENTRIES] = _optional(self._lists[level], cs.list_schema(_or_bad(self._level(level + 1))))
        return cs.typed_dict_schema(fields)


def _flatten(lists: list[Any], lengths: list[int]) -> list[Any]:
    """The entries of all the lists. Their lengths are added to `lengths`."""
    if all(lists):
        lengths += map(len, lists)
    else:
        lengths += [NO_LIST if one is None else BAD_LIST if one is BAD else len(one) for one in lists]
    return reduce(iadd, filter(None, lists), [])


def _or_bad(schema: CoreSchema) -> CoreSchema:
    return cs.with_default_schema(schema, default=BAD, on_error="default")


def _optional(hop: Hop, schema: CoreSchema) -> cs.TypedDictField:
    lenient = cs.with_default_schema(_or_bad(cs.nullable_schema(schema)), default=None)
    return cs.typed_dict_field(lenient, required=False, validation_alias=[list(route) for route in hop])


def _paths(option: str, text: str) -> list[FieldPath]:
    try:
        return FieldPath.alternatives(text)
    except ValueError as error:
        raise OptionError(f"{option}: {error}") from None


def _path(option: str, text: str) -> FieldPath:
    path, *others = _paths(option, text)
    if others:
        raise OptionError(f"{option}: the alternatives in {text} must pass through the same lists")
    return path
