"""A table's rows as events."""

import shlex
from typing import TypeGuard

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketstream.columns.items import Ints, ItemLists, Mask
from basketstream.errors import InputError
from basketstream.events.batch import Events
from basketstream.events.fields import ID_JOINT
from basketstream.events.times import UnreadableTimeError, parse_column
from basketstream.options.files import FileOptions
from basketstream.sources import item_column, layouts, names
from basketstream.sources.cells import (
    NO_VALUE,
    CellError,
    as_code,
    as_stamps,
    as_text,
    is_purchase,
    lists_of,
    meets,
    without_nulls,
)
from basketstream.sources.columns import Columns, listed, named
from basketstream.sources.gathering import by_receipt, by_row, receipt_in, with_stores
from basketstream.sources.layouts import Layout
from basketstream.sources.table import Table


def read_table(
    table: Table, columns: Columns, layout: Layout, options: FileOptions, timed: bool
) -> tuple[Events, str]:
    """The events, and a few words on how they were read."""
    try:
        return _Reading(table, columns, layout, options).events(timed)
    except CellError as error:
        raise table.fault(error.row, str(error)) from None


class _Reading:
    def __init__(self, table: Table, columns: Columns, layout: Layout, options: FileOptions) -> None:
        self.header, self.columns, self.layout, self.options = table.header, columns, layout, options
        self.quantity = None
        if options.quantity_field:
            self.quantity = named(self.header, options.quantity_field, "quantity_field")
        elif layout.kind == "column":
            self.quantity = next(iter(names.matching(self.header, names.QUANTITY)), None)
        # The first column is where a pivot table labels its row of totals.
        extra = filter(_is_given, [self.quantity, 0 if layout.kind == "onehot" else None])
        self.cells = table.fetch({*columns.places, *layout.places, *extra})
        self.size = len(next(iter(self.cells.values()), ()))
        self.used: dict[str, str] = {}  # what each column was taken for
        self.remarks: list[str] = []

    def events(self, timed: bool) -> tuple[Events, str]:
        rows = self.rows()
        items, till_lines = self.items(rows)
        wanted = self.wanted()
        rows = rows.with_columns(length=items.lengths * self.purchases(wanted & (items.lengths > 0)))
        idle = int((wanted & (items.lengths > 0) & (rows["length"] == 0).to_numpy()).sum())
        if idle:
            self.remarks.append(f"{idle:,} with a quantity of 0 or less")
        rows = rows.filter(wanted).filter((pl.col("length") > 0) | pl.col("void"))
        rows = self.with_times(self.with_ids(rows) if till_lines else rows, timed)
        if till_lines:
            self.refuse_rival_ids(rows)
            self.refuse_voided_lines(rows)
        kinds = {"onehot": f"one-hot rows of {len(self.layout.places):,} columns"}
        kind = "till lines" if till_lines else kinds.get(self.layout.kind, "rows of items")
        used = ", ".join(f"{role}: {name}" for role, name in self.used.items())
        how = f"{len(rows):,} {kind}" + (f" ({used})" if used else "")
        how += f", leaving out {' and '.join(self.remarks)}" if self.remarks else ""
        return by_receipt(rows, items, self.options) if till_lines else by_row(rows, items), how

    def rows(self) -> pl.DataFrame:
        """What each row says about its receipt."""
        columns = self.columns
        found: dict[str, pl.Series | NDArray[np.generic]] = {"row": np.arange(self.size)}
        if columns.ids:
            parts = [as_code(self.cells[place]) for place in columns.ids]
            ids = pl.select(pl.concat_str(map(without_nulls, parts), separator=ID_JOINT)).to_series()
            found["id"] = without_nulls(ids, NO_VALUE)
            self.used["id"] = " + ".join(self.header[place] for place in columns.ids)
        for role in ("store", "segment", "version"):
            if (place := getattr(columns, role)) is not None:
                found[role] = as_code(self.cells[place])
                self.used[role] = self.header[place]
        found["void"] = np.zeros(self.size, np.bool_)
        for place, condition in columns.voids:
            found["void"] |= meets(self.cells[place], condition)  # type: ignore[operator]
            self.used["void"] = self.header[place]
        return self.with_tills(with_stores(pl.DataFrame(found))) if columns.ids else pl.DataFrame(found)

    def with_tills(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Where each till numbers its own receipts, it is a part of their id."""
        if self.columns.till is None:
            return rows
        receipt = receipt_in(rows)
        tills = rows.with_columns(till=as_code(self.cells[self.columns.till]))
        sales = tills.filter(~pl.col("void")).drop_nulls(["id", "till"])
        if sales.n_unique([*receipt, "till"]) == sales.n_unique(receipt):
            return rows
        self.used["id"] += f" + {self.header[self.columns.till]}"
        till = pl.col("till").forward_fill().over(receipt).fill_null("")
        return tills.with_columns(id=pl.concat_str("id", till, separator=ID_JOINT)).drop("till")

    def items(self, rows: pl.DataFrame) -> tuple[ItemLists, bool]:
        """Each row's items, and whether the rows are till lines."""
        places = self.layout.places
        if self.layout.kind == "onehot":
            return layouts.from_onehot(self.header, self.cells, places, self.size), False
        if self.layout.kind == "numbered":
            return layouts.from_numbered(self.cells, places, self.size), False
        keys = rows.select(receipt_in(rows))
        if not self.options.item_field:
            places = item_column.choose({place: self.cells[place] for place in places}, self.header, keys)
        place, others = places[0], [shlex.quote(self.header[other]) for other in places[1:]]
        self.used["item"] = self.header[place] + (f" (or --item-field {others[0]})" if others else "")
        column = self.cells[place]
        repeat = "id" in keys.columns and 2 * keys.drop_nulls("id").is_duplicated().sum() > keys["id"].count()
        lists = layouts.as_lists(column, self.header[place], repeat, self.options)
        if lists is not None:
            return layouts.from_lists(lists), self.options.layout == "lines" and "id" in rows.columns
        if "id" not in rows.columns:
            raise InputError(
                f"no column has a usual name for the receipt ({listed(self.header)}); give --id-field, "
                "once for each column that is part of it, or --item-separator if a cell holds a whole basket"
            )
        # Exports that were joined end to end repeat their header.
        codes = without_nulls(as_code(column))
        is_header = ((rows["id"] == self.used["id"]) & (codes == self.header[place])).fill_null(False)
        items = lists_of(np.ones(self.size, np.int64), codes.set(is_header, None))
        if blank := int((rows["id"].is_not_null() & ~rows["void"]).filter(items.lengths == 0).sum()):
            self.remarks.append(f"{blank:,} without an item")
        return items, True

    def wanted(self) -> Mask:
        wanted = np.ones(self.size, np.bool_)
        for place, condition in self.columns.filters:
            wanted &= meets(self.cells[place], condition)
        if not wanted.all():
            self.remarks.append(f"{self.size - wanted.sum():,} by the filter")
        if self.layout.unused:
            self.remarks.append(f"the columns {listed([self.header[place] for place in self.layout.unused])}")
        if self.layout.kind == "onehot" and self.cells[0].dtype == pl.String:
            last = self.cells[0].is_not_null().arg_true().tail(1)
            if len(last) and names.folded(self.cells[0][last[0]]) in names.TOTAL:
                wanted[last[0]] = False
                self.remarks.append("the row of totals")
        return wanted

    def purchases(self, among: Mask) -> Mask:
        if self.quantity is None or self.cells[self.quantity].dtype.is_nested():
            return among
        self.used["quantity"] = self.header[self.quantity]
        try:
            return among & is_purchase(self.cells[self.quantity].set(pl.Series(~among), None))
        except CellError as error:
            raise CellError(error.row, f"in column {self.used['quantity']}, {error}") from None

    def with_ids(self, rows: pl.DataFrame) -> pl.DataFrame:
        blank = rows.filter(pl.col("id").is_null())["row"]
        if not len(blank) or self.options.blank_id == "alone":
            return rows
        if self.options.blank_id == "skip":
            self.remarks.append(f"{len(blank):,} without an id")
            return rows.drop_nulls("id")
        if self.options.blank_id == "above":
            # From all rows: the line that carries the id may itself be no purchase.
            heads = self.rows().filter(pl.col("id").is_not_null()).drop("void")
            filled = rows.select("row", "length", "void").join_asof(heads, on="row")
            return filled.select(rows.columns)
        cause = f"it has an item but no {self.used['id']}; give --blank-id above, alone or skip"
        raise CellError(blank[0], cause)

    def with_times(self, rows: pl.DataFrame, timed: bool) -> pl.DataFrame:
        """Unless `timed`, times are read only where they decide which rows make one basket."""
        if self.columns.version is not None:
            numbers = rows["version"].cast(pl.Int64, strict=False)
            rows = rows.with_columns(version=self.parsed(rows, "version") if numbers.has_nulls() else numbers)
        if self.columns.time is None or not len(rows):
            return rows
        receipt = receipt_in(rows)
        clocks = None if self.columns.clock is None else self.cells[self.columns.clock]
        stamps = rows.with_columns(time=as_stamps(self.cells[self.columns.time], clocks).gather(rows["row"]))
        if "id" in receipt and stamps["time"].has_nulls():  # some exports date only a receipt's first line
            known = pl.col("time").fill_null(strategy="forward").fill_null(strategy="backward").over(receipt)
            stamps = stamps.with_columns(time=pl.when(pl.col("id").is_null()).then("time").otherwise(known))
        if not timed:
            if "id" not in receipt or stamps.n_unique([*receipt, "time"]) == stamps.n_unique(receipt):
                return rows
            stamps = stamps.with_columns(pl.col("time").fill_null(strategy="forward").backward_fill())
        places = filter(_is_given, (self.columns.time, self.columns.clock))
        self.used["time"] = " + ".join(self.header[place] for place in places)
        return stamps.with_columns(time=self.parsed(stamps, "time"))

    def parsed(self, rows: pl.DataFrame, role: str) -> Ints:
        """A receipt's lines mostly share their time, so each run of one value is read once."""
        runs = rows[role].rle_id().to_numpy()
        firsts = rows[np.flatnonzero(np.diff(runs.astype(np.int64), prepend=-1))]
        try:
            return parse_column(firsts[role], self.options).take(runs)
        except UnreadableTimeError as error:
            raise CellError(firsts["row"][error.row], f"in column {self.used[role]}, {error}") from None

    def refuse_rival_ids(self, rows: pl.DataFrame) -> None:
        for place in self.columns.rival_ids:
            rival = as_text(self.cells[place]).gather(rows["row"])
            pairs = rows.select("id", rival=rival).drop_nulls().unique()
            if len(pairs) > min(pairs["id"].n_unique(), pairs["rival"].n_unique()):
                choices = f"{self.used['id']} or {self.header[place]}"
                raise InputError(f"either {choices} could name the receipt; choose with --id-field")

    def refuse_voided_lines(self, rows: pl.DataFrame) -> None:
        if self.options.void_field or not rows["void"].any():
            return
        receipt = receipt_in(rows)
        partly = rows.filter(pl.col("void") & (pl.col("length") > 0) & ~pl.col("void").all().over(receipt))
        if len(partly):
            name = self.used["void"]
            raise CellError(
                partly["row"][0],
                f"only a part of this receipt is void; give --filter '!{name}' to drop such lines, "
                f"or --void-field {name} to drop their receipts",
            )


def _is_given(place: int | None) -> TypeGuard[int]:
    return place is not None
