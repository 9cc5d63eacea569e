"""Text with one basket a row. A title, the rows' labels and padding are no items."""

import numpy as np

from basketstream.columns.items import ItemLists
from basketstream.sources import names
from basketstream.sources.cells import DATE, renamed, without_padding
from basketstream.sources.delimited import SEPARATORS, Delimited
from basketstream.sources.doubts import check_baskets, check_comments


def read_baskets(text: Delimited) -> tuple[ItemLists, str]:
    """The baskets, and a few words on how they were read."""
    rows, options, top = text.rows(), text.options, _title_rows(text)
    labels = [int(place) - 1 for place in options.id_field]
    if not options.layout and has_id_and_items_header(text):
        top, labels = (text.header_at or 0) + 1, [0]
    elif not options.layout and _has_labels([row for row in text.head[top:] if any(row)]):
        labels = [0]
    rows = rows.slice(top, len(rows))
    if not options.layout:
        check_comments(rows)
    if labels:
        places = np.arange(len(rows.items)) - np.repeat(rows.offsets[:-1], rows.lengths)
        rows = rows.only(~np.isin(places, labels))
    used = np.bincount(rows.items, minlength=len(rows.names)).tolist()
    baskets = _filled(renamed(rows, [name if n else "" for name, n in zip(rows.names, used, strict=True)]))
    if not options.layout:
        baskets = _filled(without_padding(baskets))
        check_baskets(baskets, text.head, separator_given=bool(options.separator))
    left_out = [f"the rows above row {top + 1}"] * bool(top) + ["each row's id or date"] * bool(labels)
    how = f"one basket a row, items between {SEPARATORS.get(text.separator, repr(text.separator))}"
    return baskets, how + (f", leaving out {' and '.join(left_out)}" if left_out else "")


def has_id_and_items_header(text: Delimited) -> bool:
    """The textbooks' table: `TID,Items`, above rows with as many cells as they need."""
    if text.header_at is None:
        return False
    header, *body = filter(any, text.head[text.header_at :])
    keys = [names.folded(name) for name in header if name]
    is_named = len(keys) == 2 and names.folded(header[0]) in names.ID and keys[1] in names.ITEM_LIST
    has_ids = len({row[0] for row in body} - {""}) == len(body)
    return is_named and has_ids and any(any(row[2:]) for row in body)


def _filled(baskets: ItemLists) -> ItemLists:
    return baskets if baskets.lengths.all() else baskets.take(np.flatnonzero(baskets.lengths))


def _title_rows(text: Delimited) -> int:
    """Lone texts of several words that never come again, above an empty row or marked with #."""
    lone = (any(row) and " " in row[0] and not any(row[1:]) for row in text.head)
    top = next((at for at, is_lone in enumerate(lone) if not is_lone), 0)
    titles = [row[0] for row in text.head[:top]]
    is_set_off = top and (not any(text.head[top]) or all(title.startswith("# ") for title in titles))
    return top if is_set_off and all(text.text.count(title) == 1 for title in titles) else 0


def _has_labels(head: list[list[str]]) -> bool:
    """Each row starts with a date, or with a number that counts up. Among numbers, that takes more rows."""
    starts, rest = [row[0] for row in head], [cell for row in head for cell in row[1:] if cell]
    numbers = [int(start) for start in starts if start.isdecimal() and len(start) < 19]
    counts_up = len(numbers) == len(starts) and bool((np.diff(numbers) == 1).all())
    enough = len(set(rest)) > 1 and len(starts) >= (20 if any(map(str.isdecimal, rest)) else 3)
    return enough and (counts_up or all(map(DATE.match, starts)))
