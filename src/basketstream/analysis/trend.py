"""One rule, or one item, through the periods of a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from scipy.special import betaincinv

from basketstream.analysis.explain import holding, rule_sides
from basketstream.analysis.named_study import NamedStudy
from basketstream.columns import listing
from basketstream.columns.items import ItemLists
from basketstream.errors import OptionError
from basketstream.extras import require
from basketstream.options.compare import TrendOptions
from basketstream.sources import Source

if TYPE_CHECKING:
    from basketstream.columns.plots import Plot

_TAIL = 0.025  # on each side of the interval
_STEPS = {"month": "1mo", "week": "1w", "day": "1d", "hour": "1h"}
_LEAST_DAYS = {"month": 730, "week": 56, "day": 4, "hour": 0}  # with sales, for each to be the default


@dataclass(frozen=True, eq=False, repr=False)
class Trend:
    """A row for each period that has baskets. Without an antecedent, confidence is the item's share."""

    antecedent: tuple[str, ...]
    consequent: tuple[str, ...]
    every: str
    _frame: pl.DataFrame

    def __repr__(self) -> str:
        return f"<{self.title}>"

    @property
    def title(self) -> str:
        sides = filter(None, map(" + ".join, (self.antecedent, self.consequent)))
        return f"{' → '.join(sides)}, by the {self.every}"

    def to_polars(self) -> pl.DataFrame:
        return self._frame

    def to_pandas(self) -> Any:
        return listing.as_pandas(self._frame)

    def for_people(self) -> pl.DataFrame:
        start = pl.col("start").dt.to_string("%F %H:%M" if self.every == "hour" else "%F")
        shown = self._frame.with_columns(start).drop("consequent_count")
        if self.antecedent:
            return shown.drop("baskets")
        return shown.select("start", "count", "baskets", pl.col("confidence").alias("share"), "low", "high")

    def _repr_html_(self) -> str:
        return listing.html_table(self.title, self.for_people().to_dicts())

    def plot(self) -> "Plot":
        """As a Matplotlib figure."""
        frame = self._frame
        times = frame["start"].dt.replace_time_zone(None) if self.every == "hour" else frame["start"]
        lines = {"confidence": frame["confidence"]} if self.antecedent else {}
        lines["share of all baskets"] = frame["consequent_count"] / frame["baskets"]
        return listing.new_plot(self.title).shares(times, lines, frame["low"], frame["high"])


def trend(baskets: Source, *items: Any, **options: Any) -> Trend:
    """The rule from the other items to the last one, period by period. Of one item, its share of baskets.

    The options are those of `basketstream trend`, with underscores.
    """
    given = ItemLists.of([items]).to_tuples()[0]
    return trend_of(baskets, given, TrendOptions.checked(**options))


def trend_of(source: Source, items: Sequence[str], options: TrendOptions) -> Trend:
    if options.plot:
        require("plot", "a plot")
    if not items:
        raise OptionError("give an item, or the items of a rule")
    study = NamedStudy.of(source, options.for_study(), timed=True).study
    sides = rule_sides(study, items[:-1], items[-1:])
    if study.times is None:
        raise OptionError("the baskets have no times: give time_field")
    times = pl.Series(study.times).cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(options.time_zone)
    days = times.dt.date().n_unique()
    every: str = options.every or next(name for name, least in _LEAST_DAYS.items() if days >= least)
    x, y = (holding(study.baskets, side) for side in sides)
    start = (times if every == "hour" else times.dt.date()).dt.truncate(_STEPS[every])
    marks = {"count": x & y, "antecedent_count": x, "consequent_count": y, "baskets": np.ones_like(x)}
    counts = pl.DataFrame({"start": start, **marks}).cast({pl.Boolean: pl.Int64}).group_by("start").sum()
    left, right = (tuple(study.labels.get(item, item) for item in side) for side in sides)
    result = Trend(left, right, every, _with_measures(counts.sort("start")))
    if options.plot:
        result.plot().savefig(options.plot)
    return result


def _with_measures(counts: pl.DataFrame) -> pl.DataFrame:
    """The interval is Clopper and Pearson's, which holds for small counts too."""
    hits, misses = counts["count"].to_numpy(), (counts["antecedent_count"] - counts["count"]).to_numpy()
    count, x, y = pl.col("count"), pl.col("antecedent_count"), pl.col("consequent_count")
    return counts.with_columns(
        confidence=count / x,
        low=np.where(hits > 0, betaincinv(hits, misses + 1, _TAIL), 0),
        high=np.where(misses > 0, betaincinv(hits + 1, misses, 1 - _TAIL), 1),
        lift=count * pl.col("baskets") / (x * y),
    ).fill_nan(None)
