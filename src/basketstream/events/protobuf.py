"""Protobuf bodies as dicts that hold the mapped fields only.

A plain proto3 field leaves 0, false and "" off the wire, so there absence means that value. A field that
tracks presence (a message, `optional`, a member of a `oneof`) is missing when absent, unless it declares
a default.
"""

from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from functools import cache, partial
from io import BytesIO
from typing import Any, TypeAlias

from fastavro import schemaless_reader
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.json_format import MessageToDict
from google.protobuf.message_factory import GetMessageClass

from basketstream.events.parser import Value
from basketstream.events.protoc import compiled

KeyPaths: TypeAlias = set[tuple[str, ...]]
Convert: TypeAlias = Callable[[Any], Any]

_LONGEST_DECIMAL = 1024  # bytes; the time to read one grows with the square
_JSON_LIKE = {f"google.protobuf.{name}" for name in ("Struct", "Value", "ListValue", "Any")}


def decoder_of(schema: str, imports: Mapping[str, str], key_paths: KeyPaths) -> Callable[[bytes], Value]:
    """A decoder for message indexes followed by a message. Raises ValueError if the schema is not valid."""
    files, pool = compiled(schema, imports), DescriptorPool()
    try:
        for file in files:
            pool.Add(file)
    except TypeError as error:
        raise ValueError(str(error)) from None

    @cache
    def reader_of(indexes: tuple[int, ...]) -> Callable[[bytes], Value]:
        names, messages = [files[-1].package], files[-1].message_type
        for index in indexes:
            if index < 0 or messages[index].options.map_entry:
                raise ValueError("no such message")
            names.append(messages[index].name)
            messages = messages[index].nested_type
        message = pool.FindMessageTypeByName(".".join(filter(None, names)))
        parse, convert = GetMessageClass(message).FromString, _fields_of(message, key_paths)
        return lambda body: convert(parse(body))

    def decode(body: bytes) -> Value:
        stream = BytesIO(body)
        return reader_of(_message_indexes(stream))(stream.read())

    return decode


def _message_indexes(stream: BytesIO) -> tuple[int, ...]:
    """The way to the message through the file's nested ones. The numbers are written as Avro's are."""
    number: Callable[[], Any] = partial(schemaless_reader, stream, "int", None)
    if not 0 <= (count := number()) <= 100:
        raise ValueError("no such message")
    return tuple(number() for _ in range(count)) or (0,)


def _below(key_paths: Iterable[tuple[str, ...]]) -> dict[str, KeyPaths]:
    """The rest of the paths, by their first key."""
    below: dict[str, KeyPaths] = {}
    for key, *rest in filter(None, key_paths):
        below.setdefault(key, set()).add(tuple(rest))
    return below


def _fields_of(message: Any, key_paths: KeyPaths) -> Callable[[Any], dict[str, Any]]:
    named = {name: field for field in message.fields for name in (field.json_name, field.name)}
    fields = [
        (key, field.name, field.has_presence and not field.has_default_value, _field(field, rest))
        for key, rest in _below(key_paths).items()
        if (field := named.get(key))
    ]
    return lambda value: {
        key: convert(getattr(value, name))
        for key, name, may_be_missing, convert in fields
        if not may_be_missing or value.HasField(name)
    }


def _field(field: Any, key_paths: KeyPaths) -> Convert:
    if field.message_type and field.message_type.GetOptions().map_entry:
        entry = field.message_type.fields_by_name["value"]
        wanted = {key: _value(entry, rest) for key, rest in _below(key_paths).items()}
        return lambda pairs: {str(key): wanted[str(key)](pairs[key]) for key in pairs if str(key) in wanted}
    convert = _value(field, key_paths)
    return (lambda values: list(map(convert, values))) if field.is_repeated else convert


def _value(field: Any, key_paths: KeyPaths) -> Convert:
    if field.enum_type:
        names = {value.number: value.name for value in reversed(field.enum_type.values)}
        return lambda number: names.get(number, number)
    if not (message := field.message_type):
        return lambda value: value
    is_whole = not any(key_paths)  # no path leads inside it, as sold_at.seconds would
    if is_whole and message.full_name in _AS_ONE_VALUE:
        return _AS_ONE_VALUE[message.full_name]
    if message.full_name in _JSON_LIKE or (is_whole and message.file.package == "google.protobuf"):
        return partial(MessageToDict, preserving_proto_field_name=True, descriptor_pool=message.file.pool)
    return _fields_of(message, key_paths)


def _decimal(number: Any) -> Decimal:
    if len(number.value) > _LONGEST_DECIMAL:
        raise ValueError("the decimal is too long")
    return Decimal(f"{int.from_bytes(number.value, signed=True)}E{-number.scale}")


_AS_ONE_VALUE: dict[str, Convert] = {
    "confluent.type.Decimal": _decimal,
    "google.type.Decimal": lambda number: number.value or 0,
    "google.type.Date": lambda date: f"{date.year:04}-{date.month:02}-{date.day:02}",
}
