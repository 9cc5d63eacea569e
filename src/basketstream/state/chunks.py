"""Rows as bytes. A chunk carries the names that it uses, so it can be read alone.

Inside one Zstandard frame: a line of JSON with the number of rows, the item names, the segments' values and,
if the rows have any, their `lines`; each field of the facts as a column; the baskets' lengths; and their
items. Numbers are little-endian.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray
from pydantic_core import from_json, to_json

from basketstream.columns.items import Ints, ItemLists, Vocabulary, offsets_of
from basketstream.errors import BasketstreamError
from basketstream.windows.rows import FACTS, Rows

_FIELDS = FACTS.names or ()


class StateError(BasketstreamError):
    """The stored state cannot be read."""


def encode(rows: Rows, segment_values: Sequence[str]) -> bytes:
    names, items = _renumber(rows.baskets.items, rows.baskets.names)
    values, segments = _renumber(rows.facts["segment"], segment_values)
    columns = [segments if field == "segment" else rows.facts[field] for field in _FIELDS]
    columns += [rows.baskets.lengths.astype("<i4"), items.astype(_item_type(names))]
    lines = {} if rows.lines is None else {"lines": rows.lines.tolist()}
    head = to_json({"rows": len(rows), "items": names, "segments": values} | lines)
    packer = zstandard.ZstdCompressor(level=1, write_checksum=True)
    return packer.compress(b"".join([head, b"\n", *(column.tobytes() for column in columns)]))


def decode(chunk: bytes, vocabulary: Vocabulary, segment_values: Vocabulary) -> Rows:
    """Raises ValueError if the chunk is damaged."""
    try:
        line, _, body = zstandard.decompress(chunk).partition(b"\n")
    except zstandard.ZstdError as error:
        raise ValueError(error) from None
    head, rest = from_json(line), memoryview(body)

    def column(dtype: Any, length: int) -> NDArray[Any]:
        nonlocal rest
        values = np.frombuffer(rest, dtype, length)
        rest = rest[values.nbytes :]
        return values

    facts = np.empty(head["rows"], FACTS)
    for field in _FIELDS:
        facts[field] = column(FACTS[field], len(facts))
    facts["segment"] = segment_values.numbers(head["segments"])[facts["segment"]]
    offsets = offsets_of(column("<i4", len(facts)))
    items = vocabulary.numbers(head["items"]).take(column(_item_type(head["items"]), offsets[-1]))
    lines = np.array(head["lines"], np.object_) if "lines" in head else None
    return Rows(ItemLists(offsets, items, vocabulary.names), facts, lines)


def _item_type(names: Sequence[str]) -> str:
    return "<u2" if len(names) <= 2**16 else "<u4"


def _renumber(numbers: Ints, names: Sequence[str]) -> tuple[list[str], Ints]:
    """The names in use, and the numbers as positions among them."""
    used = np.zeros(len(names), np.bool_)
    used[numbers] = True
    kept = used.nonzero()[0]
    positions = np.empty(len(names), "<i4")
    positions[kept] = np.arange(len(kept))
    return list(map(names.__getitem__, kept.tolist())), positions.take(numbers)
