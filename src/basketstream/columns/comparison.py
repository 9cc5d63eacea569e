"""What differs between two sets of baskets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from basketstream.columns import listing
from basketstream.columns.news import Direction
from basketstream.spelling import counted

if TYPE_CHECKING:
    import polars as pl

    from basketstream.columns.plots import Plot

_COLUMNS = (
    {"type": str, "items": list[str], "names": list[str]}
    | dict.fromkeys(["recent_count", "recent_baskets", "earlier_count", "earlier_baskets"], int)
    | dict.fromkeys(["expected", "p_value", "excess", "extra_money"], float)
)


@dataclass(frozen=True, slots=True)
class Difference:
    """As in news, *recent* baskets are those asked about, and they are held against the *earlier* ones."""

    type: Direction
    items: tuple[str, ...]  # one or two, sorted by code point
    names: tuple[str, ...]  # of the same items, to show
    recent_count: int
    recent_baskets: int
    earlier_count: int
    earlier_baskets: int
    expected: float  # what `recent_count` would be with no difference
    p_value: float
    spending: float | None  # what a basket usually spends on these items

    @property
    def excess(self) -> float:
        """Baskets gained, or if negative lost."""
        return self.recent_count - self.expected

    @property
    def extra_money(self) -> float | None:
        return None if self.spending is None else round(self.excess * self.spending, 2)

    def rank(self) -> tuple[float, float, tuple[str, ...]]:
        return -abs(self.extra_money or 0), -abs(self.excess), self.items


@dataclass(frozen=True, repr=False)
class Comparison(listing.Listing):
    """The differences that chance cannot explain, the largest gain or loss first."""

    differences: tuple[Difference, ...]
    recent: str  # each set in words
    recent_baskets: int
    earlier: str
    earlier_baskets: int

    def __len__(self) -> int:
        return len(self.differences)

    def __iter__(self) -> Iterator[Difference]:
        return iter(self.differences)

    def __repr__(self) -> str:
        return f"<{self.summary}>"

    @property
    def items(self) -> Self:
        return replace(self, differences=tuple(one for one in self if len(one.items) == 1))

    @property
    def pairs(self) -> Self:
        return replace(self, differences=tuple(one for one in self if len(one.items) == 2))

    def head(self, rows: int) -> Self:
        return replace(self, differences=self.differences[:rows])

    def _where(self, is_wanted: Callable[[str], bool]) -> Self:
        return replace(self, differences=tuple(d for d in self if any(map(is_wanted, d.items + d.names))))

    @property
    def sides(self) -> str:
        recent, earlier = counted(self.recent_baskets, "basket"), f"{self.earlier_baskets:,}"
        return f"{self.recent} ({recent}) against {self.earlier} ({earlier})"

    @property
    def summary(self) -> str:
        counts = {"item": len(self.items), "pair": len(self.pairs)}
        found = " and ".join(counted(count, kind) for kind, count in counts.items())
        return f"{self.sides}: {found} differ by more than chance explains"

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame({name: [getattr(one, name) for one in self] for name in _COLUMNS}, _COLUMNS)

    def for_people(self) -> list[dict[str, Any]]:
        """Rows with few and plain columns."""
        is_priced = any(one.spending is not None for one in self)
        return [
            {"type": one.type, "baskets": one.recent_count, "expected": listing.spell_number(one.expected)}
            | {"share": f"{one.recent_count / one.recent_baskets:.2%}"}
            | {"against": f"{one.earlier_count / one.earlier_baskets:.2%}"}
            | ({"extra money": _signed(one.extra_money)} if is_priced else {})
            | {"p_value": f"{one.p_value:.0e}", "pair" if one.items[1:] else "item": one.names}
            for one in self
        ]

    def _repr_html_(self) -> str:
        tables = [listing.html_table(self.summary, [])]
        for kind, part in ("Items", self.items), ("Pairs", self.pairs):
            if rows := part.head(listing.SHOWN_ROWS).for_people():
                tables.append(listing.html_table(listing.caption(len(rows), len(part), kind), rows))
        return f"<div>{''.join(tables)}</div>"

    def plot(self, k: int = listing.PLOTTED_ROWS) -> "Plot":
        """The k largest, as a Matplotlib figure."""
        is_priced = any(one.extra_money for one in self)
        bars = [
            (
                listing.joined_lines(one.names),
                (one.extra_money or 0) if is_priced else one.excess,
                f"{counted(one.recent_count, 'basket')}, {listing.spell_number(one.expected)} expected",
            )
            for one in self.head(k)
        ]
        plot = listing.new_plot(listing.caption(len(bars), len(self), self.sides))
        return plot.bars(bars, "extra money" if is_priced else "extra baskets")


def _signed(money: float | None) -> str:
    return "-" if money is None else f"{money:+,.0f}"
