"""What till lines say of a purchase beyond its item: the item's name, its quantity and its price."""

import re

import numpy as np
import polars as pl

from basketstream.errors import InputError
from basketstream.notes import notes
from basketstream.sources import names
from basketstream.sources.catalog import parse_amount
from basketstream.sources.cells import NO_VALUE, as_text
from basketstream.sources.till import TableReader
from basketstream.spelling import tidy


class Purchases:
    """The lines that a reader has taken for purchases. Further columns are read only when asked for."""

    def __init__(self, reader: TableReader) -> None:
        assert reader.purchased is not None
        self._reader, self._header = reader, reader.header
        self._rows = np.flatnonzero(reader.purchased.lengths)
        self.items = pl.Series(reader.purchased.names, dtype=pl.String).gather(reader.purchased.items)

    def names(self) -> pl.DataFrame:
        """Where the items are codes: each `item`, with the name that most of its lines give as `value`."""
        found = names.matching(self._header, names.ITEM_LABEL)
        if not found or names.folded(self._header[self._reader.item_place]) not in names.CODE:
            return pl.DataFrame(schema={"item": pl.String, "value": pl.String})
        lines = pl.DataFrame({"item": self.items, "value": as_text(self._column(found[0]))}).drop_nulls()
        tally = lines.group_by("item", "value").len().sort("len", "value", descending=[True, False])
        usual = tally.unique("item", keep="first")
        return usual.select("item", value=pl.Series(tidy(usual["value"]), dtype=pl.String))

    def quantities(self) -> pl.Series | float:
        return 1.0 if self._reader.quantity is None else self._numbers(self._reader.quantity).fill_null(1)

    def amounts(self, price_field: str | None) -> pl.Series | None:
        """The money of each line, if the table tells it."""
        prices = [names.named(self._header, price_field, "price_field")] if price_field else []
        totals = [] if prices else names.matching(self._header, names.AMOUNT)
        for place in totals or prices or names.matching(self._header, names.PRICE):
            amounts = self._numbers(place) * (1 if totals else self.quantities())
            if amounts.count():
                notes.info(f"money by {self._header[place]}")
                return amounts
        return None

    def _column(self, place: int) -> pl.Series:
        cells = self._reader.cells
        return (cells if place in cells else self._reader.table.fetch([place]))[place].gather(self._rows)

    def _numbers(self, place: int) -> pl.Series:
        if (column := self._column(place)).dtype.is_numeric():
            return column.cast(pl.Float64).fill_nan(None)
        if column.dtype.is_nested():
            raise InputError(f"column {self._header[place]} holds no plain numbers")
        texts, numbers = as_text(column), {}
        for text in texts.filter(~texts.is_in(NO_VALUE)).unique(maintain_order=True):
            numbers[text] = parse_amount(re.sub(r"(?<=\d) *[^\W\d]+\.?$", "", text))  # without its unit
            if numbers[text] is None:
                row = self._reader.table.first_row + self._rows[(texts == text).arg_true()[0]]
                cause = f"{text[:40]!r} is not a number such as 1234.50"
                raise InputError(f"row {row}: in column {self._header[place]}, {cause}")
        return texts.replace_strict(numbers, default=None, return_dtype=pl.Float64)
