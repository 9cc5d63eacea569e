"""Avro bodies as dicts.

fastavro trusts its input: deep nesting overflows its stack, a few bytes can claim an endless array of items
that take no room, and a long decimal takes quadratic time. Such bodies are walked within limits first.
"""

import json
from collections.abc import Callable, Iterable
from functools import cache
from io import BytesIO
from typing import Any

from fastavro import parse_schema, schemaless_reader

from basketstream.events.parser import Value

_DEEPEST = 100
_SPARE_VALUES, _VALUES_A_BYTE = 1000, 16
_LONGEST_DECIMAL = 4096  # bytes
_WIDTHS = {"null": 0, "boolean": 1, "float": 4, "double": 8}
_RECORDS = ("record", "error")
_LOGICAL, _DISABLED = "logicalType", "disabledLogicalType"


def decoder_of(texts: list[str], key_paths: Iterable[tuple[str, ...]]) -> Callable[[bytes], Value] | None:
    """A decoder for the last of these schemas, which may use names from the others. None if one is bad.

    Only the fields at `key_paths` keep their logical types, so no other can hold a time that Python lacks.
    """
    names: dict[str, Any] = {}
    try:
        schema = [parse_schema(json.loads(text, object_hook=_disable), names) for text in texts][-1]
        logical = [part for keys in key_paths for part in _types_at(keys, schema, names) if _DISABLED in part]
    except Exception:  # fastavro meets a bad schema with errors of many kinds
        return None
    for part in logical:
        part[_LOGICAL] = part[_DISABLED]
    bounded, has_decimal = _is_bounded(schema, names), any(part[_LOGICAL] == "decimal" for part in logical)

    def decode(body: bytes) -> Value:
        if not bounded or (has_decimal and len(body) > _LONGEST_DECIMAL):
            _Walk(body, names).over(schema, 0)
        stream = BytesIO(body)
        event = schemaless_reader(stream, schema, None)
        if stream.read(1) or not isinstance(event, dict):
            raise ValueError("not one record")
        return event

    return decode


def _disable(part: dict[str, Any]) -> dict[str, Any]:
    return {_DISABLED if key == _LOGICAL else key: value for key, value in part.items()}


def _types_at(keys: tuple[str, ...], schema: Any, names: dict[str, Any]) -> list[dict[str, Any]]:
    """The definitions of the values that these keys lead to, through any unions and arrays."""
    kind, schema = _kind(schema, names)
    if kind in ("union", "array"):
        inner = schema if kind == "union" else [schema["items"]]
        return [found for part in inner for found in _types_at(keys, part, names)]
    if not keys:
        return [schema] if schema else []
    inner = [schema["values"]] if kind == "map" else []
    if kind in _RECORDS:
        inner = [field["type"] for field in schema["fields"] if field["name"] == keys[0]]
    return [found for part in inner for found in _types_at(keys[1:], part, names)]


def _kind(schema: Any, names: dict[str, Any]) -> tuple[str, Any]:
    """A schema's type, and its definition."""
    if isinstance(schema, str):
        return _kind(names[schema], names) if schema in names else (schema, None)
    return "union" if isinstance(schema, list) else schema["type"], schema


def _is_bounded(root: Any, names: dict[str, Any]) -> bool:
    """Whether every body is shallow, and holds values in proportion to its size."""

    def is_empty(schema: Any) -> bool:
        kind, schema = _kind(schema, names)
        if kind in _RECORDS:  # any record inside answers for itself
            return all(_kind(field["type"], names)[0] == "null" for field in schema["fields"])
        return kind == "null"

    @cache
    def depth_of(record: str) -> int:
        return 1 + max(depth(field["type"]) for field in names[record]["fields"])

    def depth(schema: Any) -> int:
        kind, schema = _kind(schema, names)
        if kind in _RECORDS:
            return _DEEPEST if is_empty(schema) else depth_of(schema["name"])
        if kind == "array":
            return _DEEPEST if is_empty(schema["items"]) else 1 + depth(schema["items"])
        inner = schema if kind == "union" else [schema["values"]] if kind == "map" else []
        return 1 + max(map(depth, inner), default=0)

    try:
        return depth(root) < _DEEPEST
    except RecursionError:  # the schema holds itself
        return False


class _Walk:
    """Steps over a body without building anything, and raises where it passes a limit."""

    def __init__(self, body: bytes, names: dict[str, Any]) -> None:
        self._body, self._names, self._at = body, names, 0
        self._values = _SPARE_VALUES + _VALUES_A_BYTE * len(body)

    def over(self, schema: Any, depth: int) -> None:
        self._values -= 1
        if depth > _DEEPEST or self._values < 0:
            raise ValueError("too deep, or too many values")
        kind, schema = _kind(schema, self._names)
        if kind in _RECORDS:
            for field in schema["fields"]:
                self.over(field["type"], depth + 1)
        elif kind == "union":
            self.over(schema[self._number()], depth + 1)
        elif kind in ("array", "map"):
            while count := self._number():
                if count < 0:
                    self._number()  # the block's size
                for _ in range(abs(count)):
                    if kind == "map":
                        self._skip(self._number())
                    self.over(schema["items" if kind == "array" else "values"], depth + 1)
        elif kind in ("int", "long", "enum"):
            self._number()
        elif kind in _WIDTHS:
            self._skip(_WIDTHS[kind])
        else:
            self._skip(size := schema["size"] if kind == "fixed" else self._number())
            if size > _LONGEST_DECIMAL and schema and schema.get(_LOGICAL) == "decimal":
                raise ValueError("the decimal is too long")

    def _skip(self, size: int) -> None:
        if size < 0:
            raise ValueError("a negative size")
        self._at += size

    def _number(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            byte = self._body[self._at]
            self._at += 1
            number |= (byte & 127) << shift
            if byte < 128 and number < 2**64:
                return (number >> 1) ^ -(number & 1)
        raise ValueError("a number is too long")
