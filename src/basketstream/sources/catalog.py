"""A table of products, and what it says of each."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import polars as pl

from basketstream.errors import InputError
from basketstream.options.catalog import CatalogOptions
from basketstream.options.files import FileOptions
from basketstream.sources import names
from basketstream.sources.cells import NO_VALUE, as_code
from basketstream.sources.names import named
from basketstream.sources.reading import errors_name, open_table
from basketstream.spelling import tidy

_STOCK_WORDS = dict.fromkeys("yes y true t instock available preorder backorder".split(), True)  # noqa: SIM905
_STOCK_WORDS |= dict.fromkeys("no n false f outofstock soldout unavailable discontinued".split(), False)  # noqa: SIM905


class CatalogFile:
    """`items`, if some are known already, tell which column is the key, and limit what is read to them."""

    def __init__(self, path: Path, options: CatalogOptions, items: Sequence[str] | None = None) -> None:
        self.path, self._options, self._items = str(path), options, items
        with errors_name(self.path):
            table = open_table(self.path, FileOptions(encoding=getattr(options, "encoding", "utf-8")))
            self.header = table.header
            self._cells = table.fetch([at for at, type_ in enumerate(table.types) if not type_.is_nested()])
            if options.catalog_key:
                self.key = named(self.header, options.catalog_key, "catalog_key")
            else:
                usual = [place for place in names.matching(self.header, names.ITEM) if place in self._cells]
                self.key = max([*usual, *self._cells], key=self._items_in)

    def column(self, option: str, usual: dict[str, int]) -> int | None:
        """The column that this option names, or else the likeliest that has a usual name."""
        if given := getattr(self._options, option):
            with errors_name(self.path):
                return named(self.header, given, option)
        return next((place for place in names.matching(self.header, usual) if place != self.key), None)

    def pairs(self, column: int) -> pl.DataFrame:
        """Each distinct `item` and `value` of a column, without blanks. The commonest come first."""
        with errors_name(self.path):
            pairs = pl.DataFrame({"item": self._tidied(self.key), "value": self._tidied(column)})
        # A till export may serve as the catalog, and its odd line has a remark in place of the name.
        filled = pairs.filter(pl.col("item") != "", pl.col("value") != "")
        tally = filled.group_by("item", "value", maintain_order=True).len()
        return tally.sort("len", descending=True, maintain_order=True).drop("len")

    def _one_each(self, column: int) -> dict[str, str]:
        """Each product's one value of a column. Two are refused."""
        pairs = self.wanted(self.pairs(column))
        if len(twice := pairs.filter(pl.col("item").is_duplicated()).sort("item", maintain_order=True)):
            item, (first, second) = twice["item"][0], twice["value"][:2]
            raise InputError(
                f"{self.path}: the {self.header[column]} of {item!r} is both {first!r} and {second!r}"
            )
        return dict(pairs.iter_rows())

    def categories(self) -> dict[str, str]:
        """Each product's category: at `level`, or else its commonest in the catalog, if it has any."""
        if self._options.level and (column := self.column("level", {})) is not None:
            return self._one_each(column)
        if (column := self.column("catalog_category", names.CATEGORY)) is None:
            return {}
        return dict(self.wanted(self.pairs(column)).unique("item", keep="first").iter_rows())

    def values(self, column: int | None) -> dict[str, str]:
        """Each product's commonest value of a column, if there is such a column."""
        return {} if column is None else dict(self.pairs(column).reverse().iter_rows())

    def amounts(self, column: int | None) -> dict[str, float]:
        """Numbers as 1234.5, 1,234.50 or 1.234,50, perhaps with a currency's sign."""
        return self._converted(column, parse_amount, "a number such as 1234.50")

    def unavailable(self, column: int | None) -> frozenset[str]:
        """A blank counts as in stock."""
        found = self._converted(column, _is_in_stock, "yes, no or a quantity")
        return frozenset(item for item, in_stock in found.items() if not in_stock)

    def _converted(
        self, column: int | None, convert: Callable[[str], float | None], kind: str
    ) -> dict[str, float]:
        """A product with several rows gets the greatest of their values."""
        found: dict[str, float] = {}
        convert = cache(convert)
        for item, text in () if column is None else self.pairs(column).iter_rows():
            if text not in NO_VALUE:
                if (value := convert(text)) is None:
                    name = self.header[column or 0]
                    raise InputError(f"{self.path}: the {name} of {item!r} is {text[:40]!r}, and not {kind}")
                found[item] = max(value, found.get(item, value))
        return found

    def wanted(self, pairs: pl.DataFrame) -> pl.DataFrame:
        return pairs if self._items is None else pairs.filter(pl.col("item").is_in(self._items))

    def _tidied(self, column: int) -> pl.Series:
        return pl.Series(tidy(as_code(self._cells[column]).fill_null("").to_list()), dtype=pl.String)

    def _items_in(self, column: int) -> int:
        try:
            return int(self._tidied(column).unique().is_in(self._items).sum()) if self._items else 0
        except InputError:
            return 0


def parse_amount(text: str) -> float | None:
    """A lone comma before three digits may mean thousands or a fraction, so it is refused."""
    bare = re.sub(r"[\s'$€£¥%]|\b[A-Z]{3}\b", "", unicodedata.normalize("NFKC", text))
    if re.fullmatch(r"-?(\d{1,3}(,\d{3})+\.\d+|\d{0,15}\.?\d{1,20}([eE]-\d+|[eE]\+?\d\d?)?)", bare):
        return float(bare.replace(",", ""))
    if re.fullmatch(r"-?(\d{1,3}(\.\d{3})+|\d+),\d\d?", bare):
        return float(bare.replace(".", "").replace(",", "."))
    return None


def _is_in_stock(text: str) -> bool | None:
    quantity = parse_amount(text.replace(",", ""))  # only its sign matters
    return _STOCK_WORDS.get(names.folded(text)) if quantity is None else quantity > 0
