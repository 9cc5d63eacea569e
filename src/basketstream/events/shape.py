"""A mapping, compiled to a pydantic validator that picks its fields out of each JSON event.

An event is read in levels: the record itself, then each list on the way to the items. The validator makes
a flat dict of each entry. It never fails: a value of the wrong type becomes BAD, so one bad record costs
no more than a good one, and each record is parsed on its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
from pydantic_core import CoreSchema, SchemaValidator
from pydantic_core import core_schema as cs

from basketstream.errors import OptionError
from basketstream.items import Ints
from basketstream.options.mapping import MappingOptions
from basketstream.options.paths import Condition, FieldPath, Hop


class _Bad:
    """A value of the wrong type. As a list it is empty, and as an object all its fields are BAD."""

    def __len__(self) -> int:
        return 0

    def __iter__(self) -> Any:
        return iter(())

    def __getitem__(self, key: str) -> "_Bad":
        return self


BAD = _Bad()
_ENTRIES = "entries"


@dataclass(frozen=True, slots=True)
class Field:
    key: str  # in the validator's dicts
    option: str
    text: str  # the path as the user wrote it
    level: int
    named: bool  # by the user, who then expects events to have it


@dataclass(frozen=True, slots=True)
class Level:
    """All entries at one depth, across a batch."""

    rows: list[Any]
    lists: list[Any]  # for each row of the level above: its rows here, None or BAD
    lengths: Ints

    def column(self, key: str) -> list[Any]:
        return list(map(itemgetter(key), self.rows))

    @staticmethod
    def of(lists: list[Any]) -> "Level":
        try:
            lengths = np.fromiter(map(len, lists), np.int64, len(lists))
        except TypeError:
            lengths = np.array([len(entries or ()) for entries in lists], np.int64)
        return Level(list(chain.from_iterable(filter(None, lists))), lists, lengths)


def _or_bad(schema: CoreSchema) -> CoreSchema:
    return cs.with_default_schema(schema, default=BAD, on_error="default")


class Shape:
    def __init__(self, options: MappingOptions, segment_by: str | None, lines: bool) -> None:
        item_text = options.item_field or "items"
        item = _path("item_field", item_text)
        self._lists = item.lists
        self._schemas: list[dict[str, cs.TypedDictField]] = [{} for _ in range(len(item.lists) + 1)]
        self.fields: list[Field] = []

        text = cs.str_schema(coerce_numbers_to_str=True)
        name = cs.str_schema(coerce_numbers_to_str=True, max_length=options.max_name_length)
        mark = cs.union_schema([cs.bool_schema(strict=True), text, cs.tuple_schema([])], mode="left_to_right")
        texts = cs.list_schema(_or_bad(cs.nullable_schema(text)))

        # An id inside a list makes each entry of that list an event.
        self.event_level = max((len(_path("id_field", part).lists) for part in options.id_field), default=0)
        self.ids = [self._add("id_field", part, "id", name) for part in options.id_field or [None]]
        self.time = self._add("time_field", options.time_field, "timestamp", text)
        self.store = self._add("store_field", options.store_field, "store", name)
        self.segment = self.store if segment_by == "store" else None
        if segment_by and not self.segment:
            self.segment = self._add("segment_by", segment_by, "", name)
        self.version = (
            self._add("version_field", options.version_field, "", text) if options.version_field else None
        )
        self.voids = [
            (self._add("void_field", condition.field, "void", mark), condition)
            for condition in map(Condition.parse, options.void_field or ["void"])
        ]
        self.filters = [
            (self._add("filter", condition.field, "", mark), condition)
            for condition in map(Condition.parse, options.filter)
        ]

        # The path may end at a list of items, or at the one item of a till line.
        self.listed = item_text.endswith("[]") or not (lines or len(item.lists) > self.event_level)
        self.either = not self.listed and len(item.lists) == self.event_level
        one_or_list = cs.union_schema([text, texts], mode="left_to_right")
        items = texts if self.listed else one_or_list if self.either else text
        self.item = self._add("item_field", options.item_field, "items", items)
        self.quantity = None
        if options.quantity_field:
            self.quantity = self._add("quantity_field", options.quantity_field, "", _QUANTITY)
        elif options.item_field and not self.listed:
            self.quantity = self._add("quantity_field", None, "quantity", _QUANTITY, item.beside("quantity"))
        self._validator = SchemaValidator(cs.list_schema(_or_bad(cs.json_schema(self._level(0)))))

    def parse(self, values: Sequence[bytes | None]) -> list[Level]:
        """The records, then the entries of each list on the way to the items."""
        levels = [Level(self._validator.validate_python(values), [], np.empty(0, np.int64))]
        for _ in self._lists:
            levels.append(Level.of(levels[-1].column(_ENTRIES)))
        return levels

    def _add(
        self, option: str, given: str | None, usual: str, schema: CoreSchema, path: FieldPath | None = None
    ) -> Field:
        text = given or usual
        path = path or _path(option, text)
        level = len(path.lists)
        if path.lists != self._lists[:level]:
            raise OptionError(f"{option}: {text} is in a list that item_field does not pass through")
        if level > self.event_level and option not in ("item_field", "quantity_field", "filter"):
            raise OptionError(f"{option}: {text} has a value for each line; write [0] for the first")
        field = Field(f"f{len(self.fields)}", option, text, level, text != usual)
        self._schemas[level][field.key] = _optional(path.end, schema)
        self.fields.append(field)
        return field

    def _level(self, level: int) -> CoreSchema:
        fields = self._schemas[level]
        if level < len(self._lists):
            fields[_ENTRIES] = _optional(self._lists[level], cs.list_schema(_or_bad(self._level(level + 1))))
        return cs.typed_dict_schema(fields)


_QUANTITY = cs.float_schema(allow_inf_nan=False)


def _optional(hop: Hop, schema: CoreSchema) -> cs.TypedDictField:
    lenient = cs.with_default_schema(_or_bad(cs.nullable_schema(schema)), default=None)
    return cs.typed_dict_field(lenient, required=False, validation_alias=[list(route) for route in hop])


def _path(option: str, text: str) -> FieldPath:
    try:
        return FieldPath.parse(text)
    except ValueError as error:
        raise OptionError(f"{option}: {error}") from None
