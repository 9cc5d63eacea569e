"""Files, frames and lists as events."""

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any, TypeAlias

from basketstream.errors import InputError
from basketstream.events.batch import Events
from basketstream.options.catalog import CatalogOptions
from basketstream.options.files import FileOptions
from basketstream.sources.lists import from_lists, refuse_one_hot

# A path, "-" for standard input, a pandas or Polars frame, lists of items, or events as dicts.
Source: TypeAlias = str | PathLike[str] | Iterable[Any] | Any


def read(source: Source, options: FileOptions, segment_by: str | None = None, timed: bool = False) -> Events:
    """A source's events, in the order read. One line on how it was read goes to `basketstream.notes`.

    The till lines of a receipt come as one event. Resends and voids are left for `windows` to resolve.
    Unless `timed`, a table's times are read only if they decide which rows make one basket.
    """
    is_events = isinstance(source, list | tuple) and source and isinstance(source[0], dict)
    if is_events or isinstance(source, str | PathLike) or hasattr(type(source), "columns"):
        from basketstream.sources.reading import read_source  # lists need no Polars

        return read_source(source, options, segment_by, timed)
    if not isinstance(source, Iterable):
        raise InputError(f"baskets must be a path, a frame or lists of items, not {type(source).__name__}")
    baskets = from_lists(source)
    refuse_one_hot(baskets)
    return Events(baskets, empty_counts=True)


def read_categories(options: CatalogOptions, items: Sequence[str] | None = None) -> dict[str, str]:
    """Each product's category in the catalog, if there is one."""
    if not options.catalog:
        return {}
    from basketstream.sources.catalog import CatalogFile

    return CatalogFile(options.catalog, options, items).categories()
