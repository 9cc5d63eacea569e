"""Reads Kafka's record format 2 as columns. kafka-python takes four microseconds for each record."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import chain
from typing import NamedTuple

import numpy as np
from kafka import codec
from kafka.record.default_records import DefaultRecordBatch
from kafka.record.util import decode_varint
from numpy.typing import NDArray

from basketstream.columns.items import Ints
from basketstream.columns.texts import Texts

_BYTES_AT_ONCE = 3 * 2**20
_DECOMPRESS = {
    DefaultRecordBatch.CODEC_NONE: bytes,
    DefaultRecordBatch.CODEC_GZIP: codec.gzip_decode,
    DefaultRecordBatch.CODEC_SNAPPY: codec.snappy_decode,
    DefaultRecordBatch.CODEC_LZ4: codec.lz4_decode,
    DefaultRecordBatch.CODEC_ZSTD: codec.zstd_decode,
}
# A record opens with its size, as a zigzag varint. `_SPANS[first byte][second byte]` is its whole length,
# with that varint, or 0 if the varint has more than two bytes. Looking it up is quicker than decoding.
_SPANS = [[1 + low // 2] * 256 for low in range(128)] + [
    [*range(2 + low // 2, 2**13 + 2, 64), *[0] * 128] for low in range(128)
]


class RecordColumns(NamedTuple):
    offsets: Ints
    timestamps: Ints
    keys: Texts
    values: Texts
    packed_headers: Texts

    def take(self, rows: Ints | slice) -> "RecordColumns":
        keys, values, headers = (texts.take(rows) for texts in (self.keys, self.values, self.packed_headers))
        return RecordColumns(self.offsets[rows], self.timestamps[rows], keys, values, headers)

    def headers(self, row: int) -> list[tuple[str, bytes | None]]:
        return unpack_headers(self.packed_headers[row] or b"")

    def with_more_headers_than(self, count: int) -> list[int]:
        """The rows of such records. It reads only the first byte of a varint, so `count` must be below 64."""
        return np.flatnonzero(self.packed_headers.codes[self.packed_headers.starts] > 2 * count).tolist()


def unpack_headers(packed: bytes) -> list[tuple[str, bytes | None]]:
    count, at = decode_varint(packed, 0)
    texts = []
    for _ in range(2 * count):
        size, at = decode_varint(packed, at)
        texts.append(packed[at : (at := at + size)] if size >= 0 else None)
    names = [(name or b"").decode(errors="replace") for name in texts[::2]]
    return list(zip(names, texts[1::2], strict=True))


class _BatchHeader(NamedTuple):
    records: int
    base_offset: int
    base_time: int
    own_times: bool  # or else the broker has dated all its records alike


def unpack_columns(batches: Iterable[bytes]) -> Iterator[RecordColumns]:
    """The records of these batches, some thousands at a time."""
    gathered, bodies = [], BytesIO()
    for packed in batches:
        header = DefaultRecordBatch(packed)
        if header.records_count:
            bodies.write(_DECOMPRESS[header.compression_type](packed[header.HEADER_STRUCT.size :]))
            own_times = header.timestamp_type == header.CREATE_TIME
            time = header.first_timestamp if own_times else header.max_timestamp
            gathered.append(_BatchHeader(header.records_count, header.base_offset, time, own_times))
        if bodies.tell() > _BYTES_AT_ONCE:
            yield _columns(gathered, bodies.getvalue())
            gathered, bodies = [], BytesIO()
    if gathered:
        yield _columns(gathered, bodies.getvalue())


def _columns(batches: list[_BatchHeader], data: bytes) -> RecordColumns:
    counts, *heads = zip(*batches, strict=True)
    base_offsets, base_times, own_times = np.repeat(heads, counts, axis=1)
    codes = np.frombuffer(data, np.uint8)
    sizes, at = _read_varints(codes, _record_starts(data, sum(counts)))
    ends = at + sizes
    time_deltas, at = _read_varints(codes, at + 1)  # after a byte of attributes
    offset_deltas, at = _read_varints(codes, at)
    fields = []
    for _ in "key", "value":
        sizes, at = _read_varints(codes, at)
        fields.append(Texts(data, at, sizes))
        at = at + np.maximum(sizes, 0)
    keys, values = fields
    times = base_times + time_deltas * own_times
    return RecordColumns(base_offsets + offset_deltas, times, keys, values, Texts(data, at, ends - at))


def _record_starts(data: bytes, count: int) -> Ints:
    """Each record opens with its size, so this is the one step that must go record by record."""
    spans, at = _SPANS, 0
    ends = [at := at + (spans[data[at]][data[at + 1]] or _long_span(data, at)) for _ in range(count)]
    return np.fromiter(chain([0], ends), np.int64, count)


def _long_span(data: bytes, at: int) -> int:
    size, start = decode_varint(data, at)
    return int(start + size - at)


def _read_varints(codes: NDArray[np.uint8], at: Ints) -> tuple[Ints, Ints]:
    """The number at each of these places, and the places after them."""
    code = codes[at]
    zigzag, at, shift = (code & 127).astype(np.uint64), at + 1, 7
    while (unfinished := code > 127).any():
        code = codes[at] * unfinished
        zigzag |= (code & 127).astype(np.uint64) << shift
        at, shift = at + unfinished, shift + 7
    return ((zigzag >> 1) ^ -(zigzag & 1)).view(np.int64), at
