"""The evidence that rows without a header are baskets.

Items come again from row to row, and stand anywhere in a row. Headers, comments, ids and prices do not.
"""

import re
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import polars as pl

from basketstream.columns.items import Ints, ItemLists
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


def check_comments(rows: ItemLists) -> None:
    """A comment's mark starts a few rows, and stands nowhere else. A hashtag's stands inside rows too."""
    found = pl.Series(rows.names, dtype=pl.String).str.extract(_COMMENT)
    marks = dict(zip(found.is_not_null().arg_true(), found.drop_nulls(), strict=True))
    starts = rows.offsets[:-1][rows.lengths > 0]
    for mark in sorted(set(marks.values())):
        marked = np.isin(rows.items, [item for item in marks if marks[item] == mark])
        if 0 < marked.sum() == marked[starts].sum() < len(starts) / 2 + 1:
            raise UnclearError(f"rows that start with {mark!r} may be comments", comment=mark)


def _starts_with_header(baskets: ItemLists, rows: Rows, head: list[list[str]]) -> bool:
    first, counts = rows[0], np.bincount(baskets.items)
    # Exports that were joined repeat their header.
    is_rare = counts[baskets.items[: len(first)]].max() <= max(1, len(baskets) // 50) and counts.max() > 1
    is_apart = is_rare and all(row == first or set(first).isdisjoint(row) for row in rows)
    with_words = [row for row in rows if not "".join(row).isdecimal()]
    gaps = sum(not left and bool(right) for row in head for left, right in pairwise(row))
    names_columns = len(first) == len(counts) and 4 * gaps > len(rows)  # each item marks its own column
    if not with_words:  # a rare item is likelier, except in pandas' header or a count of the rows
        return is_apart and first[0] in ("0", str(len(baskets) - 1))
    return is_apart or names_columns or (with_words == [first] and len(rows) > 3)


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
    least = 2 if len(widths) == 1 else _FEW  # sorted baskets may always start with one of a few items
    return any(_is_column(longer, places, least) for places in (firsts, firsts + 1, lasts))


def _is_column(baskets: ItemLists, places: Ints, least: int) -> bool:
    """The values at these places stand at others far less often than items come again."""
    values = np.unique(baskets.items[places])
    others, counts = np.unique(np.delete(baskets.items, places), return_counts=True)
    if len(values) < 2 or len(others) < 2:
        return False
    own = {re.sub(r"\d+", "0", baskets.names[item]) for item in values[:200]}  # T17 has the shape T0
    rest = {re.sub(r"\d+", "0", baskets.names[item]) for item in others[:200]}
    shared, recurring = np.isin(values, others).mean(), (counts > 1).mean()
    stands_out = own.isdisjoint(rest) or (len(values) == len(places) > 2 and recurring > 0.25)
    are_ids = not shared and stands_out and all("0" in shape for shape in own)
    return are_ids or bool(len(places) >= _FEW and len(values) >= least and 4 * shared < recurring - 0.1)
