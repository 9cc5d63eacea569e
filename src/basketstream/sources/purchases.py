"""What till lines say of a purchase beyond its item: the item's name, its quantity and its price."""

import re

import numpy as np
import polars as pl

from basketstream.errors import InputError
from basketstream.notes import notes
from basketstream.sources import names
from basketstream.sources.catalog import parse_amount
from basketstream.sources.cells import NO_VALUE, as_text, without_nulls
from basketstream.sources.till import TableReader
from basketstream.spelling import tidy

_UNIT = re.compile(r"(?<=\d) *[^\W\d]+\.?$")  # as in "2 pcs"


class Purchases:
    """The lines that a reader has taken for purchases. Further columns are read only when asked for."""

    def __init__(self, reader: TableReader) -> None:
        assert reader.purchased is not None
        self._reader, self._header = reader, reader.header
        self._rows = np.flatnonzero(reader.purchased.lengths)
        self.items = pl.Series(reader.purchased.names, dtype=pl.String).gather(reader.purchased.items)

    def names(self) -> pl.DataFrame:
        """Where the items are codes: each `item`, with the name that most of its lines give as `value`."""
        types = self._reader.table.types
        found = [at for at in names.matching(self._header, names.ITEM_LABEL) if not types[at].is_nested()]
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
        for place in prices or totals + names.matching(self._header, names.PRICE):
            amounts = self._numbers(place) * (1 if place in totals else self.quantities())
            if amounts.count():
                notes.info(f"money by {self._header[place]}")
                return amounts
        if price_field:
            raise InputError(f"--price-field: column {price_field} holds no prices")
        return None

    def _column(self, place: int) -> pl.Series:
        cells = self._reader.cells
        return (cells if place in cells else self._reader.table.fetch([place]))[place].gather(self._rows)

    def _numbers(self, place: int) -> pl.Series:
        """Null where a cell holds no number: an item's other lines will do."""
        if (column := self._column(place)).dtype.is_nested():
            raise InputError(f"column {self._header[place]} holds no plain numbers")
        if column.dtype.is_numeric():
            return (numbers := column.cast(pl.Float64)).set(~numbers.is_finite().fill_null(False), None)
        texts = without_nulls(as_text(column), NO_VALUE)
        parsed = {text: parse_amount(_UNIT.sub("", text)) for text in texts.drop_nulls().unique()}
        numbers = texts.replace_strict(parsed, default=None, return_dtype=pl.Float64)
        if len(bad := (numbers.is_null() & texts.is_not_null()).arg_true()):
            row = self._reader.table.first_row + self._rows[bad[0]]
            notes.warning(
                f"row {row}: in column {self._header[place]}, {texts[bad[0]][:40]!r} is not a number such as "
                f"1234.50; money is worked out without such cells ({len(bad):,})"
            )
        return numbers
