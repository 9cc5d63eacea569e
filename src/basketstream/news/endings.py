"""Whether a story is over, and since when. A history is as in evidence.py."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from basketstream.columns.change import one_sided_p
from basketstream.columns.items import Ints
from basketstream.columns.news import News
from basketstream.news.evidence import deviance
from basketstream.news.screening import surprise
from basketstream.news.settings import Settings
from basketstream.news.timeline import Timeline

_LEFT = 1 / 3  # a story is over once no more than this is left of its change...
_MAX_P, _MAX_P_LATER = 1e-5, 1e-3  # ...and that is this sure, at first and after a whole `recent`
_HINT, _HINT_LATER = 4, 2.5  # a little less than that, in standard deviations, is worth a test
_SOLD_OUT = 1 / 8  # of the usual sales


def seem_over(stories: Sequence[News], spans: list[int], timeline: Timeline, settings: Settings) -> set[int]:
    """A screen: the places of those whose sales were about the usual in one of the spans."""
    subjects, over = timeline.numbers([story.items for story in stories]), set()
    for span in {*spans, max(spans[-1], settings.day)} if stories else ():
        start, least = max(timeline.steps - span, 0), _HINT_LATER if span == settings.recent else _HINT
        size = int(timeline.baskets[-1] - timeline.baskets[start])
        for place, count in enumerate(timeline.counts_since(subjects, start).tolist()):
            story = stories[place]
            counts = story.recent_count, story.recent_baskets, count, size
            may_end = span >= settings.day or _is_sold_out(story)
            if may_end and _is_back(story, *counts) and abs(surprise(*counts, 1)) >= least:
                over.add(place)
    return over


def find_end(
    story: News, history: Ints, baskets: Ints, began: int, settings: Settings, is_leaving: bool
) -> int | None:
    """The step from which sales have been back to about the usual, if they have.

    That must be sure, and have held for a day, since a slack hour proves nothing; but any sales end a lack
    of stock. For a story that is leaving the window, it is enough that they were back in the last `recent`.
    """
    steps, rising = len(history) - 1, story.direction == "rising"
    day, recent = settings.day, settings.recent
    if not len(ends := np.arange(began + 1, steps)):
        return None
    counts, sizes = history[ends] - history[began], baskets[ends] - baskets[began]
    splits = np.array([counts, sizes, history[-1] - history[ends], baskets[-1] - baskets[ends]])
    excess = (counts - sizes * story.earlier_count / story.earlier_baskets) * (1 if rising else -1)
    holds_what_was_told = excess >= 3 / 4 * min(abs(story.excess), excess.max())
    best = np.where(holds_what_was_told, deviance(rising, *splits), -1).argmax()
    whole_day = steps - ends[best] >= day and 2 * splits[-1, best] * steps >= day * baskets[-1]
    is_over = (
        (whole_day or _is_sold_out(story))
        and _is_back(story, *splits[:, best])
        and one_sided_p(rising, *splits[:, best]) <= (_MAX_P if steps - ends[best] < recent else _MAX_P_LATER)
    )
    has_faded = is_leaving and recent <= len(ends) and _is_back(story, *splits[:, -recent])
    return int(ends[best]) if is_over or has_faded else None


def _is_back(story: News, count: Any, baskets: Any, later_count: Any, later_baskets: Any) -> bool:
    if not baskets or not later_baskets:
        return False
    usual, later = story.earlier_count / story.earlier_baskets, later_count / later_baskets
    limit = usual + _LEFT * (count / baskets - usual)
    return bool(later <= limit if story.direction == "rising" else later >= limit)


def _is_sold_out(story: News) -> bool:
    return story.recent_count < _SOLD_OUT * story.expected
