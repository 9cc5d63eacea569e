"""The records of the dead-letter topic and of the retry topic.

A rebuild reads the refused events again, so it makes every earlier letter void, and every copy of one. Each
letter names the last rebuild before it, and each rebuild leaves a note in the retry topic.
"""

from typing import Any, TypeAlias

from basketstream.events.writer import PLAIN

Header: TypeAlias = tuple[str, bytes]
Outgoing: TypeAlias = tuple[bytes | None, bytes | None, list[Header]]  # key, value, headers

RETRY_OF = "basketstream.retry_of"
REBUILD = "basketstream.rebuild"
_FIRST_TIME = "basketstream.timestamp"

# With the headers, these fit Kafka's default limit of 1 MiB.
_LARGEST_KEY, _LARGEST_VALUE = 10_000, 1_000_000


def dead_letter(record: Any, reason: str, detail: str, rebuild: str | None = None) -> Outgoing:
    """The refused record's bytes, with headers that say where it was and what is wrong."""
    facts = {
        "reason": reason,
        "detail": detail,
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
        "timestamp": record_time(record),
    }
    value = record.value or b""
    if len(value) > _LARGEST_VALUE:
        facts["truncated"] = len(value)
    if rebuild:
        facts[REBUILD] = rebuild
    headers = [(name, str(fact).encode()) for name, fact in facts.items()]
    key = record.key and record.key[:_LARGEST_KEY]
    return key, value[:_LARGEST_VALUE], headers + [PLAIN] * (PLAIN in record.headers)


def facts_of(letter: Any) -> dict[str, str]:
    return {name: (value or b"").decode(errors="replace") for name, value in letter.headers}


def origin(letter: Any) -> str:
    """Where the refused record was, and after which rebuild."""
    facts = facts_of(letter)
    return ":".join(facts.get(name, "") for name in ("topic", "partition", "offset", "timestamp", REBUILD))


def second_try(letter: Any) -> Outgoing:
    """A dead letter for the retry topic. It keeps its first record time, which may be the event's time."""
    headers = [
        (RETRY_OF, origin(letter).encode()),
        (_FIRST_TIME, facts_of(letter).get("timestamp", "").encode()),
    ]
    return letter.key, letter.value, headers + [PLAIN] * (PLAIN in letter.headers)


def rebuild_note(rebuild: str) -> Outgoing:
    return None, b"", [(REBUILD, rebuild.encode())]


def is_to_be_read(record: Any, rebuild: str | None) -> bool:
    """Whether a record of the retry topic is history, or the copy of a letter since this rebuild."""
    facts = facts_of(record)
    if RETRY_OF in facts:
        return facts[RETRY_OF].rpartition(":")[2] == (rebuild or "")
    return REBUILD not in facts


def record_time(record: Any) -> int:
    """When the event first reached Kafka, in milliseconds."""
    for name, value in record.headers:
        if name == _FIRST_TIME and value and value.removeprefix(b"-").isdigit() and len(value) < 16:
            return int(value)
    return int(record.timestamp)
