"""Tells what a source is, and hands it to its reader."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from basketstream.errors import InputError
from basketstream.events.batch import Events
from basketstream.notes import notes
from basketstream.options.files import FileOptions
from basketstream.sources import jsonl
from basketstream.sources.columns import Columns, find_header
from basketstream.sources.delimited import SEPARATORS, Delimited
from basketstream.sources.layouts import find_layout, no_layout
from basketstream.sources.opening import File
from basketstream.sources.plain import lists_items_after_id, only_items
from basketstream.sources.signs import grid_header, refuse_unknown_table
from basketstream.sources.table import Table
from basketstream.sources.till import read_table

_LIKELY_SEPARATOR = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".dat": " "}


@contextmanager
def errors_name(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{name}: cannot be read: {str(error).splitlines()[0]}") from None


def open_cells(path: str | PathLike[str], options: FileOptions) -> tuple[Table | Delimited | list[str], str]:
    """A file as a table, as delimited text or as lines of JSON; and what to say of its form."""
    file = File.open(path)
    if file.is_parquet:
        return Table.of(pl.scan_parquet(file.data)), ""
    if file.is_workbook:
        commas = options.model_copy(update={"separator": ","})
        sheets = {
            name: Delimited(text, commas).unwrapped() for name, text in file.sheets(options.sheet).items()
        }
        tables = [name for name, sheet in sheets.items() if find_header(sheet.head, options) is not None]
        if len(sheets) > 1 and len(tables) != 1:
            raise InputError(f"it has several sheets ({', '.join(sheets)}); choose one with --sheet")
        name = next(iter(tables or sheets), "")
        return sheets.get(name) or Delimited("", commas), f" in sheet {name}"
    text = file.text(options.encoding)
    named_json = file.suffix in (".jsonl", ".ndjson", ".json")
    if named_json or jsonl.looks_like_json(text, file.suffix in _LIKELY_SEPARATOR):
        return jsonl.json_lines(text), ""
    cells = Delimited(text, options, _LIKELY_SEPARATOR.get(file.suffix))
    return cells if options.separator else cells.unwrapped(), ""


def open_table(path: str | PathLike[str], options: FileOptions) -> Table:
    """A file that is known to be a table. Its header is the first row that is about as full as any."""
    cells, _ = open_cells(path, options)
    if isinstance(cells, Table):
        return cells
    if isinstance(cells, list):
        return Table.of(pl.read_ndjson("\n".join(cells).encode(), infer_schema_length=None))
    filled = [sum(map(bool, row)) for row in cells.head]
    if not any(filled):
        raise InputError("it is empty")
    at = find_header(cells.head, options)
    return cells.table(next(at for at, n in enumerate(filled) if 2 * n > max(filled)) if at is None else at)


class Reader:
    def __init__(self, options: FileOptions, segment_by: str | None, timed: bool) -> None:
        self.options, self.segment_by, self.timed = options, segment_by, timed

    def read(self, source: Any, opened: tuple[Table | Delimited | list[str], str] | None = None) -> Events:
        """`opened` is what `open_cells` gave, if the caller has looked at the file: stdin comes only once."""
        is_path = isinstance(source, str | PathLike)
        name = "the data" if not is_path else "standard input" if source == "-" else str(source)
        with errors_name(name):
            if is_path:
                cells, where = opened or open_cells(source, self.options)
            elif isinstance(source, list | tuple):
                cells, where = jsonl.lines_of_dicts(source), ""
            else:
                cells, where = Table.of(source), ""
            if isinstance(cells, Table):
                events, how = self.frame(cells)
            else:
                events, how = self.text(cells) if isinstance(cells, Delimited) else self.json(cells)
            self.check_limits(events)
        baskets = np.count_nonzero(events.baskets.lengths)
        notes.info(f"{name}: {baskets:,} baskets of {len(events.baskets.names):,} items, from {how}{where}")
        _note_near_twins(events)
        return events

    def frame(self, table: Table) -> tuple[Events, str]:
        path = self.options.item_field or ""
        inner = [getattr(type_, "inner", type_) for type_ in table.types]
        if pl.Struct in inner and path not in table.header and (path or "items" in table.header):
            events = table.body.collect().write_ndjson().split("\n")
            return jsonl.read_events(events, self.options, self.segment_by, self.timed)
        columns = Columns.find(table, self.options, self.segment_by)
        if not (layout := find_layout(table, columns, self.options, frame=not table.overflow)):
            raise no_layout(table)
        return read_table(table, columns, layout, self.options, self.timed)

    def json(self, lines: list[str]) -> tuple[Events, str]:
        if table := jsonl.flat_table(lines, self.options):
            return self.frame(table)
        return jsonl.read_events(lines, self.options, self.segment_by, self.timed)

    def text(self, text: Delimited) -> tuple[Events, str]:
        options = self.options
        if options.layout != "baskets" and (table := self.table_in(text)):
            return self.frame(table)
        if self.segment_by:
            raise InputError(f"it holds only items, so there is no {self.segment_by} to segment by")
        baskets, left_out = only_items(text.baskets(), text.head, as_they_are=options.layout == "baskets")
        how = f"one basket a row, items between {SEPARATORS.get(text.separator, repr(text.separator))}"
        return Events(baskets), how + (f", leaving out {' and '.join(left_out)}" if left_out else "")

    def table_in(self, text: Delimited) -> Table | None:
        """The text as a table, unless its rows are plain baskets."""
        options, head = self.options, text.head
        given = [name for name in (options.item_field, *options.id_field) if name]
        if not any(map(any, head)) or (text.separator == " " and not (options.separator or given)):
            return None
        if not given and not options.layout and lists_items_after_id(head):
            return None
        if (at := find_header(head, options)) is not None:
            return text.table(at)
        if given and all(map(str.isdecimal, given)):
            return text.table(None)
        at = grid_header(head)
        if given or options.layout:
            return text.table(at if at is not None else next(at for at, row in enumerate(head) if any(row)))
        if at is not None:
            table = text.table(at)
            layout = find_layout(table, Columns.find(table, options, None), options)
            if layout and layout.kind == "onehot":
                return table
        refuse_unknown_table(head)
        return None

    def check_limits(self, events: Events) -> None:
        """The daemon's limits hold for files too."""
        options, baskets = self.options, events.baskets
        if (most := baskets.lengths.max(initial=0)) > options.max_basket_items:
            raise InputError(
                f"a basket has {most:,} items, and --max-basket-items is {options.max_basket_items:,}"
            )
        if len(longest := max(baskets.names, key=len, default="")) > options.max_name_length:
            limit = f"--max-name-length, {options.max_name_length:,} characters"
            raise InputError(f"the item that starts {longest[:40]!r} is over {limit}")


def _note_near_twins(events: Events) -> None:
    if len(set(map(str.casefold, events.baskets.names))) == len(events.baskets.names):
        return
    spellings = defaultdict(list)
    for name in events.baskets.names:
        spellings[name.casefold()].append(name)
    twins = [names for names in spellings.values() if len(names) > 1 and len(names[0]) > 1]
    if twins:
        more = f", as do {len(twins) - 1:,} more such pairs" if len(twins) > 1 else ""
        notes.warning(
            f"{twins[0][0]!r} and {twins[0][1]!r} differ only in case, and count as two items{more}"
        )
