"""Records in the Schema Registry's framing (a zero byte, a schema id, a body), taken out of it."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from basketstream import extras
from basketstream.events.parser import Value
from basketstream.events.reading import Reason, Refusal
from basketstream.events.registry import Registry
from basketstream.options.intake import IntakeOptions

_FRAME = 5
_BAD_AVRO = "the event is not a record of its Avro schema, or is too deep or too large when decoded"
Decoder: TypeAlias = Callable[[bytes], Value]


class Unframer:
    def __init__(self, options: IntakeOptions, key_paths: set[tuple[str, ...]]) -> None:
        if options.schema_registry:
            extras.require("avro", "schema_registry")
        self.registry = Registry(options) if options.schema_registry else None
        self._key_paths = key_paths
        self._max_size = options.max_event_size
        self._decoders: dict[bytes, Decoder] = {}

    def unframe(self, values: Sequence[bytes | None]) -> tuple[Sequence[Value], list[Refusal]]:
        """JSON text or decoded Avro, and None for what is refused. Values without a frame pass unchanged."""
        if min(filter(None, values), default=b"{")[0]:
            return values, []
        plain: list[Value] = list(values)
        refused = []
        unknown: dict[bytes, str] = {}  # asked again in the next batch: it may be registered by then
        for record, value in enumerate(values):
            if not value or value[0] or not _FRAME <= len(value) <= self._max_size:
                continue
            frame, body = value[:_FRAME], value[_FRAME:]
            if not self.registry and body.lstrip().startswith(b"{"):
                plain[record] = body
                continue
            decoder = self._decoders.get(frame) or unknown.get(frame) or self._look_up(frame)
            plain[record] = None
            if isinstance(decoder, str):
                unknown[frame] = decoder
                refused.append(Refusal(record, Reason.UNKNOWN_SCHEMA, decoder))
                continue
            try:
                plain[record] = decoder(body)
            except Exception:  # fastavro meets bad bytes with errors of many kinds
                refused.append(Refusal(record, Reason.BAD_AVRO, _BAD_AVRO))
        return plain, refused

    def _look_up(self, frame: bytes) -> Decoder | str:
        """A decoder, or why there is none."""
        if not self.registry:
            return "the event looks like Avro: set schema_registry"
        number = int.from_bytes(frame)
        entry = self.registry.schema(number) if number < 2**31 else None
        if entry is None:
            return "the registry has no schema with the event's id"
        kind = entry.get("schemaType", "AVRO")
        if kind not in ("AVRO", "JSON"):
            return f"schema {number} is neither Avro nor JSON"

        from basketstream.events.avro import decoder_of

        texts = [*self.registry.referenced(entry), entry["schema"]] if kind == "AVRO" else None
        decoder = decoder_of(texts, self._key_paths) if texts else bytes
        if decoder is None:
            return f"schema {number} is not valid Avro"
        self._decoders[frame] = decoder
        return decoder
