"""Which of the columns with an item's usual name holds the products.

`Item`, `Item No` and `item_id` may just as well number a receipt's lines, and `Items` may count them.
"""

import polars as pl

from basketstream.errors import InputError
from basketstream.sources.cells import as_text

_ROWS = 5_000  # the first so many are judged
_ENOUGH = 10  # receipts of several lines; fewer may look like anything by chance


def choose(cells: dict[int, pl.Series], header: list[str], receipts: pl.DataFrame) -> list[int]:
    """The places that may hold the item, the best first. `cells` come in the order of their names' ranks."""
    places = list(cells)
    if cells[places[0]].dtype.is_nested():
        return places
    places = [place for place in places if not cells[place].dtype.is_nested()]
    if "id" in receipts.columns:
        lines = {place: _lines(receipts, cells[place]) for place in places}
        numbering = [place for place in places if _numbers_lines(lines[place])]
        if numbering == places:
            raise InputError(
                f"column {header[places[0]]} seems to number each receipt's lines; "
                "give --item-field for the column of products"
            )
        places = [place for place in places if place not in numbering]
        places = [place for place in places if _can_pair(lines[place])] or places
    if len(places) == 1:
        return places
    # Items without a code are common, so a full column of names beats a patchy one of codes.
    return sorted(places, key=lambda place: -as_text(cells[place]).count())


def _lines(receipts: pl.DataFrame, column: pl.Series) -> pl.DataFrame:
    """The first lines of the receipts that have several."""
    lines = receipts.head(_ROWS).select(receipt=pl.struct(pl.all()), item=as_text(column.head(_ROWS)))
    return lines.drop_nulls("item").filter(pl.col("receipt").is_duplicated())


def _numbers_lines(lines: pl.DataFrame) -> bool:
    """1, 2, 3 or 10, 20, 30 in nearly every receipt. A line that was taken back leaves a gap."""
    numbers = lines["item"].cast(pl.Float64, strict=False)
    if numbers.has_nulls() or lines["receipt"].n_unique() < _ENOUGH:
        return False
    first = numbers.min()
    place = pl.col("item").rank("ordinal").over("receipt") - 1
    in_step = pl.col("item") == first + place * (first or 1)
    return bool(lines.with_columns(item=numbers).select(in_step.mean()).item() > 0.9)


def _can_pair(lines: pl.DataFrame) -> bool:
    """Products differ within a receipt and come again in others. A count or a line's own id does not."""
    receipts, distinct = lines["receipt"].n_unique(), lines.n_unique()
    return _ENOUGH <= receipts < distinct and lines["item"].n_unique() < distinct
