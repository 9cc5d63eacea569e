"""Tells what a source is, and hands it to its reader."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from basketstream.errors import InputError
from basketstream.events.batch import Events
from basketstream.notes import notes
from basketstream.options.files import FileOptions
from basketstream.sources import jsonl, plain
from basketstream.sources.advice import advise
from basketstream.sources.cells import CellError
from basketstream.sources.columns import Columns
from basketstream.sources.delimited import Delimited
from basketstream.sources.headers import first_full_row, unusual_header
from basketstream.sources.layouts import find_layout
from basketstream.sources.names import listed
from basketstream.sources.opening import Cells, open_cells
from basketstream.sources.shops import with_shop_options
from basketstream.sources.table import Table, UnclearError
from basketstream.sources.till import TableReader


@contextmanager
def errors_name(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{name}: cannot be read: {str(error).splitlines()[0]}") from None


def open_table(path: str | PathLike[str], options: FileOptions) -> Table:
    """A file that is known to be a table."""
    cells = open_cells(path, options)
    if isinstance(cells, Table):
        return cells
    if isinstance(cells, list):
        return jsonl.table_of(cells)
    if (first := first_full_row(cells.head)) is None:
        raise InputError("it is empty")
    return cells.table(first if cells.header_at is None else cells.header_at)


def read_source(
    source: Any,
    options: FileOptions,
    segment_by: str | None,
    timed: bool,
    cells: Cells | None = None,
    on_lines: Callable[[TableReader], None] | None = None,
) -> Events:
    """`cells` is what `open_cells` gave, if the caller has looked at the file: stdin comes only once."""
    is_path = isinstance(source, str | PathLike)
    name = "the data" if not is_path else "standard input" if source == "-" else str(source)
    with errors_name(name):
        if cells is None and is_path:
            cells = open_cells(source, options)
        elif cells is None:
            cells = jsonl.lines_of_dicts(source) if isinstance(source, list | tuple) else Table.of(source)
        if isinstance(cells, list):
            cells = jsonl.flat_table(cells, options) or cells
        try:
            events, how = _read(cells, options, segment_by, timed, on_lines)
        except UnclearError as problem:
            assert not isinstance(cells, list)
            raise InputError(advise(problem, cells, options, _read)) from None
        check_limits(events, options)
    baskets = len(events) if events.empty_counts else np.count_nonzero(events.baskets.lengths)
    how += f" in sheet {cells.sheet}" if isinstance(cells, Delimited) and cells.sheet else ""
    notes.info(f"{name}: {baskets:,} baskets of {len(events.baskets.names):,} items, from {how}")
    _note_near_twins(events.baskets.names)
    return events


def _read(
    cells: Cells,
    options: FileOptions,
    segment_by: str | None = None,
    timed: bool = False,
    on_lines: Callable[[TableReader], None] | None = None,
) -> tuple[Events, str]:
    """The events, and a few words on how they were read."""
    if isinstance(cells, list):
        return jsonl.read_events(cells, options, segment_by, timed)
    if isinstance(cells, Delimited):
        if table := _table_in(cells, options):
            return _read(table, options, segment_by, timed, on_lines)
        baskets, how = plain.read_baskets(cells)
        if segment_by:
            raise InputError(f"it holds only items, so there is no {segment_by} to segment by")
        return Events(baskets), how
    path, inner = options.item_field or "", [getattr(type_, "inner", type_) for type_ in cells.types]
    if pl.Struct in inner and path not in cells.header and (path or "items" in cells.header):
        return _read(cells.body.collect().write_ndjson().split("\n"), options, segment_by, timed)
    options = with_shop_options(cells.header, options)
    columns = Columns.find(cells, options, segment_by)
    if not (layout := find_layout(cells, columns, options)):
        raise UnclearError(f"no column has a usual name for the item ({listed(cells.header)})")
    try:
        reader = TableReader(cells, columns, layout, options)
        events, how = reader.events(timed)
    except CellError as error:
        raise InputError(f"row {cells.first_row + error.row}: {error}") from None
    if on_lines and reader.purchased is not None:
        on_lines(reader)
    return events, how


def _table_in(text: Delimited, options: FileOptions) -> Table | None:
    """The text as a table, if its header, its marks or the options show that it is one."""
    head = text.head
    given = [*options.id_field, *options.item_columns]
    by_number = all(map(str.isdecimal, given))
    if not any(map(any, head)) or (options.layout == "baskets" and by_number and not options.item_field):
        return None
    if not (given or options.layout or options.separator == " ") and (
        text.separator == " " or plain.has_id_and_items_header(text)
    ):
        return None
    if text.header_at is not None:
        return text.table(text.header_at)
    at = unusual_header(head)
    if given and by_number:  # a header shows by having no digit above a column of ids or numbers
        columns = zip(*(row for row in head[at or 0 :] if any(row)), strict=False)
        digits = [[bool(re.search(r"\d", cell)) for cell in column] for column in columns]
        return text.table(at if any(not top and rest and all(rest) for top, *rest in digits) else None)
    if given or options.layout:
        return text.table(first_full_row(head) if at is None and given else at)
    if at is None or len({len(row) for row in head[at:] if any(row)}) > 1 or len(head[at]) < 2:
        return None
    table = text.table(at)
    layout = find_layout(table, Columns.find(table, options, None), options)
    return table if layout and layout.kind == "onehot" else None


def check_limits(events: Events, options: FileOptions) -> None:
    """The daemon's limits hold for files too."""
    if (most := events.baskets.lengths.max(initial=0)) > options.max_basket_items:
        limit = f"--max-basket-items is {options.max_basket_items:,}"
        raise InputError(f"a basket has {most:,} items, and {limit}")
    if len(longest := max(events.baskets.names, key=len, default="")) > options.max_name_length:
        limit = f"--max-name-length, {options.max_name_length:,} characters"
        raise InputError(f"the item that starts {longest[:40]!r} is over {limit}")


def _note_near_twins(items: Sequence[str]) -> None:
    last = dict(zip(map(str.casefold, items), items, strict=True))
    if len(last) < len(items) and (twins := [i for i in items if len(i) > 1 and last[i.casefold()] != i]):
        pair = f"{twins[0]!r} and {last[twins[0].casefold()]!r}"
        more = f", as do {len(twins) - 1:,} more such pairs" if len(twins) > 1 else ""
        notes.warning(f"{pair} differ only in case, and count as two items{more}")
