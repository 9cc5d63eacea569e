"""Rows to events. The till lines of one receipt become one event.

A row has the columns `row` (its place in the table), `start` and `length` (of its items among all) and
`void`, and any of `id`, `store`, `segment`, `time` and `version`.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from basketstream.columns.items import Ints, ItemLists, spans
from basketstream.events.batch import Events
from basketstream.options.files import FileOptions


def receipt_in(rows: pl.DataFrame) -> list[str]:
    """The columns that together name a receipt."""
    return [name for name in ("store", "id") if name in rows.columns]


def with_stores(rows: pl.DataFrame) -> pl.DataFrame:
    """Some exports name the store, and the segment, only on a receipt's first line."""
    patchy = [name for name in ("store", "segment") if name in rows.columns and rows[name].has_nulls()]
    if not patchy:
        return rows
    run = pl.when(pl.col("id").is_null()).then(-1 - pl.col("row")).otherwise(pl.col("id").rle_id())
    return rows.with_columns(pl.col(patchy).forward_fill().over(run))


def by_receipt(lines: pl.DataFrame, items: ItemLists, options: FileOptions) -> Events:
    """One event for each receipt, in the order of their first lines, at the time of the earliest."""
    keys = [name for name in (*receipt_in(lines), "version", "void") if name in lines.columns]
    first = pl.when(pl.col("id").is_null()).then("row").otherwise(pl.col("row").min().over(keys))
    lines = lines.with_columns(receipt=first)
    if "time" in lines.columns:
        lines = lines.sort("receipt", "time", *(["segment"] if "segment" in lines.columns else []), "row")
        uses = _uses(lines["receipt"].to_numpy(), lines["time"].to_numpy(), options.receipt_span)
        lines = lines.with_columns(use=uses).with_columns(receipt=pl.col("row").min().over("use"))
    if not lines["receipt"].is_sorted():
        lines = lines.sort("receipt", maintain_order=True)
    heads = np.flatnonzero(np.diff(lines["receipt"].to_numpy(), prepend=-1))
    bought = _items_of(lines, items)
    return _events(lines[heads], replace(bought, offsets=bought.offsets[np.append(heads, len(lines))]))


def _uses(receipts: Ints, times: Ints, span: int) -> Ints:
    """Numbers each use of a receipt's id: a line more than `span` after a basket's first begins another.

    The lines come sorted by receipt, then time.
    """
    if not np.any((receipts[1:] == receipts[:-1]) & (times[1:] != times[:-1])):
        return receipts
    clock, ranks = np.unique(times, return_inverse=True)
    beyond = np.searchsorted(clock, clock + span, side="right")[ranks]
    base = receipts * (len(clock) + 1)
    following = np.searchsorted(base + ranks, base + beyond)
    begins, line = np.zeros(len(times), np.int64), 0
    while line < len(times):
        begins[line], line = 1, following[line]
    return begins.cumsum()


def by_row(rows: pl.DataFrame, items: ItemLists) -> Events:
    return _events(rows, _items_of(rows, items))


def _items_of(rows: pl.DataFrame, items: ItemLists) -> ItemLists:
    """A void holds no items."""
    offsets, places = spans(rows["start"].to_numpy(), rows["length"].to_numpy() * ~rows["void"].to_numpy())
    return ItemLists(offsets, items.items[places], items.names)


def _events(rows: pl.DataFrame, baskets: ItemLists) -> Events:
    found = {column.name: column.to_numpy(writable=True) for column in rows}
    voids = found["void"] if found["void"].any() else None
    times, ids, stores, segments, versions = map(found.get, ("time", "id", "store", "segment", "version"))
    return Events(baskets, times, ids, stores, segments, versions, voids)
