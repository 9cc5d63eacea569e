"""Reads a topic that the daemon publishes, whose keys open with their model's name."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import TypeVar

import numpy as np
from kafka import TopicPartition

from basketstream.broker.errors import BrokerError
from basketstream.broker.internals.record_format import RecordColumns, unpack_columns
from basketstream.columns.items import Ints
from basketstream.columns.texts import Texts

Decoded = TypeVar("Decoded")

_MODEL = re.compile(rb'\{"model":"(?:[^"\\\0-\x1f]|\\["\\bfnrt]|\\u[0-9a-f]{4})*+",')


def by_model(batches: Iterable[bytes]) -> Iterator[tuple[str | None, RecordColumns]]:
    """Each model's records in order, some thousands at a time. Those with a foreign key come under None."""
    for records in unpack_columns(batches):
        for opening, rows in _rows_by_opening(records.keys).items():
            model = json.loads(opening[:-1].decode(errors="replace") + "}")["model"] if opening else None
            yield model, records.take(rows)


def _rows_by_opening(keys: Texts) -> dict[bytes, Ints | slice]:
    if (first := _MODEL.match(keys[0] or b"")) and keys.all_hold(first[0], keys.starts):
        return {first[0]: slice(None)}
    rows_of: dict[bytes, list[int]] = defaultdict(list)
    opening = b""
    for row, key in enumerate(keys):
        if not (opening and key and key.startswith(opening)):
            rows = rows_of[opening := found[0] if (found := _MODEL.match(key or b"")) else b""]
        rows.append(row)
    return {opening: np.array(rows) for opening, rows in rows_of.items()}


def by_window(records: RecordColumns) -> Iterator[tuple[RecordColumns, bool]]:
    """One model's records, cut after the last of each window. With each piece: whether it ends a window."""
    ends = [row + 1 for row in records.with_more_headers_than(1) if "last" in dict(records.headers(row))]
    for start, stop in pairwise([0, *ends]):
        yield records.take(slice(start, stop)), True
    if (start := max(ends, default=0)) < len(records.offsets):
        yield records.take(slice(start, None)), False


def decoded(
    decode: Callable[[Texts, Texts], Decoded], records: RecordColumns, source: TopicPartition
) -> Decoded:
    """What `decode` makes of the keys and values. If it fails, the error names the record at fault."""
    try:
        return decode(records.keys, records.values)
    except ValueError:
        if (count := len(records.offsets)) == 1:
            raise foreign(source, int(records.offsets[0])) from None
        for half in slice(count // 2), slice(count // 2, None):
            decoded(decode, records.take(half), source)
        raise


def foreign(source: TopicPartition, offset: int) -> BrokerError:
    place = f"offset {offset} of {source.topic}, partition {source.partition}"
    return BrokerError(f"the record at {place}, was not written by basketstream; check name")
