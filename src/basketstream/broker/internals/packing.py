"""Writes Kafka's record format 2 from columns. kafka-python takes four microseconds for each record."""

import time
from collections.abc import Sequence

import numpy as np
from kafka.record import MemoryRecordsBuilder
from kafka.record.default_records import DefaultRecordBatchBuilder
from kafka.record.util import encode_varint

from basketstream.columns.texts import Texts
from basketstream.kernels.compiled import Array, inlined, kernel, uint64

_MOST_FRAMING = 24  # the most bytes that a record takes besides its key, value and headers

Column = tuple[Array, Array, Array]  # the bytes, starts and lengths of some `Texts`


class OpenBatch:
    """Takes records until it has `size` bytes. Its first record may be of any size."""

    def __init__(self, size: int) -> None:
        self._room = size - DefaultRecordBatchBuilder.header_size_in_bytes()
        self._buffer = np.empty(0, np.uint8)
        self._used = self._count = 0

    def fill(self, records: Sequence[Texts], first: int) -> int:
        """Append the keys, values and packed headers from this row on. Returns the first that did not fit."""
        if not self._count:
            needed = _MOST_FRAMING + sum(texts.lengths.item(first) for texts in records)
            self._buffer = np.empty(max(self._room, needed), np.uint8)
        keys, values, headers = (texts.arrays for texts in records)
        stop, self._used = _pack(keys, values, headers, first, self._count, self._buffer, self._used)
        self._count += stop - first
        return stop

    def built(self, compression: int) -> MemoryRecordsBuilder:
        """The client's own builder, in the state that appending these records would have left it in."""
        batch = MemoryRecordsBuilder(2, compression, 1)
        batch._builder = _Compressed(self._buffer[: self._used].data, self._count, compression)
        batch._next_offset = self._count
        return batch


class _Compressed(DefaultRecordBatchBuilder):  # type: ignore[misc]
    """Compresses at once. The client would wait until the batch before is acknowledged, idling the broker."""

    def __init__(self, records: memoryview, count: int, compression: int) -> None:
        super().__init__(2, compression, False, -1, -1, -1, batch_size=1)
        self._buffer += records
        self._first_timestamp = self._max_timestamp = time.time_ns() // 10**6
        self._num_records, self._last_offset = count, count - 1
        self._is_smaller: bool = super()._maybe_compress()

    def _maybe_compress(self) -> bool:
        return self._is_smaller


def pack_headers(headers: Sequence[tuple[str, bytes]]) -> bytes:
    packed = bytearray()
    encode_varint(len(headers), packed.append)
    for text in (text for name, value in headers for text in (name.encode(), value)):
        encode_varint(len(text), packed.append)
        packed += text
    return bytes(packed)


@kernel
def _pack(
    keys: Column, values: Column, headers: Column, first: int, place: int, batch: Array, at: int
) -> tuple[int, int]:
    """Write the rows from `first` on into `batch`, from byte `at`. `place` counts the records already in it.

    Returns the first row that did not fit, and the next free byte.
    """
    header_codes, header_starts, header_lengths = headers
    for row in range(first, len(header_starts)):
        size = (
            2 + _varint_size(place) + _field_size(keys, row) + _field_size(values, row) + header_lengths[row]
        )
        if at + _varint_size(size) + size > len(batch):
            return row, at
        at = _put_varint(batch, at, size)
        batch[at] = batch[at + 1] = 0  # no attributes, and the batch's own time
        at = _put_varint(batch, at + 2, place)
        at = _put_field(batch, at, keys, row)
        at = _put_field(batch, at, values, row)
        at = _copy(batch, at, header_codes, header_starts[row], header_lengths[row])
        place += 1
    return len(header_starts), at


@inlined
def _field_size(column: Column, row: int) -> int:
    length: int = column[2][row]
    return _varint_size(length) + max(length, 0)


@inlined
def _put_field(batch: Array, at: int, column: Column, row: int) -> int:
    codes, starts, lengths = column
    return _copy(batch, _put_varint(batch, at, lengths[row]), codes, starts[row], lengths[row])


@inlined
def _varint_size(number: int) -> int:
    size, zigzag = 1, (number << 1) ^ (number >> 63)
    while zigzag > 127:
        size, zigzag = size + 1, zigzag >> 7
    return size


@inlined
def _put_varint(batch: Array, at: int, number: int) -> int:
    zigzag = (number << 1) ^ (number >> 63)
    while zigzag > 127:
        batch[at] = zigzag & 127 | 128
        at, zigzag = at + 1, zigzag >> 7
    batch[at] = zigzag
    return at + 1


@inlined
def _copy(batch: Array, at: int, codes: Array, start: int, length: int) -> int:
    for step in range(length):
        batch[uint64(at + step)] = codes[uint64(start + step)]
    return at + max(length, 0)
