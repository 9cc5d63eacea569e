"""The exact evidence for changes: when they began, and how sure they are.

A history is a running total: how many baskets before each step hold the subject.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import xlogy

from basketstream.columns.change import PairCounts, one_sided_p, pair_change
from basketstream.columns.items import Floats, Ints, Mask
from basketstream.columns.news import News
from basketstream.news.settings import LEAST_EXCESS, LEAST_RATIO, Rhythm, comparable
from basketstream.news.story import Subject
from basketstream.news.timeline import Timeline

_BEATS = 1.5  # the ratio by which a span beats another
_HOPELESS_P = 0.05  # no look tells such a pair, so it needs no closer test
_STEPS_AT_ONCE = 2**18  # of all histories together, to bound the memory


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


class Candidate(NamedTuple):
    items: Subject
    rising: bool
    since: int = 0  # the earliest step at which the change may have begun
    former: News | None = None  # the last story of these items


def weigh(candidates: Sequence[Candidate], timeline: Timeline, rhythm: Rhythm) -> list[Evidence | None]:
    """Test each candidate from its likeliest start on.

    The change must hold against the rest of the window, by baskets and by lines; against the same hours of
    earlier weeks or days; and against the time before its `former` story, whose end is no news.
    """
    size = max(_STEPS_AT_ONCE // timeline.steps, 1)
    batches = (candidates[first : first + size] for first in range(0, len(candidates), size))
    return [evidence for batch in batches for evidence in _weigh(batch, timeline, rhythm)]


def _weigh(candidates: Sequence[Candidate], timeline: Timeline, rhythm: Rhythm) -> list[Evidence | None]:
    subjects, rising, since, formers = zip(*candidates, strict=True)
    numbers, is_rising, each = timeline.numbers(subjects), np.array(rising), np.arange(len(candidates))
    histories, baskets, lines = timeline.histories(numbers), timeline.baskets, timeline.lines
    spans = _likeliest_spans(histories, baskets, is_rising, np.array(since), rhythm)
    began = timeline.steps - spans
    earlier, earlier_size = histories[each, began], baskets[began]
    count, size = histories[:, -1] - earlier, baskets[-1] - earlier_size
    first, stop = (bound[..., spans - 1] for bound in comparable(rhythm))
    alike = (histories[each, stop] - histories[each, first]).sum(axis=1)
    alike_sizes = (baskets[stop] - baskets[first]).sum(axis=1)
    expected = size * alike[0] / np.maximum(alike_sizes[0], 1)
    is_enough = (earlier_size > 0) & (np.where(is_rising, 1, -1) * (count - expected) >= LEAST_EXCESS / 2)
    holds = (began >= since) & is_enough & _stand_out(histories, baskets, began, is_rising, rhythm)

    p = partial(one_sided_p, is_rising, count)
    usual = np.array([(one.earlier_count, one.earlier_baskets) if one else (0, 0) for one in formers]).T
    p_explained = np.max(
        [
            p(lines[-1] - lines[began], earlier, lines[began], LEAST_RATIO),
            *p(size, alike, alike_sizes, rhythm.least_ratio),
            np.where(usual[1] > 0, p(size, usual[0], usual[1], LEAST_RATIO), 0),
        ],
        axis=0,
    )
    if len(pairs := np.flatnonzero(holds & (numbers[:, 0] != numbers[:, 1]))):
        items, places = np.unique(numbers[pairs].T, return_inverse=True)
        of_items = timeline.histories(items.repeat(2).reshape(-1, 2))
        before = np.array([earlier[pairs], *of_items[places, began[pairs]], earlier_size[pairs]])
        in_all = np.array([histories[pairs, -1], *of_items[places, -1], baskets[-1].repeat(len(pairs))])
        sides = PairCounts(*in_all - before), PairCounts(*before)
        by_items = _p_by_items(numbers[pairs], began[pairs], *sides, timeline)
        p_explained[pairs] = np.maximum(p_explained[pairs], by_items)
    p_value = np.minimum(2 * p(size, earlier, earlier_size, LEAST_RATIO), 1)
    counts = np.transpose([count, size, earlier, earlier_size])
    columns = holds, began, counts, is_rising, expected, p_value, p_explained
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return [Evidence(step, tuple(four), *rest) if is_held else None for is_held, step, four, *rest in rows]


def _p_by_items(
    pairs: Ints, began: Ints, recent: PairCounts, earlier: PairCounts, timeline: Timeline
) -> Floats:
    """The chance of so great a change, if each pair only follows the sales of its items."""
    change, index = pair_change(recent, earlier), timeline.index
    # An item's own change moves its pairs with all good sellers. The screen passes on only the luckiest
    # of those, so the others count as tests too.
    expected = np.array([earlier.x, earlier.y]) * recent.baskets / earlier.baskets
    moved = np.abs(np.array([recent.x, recent.y]) - expected).max(axis=0)
    tests, (overlaps, earlier_overlaps) = np.ones(len(pairs)), np.ones((2, len(pairs)))
    for place in np.flatnonzero(change.p_explained <= _HOPELESS_P):
        tests[place] = max(int(np.count_nonzero(index.counts * moved[place] >= LEAST_EXCESS * len(index))), 1)
        if change.rising[place]:
            overlaps[place] = timeline.overlap(pairs[place], began[place], timeline.steps)
        else:
            earlier_overlaps[place] = timeline.overlap(pairs[place], 0, began[place])
    change = pair_change(recent._replace(overlap=overlaps), earlier._replace(overlap=earlier_overlaps))
    return np.minimum(change.p_explained * tests, 1)


def _likeliest_spans(histories: Ints, baskets: Ints, rising: Mask, since: Ints, rhythm: Rhythm) -> Ints:
    """For how many steps each change has lasted."""
    starts = rhythm.steps - np.arange(1, rhythm.longest + 1)
    first, stop = (bound[0] for bound in comparable(rhythm))
    recent = rising[:, None], histories[:, -1:] - histories[:, starts], baskets[-1] - baskets[starts]
    same_hours = ((total[..., stop] - total[..., first]).sum(axis=-2) for total in (histories, baskets))
    # The rest of the window dates a change best, but would take each morning for a start.
    fit = deviance(*recent, histories[:, starts], baskets[starts])
    fit_to_rhythm = np.where(starts >= since[:, None], deviance(*recent, *same_hours), -np.inf)
    is_likely = fit_to_rhythm >= 3 / 4 * fit_to_rhythm.max(axis=1, keepdims=True)
    spans: Ints = np.where(is_likely, fit, -1).argmax(axis=1) + 1
    return spans


def deviance(rising: Any, count: Ints, size: Ints, other: Ints, other_size: Ints) -> Floats:
    """The log likelihood ratio of two rates against one, where the first lies on the given side."""
    gain: Any = _fit(count, size) + _fit(other, other_size) - _fit(count + other, size + other_size)
    return np.where((count * other_size > other * size) == rising, gain, 0)


def _fit(count: Ints, size: Ints) -> Any:
    return xlogy(count, count / np.maximum(size, 1))


def _stand_out(histories: Ints, baskets: Ints, began: Ints, rising: Mask, rhythm: Rhythm) -> Mask:
    """Whether each span differs from the single stretches of its length before it, not just from their mean.

    Where the week's rhythm is not known, it must beat them all. Otherwise a fall must beat most of those at
    the same hours, or it may be just the end of a promotion.
    """
    shifts = np.arange(0, rhythm.steps, max(round(rhythm.period / 7), 1) if rhythm.is_known else 1)
    starts, stops, each = began[:, None] - shifts, rhythm.steps - shifts, np.arange(len(began))[:, None]
    counts, sizes = histories[:, stops] - histories[each, starts], baskets[stops] - baskets[starts]
    rates = counts / np.maximum(sizes, 1)
    is_earlier = (starts >= 0) & (stops <= began[:, None]) & (2 * sizes >= sizes[:, :1])
    beaten = np.where(rising[:, None], rates[:, :1] > _BEATS * rates, _BEATS * rates[:, :1] < rates)
    needed = is_earlier.sum(axis=1) * (3 / 4 if rhythm.is_known else 1)
    stands_out: Mask = (rising & rhythm.is_known) | ((beaten & is_earlier).sum(axis=1) >= needed)
    return stands_out
