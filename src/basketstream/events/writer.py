"""Columns back to plain JSON events, which the reader turns into the same columns."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketstream.events.batch import Events
from basketstream.items import ItemLists

SEGMENT, VERSION = "segment", "version"


def plain_events(events: Events, segment_key: str = SEGMENT) -> list[bytes]:
    """One JSON object for each event. A field that an event lacks is null."""
    columns: dict[str, pl.Series] = {}
    if events.ids is not None:
        columns["id"] = text_column(events.ids)
    if events.times is not None:
        times = pl.Series(events.times).cast(pl.Datetime("us"))
        columns["timestamp"] = times.dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    if events.stores is not None:
        columns["store"] = text_column(events.stores)
    if events.segments is not None:
        columns[segment_key] = text_column(events.segments)
    if events.versions is not None:
        columns[VERSION] = pl.Series(events.versions)
    if events.voids is not None:
        columns["void"] = pl.Series(events.voids)
    columns["items"] = items_column(events.baskets)
    return pl.DataFrame(columns).write_ndjson().encode().split(b"\n")[:-1]


def text_column(values: NDArray[Any]) -> pl.Series:
    return pl.Series(values.tolist(), dtype=pl.String)


def items_column(baskets: ItemLists) -> pl.Series:
    names = pl.Series(list(baskets.names), dtype=pl.String)
    rows = np.arange(len(baskets))
    lines = pl.DataFrame({"row": np.repeat(rows, baskets.lengths), "items": names.gather(baskets.items)})
    lists = lines.group_by("row").agg("items")
    return (
        pl.DataFrame({"row": rows}).join(lists, "row", "left", maintain_order="left")["items"].fill_null([])
    )
