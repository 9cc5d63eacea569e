"""What is no item in a text of one basket a row: a title, a header, labels of the rows, padding."""

import re
from itertools import zip_longest

import numpy as np

from basketstream.columns.items import ItemLists
from basketstream.notes import notes
from basketstream.sources import names
from basketstream.sources.cells import renamed, without_padding
from basketstream.sources.table import SAMPLE_ROWS

_DATE = re.compile(r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2})(?:$|[ T]\d\d?:)")
_ENOUGH = 20  # rows; fewer may look like anything by chance


def only_items(rows: ItemLists, head: list[list[str]], as_they_are: bool) -> tuple[ItemLists, list[str]]:
    """The baskets, and words for what was left out. `head` has the first rows' cells in their columns."""
    baskets, titles = _without_title(rows)
    baskets = _filled(baskets)
    left_out = [f"the title {title[:40]!r}" for title in titles[:1]]
    if as_they_are:
        return baskets, left_out
    if lists_items_after_id(head):
        baskets = _without_first_items(baskets.slice(1, len(baskets)))
        left_out.append("the header and the id that starts each row")
    elif _heads_its_columns(head):
        baskets = baskets.slice(1, len(baskets))
        left_out.append("the header")
    elif label := _row_labels(baskets):
        baskets = _without_first_items(baskets)
        left_out.append(f"the {label} that starts each row")
    return _filled(without_padding(baskets)), left_out


def lists_items_after_id(head: list[list[str]]) -> bool:
    """The textbooks' table: `TID,Items`, above rows with as many cells as they need."""
    header, *body = [row for row in head if any(row)] or [[]]
    keys = [names.folded(name) for name in header if name]
    if len(keys) != 2 or not header[0] or keys[0] not in names.ID or keys[1] not in names.ITEM_LIST:
        return False
    ids = {row[0] for row in body}
    return len(ids) == len(body) and "" not in ids and any(any(row[2:]) for row in body)


def _filled(baskets: ItemLists) -> ItemLists:
    return baskets if baskets.lengths.all() else baskets.take(np.flatnonzero(baskets.lengths))


def _heads_its_columns(head: list[list[str]]) -> bool:
    """A one-hot table whose mark is the item's own name. Its header would count as a basket of everything."""
    header, *body = [row for row in head if any(row)] or [[]]
    marks = [(name, cell) for row in body for name, cell in zip_longest(header, row, fillvalue="")]
    has_gaps = any("" in row[:-1] and any(row[row.index("") :]) for row in body)
    return len(body) >= _ENOUGH and has_gaps and all(name and cell in ("", name) for name, cell in marks)


def _row_labels(baskets: ItemLists) -> str | None:
    """What each row starts with, if that is no item: a date, or a number that counts up."""
    if len(baskets) < _ENOUGH or baskets.lengths.max() < 2:
        return None
    starts = [baskets.names[item] for item in baskets.items[baskets.offsets[:-1]][:SAMPLE_ROWS].tolist()]
    if all(map(_DATE.match, starts)):
        return "date"
    numbers = [int(start) for start in starts if start.isdecimal() and len(start) < 19]
    counts_up = len(numbers) == len(starts) and (np.diff(numbers) == 1).all()
    return "number" if counts_up and baskets.lengths.min() > 1 else None


def _without_first_items(baskets: ItemLists) -> ItemLists:
    items = np.delete(baskets.items, baskets.offsets[:-1])
    used = np.bincount(items, minlength=len(baskets.names)).tolist()
    rest = ItemLists(baskets.offsets - np.arange(len(baskets) + 1), items, baskets.names)
    return renamed(rest, [name if count else "" for name, count in zip(baskets.names, used, strict=True)])


def _without_title(rows: ItemLists) -> tuple[ItemLists, list[str]]:
    """The baskets and their title: lone texts of several words that never come again, above an empty row."""
    counts = np.bincount(rows.items, minlength=len(rows.names))
    titles: list[str] = []
    for at, row in enumerate(rows.slice(0, min(len(rows), 10)).to_tuples()):
        if len(row) == 1 and " " in row[0] and counts[rows.items[rows.offsets[at]]] == 1:
            titles.append(row[0])
        elif titles and (not row or all(title.startswith("#") for title in titles)):
            return renamed(rows, ["" if name in titles else name for name in rows.names]), titles
        elif row:
            break
    if titles and len(rows) > 10 * len(titles):
        notes.warning(f"the first row, {titles[0][:40]!r}, counts as a basket; for a title, see --skip-rows")
    return rows, []
