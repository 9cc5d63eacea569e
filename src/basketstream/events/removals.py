"""Deleted till lines and refunds: the second mapping that reads them, and the lines that they refer to."""

import re
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json
from xxhash import xxh32_intdigest

from basketstream.columns.items import Floats, Ints, ItemLists
from basketstream.errors import OptionError
from basketstream.events.batch import NO_LINE_ID
from basketstream.events.fields import names_of
from basketstream.events.parsed import ParsedRecords
from basketstream.events.reading import Reason
from basketstream.options.mapping import MappingOptions

HAS_NEW_ROW, _HAS_OLD_ROW = "payload?.op=c|r|u", "payload?.op=u|d"

_AFTER = re.compile(r"\bafter(?=\??\.)")
_ON_OPERATION = re.compile(r"\bop *!?=")
_INCOMPLETE = (
    "the change lacks the id, time or item of the row as it was `before`; "
    "in PostgreSQL, set the table's REPLICA IDENTITY to FULL"
)


def removal_mapping(options: MappingOptions, lines: bool) -> tuple[MappingOptions, list[str]] | None:
    """The mapping that reads removals, if there are any, and a filter for the records that hold one."""
    if options.debezium and not (lines and _AFTER.search(options.item_field or "")):
        raise OptionError("debezium needs lines, and an item_field such as payload?.after.sku")
    if options.refund_filter and lines:
        raise OptionError("refund_filter works on whole orders, so it cannot be used with lines")
    if (options.refund_id_field or options.refund_item_field) and not options.refund_filter:
        raise OptionError("refund_id_field and refund_item_field need refund_filter")
    if options.debezium:
        conditions = [text for text in options.filter if not _ON_OPERATION.search(text)]
        paths = {name: path for name, path in options if name.endswith("_field") and path}
        before = {name: _as_before(path) for name, path in paths.items()}
        before |= {"filter": _as_before(tuple(conditions)), "void_field": ()}
        on_the_change = [text for text in conditions if not _AFTER.search(text)]
        return options.model_copy(update=before), [_HAS_OLD_ROW, *on_the_change]
    if not options.refund_filter:
        return None
    refunds: dict[str, Any] = {"filter": options.refund_filter, "void_field": ()}
    if options.refund_id_field:
        refunds["id_field"] = options.refund_id_field
    if options.refund_item_field:
        refunds |= {"item_field": options.refund_item_field, "quantity_field": None}
    return options.model_copy(update=refunds), list(options.refund_filter)


def _as_before(paths: Any) -> Any:
    """One path or several, into a change's old row in place of its new one."""
    return (
        tuple(map(_as_before, paths)) if isinstance(paths, tuple) else paths and _AFTER.sub("before", paths)
    )


def refuse_incomplete_rows(batch: ParsedRecords, ids: NDArray[np.object_] | None, times: Ints) -> None:
    """Columns that the database does not log for an old row arrive as null, "" or 0."""
    lacking = batch.wanted & ~batch.events_of(batch.items >= 0, batch.line_depth)
    lacking |= True if ids is None else ~ids.astype(np.bool_)
    if _has_time_column(batch):
        lacking |= times < 10**11  # the first day of 1970 in any zone, or NO_TIME
    lacking &= batch.objects[batch.records]
    batch.refuse_records(batch.records[lacking].tolist(), Reason.BAD_FIELD, _INCOMPLETE)


def encode_lines(
    batch: ParsedRecords, baskets: ItemLists, quantities: Floats | None, times: Ints
) -> NDArray[np.object_]:
    """The column `Events.lines`."""
    line_ids = [NO_LINE_ID] * len(baskets)
    if (names := names_of(batch, batch.parser.line_id)) is not None:
        # Events are applied in time order, so a line whose time is changed must count as another line.
        moments = times.tolist() if _has_time_column(batch) else line_ids
        line_ids = [
            xxh32_intdigest(f"{name} {moment}".encode()) if name else NO_LINE_ID
            for name, moment in zip(names.tolist(), moments, strict=True)
        ]
    amounts = np.ones(len(baskets.items)) if quantities is None else np.nan_to_num(quantities, nan=1)
    items = map(baskets.names.__getitem__, baskets.items.tolist())
    lines = list(zip(items, np.repeat(line_ids, baskets.lengths).tolist(), amounts.tolist(), strict=True))
    texts = (to_json(lines[start:stop]).decode() for start, stop in pairwise(baskets.offsets.tolist()))
    return np.fromiter(texts, np.object_, len(baskets))


def _has_time_column(batch: ParsedRecords) -> bool:
    return re.search(r"\b(after|before)\??\.", batch.options.time_field or "") is not None
