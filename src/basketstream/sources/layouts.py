"""Where a table keeps its items: in one column, in several, or in a column for each item."""

import ast
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from basketstream.columns.items import Ints, ItemLists, Mask, offsets_of
from basketstream.options.files import FileOptions
from basketstream.sources import names
from basketstream.sources.cells import CellError, are_flags, as_code, as_text, is_purchase, lists_of, renamed
from basketstream.sources.columns import Columns
from basketstream.sources.names import folded, named
from basketstream.sources.table import Table
from basketstream.spelling import tidy

_WORDS = {
    **dict.fromkeys(["true", "t", "yes", "y", "x"], "1"),
    **dict.fromkeys(["false", "f", "no", "n", "?", "nan"], "0"),
}
_INDEX = re.compile(r"|Unnamed: 0|__index_level_.*")  # the column that pandas or R writes before the data
_ABSENT = re.compile(r"|nan|-?0(?:[.,]0+)?(?:e[-+]?0+)?")
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?")
_TIMES = r"'?-?\d+(?:\.\d+)? ?[xX\u00d7] "  # as in "2 x Tea"
_WOO_LINE = r"(?s)^(?:[^|]*\|)?name:(.*?)\|product_id:.*"


@dataclass(frozen=True)
class Layout:
    kind: Literal["column", "columns", "attributes", "onehot"]
    places: list[int]  # for "column": every column that may hold the item, the likeliest first
    unused: Sequence[int] = ()  # for "onehot": the columns that hold something other than marks


def find_layout(table: Table, columns: Columns, options: FileOptions) -> Layout | None:
    header, field = table.header, options.item_field
    wanted = [field] if field in header else options.item_columns
    given = [named(header, name, "item_field") for name in wanted]
    rest = [at for at, name in enumerate(header) if at not in columns.places and not _INDEX.fullmatch(name)]
    if options.layout in ("onehot", "attributes"):
        return Layout(options.layout, given or rest)
    if given or options.layout == "baskets":
        return Layout("column" if len(given) == 1 else "columns", given or rest)
    marked = [at for at in rest if _holds_marks(header[at], table.sample[at])]
    others = [at for at in rest if at not in marked]
    usual = {*names.matching(header, names.ITEM), *names.numbered_items(header)} - columns.describing
    may_be_onehot = not options.layout and usual <= set(marked) and len(marked) > min(len(usual), 1)
    if may_be_onehot and _is_onehot(table, columns, marked, others):
        return Layout("onehot", marked, others)
    if not options.layout and (numbered := names.numbered_items(header, bare=True)):
        return Layout("columns", numbered)
    places = columns.item_columns(table) or [at for at in rest if table.types[at] == pl.List]
    return Layout("column", places) if places else None


def _holds_marks(name: str, cells: list[str]) -> bool:
    """Flags, or a pivot table's quantities. Numbers that are never zero, such as prices, are not."""
    if are_flags(cells):
        return True
    numbers = [cell in _WORDS or bool(_NUMBER.fullmatch(cell)) for cell in cells if cell]
    sparse = len(cells) < 4 or any(map(_ABSENT.fullmatch, cells))
    return 2 * sum(numbers) > len(numbers) and sparse and folded(name) not in names.TOTAL


def _is_onehot(table: Table, columns: Columns, marked: list[int], others: list[int]) -> bool:
    """Beside the marks there may be a label for each row, totals, and a few columns of other data."""
    cells = [cell for place in marked for cell in table.sample[place]]
    labels = columns.ids or [at for at in others[:1] if at < marked[0] and len(marked) > 1]
    strays = [at for at in others if at not in labels and folded(table.header[at]) not in names.TOTAL]
    ids = list(zip(*(table.sample[at] for at in labels), strict=True))
    if not any(cells) or 3 * len(strays) > len(marked):
        return False
    if len(set(ids)) < len(ids):  # till lines, unless there is nothing but flags
        return not others and are_flags(cells)
    if are_flags(cells):
        return True
    # Rows of item numbers are filled up at their ends only. A quantity may be absent anywhere.
    absent = np.array([bool(_ABSENT.fullmatch(cell)) for cell in cells]).reshape(len(marked), -1)
    are_few = absent.shape[1] < 4 and not names.longest_series(table.header)
    is_scattered = absent.mean() >= 0.25 and ((absent[:-1] & ~absent[1:]).any() or are_few)
    has_names = columns.ids or not all(table.header[at].isdecimal() for at in marked)
    return bool(is_scattered and has_names and len(marked) > 1)


def from_onehot(header: list[str], cells: dict[int, pl.Series], places: list[int], rows: int) -> ItemLists:
    holders = [np.flatnonzero(_is_marked(cells[place], header[place])) for place in places]
    items = np.repeat(np.arange(len(places), dtype=np.int32), [len(rows) for rows in holders])
    offsets, order = _by_row(holders, rows)
    return renamed(ItemLists(offsets, items[order], ()), tidy([header[place] for place in places]))


