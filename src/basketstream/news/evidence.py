"""The exact evidence for one change: when it began, and how sure it is.

A history is a running total: how many baskets before each step hold the subject.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import xlogy

from basketstream.columns.change import PairCounts, one_sided_p, pair_change
from basketstream.columns.items import Floats, Ints
from basketstream.columns.news import News
from basketstream.news.settings import LEAST_EXCESS, LEAST_RATIO, Rhythm, comparable
from basketstream.news.story import Subject
from basketstream.news.timeline import Timeline

_BEATS = 1.5  # the ratio by which a span beats another


class Evidence(NamedTuple):
    began: int  # a step
    counts: tuple[int, int, int, int]  # those of `News`
    rising: bool
    expected: float
    p_value: float
    p_explained: float

    @property
    def change(self) -> tuple[bool, float, float, float]:
        return self.rising, self.expected, self.p_value, self.p_explained

    @property
    def strength(self) -> float:
        return abs(self.counts[0] - self.expected)


def weigh(
    items: Subject,
    rising: bool,
    timeline: Timeline,
    rhythm: Rhythm,
    since: int = 0,
    former: News | None = None,
) -> Evidence | None:
    """Test a subject from its likeliest start on, which is the step `since` or a later one.

    The change must hold against the rest of the window, by baskets and by lines; against the same hours of
    earlier weeks or days; and against the time before its `former` story, whose end is no news.
    """
    history, baskets, lines = timeline.history(items), timeline.baskets, timeline.lines
    starts = np.arange(timeline.steps - 1, max(timeline.steps - rhythm.longest, since) - 1, -1)
    if not len(starts):
        return None
    first, stop = (bound[..., : len(starts)] for bound in comparable(rhythm))
    alike, alike_baskets = ((total[stop] - total[first]).sum(axis=1) for total in (history, baskets))
    counts, sizes = history[-1] - history[starts], baskets[-1] - baskets[starts]
    # The rest of the window dates a change best, but would take each morning for a start.
    fit, fit_to_rhythm = deviance(
        rising,
        counts,
        sizes,
        np.array([history[starts], alike[0]]),
        np.array([baskets[starts], alike_baskets[0]]),
    )
    best = np.where(fit_to_rhythm >= 3 / 4 * fit_to_rhythm.max(), fit, -1).argmax()

    began, count, size = int(starts[best]), int(counts[best]), int(sizes[best])
    earlier, earlier_size = int(history[began]), int(baskets[began])
    expected = float(size * alike[0, best] / max(alike_baskets[0, best], 1))
    is_enough = earlier_size and (count - expected if rising else expected - count) >= LEAST_EXCESS / 2
    if not is_enough or not _stands_out(history, baskets, began, rising, rhythm):
        return None
    same_hours = zip(alike[:, best], alike_baskets[:, best], strict=True)
    tests = [
        (size, earlier, earlier_size, LEAST_RATIO),
        (lines[-1] - lines[began], earlier, lines[began], LEAST_RATIO),
        *((size, *totals, rhythm.least_ratio) for totals in same_hours),
        *([(size, former.earlier_count, former.earlier_baskets, LEAST_RATIO)] if former else []),
    ]
    p, *others = one_sided_p(rising, count, *np.array(tests).T).tolist()
    if len(items) == 2:
        totals = np.array([history, timeline.history(items[:1]), timeline.history(items[1:]), baskets])
        change = pair_change(PairCounts(*totals[:, -1] - totals[:, began]), PairCounts(*totals[:, began]))
        others.append(float(change.p_explained))
    return Evidence(began, (count, size, earlier, earlier_size), rising, expected, min(2 * p, 1), max(others))


def deviance(rising: bool, count: Ints, size: Ints, other: Ints, other_size: Ints) -> Floats:
    """The log likelihood ratio of two rates against one, where the first lies on the given side."""
    gain: Any = _fit(count, size) + _fit(other, other_size) - _fit(count + other, size + other_size)
    return np.where((count * other_size > other * size) == rising, gain, 0)


def _fit(count: Ints, size: Ints) -> Any:
    return xlogy(count, count / np.maximum(size, 1))


def _stands_out(history: Ints, baskets: Ints, began: int, rising: bool, rhythm: Rhythm) -> bool:
    """Whether the span differs from the single stretches of its length before it, and not just their mean.

    Where the week's rhythm is not known, it must beat them all. Otherwise a fall must beat most of those at
    the same hours, or it may be just the end of a promotion.
    """
    if rhythm.is_known and rising:
        return True
    span = rhythm.steps - began
    starts = np.arange(began, -1, -max(round(rhythm.period / 7), 1) if rhythm.is_known else -1)
    counts, sizes = history[starts + span] - history[starts], baskets[starts + span] - baskets[starts]
    rates = counts / np.maximum(sizes, 1)
    earlier = rates[(starts + span <= began) & (2 * sizes >= sizes[0])]
    beaten = rates[0] > _BEATS * earlier if rising else _BEATS * rates[0] < earlier
    return bool(beaten.sum() >= len(beaten) * (3 / 4 if rhythm.is_known else 1))
