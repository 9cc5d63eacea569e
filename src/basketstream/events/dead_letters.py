"""The records of the dead-letter topic and of the retry topic.

A rebuild reads the refused events again, so earlier dead letters and their copies in the retry topic no
longer count. Each dead letter names the last rebuild before it, and each rebuild leaves a note in that topic.
"""

from typing import Any, TypeAlias

from basketstream.events.writer import PLAIN

Header: TypeAlias = tuple[str, bytes]
KeyValueHeaders: TypeAlias = tuple[bytes | None, bytes | None, list[Header]]

RETRY_OF = "basketstream.retry_of"
REBUILD = "basketstream.rebuild"
SCHEMA_HEADER = "__value_schema_id"  # set by Confluent's serializers
_FIRST_TIME = "basketstream.timestamp"

# With the headers, these fit the million bytes that the daemon's topics must take.
_LARGEST_KEY, _LARGEST_VALUE, _LARGEST_SCHEMA_ID = 10_000, 980_000, 100


def dead_letter(record: Any, reason: str, detail: str, rebuild: str | None = None) -> KeyValueHeaders:
    """The refused record's bytes, with headers that say where it was and what is wrong."""
    cause = {
        "reason": reason,
        "detail": detail,
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
        "timestamp": record_time(record),
    }
    value = record.value or b""
    if len(value) > _LARGEST_VALUE:
        cause["truncated"] = len(value)
    if rebuild:
        cause[REBUILD] = rebuild
    headers = [(name, str(part).encode()) for name, part in cause.items()]
    key = record.key and record.key[:_LARGEST_KEY]
    return key, value[:_LARGEST_VALUE], headers + _format_headers(record)


def _format_headers(record: Any) -> list[Header]:
    """The headers without which the value cannot be read again."""
    schema = dict(record.headers).get(SCHEMA_HEADER)
    plain = [PLAIN] * (PLAIN in record.headers)
    return [*plain, (SCHEMA_HEADER, schema[:_LARGEST_SCHEMA_ID])] if schema else plain


def headers_of(letter: Any) -> dict[str, str]:
    return {name: (value or b"").decode(errors="replace") for name, value in letter.headers}


def origin(letter: Any) -> str:
    """Where the refused record was, and after which rebuild."""
    headers = headers_of(letter)
    return ":".join(headers.get(name, "") for name in ("topic", "partition", "offset", "timestamp", REBUILD))


def retry_record(letter: Any) -> KeyValueHeaders:
    """A dead letter for the retry topic. It keeps its first record time, which may be the event's time."""
    headers = [
        (RETRY_OF, origin(letter).encode()),
        (_FIRST_TIME, headers_of(letter).get("timestamp", "").encode()),
    ]
    return letter.key, letter.value, headers + _format_headers(letter)


def rebuild_note(rebuild: str) -> KeyValueHeaders:
    return None, b"", [(REBUILD, rebuild.encode())]


def is_to_be_read(record: Any, rebuild: str | None) -> bool:
    """Whether a record of the retry topic is history, or the copy of a dead letter since this rebuild."""
    headers = headers_of(record)
    if RETRY_OF in headers:
        return headers[RETRY_OF].rpartition(":")[2] == (rebuild or "")
    return REBUILD not in headers


def record_time(record: Any) -> int:
    """When the event first reached Kafka, in milliseconds."""
    for name, value in record.headers:
        if name == _FIRST_TIME and value and value.removeprefix(b"-").isdigit() and len(value) < 16:
            return int(value)
    return int(record.timestamp)
