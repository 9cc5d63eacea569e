"""Records in the Schema Registry's framing (a zero byte, a schema id, a body), turned into plain JSON."""

import json
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from io import BytesIO
from typing import Any, TypeAlias

from pydantic_core import to_json

from basketstream.errors import OptionError
from basketstream.events.reading import Reason, Refusal
from basketstream.events.registry import Registry
from basketstream.options.intake import IntakeOptions

_FRAME = 5
Decoder: TypeAlias = Callable[[bytes], bytes]


class Unframer:
    def __init__(self, options: IntakeOptions) -> None:
        if options.schema_registry and not find_spec("fastavro"):
            raise OptionError("schema_registry needs the Avro extra: pip install 'basketstream[avro]'")
        self.registry = Registry(options) if options.schema_registry else None
        self._max_size = options.max_event_size
        self._decoders: dict[bytes, Decoder] = {}

    def unframe(self, values: Sequence[bytes | None]) -> tuple[Sequence[bytes | None], list[Refusal]]:
        """The values as JSON, with None for each that is refused. Values without a frame pass unchanged."""
        if min(filter(None, values), default=b"{")[0]:
            return values, []
        plain, refused = list(values), []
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
                refused.append(Refusal(record, Reason.BAD_AVRO, "the event does not fit its Avro schema"))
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
        decoder = _avro([*self.registry.referenced(entry), entry["schema"]]) if kind == "AVRO" else bytes
        if decoder is None:
            return f"schema {number} is not valid Avro"
        self._decoders[frame] = decoder
        return decoder


def _avro(texts: list[str]) -> Decoder | None:
    """A decoder for the last of these schemas, which may use names from the others."""
    from fastavro import parse_schema, schemaless_reader

    names: dict[str, Any] = {}
    try:
        schema = [parse_schema(json.loads(text), names) for text in texts][-1]
    except Exception:
        return None

    def decode(body: bytes) -> bytes:
        stream = BytesIO(body)
        event = schemaless_reader(stream, schema, None)
        if stream.read(1):
            raise ValueError("bytes are left over")
        return to_json(event, bytes_mode="hex", inf_nan_mode="null")

    return decode
