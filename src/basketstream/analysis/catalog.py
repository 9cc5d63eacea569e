"""A table of products: names to show, and categories to mine."""

from collections.abc import Sequence

import polars as pl

from basketstream.errors import InputError
from basketstream.notes import notes
from basketstream.options.analysis import AnalysisOptions
from basketstream.options.files import FileOptions
from basketstream.sources import names
from basketstream.sources.cells import as_code
from basketstream.sources.names import listed, named
from basketstream.sources.reading import errors_name, open_table
from basketstream.spelling import tidy


def read_catalog(items: Sequence[str], options: AnalysisOptions) -> dict[str, str]:
    """For each item that the catalog knows: its category at `level`, or else a name that is its alone."""
    with errors_name(str(options.catalog)):
        table = open_table(str(options.catalog), FileOptions(encoding=options.encoding))
        header = table.header
        flat = [place for place, type_ in enumerate(table.types) if not type_.is_nested()]
        cells = table.fetch(flat)
        if options.catalog_key:
            key = named(header, options.catalog_key, "catalog_key")
        else:
            key = _best_key(header, cells, items)
        if given := options.level or options.catalog_name:
            shown = named(header, given, "level" if options.level else "catalog_name")
        elif labels := [place for place in names.matching(header, names.LABEL) if place != key]:
            shown = labels[0]
        else:
            notes.warning(
                f"{options.catalog}: no column of names ({listed(header)}), so items stay as they are; "
                "give --catalog-name, or --level to mine categories"
            )
            return {}
        pairs = pl.DataFrame({"item": _tidied(cells[key]), "name": _tidied(cells[shown])})
        pairs = pairs.filter(pl.col("item") != "", pl.col("name") != "").unique(maintain_order=True)
        if options.level:
            _refuse_two_categories(pairs.filter(pl.col("item").is_in(items)), header[shown])
        else:
            pairs = _told_apart(pairs.unique("item", keep="first", maintain_order=True), items)
        found: dict[str, str] = dict(pairs.filter(pl.col("item").is_in(items)).iter_rows())
        if items and not found:
            raise InputError(
                f"column {header[key]} holds none of the items, such as {items[0]!r}; give --catalog-key"
            )
    rest = f"; {len(items) - len(found):,} items have none, and stay as they are" * (len(found) < len(items))
    notes.info(f"{options.catalog}: {header[shown]} by {header[key]}{rest}")
    return found


def _tidied(column: pl.Series) -> pl.Series:
    return pl.Series(tidy(as_code(column).fill_null("").to_list()), dtype=pl.String)


def _best_key(header: list[str], cells: dict[int, pl.Series], items: Sequence[str]) -> int:
    """The column that holds most of the items. On a tie, one with an item's usual name."""
    usual = [place for place in names.matching(header, names.ITEM) if place in cells]

    def matches(place: int) -> int:
        try:
            return int(_tidied(cells[place].unique()).is_in(items).sum())
        except InputError:
            return 0

    return max([*usual, *cells], key=matches)


def _refuse_two_categories(pairs: pl.DataFrame, level: str) -> None:
    if len(twice := pairs.filter(pl.col("item").is_duplicated()).sort("item", maintain_order=True)):
        first, second = twice["name"][:2]
        raise InputError(f"the {level} of {twice['item'][0]!r} is both {first!r} and {second!r}")


def _told_apart(pairs: pl.DataFrame, items: Sequence[str]) -> pl.DataFrame:
    """A name that could mean another item is followed by its code."""
    item, name = pl.col("item"), pl.col("name")
    shared = name.is_duplicated() | (name.is_in(items) & (name != item))
    return pairs.with_columns(name=pl.when(shared).then(pl.format("{} ({})", name, item)).otherwise(name))
