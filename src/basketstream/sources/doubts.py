"""The evidence that rows without a header are baskets.

Items come again from row to row, and stand anywhere in a row. Headers, comments, ids and prices do not.
"""

import re
from collections import Counter
from itertools import pairwise, zip_longest
from statistics import mode
from typing import TypeAlias

import numpy as np
import polars as pl

from basketstream.columns.items import Ints, ItemLists
from basketstream.options.files import COLUMN_JOINT
from basketstream.sources.table import SAMPLE_ROWS, UnclearError

Rows: TypeAlias = list[tuple[str, ...]]

_FEW = 5  # distinct rows; fewer may look like anything by chance
_COMMENT = r"(?i)^([#%@]|//|-- |```|(?:grand )?total(?:$|:))"
_NO_ITEMS = {  # looked for in each row, written with a line for each cell
    "hold a price or a date": r"(?m)^(?:\W? ?\d+[.,]\d\d ?\W?|\d+[-/.]\d\d?[-/.]\d\d+)$",
    "hold a quantity": r"(?m)^(?:.*: ?\d+|\d+ ?[x\u00d7] .*)$",
    "have a list in a cell": r"\w[;|] ?\w|\w\w,\w\w",
    "are lists in brackets": r"(?s)\A(?:\S+[ \n])?(?:[\[({][^\n]*\n.*[\])}]|\[\[?['\"].*\])\Z",
}


def check_baskets(baskets: ItemLists, head: list[list[str]], separator_given: bool) -> None:
    """`head` has the first rows with their blank cells."""
    if len(baskets) < 2:
        return
    rows = baskets.slice(0, min(len(baskets), SAMPLE_ROWS)).to_tuples()
    for cause, pattern in _NO_ITEMS.items():
        if 2 * sum(bool(re.search(pattern, "\n".join(row))) for row in rows) > len(rows):
            raise UnclearError(f"most of its rows {cause}")
    in_one_cell = sum(len(row) == 1 and bool(re.search("[ ,;]", row[0])) for row in rows)
    if not separator_given and baskets.lengths.max() == 1 and 2 * in_one_cell > len(rows):
        raise UnclearError("no row has two cells, though a cell may hold several items")
    if _starts_with_header(baskets, rows, head):
        raise UnclearError("its first row may be a header or a title")
    if _is_table(baskets, rows):
        raise UnclearError("it looks like a table, but has no usual column names")
    _check_columns(head)


def check_comments(rows: ItemLists) -> None:
    """A comment's mark starts a few rows, and stands nowhere else. A hashtag's stands inside rows too."""
    found = pl.Series(rows.names, dtype=pl.String).str.extract(_COMMENT)
    marks = dict(zip(found.is_not_null().arg_true(), found.drop_nulls(), strict=True))
    starts = rows.offsets[:-1][rows.lengths > 0]
    for mark in sorted(set(marks.values())):
        marked = np.isin(rows.items, [item for item in marks if marks[item] == mark])
        if 0 < marked.sum() == marked[starts].sum() < len(starts) / 2 + 1:
            raise UnclearError(f"rows that start with {mark!r} may be comments", comment=mark)


def _check_columns(head: list[list[str]]) -> None:
    """Baskets fill their rows from the left, so a full column with values of its own holds no items."""
    columns = list(zip_longest(*filter(any, head)))
    counts = Counter(cell for row in head for cell in row)
    for at, column in enumerate(columns[2:], 2):
        is_beyond = all(column) and 4 * columns[at - 1].count("") > len(column) >= _FEW
        if is_beyond and sum(counts[cell] for cell in set(column)) == len(column):
            rest = COLUMN_JOINT.join(str(place + 1) for place in range(len(columns)) if place != at)
            raise UnclearError(f"column {at + 1} is never blank, so it may hold no items", item_field=rest)


