"""Where a table keeps its items: in one column, in numbered columns, or in a column for each item."""

import ast
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from basketstream.columns.items import Ints, ItemLists, Mask, offsets_of
from basketstream.errors import InputError
from basketstream.options.files import FileOptions
from basketstream.sources import names
from basketstream.sources.cells import (
    CellError,
    as_code,
    as_text,
    is_purchase,
    lists_of,
    renamed,
    without_padding,
)
from basketstream.sources.columns import BLANK, Columns, are_flags, listed, named
from basketstream.sources.names import folded, matching
from basketstream.sources.table import Table
from basketstream.spelling import tidy

_WORDS = {
    **dict.fromkeys(["true", "t", "yes", "y", "x"], "1"),
    **dict.fromkeys(["false", "f", "no", "n", "?", "nan"], "0"),
}
_TIMES = r"^\s*[1-9]\d*\s?[xX\u00d7]\s"  # as in "2 x Tea"
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?")


@dataclass(frozen=True)
class Layout:
    kind: Literal["column", "numbered", "onehot"]
    places: list[int]  # for "column": every column that may hold the item, the likeliest first
    unused: Sequence[int] = ()  # for "onehot": the columns that hold something other than marks


def find_layout(table: Table, columns: Columns, options: FileOptions, frame: bool = False) -> Layout | None:
    header, taken = table.header, columns.places
    if options.item_field:
        return Layout("column", [named(header, options.item_field, "item_field")])
    rest = [place for place, name in enumerate(header) if place not in taken and not _is_index(name)]
    if options.layout == "baskets":
        return Layout("numbered", rest)
    usual = [place for place in matching(header, names.ITEM) if place not in columns.describing]
    marked = [place for place in rest if _holds_marks(header[place], table.sample[place])]
    others = [place for place in rest if place not in marked]
    if options.layout == "onehot":
        return Layout("onehot", rest)
    onehot = options.layout is None and not set(usual) - set(marked) and len(marked) > len(usual)
    onehot = onehot and _is_onehot(table, columns, marked, others)
    numbered = names.numbered_items(header, bare=frame or "0" in header[:2]) if options.layout is None else []
    if onehot and (not numbered or are_flags([cell for place in marked for cell in table.sample[place]])):
        return Layout("onehot", marked, others)
    if numbered:
        return Layout("numbered", numbered)
    usual = usual or [place for place in rest if table.types[place] == pl.List]
    return Layout("column", usual) if usual else None


def no_layout(table: Table) -> InputError:
    return InputError(
        f"no column has a usual name for the item ({listed(table.header)}); give --item-field and "
        "--id-field, or --layout onehot if each column is an item, or --layout baskets if each cell is"
    )


def _is_index(name: str) -> bool:
    """The column that pandas or R writes before the data."""
    return not name or name == "Unnamed: 0" or name.startswith("__index_level_")


def _is_absent(cell: str) -> bool:
    return cell in BLANK or bool(_NUMBER.fullmatch(cell) and not float(cell.replace(",", ".")))


def _holds_marks(name: str, cells: list[str]) -> bool:
    """Flags, or a pivot table's quantities. Numbers that are never zero, such as prices, are not."""
    if are_flags(cells):
        return True
    numbers = sum(cell in BLANK or cell in _WORDS or bool(_NUMBER.fullmatch(cell)) for cell in cells)
    sparse = len(cells) < 4 or any(map(_is_absent, cells))
    return 2 * numbers > len(cells) and sparse and folded(name) not in names.TOTAL


def _is_onehot(table: Table, columns: Columns, marked: list[int], others: list[int]) -> bool:
    cells = [cell for place in marked for cell in table.sample[place]]
    receipts = list(zip(*(table.sample[place] for place in columns.ids), strict=True))
    labels = table.sample[others[0]] if others and others[0] < marked[0] and not columns.ids else None
    labelled = labels is not None and len(marked) > 1 and len(set(labels)) == len(labels)
    totals = sum(folded(table.header[place]) in names.TOTAL for place in others)
    if not any(cells) or 3 * (len(others) - labelled - totals) > len(marked):
        return False
    if are_flags(cells):
        return not others or len(set(receipts)) == len(receipts)
    named_by_words = columns.ids or not any(table.header[place].isdecimal() for place in marked)
    sparse = 4 * sum(map(_is_absent, cells)) >= len(cells)
    return len(marked) > 1 and sparse and bool(named_by_words) and len(set(receipts)) == len(receipts)


