"""Baskets travel through Spark in blocks: one row holds the arrays of many, so the JVM handles few rows."""

from collections.abc import Iterator, Sequence
from typing import Any
from zlib import crc32

import numpy as np
import polars as pl
import pyarrow as pa

from basketstream.columns.items import Ints, ItemLists, offsets_of

# For each of a block's `names`: how many baskets hold it, and how many items those baskets hold. The
# checksums of some baskets add up to the same, however they are ordered and cut into blocks.
BLOCK = (
    "model string, baskets long, checksum long, lengths binary, items binary, "
    "names array<string>, counts array<long>, volumes array<long>"
)


def packed(lists: ItemLists) -> dict[str, bytes]:
    """Lists without repeats, so none is longer than `names`."""
    dtype = _narrowest(lists.names)
    return {"lengths": lists.lengths.astype(dtype).tobytes(), "items": lists.items.astype(dtype).tobytes()}


def unpacked(lengths: bytes, items: bytes, names: list[str]) -> ItemLists:
    dtype = _narrowest(names)
    return ItemLists(
        offsets_of(np.frombuffer(lengths, dtype)), np.frombuffer(items, dtype).astype(np.int32), names
    )


def _narrowest(names: Sequence[str]) -> np.dtype[Any]:
    return np.min_scalar_type(len(names))


def block_of(model: str, baskets: ItemLists) -> pa.RecordBatch:
    baskets = baskets.as_sets()
    counts = np.bincount(baskets.items)
    volumes = np.bincount(baskets.items, baskets.lengths.repeat(baskets.lengths)).astype(np.int64)
    used = np.flatnonzero(counts)
    names = [baskets.names[number] for number in used.tolist()]
    items = offsets_of(counts > 0).astype(np.int32).take(baskets.items)
    factors = (pl.Series(names, dtype=pl.String).hash(crc32(model.encode())) % 4096).cast(pl.Int64).to_numpy()
    return one_row(
        model=model,
        baskets=len(baskets),
        checksum=int(factors @ volumes[used]),
        **packed(ItemLists(baskets.offsets, items, names)),
        names=pa.array(names, pa.string()),
        counts=counts[used],
        volumes=volumes[used],
    )


def one_row(**cells: Any) -> pa.RecordBatch:
    """A cell that is an array becomes a list."""
    return pa.record_batch(
        {
            name: pa.ListArray.from_arrays([0, len(cell)], cell)
            if isinstance(cell, np.ndarray | pa.Array)
            else [cell]
            for name, cell in cells.items()
        }
    )


def models_and_baskets(batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[str, ItemLists]]:
    for batch in batches:
        for row in range(len(batch)):
            (block,) = batch.slice(row, 1).to_pylist()
            yield block["model"], unpacked(block["lengths"], block["items"], block["names"])


def by_value(numbers: Ints) -> Iterator[tuple[int, Ints]]:
    """Each number, with the places that hold it."""
    order = numbers.argsort(kind="stable")
    for places in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1) if len(order) else ():
        yield numbers.item(places[0]), places


def to_arrow(lists: ItemLists, names: pa.Array | None = None) -> pa.ListArray:
    items = lists.items if names is None else names.take(lists.items)
    return pa.ListArray.from_arrays(lists.offsets.astype(np.int32), items)


def from_arrow(lists: pa.ListArray, names: list[str]) -> ItemLists:
    return ItemLists(offsets_of(lists.value_lengths().to_numpy()), lists.flatten().to_numpy(), names)
