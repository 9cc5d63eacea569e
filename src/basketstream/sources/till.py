"""A table's rows as events."""

import re
import shlex
from dataclasses import replace

import numpy as np
import polars as pl

from basketstream.columns.items import Ints, ItemLists, Mask, offsets_of
from basketstream.errors import InputError
from basketstream.events.batch import Events
from basketstream.events.fields import ID_JOINT
from basketstream.events.times import UnreadableTimeError, parse_column
from basketstream.options.files import FileOptions
from basketstream.sources import cells, layouts, names
from basketstream.sources.cells import CellError, as_code, as_text, without_nulls
from basketstream.sources.columns import Columns
from basketstream.sources.gathering import by_receipt, by_row, receipt_in, with_stores
from basketstream.sources.table import SAMPLE_ROWS, Table, UnclearError

_COMMENT = r"^(// ?|[#%] ?)[^\d ]"
_TOTAL = r"(?i)^\s*(?:(?:grand )?totals?|sum|all)\s*$"


class TableReader:
    """A *run* is a stretch of rows that say the same about their receipt. That is read once for each run."""

    def __init__(self, table: Table, columns: Columns, layout: layouts.Layout, options: FileOptions) -> None:
        self.table, self.columns, self.layout, self.options = table, columns, layout, options
        self.header = table.header
        self.quantity = columns.quantity if layout.kind == "column" or options.quantity_field else None
        # Comments start in the first column, and so does a pivot table's row of totals.
        first = 0 if table.is_text or layout.kind == "onehot" else None
        self.cells = table.fetch({*columns.places, *layout.places, self.quantity, first})
        self.size = len(next(iter(self.cells.values()), ()))
        begins = np.arange(self.size) == 0
        for column in map(self.cells.__getitem__, columns.describing | {place for place, _ in columns.voids}):
            begins[1:] |= column[1:].ne_missing(column[:-1]).to_numpy()
        self.first_rows, self.run_of_row = np.flatnonzero(begins), offsets_of(begins)[1:] - 1
        self.used: dict[str, str] = {}  # what each column was taken for
        self.left_out: list[str] = []
        self.item_place = 0
        self.purchased: ItemLists | None = None  # of till lines, once read: each row's item, or none

    def events(self, timed: bool) -> tuple[Events, str]:
        """The events, and a few words on how they were read."""
        try:
            runs = self.runs()
        except CellError as error:
            raise CellError(int(self.first_rows[error.row]), str(error)) from None
        items, stated = self.items(runs)
        wanted, till_lines = self.wanted(), stated is None
        filled = wanted & (items.lengths > 0)
        bought = self.purchases(filled)
        self.leave_out(filled & ~bought, "with a quantity of 0 or less")
        empty = np.zeros_like(filled) if stated is None else stated & (items.lengths == 0)
        counted = wanted & (bought | empty | self.of_rows(runs["void"]))
        if self.table.is_text and not self.options.layout:
            self.check_comments(self.cells[0].filter(counted))
        items = items.only(np.repeat(bought, items.lengths))
        rows = self.parts(runs, np.flatnonzero(counted), items, till_lines)
        rows = self.with_times(self.with_ids(rows, runs) if till_lines else rows, timed)
        kind = "till lines" if till_lines else "rows of items"
        if self.layout.kind == "onehot":
            kind = f"one-hot rows of {len(self.layout.places):,} columns"
        used = ", ".join(f"{role}: {name}" for role, name in self.used.items())
        how = f"{rows['lines'].sum():,} {kind}" + (f" ({used})" if used else "")
        how += f", leaving out {' and '.join(self.left_out)}" if self.left_out else ""
        if not till_lines:
            return replace(by_row(rows, items), empty_counts=bool(empty.any())), how
        self.check_receipts(rows)
        self.purchased = items if items.lengths.max(initial=0) == 1 else None
        return by_receipt(rows, items, self.options), how

    def leave_out(self, rows: Mask | pl.Series, reason: str) -> None:
        self.left_out += [f"{rows.sum():,} {reason}"] if rows.any() else []

    def of_runs(self, place: int) -> pl.Series:
        return self.cells[place].gather(self.first_rows)

    def of_rows(self, marked_runs: pl.Series) -> Mask:
        return marked_runs.fill_null(False).to_numpy().take(self.run_of_row)

    def parts(self, runs: pl.DataFrame, counted: Ints, items: ItemLists, till_lines: bool) -> pl.DataFrame:
        """The rows that count, with the till lines of a run as one. A line without an id stays alone."""
        begins = np.diff(self.run_of_row[counted], prepend=-1) > 0
        begins |= self.of_rows(runs["id"].is_null())[counted] if till_lines else True
        rows, lines = counted[begins], np.diff(np.flatnonzero(begins), append=len(counted))
        starts = items.offsets[rows]
        lengths = np.diff(starts, append=len(items.items))
        return runs[self.run_of_row[rows]].with_columns(row=rows, lines=lines, start=starts, length=lengths)

    def runs(self) -> pl.DataFrame:
        """What each run says about its receipt."""
        columns, lines = self.columns, np.diff(self.first_rows, append=self.size)
        rows = pl.DataFrame({"row": self.first_rows, "lines": lines})
        if columns.ids:
            parts = (without_nulls(as_code(self.of_runs(place))) for place in columns.ids)
            ids = pl.select(pl.concat_str(parts, separator=ID_JOINT)).to_series()
            rows = rows.with_columns(id=without_nulls(ids, cells.NO_VALUE))
            self.used["id"] = " + ".join(self.header[place] for place in columns.ids)
        for role in ("store", "segment", "version"):
            if (place := getattr(columns, role)) is not None:
                rows = rows.with_columns(as_code(self.of_runs(place)).alias(role))
                self.used[role] = self.header[place]
        void = np.zeros(len(rows), np.bool_)
        for place, condition in columns.voids:
            void, self.used["void"] = void | cells.meets(self.of_runs(place), condition), self.header[place]
        rows = with_stores(rows.with_columns(void=void)) if columns.ids else rows.with_columns(void=void)
        if columns.till is None:
            return rows
        # Where each till numbers its own receipts, it is a part of their id.
        receipt, tills = receipt_in(rows), rows.with_columns(till=as_code(self.of_runs(columns.till)))
        sales = tills.filter(~void).drop_nulls(["id", "till"])
        if sales.n_unique([*receipt, "till"]) == sales.n_unique(receipt):
            return rows
        self.used["id"] += f" + {self.header[columns.till]}"
        till = pl.col("till").forward_fill().over(receipt).fill_null("")
        return tills.with_columns(id=pl.concat_str("id", till, separator=ID_JOINT)).drop("till")

    def items(self, runs: pl.DataFrame) -> tuple[ItemLists, Mask | None]:
        """Each row's items, and the rows that are a basket even without any. None if they are till lines."""
        if self.layout.kind == "onehot":
            items = layouts.from_onehot(self.header, self.cells, self.layout.places, self.size)
            stated, empty = np.zeros(self.size, np.bool_), np.flatnonzero(items.lengths == 0)
            for column in self.cells.values() if len(empty) else ():
                stated[empty] |= as_text(column.gather(empty)).is_not_null().to_numpy()
            return items, stated
        if self.layout.kind != "column":
            items = layouts.from_columns(self.header, self.cells, self.layout, self.size)
            return cells.without_padding(items), np.zeros(self.size, np.bool_)
        # Items without a code are common, so a full column of names beats a patchy one of codes.
        place, *others = self.layout.places
        if others and not self.cells[place].dtype.is_nested():
            place, *others = sorted(self.layout.places, key=lambda at: -as_text(self.cells[at]).count())
        self.item_place, name, column = place, self.header[place], self.cells[place]
        runner_up = f" (or --item-field {shlex.quote(self.header[others[0]])})" if others else ""
        self.used["item"] = name + runner_up
        if (lists := layouts.as_lists(column, name, lambda: _ids_repeat(runs), self.options)) is not None:
            are_lines = self.options.layout == "lines" and "id" in runs.columns
            lengths, entries = cells.flattened(lists)
            items = cells.lists_of(lengths, as_text(entries))
            return items, None if are_lines else lists.is_not_null().to_numpy()
        if "id" not in runs.columns:
            raise UnclearError(f"no column has a usual name for the receipt ({names.listed(self.header)})")
        if (is_header := runs["id"] == self.used["id"]).any():  # of joined exports
            column = column.set(as_code(column).eq_missing(name) & pl.Series(self.of_rows(is_header)), None)
        items = cells.one_item_each(column)
        sales = self.of_rows(runs["id"].is_not_null() & ~runs["void"])
        self.leave_out(sales & (items.lengths == 0), "without an item")
        if self.table.is_text and not self.options.layout:
            self.check_lines(runs, items)
        return items, None

    def wanted(self) -> Mask:
        wanted = np.ones(self.size, np.bool_)
        for place, condition in self.columns.filters:
            wanted &= cells.meets(self.cells[place], condition)
        self.leave_out(~wanted, "by the filter")
        if self.layout.unused:
            unused = [self.header[place] for place in self.layout.unused]
            self.left_out.append(f"the columns {names.listed(unused)}")
        if self.layout.kind == "onehot" and self.cells[0].dtype == pl.String:
            totals = self.cells[0].str.contains(_TOTAL).fill_null(False)
            self.leave_out(totals, "row of totals")
            wanted &= ~totals.to_numpy()
        return wanted

    def purchases(self, among: Mask) -> Mask:
        if self.quantity is None or self.cells[self.quantity].dtype.is_nested():
            return among
        self.used["quantity"] = name = self.header[self.quantity]
        return among & cells.is_purchase(self.cells[self.quantity].set(pl.Series(~among), None), name)

    def with_ids(self, rows: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
        blank = rows["id"].is_null()
        if not blank.any() or self.options.blank_id == "alone":
            return rows
        if self.options.blank_id == "skip":
            self.leave_out(blank, "without an id")
            return rows.filter(~blank)
        if self.options.blank_id == "above":  # from all rows: the line with the id may be no purchase
            heads = runs.drop_nulls("id").drop("lines", "void")
            return rows.select("row", "lines", "start", "length", "void").join_asof(heads, on="row")
        cause = f"it has an item but no {self.used['id']}; give --blank-id above, alone or skip"
        raise CellError(rows["row"].filter(blank)[0], cause)

    def with_times(self, rows: pl.DataFrame, timed: bool) -> pl.DataFrame:
        """Unless `timed`, times are read only where they decide which rows make one basket."""
        if self.columns.version is not None:
            numbers = rows["version"].cast(pl.Int64, strict=False)
            rows = rows.with_columns(version=self.parsed(rows, "version") if numbers.has_nulls() else numbers)
        places = [at for at in (self.columns.time, self.columns.clock) if at is not None]
        if not places or not len(rows):
            return rows
        times, receipt = cells.as_stamps(*map(self.of_runs, places)), receipt_in(rows)
        stamps = rows.with_columns(time=times.gather(self.run_of_row[rows["row"]]))
        known = pl.col("time").forward_fill().backward_fill()
        if "id" in receipt and stamps["time"].has_nulls():  # some exports date only a receipt's first line
            shared = pl.when(pl.col("id").is_null()).then("time").otherwise(known.over(receipt))
            stamps = stamps.with_columns(time=shared)
        if not timed:
            if "id" not in receipt or stamps.n_unique([*receipt, "time"]) == stamps.n_unique(receipt):
                return rows
            stamps = stamps.with_columns(known)
        self.used["time"] = " + ".join(self.header[place] for place in places)
        return stamps.with_columns(time=self.parsed(stamps, "time"))

    def parsed(self, rows: pl.DataFrame, role: str) -> Ints:
        try:
            return parse_column(rows[role], self.options)
        except UnreadableTimeError as error:
            raise CellError(rows["row"][error.row], f"in column {self.used[role]}, {error}") from None

    def check_comments(self, starts: pl.Series) -> None:
        marked = starts.filter(starts.str.head(1).is_in(["#", "%", "/"]))
        marks = without_nulls(marked).str.extract(_COMMENT).drop_nulls()
        if 0 < len(marks) < len(starts) / 2:
            raise UnclearError(f"rows that start with {marks[0]!r} may be comments", comment=marks[0])

    def check_lines(self, runs: pl.DataFrame, items: ItemLists) -> None:
        """Rows of whole baskets would pass for till lines."""
        are_lists = [bool(re.search(r"\w\w ?[,;|] ?\w\w", item)) for item in items.names[:SAMPLE_ROWS]]
        in_lists = 4 * sum(are_lists) > len(are_lists) > 1
        lines = self.run_of_row[(items.lengths > 0) & self.of_rows(runs["id"].is_not_null())]
        numbers_rows = (
            names.folded(self.used["id"]) == "id" and len(lines) >= 20 and not self.options.id_field
        )
        if (in_lists or numbers_rows) and np.diff(lines).all() and runs["id"].gather(lines).is_unique().all():
            raise UnclearError(f"no {self.used['id']} has two lines, so each basket would hold one item")

    def check_receipts(self, rows: pl.DataFrame) -> None:
        for place in self.columns.rival_ids:
            rival = as_text(self.cells[place]).gather(rows["row"])
            pairs = rows.select("id", rival=rival).drop_nulls().unique()
            if len(pairs) > min(pairs["id"].n_unique(), pairs["rival"].n_unique()):
                choices = f"{self.used['id']} or {self.header[place]}"
                raise InputError(f"either {choices} could name the receipt; choose with --id-field")
        if rows["void"].any() and not self.options.void_field:
            void, name = pl.col("void"), self.used["void"]
            for row in rows.filter(void & (pl.col("length") > 0) & ~void.all().over(receipt_in(rows)))["row"]:
                ways = f"--filter '!{name}' to drop such lines, or --void-field {name} to drop their receipts"
                raise CellError(row, f"only a part of this receipt is void; give {ways}")


def _ids_repeat(runs: pl.DataFrame) -> bool:
    """Whether most rows share their receipt with another."""
    if "id" not in runs.columns:
        return False
    sizes = runs.drop_nulls("id").group_by(receipt_in(runs)).agg(pl.sum("lines"))["lines"]
    return 2 * sizes.filter(sizes > 1).sum() > sizes.sum()
