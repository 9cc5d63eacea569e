"""Files, frames and lists as events."""

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

from basketstream.errors import InputError
from basketstream.events.batch import Events
from basketstream.options.catalog import CatalogOptions
from basketstream.options.files import FileOptions
from basketstream.sources.lists import from_lists, refuse_one_hot

if TYPE_CHECKING:
    from basketstream.sources.till import TableReader

# A path, "-" for standard input, a pandas or Polars frame, lists of items, or events as dicts.
Source: TypeAlias = str | PathLike[str] | Iterable[Any] | Any


def read(
    source: Source,
    options: FileOptions,
    segment_by: str | None = None,
    timed: bool = False,
    on_lines: "Callable[[TableReader], None] | None" = None,
) -> Events:
    """A source's events, in the order read. One line on how it was read goes to `basketstream.notes`.

    The till lines of a receipt come as one event. Resends and voids are left for `windows` to resolve.
    Unless `timed`, a table's times are read only if they decide which rows make one basket.
    If the source is till lines, `on_lines` is given their reader, which knows their other columns.
    """
    is_events = isinstance(source, list | tuple) and source and isinstance(source[0], dict)
    if is_events or isinstance(source, str | PathLike) or hasattr(type(source), "columns"):
        from basketstream.sources.reading import read_source  # lists need no Polars

        return read_source(source, options, segment_by, timed, on_lines=on_lines)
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