def from_onehot(header: list[str], cells: dict[int, pl.Series], places: list[int], rows: int) -> ItemLists:
    holders = []
    for place in places:
        try:
            holders.append(np.flatnonzero(_is_marked(cells[place])))
        except CellError as error:
            raise CellError(error.row, f"in column {header[place]}, {error}, nor yes or no") from None
    items = np.repeat(np.arange(len(places), dtype=np.int32), [len(rows) for rows in holders])
    offsets, order = _by_row(holders, rows)
    return renamed(ItemLists(offsets, items[order], ()), tidy([header[place] for place in places]))


def _is_marked(column: pl.Series) -> Mask:
    if column.dtype == pl.Boolean or column.dtype.is_numeric():
        return column.cast(pl.Float64).to_numpy() > 0
    ones = (column.cast(pl.String) == "1").fill_null(False)
    if (ones | (column.cast(pl.String) == "0")).all():
        return ones.to_numpy()
    return is_purchase(as_text(column).fill_null("0").str.to_lowercase().replace(_WORDS))


def from_numbered(cells: dict[int, pl.Series], places: list[int], rows: int) -> ItemLists:
    columns = [as_code(cells[place]) for place in places]
    offsets, order = _by_row([np.flatnonzero(column.is_not_null().to_numpy()) for column in columns], rows)
    items = pl.concat([column.drop_nulls() for column in columns]).gather(order)
    return without_padding(lists_of(np.diff(offsets), items))


def _by_row(holders: list[Ints], rows: int) -> tuple[Ints, Ints]:
    """Offsets for each row, and the order that turns entries listed by column into entries listed by row."""
    owners = np.concatenate(holders) if holders else np.empty(0, np.int64)
    return offsets_of(np.bincount(owners, minlength=rows)), np.argsort(owners, kind="stable")


def as_lists(column: pl.Series, name: str, ids_repeat: bool, options: FileOptions) -> pl.Series | None:
    """The column as lists, if each of its cells holds a whole basket."""
    if isinstance(column.dtype, pl.List | pl.Array):
        return column.arr.to_list() if column.dtype == pl.Array else column
    text = as_text(column) if column.dtype == pl.String or options.item_separator else None
    if text is None or not text.count():
        return None
    if options.item_separator:
        return text.str.split(options.item_separator)
    listed_so = not ids_repeat and text.head(1_000).str.contains(r"^[({].*,.*[)}]$|^frozenset").any()
    if listed_so and text.str.contains(r"(?s)^(?:[({].*[)}]|(?:frozen)?set\(.*\))$").all():
        text = "[" + text.str.extract(r"(?s)^(?:(?:frozen)?set\(\{?|[({])(.*?),?(?:\}\)|[)}])$") + "]"
    if (text.str.starts_with("[") & text.str.ends_with("]")).all():
        return pl.Series([_literal(row, cell) for row, cell in enumerate(text)], dtype=pl.List(pl.String))
    if ids_repeat or folded(name) not in names.ITEM_LIST:
        return None
    cells_with = {mark: text.str.contains(mark, literal=True).sum() for mark in "\n|;,"}
    lists = text.str.split(max(cells_with, key=cells_with.__getitem__))
    if lists.drop_nulls().explode().str.contains(_TIMES).all():
        return lists.list.eval(pl.element().str.replace(_TIMES, ""))
    return lists


def _literal(row: int, cell: str | None) -> list[str]:
    """A list as JSON or pandas writes it, or with bare names."""
    if cell is None or not re.match(r"""\[\s*["']""", cell):
        return cell[1:-1].split(",") if cell else []
    if re.search(r"'\s+'", cell):  # NumPy leaves the commas out, and Python would join the names
        cell = re.sub(r"""(["'])\s+(["'])""", r"\1,\2", cell)
    try:
        items = json.loads(cell) if "'" not in cell[:3] and ", '" not in cell else ast.literal_eval(cell)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise CellError(row, f"{cell[:60]!r} is not a list of items") from None
    return [str(item) for item in items if item is not None]


def from_lists(lists: pl.Series) -> ItemLists:
    lengths = lists.list.len().fill_null(0)
    return lists_of(lengths.to_numpy().astype(np.int64), as_text(lists.filter(lengths > 0).explode()))