def _starts_with_header(baskets: ItemLists, rows: Rows, head: list[list[str]]) -> bool:
    first, counts = rows[0], np.bincount(baskets.items)
    # Exports that were joined repeat their header.
    is_rare = counts[baskets.items[: len(first)]].max() <= max(1, len(baskets) // 50) and counts.max() > 1
    is_apart = is_rare and all(row == first or set(first).isdisjoint(row) for row in rows)
    with_words = [row for row in rows if not "".join(row).isdecimal()]
    if not with_words:  # a rare item is likelier, except in a count of the rows or pandas' header
        is_padded = len({len(row) for row in head if any(row)}) == 1
        return is_apart and (first[0] == str(len(baskets) - 1) or (first[0] == "0" and is_padded))
    gaps = sum(not left and bool(right) for row in head for left, right in pairwise(row))
    if len(first) == len(counts) and 4 * gaps > len(rows):
        return True  # each item marks its own column
    is_only_text = with_words == [first] and len(rows) > 3
    return is_only_text or (is_apart and not _starts_like_a_basket(rows, head))


def _starts_like_a_basket(rows: Rows, head: list[list[str]]) -> bool:
    """Among rows of unequal length, a header is the widest or stands above ids, and a title stands out."""
    first, *body = rows
    widths, inner = set(map(len, body)), {item for row in body for item in row[1:]}
    may_have_ids = all(len(row) > 1 and row[0] not in inner for row in body)
    is_set_off = not any(head[1])
    is_numbered = [re.sub(r"^\D+", "", name) for name in first[:2]] in (["0", "1"], ["1", "2"])
    stands_out = set(map(_style, first)) != {mode(_style(item) for row in body for item in row)}
    if len(widths) < 2 or may_have_ids or is_set_off or is_numbered or stands_out:
        return False
    return 1 < len(first) < max(widths) or ("".join(first).isdecimal() and first != (str(len(body)),))


def _style(name: str) -> tuple[bool, ...]:
    return name.isdecimal(), name.islower(), name.isupper()


def _is_table(baskets: ItemLists, rows: Rows) -> bool:
    widths, variety = set(map(len, rows)), len(set(rows))
    are_numbers = all(cell.isdecimal() and len(cell) < 19 for row in rows for cell in row)
    are_sorted = are_numbers and all(int(a) < int(b) for row in rows for a, b in pairwise(row))
    if len(widths) == 1 and len(rows) > 2 and 4 * sum(len(set(row)) < len(row) for row in rows) > len(rows):
        return True  # marks, or attributes that share their values
    starts = [int(row[0]) for row in rows if row[0].isdecimal() and len(row[0]) < 19]
    if len(starts) == len(rows) >= _FEW and all(a < b for a, b in pairwise(starts)):
        return True  # each row starts with its id
    if min(widths) > 3 and (are_sorted or all("=" in cell for row in rows for cell in row)):
        return False  # attributes that are already items, as in the FIMI repository's dense files
    if are_numbers and widths in ({2}, {3}) and variety > 3:
        return True  # an id, an item and perhaps a quantity
    if variety < min(_FEW, len(rows)):
        return False
    longer = baskets.take(np.flatnonzero(baskets.lengths[:5_000] > 1))
    firsts, lasts = longer.offsets[:-1], longer.offsets[1:] - 1
    # A row with an id has two cells or more, and an id would break the order of sorted numbers.
    seem_baskets = len(widths) > 2 and (are_sorted or any(len(row) == 1 for row in rows[1:-1]))
    least = 2 if len(widths) == 1 else _FEW  # sorted baskets may always start with one of a few items
    return any(_is_column(longer, places, least, seem_baskets) for places in (firsts, firsts + 1, lasts))


def _is_column(baskets: ItemLists, places: Ints, least: int, seem_baskets: bool) -> bool:
    """The values at these places stand at others far less often than items come again."""
    values = np.unique(baskets.items[places])
    others, counts = np.unique(np.delete(baskets.items, places), return_counts=True)
    if len(values) < 2 or len(others) < 2:
        return False
    own = {re.sub(r"\d+", "0", baskets.names[item]) for item in values[:200]}  # T17 has the shape T0
    rest = {re.sub(r"\d+", "0", baskets.names[item]) for item in others[:200]}
    shared, recurring = np.isin(values, others).mean(), (counts > 1).mean()
    are_codes = not shared and all("0" in shape for shape in own)
    if own.isdisjoint(rest) and (are_codes or rest == {"0"}):
        return True
    if seem_baskets and len(values) * recurring < _FEW:  # so few would come again that chance explains it
        return False
    are_ids = are_codes and len(values) == len(places) > 2 and recurring > 0.25
    return are_ids or bool(len(places) >= _FEW and len(values) >= least and 4 * shared < recurring - 0.1)
