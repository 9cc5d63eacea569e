"""Avro bodies as JSON.

fastavro trusts its input: deep nesting overflows its stack, and a few bytes can claim an endless array of
items that take no room. Where a schema allows either, each body is walked within limits first.
"""

import json
from collections.abc import Callable
from functools import cache
from io import BytesIO
from typing import Any

from fastavro import parse_schema, schemaless_reader
from fastavro.read import LOGICAL_READERS
from pydantic_core import to_json

_DEEPEST = 100
_SPARE_VALUES, _VALUES_A_BYTE = 1000, 16
_LONGEST_DECIMAL = 512  # bytes; converting one takes quadratic time
_WIDTHS = {"null": 0, "boolean": 1, "float": 4, "double": 8}
_RECORDS = ("record", "error")

_read_decimal = LOGICAL_READERS["bytes-decimal"]


def _short_decimal(data: bytes, *schemas: Any) -> Any:
    if len(data) > _LONGEST_DECIMAL:
        raise ValueError("the decimal is too long")
    return _read_decimal(data, *schemas)


LOGICAL_READERS["bytes-decimal"] = LOGICAL_READERS["fixed-decimal"] = _short_decimal


def decoder_of(texts: list[str]) -> Callable[[bytes], bytes] | None:
    """A decoder for the last of these schemas, which may use names from the others. None if one is bad."""
    names: dict[str, Any] = {}
    try:
        schema = [parse_schema(json.loads(text), names) for text in texts][-1]
    except Exception:
        return None
    bounded = _is_bounded(schema, names)

    def decode(body: bytes) -> bytes:
        if not bounded:
            _Walk(body, names).over(schema, 0)
        stream = BytesIO(body)
        event = schemaless_reader(stream, schema, None)
        if stream.read(1):
            raise ValueError("bytes are left over")
        return to_json(event, bytes_mode="hex", inf_nan_mode="null")

    return decode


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
        elif kind in ("string", "bytes"):
            self._skip(self._number())
        else:
            self._skip(schema["size"] if kind == "fixed" else _WIDTHS[kind])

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