def _is_marked(column: pl.Series, name: str) -> Mask:
    if column.dtype == pl.Boolean or column.dtype.is_numeric():
        return column.cast(pl.Float64).to_numpy() > 0
    ones = (column.cast(pl.String) == "1").fill_null(False)
    if (ones | (column.cast(pl.String) == "0")).all():
        return ones.to_numpy()
    return is_purchase(as_text(column).fill_null("0").str.to_lowercase().replace(_WORDS), name)


def from_columns(header: list[str], cells: dict[int, pl.Series], layout: Layout, rows: int) -> ItemLists:
    """Each cell is an item. An attribute's has its column's name before it, as in `size=low`."""
    columns = [as_code(cells[place]) for place in layout.places]
    if layout.kind == "attributes":
        columns = [f"{header[at]}=" + column for at, column in zip(layout.places, columns, strict=True)]
    offsets, order = _by_row([np.flatnonzero(column.is_not_null().to_numpy()) for column in columns], rows)
    items = pl.concat([pl.Series(dtype=pl.String), *(column.drop_nulls() for column in columns)])
    lists = lists_of(np.diff(offsets), items.gather(order))
    # WooCommerce packs a whole line into each cell.
    return renamed(lists, [re.sub(_WOO_LINE, r"\1", name) for name in lists.names])


def _by_row(holders: list[Ints], rows: int) -> tuple[Ints, Ints]:
    """Offsets for each row, and the order that turns entries listed by column into entries listed by row."""
    owners = np.concatenate(holders) if holders else np.empty(0, np.int64)
    return offsets_of(np.bincount(owners, minlength=rows)), np.argsort(owners, kind="stable")


def as_lists(
    column: pl.Series, name: str, ids_repeat: Callable[[], bool], options: FileOptions
) -> pl.Series | None:
    """The column as lists, if each of its cells holds a whole basket."""
    if isinstance(column.dtype, pl.List | pl.Array):
        return column.arr.to_list() if column.dtype == pl.Array else column
    is_plural = folded(name) in names.ITEM_LIST
    if column.dtype == pl.String and not (is_plural or options.item_separator):
        starts = as_text(column.head(1_000)).drop_nulls()
        if len(starts) and not starts.str.contains(r"^(?:[\[({]|frozenset)").any():
            return None
    text = as_text(column) if column.dtype == pl.String or options.item_separator else None
    if text is None or not text.count():
        return None
    if (is_plural or options.item_separator) and text.str.contains(f"^{_TIMES}").all():
        # The quantities show where an item starts, so a name may hold the separator.
        parts = text.str.replace_all(rf"[,;|\n]\s*({_TIMES})", "\0$1").str.split("\0")
        bought = pl.element().filter(~pl.element().str.contains(r"^'?-|^0 ?[xX\u00d7]"))
        lists = parts.list.eval(bought.str.replace(_TIMES, ""))
        return pl.select(pl.when(lists.list.len() > 0).then(lists)).to_series()
    if options.item_separator:
        return text.str.split(options.item_separator)
    listed_so = text.head(1_000).str.contains(r"^[({].*,.*[)}]$|^frozenset").any() and not ids_repeat()
    if listed_so and text.str.contains(r"(?s)^(?:[({].*[)}]|(?:frozen)?set\(.*\))$").all():
        text = "[" + text.str.extract(r"(?s)^(?:(?:frozen)?set\(\{?|[({])(.*?),?(?:\}\)|[)}])$") + "]"
    if (text.str.starts_with("[") & text.str.ends_with("]")).all():
        return pl.Series([_literal(row, cell) for row, cell in enumerate(text)], dtype=pl.List(pl.String))
    if not is_plural or ids_repeat():
        return None
    cells_with = {mark: text.str.contains(mark, literal=True).sum() for mark in "\n|;,"}
    return text.str.split(max(cells_with, key=cells_with.__getitem__))


def _literal(row: int, cell: str | None) -> list[str] | None:
    """A list as JSON or pandas writes it, or with bare names."""
    if cell is None or not re.match(r"""\[\s*["']""", cell):
        return None if cell is None else cell[1:-1].split(",")
    if re.search(r"'\s+'", cell):  # NumPy leaves the commas out, and Python would join the names
        cell = re.sub(r"""(["'])\s+(["'])""", r"\1,\2", cell)
    try:
        items = json.loads(cell) if "'" not in cell[:3] and ", '" not in cell else ast.literal_eval(cell)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise CellError(row, f"{cell[:60]!r} is not a list of items") from None
    return [str(item) for item in items if item is not None]
