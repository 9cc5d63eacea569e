"""Columns back to plain JSON events, which the reader turns into the same columns."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketstream.columns.items import ItemLists
from basketstream.events.batch import Events
from basketstream.events.reader import EventReader
from basketstream.events.times import spell_times
from basketstream.options.mapping import MappingOptions

# The header of a record that was written here, and so is read by `plain_reader`, whatever the mapping.
PLAIN = ("basketstream.plain", b"1")


def plain_reader(options: MappingOptions, segment_by: str | None) -> EventReader:
    limits = options.model_dump(include={"max_event_size", "max_basket_items", "max_name_length"})
    key = segment_key(options, segment_by)
    path = key if key in (None, "store") else f'"{key}"'
    return EventReader(MappingOptions(version_field="version?", **limits), path)


def segment_key(options: MappingOptions, segment_by: str | None) -> str | None:
    """Where a plain event holds its segment."""
    return segment_by and ("store" if segment_by == options.store_field else segment_by.replace('"', ""))


def plain_events(events: Events, segment_key: str | None = None) -> list[bytes]:
    """One JSON object for each event. A field that an event lacks is null."""
    columns: dict[str, pl.Series] = {}
    if events.ids is not None:
        columns["id"] = _texts(events.ids)
    if events.times is not None:
        columns["timestamp"] = spell_times(events.times)
    if events.stores is not None:
        columns["store"] = _texts(events.stores)
    if events.segments is not None and segment_key:
        columns[segment_key] = _texts(events.segments)
    if events.versions is not None:
        columns["version"] = pl.Series(events.versions)
    if events.voids is not None:
        columns["void"] = pl.Series(events.voids)
    columns["items"] = _items(events.baskets)
    return pl.DataFrame(columns).write_ndjson().encode().split(b"\n")[:-1]


def _texts(values: NDArray[Any]) -> pl.Series:
    return pl.Series(values.tolist(), dtype=pl.String)


def _items(baskets: ItemLists) -> pl.Series:
    names = pl.Series(list(baskets.names), dtype=pl.String)
    rows = np.arange(len(baskets))
    lines = pl.DataFrame({"row": np.repeat(rows, baskets.lengths), "items": names.gather(baskets.items)})
    lists = lines.group_by("row").agg("items")
    every_row = pl.DataFrame({"row": rows}).join(lists, "row", "left", maintain_order="left")
    return every_row["items"].fill_null([])
