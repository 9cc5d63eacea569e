"""A mapping, compiled to a pydantic validator that picks its fields out of JSON text or decoded records.

Each field has a depth: 0 in the record itself, 1 in an entry of the first list on the way to the items, and
so on. The validator never fails: a value of the wrong type becomes BAD. So a bad record costs no more than a
good one, and since each record is parsed on its own, it cannot change how another reads.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, Literal, TypeAlias

from pydantic_core import CoreSchema, SchemaValidator, to_jsonable_python
from pydantic_core import core_schema as cs

from basketstream.errors import OptionError
from basketstream.options.mapping import MappingOptions
from basketstream.options.paths import Condition, FieldPath, Hop

Value: TypeAlias = bytes | dict[str, Any] | None  # JSON text, decoded Avro or Protobuf, or a tombstone
Kind: TypeAlias = Literal["text", "name", "flag", "number", "list", "text or list"]

ENTRIES = "entries"  # in the validator's dicts, the list one depth further down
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


@dataclass(frozen=True, slots=True, eq=False)
class Field:
    key: str  # in the validator's dicts
    option: str
    text: str  # the path as the user wrote it
    path: FieldPath
    kind: Kind

    @property
    def depth(self) -> int:
        return len(self.path.lists)

    @property
    def expected(self) -> bool:
        """Whether the user named it, so that some event should have it."""
        return self.text not in ("id", "timestamp", "items", "quantity") and not self.text.endswith("?")


AnyOf: TypeAlias = list[tuple[Field, Condition]]  # holds where one of its conditions does


class Parser:
    """`removal_filter` tells the records that a second mapping must read too."""

    def __init__(
        self, options: MappingOptions, segment_by: str | None, lines: bool, removal_filter: Sequence[str] = ()
    ) -> None:
        self.options = options
        item_text = options.item_field or "items"
        item = _path("item_field", item_text)
        self.lists = item.lists
        self.fields: list[Field] = []

        # An id inside a list makes each entry of that list an event.
        self.event_depth = max((len(_path("id_field", part).lists) for part in options.id_field), default=0)
        self.ids = [self._add("id_field", part, "name") for part in options.id_field or ["id"]]
        time = options.time_field or "timestamp"
        self.times = [self._add("time_field", time, "text", path) for path in _paths("time_field", time)]
        self.store = self._add("store_field", options.store_field or "store", "name")
        self.segment = self.store if segment_by in ("store", self.store.text) else None
        if segment_by and not self.segment:
            self.segment = self._add("segment_by", segment_by, "name")
        version, line_id = options.version_field, options.line_id_field
        self.version = self._add("version_field", version, "text") if version else None
        self.line_id = self._add("line_id_field", line_id, "name") if line_id else None
        self.void = self._any_of("void_field", " || ".join(options.void_field or ["void"]))
        self.filter = [self._any_of("filter", text) for text in options.filter]
        self.removal_filter = [self._any_of("refund_filter", text) for text in removal_filter]

        # The path ends at a list of items or at one line's item. Without `lines`, an event that is a
        # single line would replace the rest of its basket, so that is refused.
        in_lines = len(item.lists) > self.event_depth
        listed = item_text.endswith("[]") or not (lines or in_lines)
        self.item = self._add(
            "item_field", item_text, "list" if listed else "text" if in_lines else "text or list"
        )
        self.quantity = None
        if options.quantity_field:
            self.quantity = self._add("quantity_field", options.quantity_field, "number")
        elif options.item_field and not listed:
            self.quantity = self._add("quantity_field", "quantity", "number", item.beside("quantity"))

        record = _first_of(cs.json_schema(self._object(0, decoded=False)), self._object(0, decoded=True))
        config: cs.CoreConfig = {"cache_strings": False}  # a catalogue overflows the cache
        self.validator = SchemaValidator(cs.list_schema(_or_bad(record)), config)

    def _add(self, option: str, text: str, kind: Kind, path: FieldPath | None = None) -> Field:
        field = Field(f"f{len(self.fields)}", option, text, path or _path(option, text), kind)
        if field.path.lists != self.lists[: field.depth]:
            raise OptionError(f"{option}: {text} is in a list that item_field does not pass through")
        if field.depth > self.event_depth and option not in _PER_LINE:
            raise OptionError(f"{option}: {text} has a value for each line; write [0] for the first")
        self.fields.append(field)
        return field

    def _any_of(self, option: str, text: str) -> AnyOf:
        return [(self._add(option, one.field, "flag"), one) for one in Condition.any_of(text)]

    def _object(self, depth: int, decoded: bool) -> CoreSchema:
        here = (field for field in self.fields if field.depth == depth)
        keys = {field.key: _optional(field.path.end, self._value(field.kind, decoded)) for field in here}
        if depth < len(self.lists):
            entries = cs.list_schema(_or_bad(self._object(depth + 1, decoded)))
            keys[ENTRIES] = _optional(self.lists[depth], entries)
        return cs.typed_dict_schema(keys)

    def _value(self, kind: Kind, decoded: bool) -> CoreSchema:
        longest = self.options.max_name_length if kind == "name" else None
        text: CoreSchema = cs.str_schema(coerce_numbers_to_str=True, max_length=longest)
        if decoded:
            text = _first_of(
                cs.str_schema(strict=True, max_length=longest),
                cs.chain_schema([cs.int_schema(strict=True), text]),
                cs.no_info_before_validator_function(_as_in_json, text),
            )
        texts = cs.list_schema(_or_bad(cs.nullable_schema(text)), strict=True)
        return {
            "flag": _first_of(text, cs.bool_schema(strict=True), cs.tuple_schema([])),
            "number": cs.float_schema(allow_inf_nan=False),
            "list": texts,
            "text or list": _first_of(text, texts),
        }.get(kind, text)


def _as_in_json(value: Any) -> Any:
    """A decoded time, decimal, UUID or bytes as text, and 7.0 as 7."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else value if abs(value) < inf else None
    return value if isinstance(value, list | dict) else to_jsonable_python(value, bytes_mode="hex")


def _first_of(*schemas: CoreSchema) -> CoreSchema:
    return cs.union_schema(list(schemas), mode="left_to_right")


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
