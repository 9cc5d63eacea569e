"""Records that name their schema in the Schema Registry, decoded with it.

The name is a zero byte and an id, before the body or in a header; or a one and a GUID, in a header only.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple
from uuid import UUID

from basketstream import extras
from basketstream.errors import BasketstreamError
from basketstream.events.parser import Value
from basketstream.events.reading import Reason, Refusal
from basketstream.events.registry import Registry
from basketstream.options.intake import IntakeOptions

_BY_ID, _BY_GUID = b"\0", b"\1"
_NAME_SIZES = {_BY_ID: 5, _BY_GUID: 17}
_BAD_AVRO = "the event is not a record of its Avro schema, or is too deep or too large when decoded"
_BAD_PROTOBUF = "the event is not a message of its Protobuf schema, or is too deep"


class _Format(NamedTuple):
    """How the records of one schema are decoded, and why one is refused if that fails."""

    decode: Callable[[bytes], Value] | None  # None: all are refused
    reason: Reason
    detail: str


def _unusable(detail: str) -> _Format:
    return _Format(None, Reason.UNKNOWN_SCHEMA, detail)


_NOT_REGISTERED = _unusable("the registry has no schema with the event's id")


class Unframer:
    def __init__(self, options: IntakeOptions, key_paths: set[tuple[str, ...]]) -> None:
        if options.schema_registry:
            extras.require("avro", "schema_registry")
        self.registry = Registry(options) if options.schema_registry else None
        self._key_paths = key_paths
        self._max_size = options.max_event_size
        self._formats: dict[bytes, _Format] = {}

    def unframe(
        self, values: Sequence[bytes | None], schema_headers: dict[int, bytes]
    ) -> tuple[Sequence[Value], list[Refusal]]:
        """JSON text or decoded records, and None for what is refused. Values without a schema pass unchanged.

        `schema_headers` holds that header of the records that have it, by their place.
        """
        if not schema_headers and min(filter(None, values), default=b"{")[0]:
            return values, []
        plain: list[Value] = list(values)
        refused = []
        formats: dict[bytes, _Format] = {}
        for record, value in enumerate(values):
            if value is None or len(value) > self._max_size:
                continue
            if header := schema_headers.get(record):
                size = _NAME_SIZES.get(header[:1], len(header))
                name, body = header[:size], header[size:] + value  # Protobuf's message indexes come between
            elif value.startswith(_BY_ID) and len(value) >= (size := _NAME_SIZES[_BY_ID]):
                name, body = value[:size], value[size:]
            else:
                continue
            if not self.registry and body.lstrip().startswith(b"{"):
                plain[record] = body
                continue
            if name not in formats:
                formats[name] = self._formats.get(name) or self._look_up(name)
            decode, reason, detail = formats[name]
            try:
                plain[record] = decode(body) if decode else None
            except Exception:  # the libraries meet bad bytes with errors of many kinds
                plain[record] = None
            if plain[record] is None:
                refused.append(Refusal(record, reason, detail))
        return plain, refused

    def _look_up(self, name: bytes) -> _Format:
        if len(name) != _NAME_SIZES.get(name[:1]):
            return _unusable("the event's schema header holds neither an id nor a GUID")
        if not self.registry:
            return _unusable("the event looks like Avro or Protobuf: set schema_registry")
        schema_id = int.from_bytes(name) if name.startswith(_BY_ID) else UUID(bytes=name[1:])
        if (entry := self.registry.schema(schema_id)) is None:
            return _NOT_REGISTERED  # not remembered: it may be registered by the next batch
        kind = entry.get("schemaType", "AVRO")
        if kind == "AVRO":
            found = self._avro([*self.registry.referenced(entry).values(), entry["schema"]], schema_id)
        elif kind == "PROTOBUF":
            found = self._protobuf(entry["schema"], self.registry.referenced(entry), schema_id)
        elif kind == "JSON":
            found = _Format(bytes, Reason.NOT_JSON, "")
        else:
            found = _unusable(f"schema {schema_id} is not Avro, JSON Schema or Protobuf")
        self._formats[name] = found
        return found

    def _avro(self, texts: list[str], schema_id: int | UUID) -> _Format:
        from basketstream.events.avro import decoder_of

        if decode := decoder_of(texts, self._key_paths):
            return _Format(decode, Reason.BAD_AVRO, _BAD_AVRO)
        return _unusable(f"schema {schema_id} is not valid Avro")

    def _protobuf(self, schema: str, imports: dict[str, str], schema_id: int | UUID) -> _Format:
        try:
            extras.require("protobuf", f"schema {schema_id}")
        except BasketstreamError as error:
            return _unusable(str(error))

        from basketstream.events.protobuf import decoder_of

        try:
            return _Format(decoder_of(schema, imports, self._key_paths), Reason.BAD_PROTOBUF, _BAD_PROTOBUF)
        except ValueError as error:
            return _unusable(f"schema {schema_id} is not valid Protobuf: {error}")
