"""What a catalog turns a file's items into: names to show, or categories to mine."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from basketstream.errors import InputError
from basketstream.notes import notes
from basketstream.options.catalog import CatalogOptions
from basketstream.sources import names
from basketstream.sources.catalog import CatalogFile
from basketstream.sources.names import listed


def read_catalog(path: Path, items: Sequence[str], options: CatalogOptions) -> dict[str, str]:
    """For each item that the catalog knows: its category at `level`, or else a name that is its alone."""
    catalog = CatalogFile(path, options, items)
    header = catalog.header
    if (shown := catalog.column("level" if options.level else "catalog_name", names.LABEL)) is None:
        notes.warning(
            f"{path}: no column of names ({listed(header)}), so items stay as they are; "
            "give --catalog-name, or --level to mine categories"
        )
        return {}
    if options.level:
        found = catalog.categories()
    else:
        pairs = catalog.pairs(shown).unique("item", keep="first", maintain_order=True)
        found = dict(catalog.wanted(told_apart(pairs, items)).iter_rows())
    if items and not found:
        raise InputError(
            f"{path}: column {header[catalog.key]} holds none of the items, such as {items[0]!r}; "
            "give --catalog-key"
        )
    rest = f"; {len(items) - len(found):,} items have none, and stay as they are" * (len(found) < len(items))
    notes.info(f"{path}: {header[shown]} by {header[catalog.key]}{rest}")
    return found


def told_apart(pairs: pl.DataFrame, items: Sequence[str]) -> pl.DataFrame:
    """A name that could mean another item is followed by its code."""
    item, name = pl.col("item"), pl.col("value")
    shared = name.is_duplicated() | (name.is_in(items) & (name != item))
    return pairs.with_columns(value=pl.when(shared).then(pl.format("{} ({})", name, item)).otherwise(name))
