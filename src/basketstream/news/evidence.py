"""The exact evidence for one change: when it began, how sure it is, and whether it is over.

A history is a running total: how many baskets before each step hold the subject.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import xlogy

from basketstream.columns.change import PairCounts, one_sided_p, pair_change
from basketstream.columns.items import Floats, Ints
from basketstream.columns.news import News
from basketstream.news.settings import LEAST_EXCESS, LEAST_RATIO, Rhythm, comparable
from basketstream.news.timeline import Timeline

_RECORD = 1.5  # the ratio by which a span beats another
_LEFT = 1 / 3  # a story is over once no more than this is left of its change...
_END_P = 1e-3  # ...and that is this sure
_SOLD_OUT = 1 / 8  # of the usual sales


class Evidence(NamedTuple):
    began: int  # a step
    counts: tuple[int, int, int, int]  # those of `News`
    expected: float
    p_value: float
    p_explained: float


def weigh(
    histories: Sequence[Ints],
    rising: bool,
    timeline: Timeline,
    rhythm: Rhythm,
    longest: int,
    not_before: int,
    former: News | None,
) -> Evidence | None:
    """Test a subject from its likeliest start on. After its own history come those of a pair's items.

    The change must hold against the rest of the window, by baskets and by lines; against the same hours of
    earlier weeks or days; and against the time before its `former` story, whose end is no news.
    """
    history, baskets, lines, steps = histories[0], timeline.baskets, timeline.lines, timeline.steps
    starts = np.arange(steps - 1, max(steps - longest, not_before) - 1, -1)
    if not len(starts):
        return None
    first, stop = (bound[..., : len(starts)] for bound in comparable(rhythm, steps, longest))
    alike, alike_baskets = ((total[stop] - total[first]).sum(axis=1) for total in (history, baskets))
    counts, sizes = history[-1] - history[starts], baskets[-1] - baskets[starts]
    against_rest = _deviance(rising, counts, sizes, history[starts], baskets[starts])
    best = np.minimum(against_rest, _deviance(rising, counts, sizes, alike[0], alike_baskets[0])).argmax()

    began, count, size = int(starts[best]), int(counts[best]), int(sizes[best])
    earlier, earlier_size = int(history[began]), int(baskets[began])
    expected = size * alike[0, best] / max(alike_baskets[0, best], 1)
    if not earlier_size or (count - expected if rising else expected - count) < LEAST_EXCESS:
        return None
    if not _stands_out(history, baskets, began, rising, rhythm):
        return None
    tests = [
        (size, earlier, earlier_size, LEAST_RATIO),
        (lines[-1] - lines[began], earlier, lines[began], LEAST_RATIO),
        *(
            (size, *one, rhythm.least_ratio)
            for one in zip(alike[:, best], alike_baskets[:, best], strict=True)
        ),
        *([(size, former.earlier_count, former.earlier_baskets, LEAST_RATIO)] if former else []),
    ]
    p, *others = one_sided_p(rising, count, *np.array(tests).T).tolist()
    if len(histories) > 1:
        before = np.array([total[began] for total in (*histories, baskets)])
        after = np.array([total[-1] for total in (*histories, baskets)]) - before
        others.append(float(pair_change(PairCounts(*after), PairCounts(*before)).p_explained))
    return Evidence(began, (count, size, earlier, earlier_size), expected, min(2 * p, 1), max(others))


def find_end(story: News, history: Ints, baskets: Ints, began: int, day: int, last: int = 0) -> int | None:
    """The step from which sales have been back to about the usual, if they have.

    That must be sure, and have held for a `day`, since a slack hour proves nothing; but any sales end a lack
    of stock. For a story that is leaving the window, it is enough that they were back in the `last` steps.
    """
    steps, rising = len(history) - 1, story.direction == "rising"
    if not len(ends := np.arange(began + 1, steps)):
        return None
    during = history[ends] - history[began], baskets[ends] - baskets[began]
    after = history[-1] - history[ends], baskets[-1] - baskets[ends]
    excess = (during[0] - during[1] * story.earlier_count / story.earlier_baskets) * (1 if rising else -1)
    holds_what_was_told = excess >= 3 / 4 * min(abs(story.excess), excess.max())
    best = np.where(holds_what_was_told, _deviance(rising, *during, *after), -1).argmax()

    def is_back_from(place: Any) -> bool:
        count, size, later, later_size = (int(column[place]) for column in (*during, *after))
        return size > 0 and later_size > 0 and is_back(story, later / later_size, count / size)

    whole_day = steps - ends[best] >= day and 2 * after[1][best] * steps >= day * baskets[-1]
    is_over = (
        is_back_from(best)
        and (whole_day or is_sold_out(story))
        and one_sided_p(rising, *(column[best] for column in (*during, *after))) <= _END_P
    )
    return int(ends[best]) if is_over or (0 < last <= len(ends) and is_back_from(-last)) else None


def is_back(story: News, rate: float, rate_in_story: float) -> bool:
    usual = story.earlier_count / story.earlier_baskets
    limit = usual + _LEFT * (rate_in_story - usual)
    return rate <= limit if story.direction == "rising" else rate >= limit


def is_sold_out(story: News) -> bool:
    return story.recent_count < _SOLD_OUT * story.expected


def _stands_out(history: Ints, baskets: Ints, began: int, rising: bool, rhythm: Rhythm) -> bool:
    """Whether the span differs from the single stretches of its length before it, and not just their mean.

    Where the week's rhythm is not known, it must beat them all. Otherwise a fall must beat most of those at
    the same hours, or it may be just the end of a promotion.
    """
    if rhythm.is_known and rising:
        return True
    span = len(history) - 1 - began
    every = max(round(rhythm.period / 7), 1) if rhythm.is_known else 1
    starts = np.arange(began, -1, -every)
    counts, sizes = history[starts + span] - history[starts], baskets[starts + span] - baskets[starts]
    rates = counts / np.maximum(sizes, 1)
    earlier = rates[(starts + span <= began) & (2 * sizes >= sizes[0])]
    beaten = rates[0] > _RECORD * earlier if rising else _RECORD * rates[0] < earlier
    return bool(beaten.sum() >= len(beaten) * (3 / 4 if rhythm.is_known else 1))


def _deviance(rising: bool, count: Ints, size: Ints, other: Ints, other_size: Ints) -> Floats:
    """The log likelihood ratio of two rates against one, where the first lies on the given side."""
    gain: Any = _fit(count, size) + _fit(other, other_size) - _fit(count + other, size + other_size)
    return np.where((count * other_size > other * size) == rising, gain, 0)


def _fit(count: Ints, size: Ints) -> Any:
    return xlogy(count, count / np.maximum(size, 1))
