"""What results offer in a notebook: a table, a filter by item, and frames."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from html import escape
from math import isfinite
from typing import TYPE_CHECKING, Any, Self

from basketstream.columns.items import ItemLists
from basketstream.extras import require
from basketstream.spelling import tidy

if TYPE_CHECKING:
    import polars as pl

    from basketstream.columns.plots import Plot

SHOWN_ROWS = 25
PLOTTED_ROWS = 15


class Listing(Sized, ABC):
    """Rows that are each about some items."""

    @abstractmethod
    def to_polars(self) -> "pl.DataFrame": ...

    @abstractmethod
    def _where(self, is_wanted: Callable[[str], bool]) -> Self:
        """The rows that hold a wanted item."""

    def to_pandas(self) -> Any:
        return as_pandas(self.to_polars())

    def with_item(self, item: Any) -> Self:
        """The rows that hold exactly this item."""
        names = ItemLists.of([[item]]).names
        return self._where({*names, *tidy(names)}.__contains__)

    def search(self, words: str) -> Self:
        """The rows with an item whose name holds all these words, in any order and case."""
        parts = tidy([str(words)])[0].casefold().split()
        return self._where(lambda name: all(part in name.casefold() for part in parts))


def as_pandas(frame: "pl.DataFrame") -> Any:
    """With each list as a tuple, which pandas can compare and group by. It needs no pyarrow."""
    require("pandas", "to_pandas")
    import pandas as pd

    return pd.DataFrame(
        {c.name: list(map(tuple, c.to_list())) if c.dtype.is_nested() else c.to_numpy() for c in frame}
    )


def fields(row: Any, *names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}


def caption(shown: int, total: int, what: str) -> str:
    return f"{what}: the first {shown:,} of {total:,}" if shown < total else f"{what}: {total:,}"


def html_table(title: str, rows: Sequence[Mapping[str, Any]]) -> str:
    """A list of items has one on each line, since a name may hold any separator."""

    def side(value: Any) -> str:
        return f'style="text-align:{"left" if isinstance(value, str | list | tuple) else "right"}"'

    head = "".join(
        f"<th {side(value)}>{escape(name)}</th>" for row in rows[:1] for name, value in row.items()
    )
    lines = ("".join(f"<td {side(value)}>{_html(value)}</td>" for value in row.values()) for row in rows)
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    # Without these classes, Jupyter would typeset whatever stands between two dollar signs.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(title)}</p>'
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _html(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "<br>".join(map(_html, value))
    return f"<bdi>{escape(value)}</bdi>" if isinstance(value, str) else spell_number(value)


def spell_number(value: float | None) -> str:
    if value is None or not isfinite(value):
        return "-"
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 100 else f"{value:.3g}"


def new_plot(title: str) -> "Plot":
    require("plot", "a plot")
    from basketstream.columns.plots import Plot

    return Plot(title)


def rule_lines(antecedent: Iterable[str], consequent: Iterable[str], negative: bool = False) -> list[str]:
    """A rule as a plot's label, with one item a line."""
    return [*joined_lines(antecedent), *joined_lines(consequent, "→ not " if negative else "→ ")]


def joined_lines(items: Iterable[str], start: str = "") -> list[str]:
    return [f"{'+ ' if place else start}{item}" for place, item in enumerate(items)]
