"""Kafka's record format 2, for the many records of the daemon's own topics.

kafka-python takes about four microseconds to pack or to unpack one, more than all else that it costs.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from kafka.record import MemoryRecordsBuilder
from kafka.record.default_records import DefaultRecordBatch
from kafka.record.util import decode_varint, encode_varint
from numpy.typing import NDArray

_BYTES_AT_ONCE = 2 * 2**20


class RecordColumns(NamedTuple):
    offsets: list[int]
    keys: list[bytes]  # empty where there is none
    values: list[bytes]  # empty for a tombstone
    packed_headers: list[bytes]

    def take(self, rows: Sequence[int]) -> "RecordColumns":
        """The rows must ascend."""
        if len(rows) == len(self.keys):
            return self
        return RecordColumns(*(list(map(column.__getitem__, rows)) for column in self))  # type: ignore[arg-type]


def pack_record(place: int, key: bytes | None, value: bytes | None, packed_headers: bytes) -> bytes:
    """The record at this place in its batch, with the batch's own time."""
    body = b"".join(
        (
            b"\0\0",  # its attributes, and its time
            _varint(place),
            _varint(-1 if key is None else len(key)),
            key or b"",
            _varint(-1 if value is None else len(value)),
            value or b"",
            packed_headers,
        )
    )
    return _varint(len(body)) + body


def pack_headers(headers: Sequence[tuple[str, bytes]]) -> bytes:
    texts = [text for name, value in headers for text in (name.encode(), value)]
    return _varint(len(headers)) + b"".join(_varint(len(text)) + text for text in texts)


def unpack_headers(packed: bytes) -> list[tuple[str, bytes | None]]:
    count, at = decode_varint(packed, 0)
    texts = []
    for _ in range(2 * count):
        size, at = decode_varint(packed, at)
        texts.append(packed[at : (at := at + size)] if size >= 0 else None)
    names = [(name or b"").decode(errors="replace") for name in texts[::2]]
    return list(zip(names, texts[1::2], strict=True))


def pack_batch(records: list[bytes], compression: int) -> MemoryRecordsBuilder:
    """As the client's builder is once it has appended these records."""
    batch = MemoryRecordsBuilder(2, compression, 1)
    builder = batch._builder
    builder._buffer += b"".join(records)
    builder._first_timestamp = builder._max_timestamp = time.time_ns() // 10**6
    builder._num_records = batch._next_offset = len(records)
    builder._last_offset = len(records) - 1
    return batch


def unpack_columns(batches: Iterable[bytes]) -> Iterator[RecordColumns]:
    """The records of these batches, some thousands at a time."""
    bodies, starts, bases, size = [], [], [], 0
    for packed in batches:
        batch = DefaultRecordBatch(packed)
        batch._maybe_uncompress()
        bodies.append(body := bytes(batch._buffer))
        starts += _record_starts(body, batch._pos, batch.records_count, size)
        bases += [batch.base_offset] * batch.records_count
        size += len(body)
        if size > _BYTES_AT_ONCE and starts:
            yield _columns(b"".join(bodies), starts, bases)
            bodies, starts, bases, size = [], [], [], 0
    if starts:
        yield _columns(b"".join(bodies), starts, bases)


def _record_starts(body: bytes, at: int, count: int, shift: int) -> list[int]:
    starts = []
    for _ in range(count):
        starts.append(at + shift)
        if body[at] >= 128 > body[at + 1]:  # nearly every size takes two bytes
            at += 2 + (body[at + 1] << 6) + (body[at] - 128 >> 1)
        else:
            size, at = decode_varint(body, at)
            at += size
    return starts


def _columns(data: bytes, starts: list[int], bases: list[int]) -> RecordColumns:
    codes = np.frombuffer(data, np.uint8)
    sizes, at = _read_varints(codes, np.array(starts))
    ends = at + sizes
    _, at = _read_varints(codes, at + 1)  # a byte of attributes, and the time
    places, at = _read_varints(codes, at)
    spans = []
    for _ in "key", "value":
        sizes, at = _read_varints(codes, at)
        spans.append((at, at := at + sizes.clip(0)))
    texts = (
        [data[start:stop] for start, stop in zip(first.tolist(), last.tolist(), strict=True)]
        for first, last in (*spans, (at, ends))
    )
    return RecordColumns((places + bases).tolist(), *texts)


def _read_varints(
    codes: NDArray[np.uint8], at: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The number at each of these places, and the places after them."""
    zigzag, unfinished, shift = np.zeros_like(at), np.ones(len(at), np.bool_), 0
    while unfinished.any():
        code = codes[at].astype(np.int64) * unfinished
        zigzag |= (code & 127) << shift
        at, unfinished, shift = at + unfinished, code > 127, shift + 7
    return (zigzag >> 1) ^ -(zigzag & 1), at


@lru_cache(2**14)
def _varint(number: int) -> bytes:
    encode_varint(number, (packed := bytearray()).append)
    return bytes(packed)
