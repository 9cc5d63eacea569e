"""Which window, and which threshold if any, gives the best suggestions."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from datetime import timedelta
from itertools import pairwise
from math import gcd
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from basketstream.analysis import tune as thresholds
from basketstream.errors import InputError
from basketstream.evaluation.sales import Sales
from basketstream.evaluation.scores import Score
from basketstream.evaluation.trial import Trial
from basketstream.options.evaluation import TuningOptions
from basketstream.options.mining import MiningOptions
from basketstream.options.windows import micros, spell

FEWEST_CARTS = 200  # with fewer, hit rates tell nothing apart
NEAR_THE_BEST = 0.99
_CARTS, _MOMENTS, _MOST_BASKETS = 8_000, 4, 2_000_000  # a longer file has fewer moments
_DAYS = (1, 7, 28, 91, 182, 364)

Span: TypeAlias = timedelta | int
Row: TypeAlias = dict[str, Any]


class Tuning(NamedTuple):
    rows: list[Row]  # one is `recommended`, unless there are none
    advice: str | None


def tuning(sales: Sales, options: TuningOptions, tell: Callable[[str], None]) -> Tuning:
    """Windows are tried without thresholds, and then thresholds on the best window."""
    holdout, mining = _Holdout(sales, options), sales.options
    scored: list[tuple[Row, Score | None]] = []
    window = options.window
    if holdout.is_enough:
        unbound = mining.model_copy(update={"min_count": None, "min_support": None})
        windows = [window] if window else list(holdout.windows())
        for span in windows:
            tell(f"Trying a window of {spell(span)}")
            scored.append((_row(span), holdout.score(span, unbound)))
        rates = [score.hit_rate.value for _, score in scored if score]
        chosen = next(place for place, rate in enumerate(rates) if rate >= NEAR_THE_BEST * max(rates))
        window, best = windows[chosen], scored[chosen]

    baskets = sales.baskets.slice(holdout.start(window, len(sales.baskets)), len(sales.baskets))
    outcomes = []
    for outcome in thresholds.over_counts(baskets, mining) if len(baskets) else ():
        outcomes.append(outcome)
        tell(f"Trying counts below {outcome.min_count:,}, which gives {outcome.rules:,} rules")
    by_coverage = thresholds.recommended(outcomes, mining)
    if by_coverage:
        outcomes += thresholds.over_confidences(baskets, mining, by_coverage.min_count)
    elif not holdout.is_enough:
        return Tuning([], None)
    for outcome in outcomes:
        limits = {
            "min_count": outcome.min_count,
            "min_support": None,
            "min_confidence": outcome.min_confidence,
        }
        tell(f"Scoring count {outcome.min_count:,} and confidence {outcome.min_confidence:g}")
        score = holdout.score(window, mining.model_copy(update=limits)) if holdout.is_enough else None
        scored.append((_row(window) | asdict(outcome), score))
        if score and best[1]:
            best = scored[-1] if score.gain_over(best[1]).low > 0 else best
        elif outcome is by_coverage:
            best = scored[-1]
    rows = [
        row | {"hit_rate": score.hit_rate.value if score else None, "recommended": row is best[0]}
        for row, score in scored
    ]
    return Tuning(
        rows, _advice(next(row for row in rows if row["recommended"]), window, len(baskets), options.k)
    )


def _row(window: Span | None) -> Row:
    return {"window": spell(window) if window else None} | dict.fromkeys(
        thresholds.Outcome.__dataclass_fields__
    )


def _slide_for(window: Span) -> Span:
    """Without a slide, the window would move only once in its own length."""
    if isinstance(window, int):
        return window // gcd(window, 100)
    return window / 10 if window % (hour := timedelta(hours=1)) else hour


def _advice(row: Row, window: Span | None, baskets: int, k: int) -> str:
    flags = [f"--window {spell(window)} --slide {spell(_slide_for(window))}"] if window else []
    if row["min_count"]:
        flags.append(f"--min-count {row['min_count']} --min-confidence {row['min_confidence']:g}")
    else:
        flags.append("and no threshold")
    if row["hit_rate"] is None:
        why = f"{row['rules']:,} rules, with something to add to {row['coverage']:.0%} of baskets"
    else:
        why = f"hit rate at {k}: {row['hit_rate']:.1%}"
    return f"recommended for {baskets:,} baskets: {' '.join(flags)} ({why})"


class _Holdout:
    """A few moments in the last fifth of the history, each with the baskets that came next."""

    def __init__(self, sales: Sales, options: TuningOptions) -> None:
        self._sales, self._k, size = sales, options.k, len(sales.baskets)
        moments = min(_MOMENTS, max(_MOST_BASKETS // max(size, 1), 1))
        cuts = np.linspace(size * 4 // 5, size, moments + 1).astype(int).tolist()
        self._futures = [range(cut, min(stop, cut + _CARTS // moments)) for cut, stop in pairwise(cuts)]
        carts = sum(
            np.count_nonzero(sales.baskets.lengths[one.start : one.stop] > 1) for one in self._futures
        )
        self.is_enough = bool(carts >= FEWEST_CARTS and sales.options.related)

    def windows(self) -> Iterator[Span]:
        """From short to long, up to the first that holds all that is known."""
        last, times = self._futures[-1].start, self._sales.times
        counts = (step * 10**power for power in range(3, 10) for step in (1, 3))
        for span in counts if times is None else map(timedelta, _DAYS):
            yield span
            if self.start(span, last) == 0:
                return

    def start(self, window: Span | None, stop: int) -> int:
        """The first basket of the window whose last is before `stop`."""
        times = self._sales.times
        if window is None or not stop:
            return 0
        if isinstance(window, int):
            return max(stop - window, 0)
        if times is None:
            raise InputError("the baskets have no times: give time_field, or window as a number of baskets")
        return int(times.searchsorted(times[stop - 1] - micros(window), "right"))

    def score(self, window: Span | None, options: MiningOptions) -> Score:
        """Every call hides the same items."""
        sales, score, draw = self._sales, Score(), np.random.default_rng(0)
        for future in self._futures:
            past = np.arange(self.start(window, future.start), future.start)
            baskets = sales.baskets.take(past), sales.baskets.slice(future.start, future.stop)
            trial = Trial.of(*baskets, self._k, draw, options.never_recommend)
            segments = sales.segments_of(future.start + trial.rows)
            score.add(trial, trial.by_lists(sales.models(past, options, segments), segments))
        return score
