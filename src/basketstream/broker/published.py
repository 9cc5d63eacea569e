"""Reads a topic that the daemon publishes, whose keys open with their model's name."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from kafka import TopicPartition

from basketstream.broker.errors import BrokerError
from basketstream.broker.internals.record_format import RecordColumns, unpack_columns, unpack_headers

Decoded = TypeVar("Decoded")

_MODEL = re.compile(rb'\{"model":"(?:[^"\\\0-\x1f]|\\["\\bfnrt]|\\u[0-9a-f]{4})*+",')


def by_model(batches: Iterable[bytes]) -> Iterator[tuple[str | None, RecordColumns]]:
    """Each model's records in order, some thousands at a time. Those with a foreign key come under None."""
    for records in unpack_columns(batches):
        rows_of: dict[bytes, list[int]] = defaultdict(list)
        opening = b""
        for row, key in enumerate(records.keys):
            if not (opening and key.startswith(opening)):
                rows = rows_of[opening := found[0] if (found := _MODEL.match(key)) else b""]
            rows.append(row)
        for opening, rows in rows_of.items():
            model = json.loads(opening[:-1].decode(errors="replace") + "}")["model"] if opening else None
            yield model, records.take(rows)


def by_window(records: RecordColumns) -> Iterator[tuple[RecordColumns, bool]]:
    """One model's records, cut after the last of each window. With each piece: whether it ends a window."""
    marks = {packed for packed in set(records.packed_headers) if "last" in dict(unpack_headers(packed))}
    start = 0
    for row, packed in enumerate(records.packed_headers if marks else ()):
        if packed in marks:
            yield records.take(range(start, start := row + 1)), True
    if start < len(records.keys):
        yield records.take(range(start, len(records.keys))), False


def decoded(
    decode: Callable[[list[bytes], list[bytes]], Decoded], records: RecordColumns, source: TopicPartition
) -> Decoded:
    """What `decode` makes of the keys and values. If it fails, the error names the record at fault."""
    try:
        return decode(records.keys, records.values)
    except ValueError:
        if len(records.keys) == 1:
            raise foreign(source, records.offsets[0]) from None
        for row in range(len(records.keys)):
            decoded(decode, records.take([row]), source)
        raise


def foreign(source: TopicPartition, offset: int) -> BrokerError:
    place = f"offset {offset} of {source.topic}, partition {source.partition}"
    return BrokerError(f"the record at {place}, was not written by basketstream; check name")
