"""One item's related items, as a caller gets them."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Self

from basketstream.columns.listing import PLOTTED_ROWS, Listing, caption, fields, html_table, new_plot
from basketstream.columns.related import RelatedItem
from basketstream.spelling import counted

if TYPE_CHECKING:
    import polars as pl

    from basketstream.columns.plots import Plot

_COLUMNS = {"item": str, "score": float, "count": int, "confidence": float, "lift": float, "category": str}


class RelatedItems(list[RelatedItem], Listing):
    """A list, best first, that also shows as a table."""

    def __init__(self, entries: Iterable[RelatedItem], owner: Any) -> None:
        super().__init__(entries)
        self._owner = owner

    def _where(self, is_wanted: Callable[[str], bool]) -> Self:
        return type(self)((entry for entry in self if is_wanted(entry.item)), self._owner)

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame([fields(entry, *_COLUMNS) for entry in self], _COLUMNS)

    def _repr_html_(self) -> str:
        rows = [fields(entry, "item", "score", "count", "confidence", "lift") for entry in self]
        return html_table(self._caption(len(self)), rows)

    def plot(self, k: int = PLOTTED_ROWS) -> "Plot":
        """The best k, as a Matplotlib figure."""
        bars = [
            ([one.item], one.score, f"{counted(one.count, 'basket')}, confidence {one.confidence:.0%}")
            for one in self[:k]
        ]
        return new_plot(self._caption(len(bars))).bars(bars, "score")

    def _caption(self, shown: int) -> str:
        stand_in = next((f", by its category {one.category}" for one in self if one.category), "")
        return caption(shown, len(self), f"Items that go with {self._owner}{stand_in}")
