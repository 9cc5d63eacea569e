"""Which spans of the window are tested, when, and against what.

Time is counted in steps: slides, or in a window of very many, groups of them.
"""

from datetime import timedelta
from functools import lru_cache
from math import ceil
from typing import NamedTuple

import numpy as np

from basketstream.columns.items import Ints
from basketstream.options.windows import StreamOptions

LEAST_RATIO = 1.25  # a smaller change is no news, however sure
LEAST_EXCESS = 10  # nor is one of fewer baskets
_MOST_STEPS = 2500
SHORTER = 3  # each span is this many times shorter than the last, and is looked at so often in its length
_LEAST_BASKETS = 400  # in a shorter span
_MOST_PERIODS = 6  # earlier days or weeks to compare with
_HOUR, _DAY, _WEEK = timedelta(hours=1), timedelta(days=1), timedelta(weeks=1)


class Rhythm(NamedTuple):
    """What a window of some length can know of the rhythm of its sales."""

    steps: int  # in the window so far
    longest: int  # span that has an earlier one to compare with
    period: float  # steps in a week or a day; 0 if the window repeats neither
    least_ratio: float  # greater where the rhythm is unknown, in part or in whole
    slack: int = 0  # steps by which the rhythm may have moved, as with summer time
    is_known: bool = False


@lru_cache(maxsize=8)
def comparable(rhythm: Rhythm) -> tuple[Ints, Ints]:
    """Where the earlier stretches start and stop that compare with a window's last 1, 2, ... steps.

    The axes are the shift (on time, early, late), the stretch, and the span. Missing stretches are empty.
    """
    steps, longest = rhythm.steps, rhythm.longest
    spans = np.arange(1, longest + 1)
    before = steps - spans
    if not rhythm.period:
        return np.zeros((1, 1, longest), np.int64), before[None, None]
    periods = np.ceil((spans - 0.5) / rhythm.period) * np.arange(1, _MOST_PERIODS + 1)[:, None]
    starts = before - np.round(periods * rhythm.period).astype(np.int64)
    shifted = np.where(starts < 0, -2 * steps, starts) + rhythm.slack * np.array([0, -1, 1])[:, None, None]
    return shifted.clip(0, before), (shifted + spans).clip(0, before)


class Settings:
    def __init__(self, options: StreamOptions, slides: int) -> None:
        least = -(-slides // _MOST_STEPS)
        self.slides_a_step = next((n for n in range(least, 2 * least) if slides % n == 0), least)
        self.recent = -(-options.recent_slides // self.slides_a_step)
        self.steps, (window, slide) = slides // self.slides_a_step, options.spans
        self._step = slide * self.slides_a_step if isinstance(slide, timedelta) else None
        has_rhythm = isinstance(window, timedelta) and window > _HOUR
        self._ratio_without_period = 8 if has_rhythm else 2
        self.day = ceil(_DAY / self._step) if self._step and self.steps * self._step > _DAY else 0

    def rhythm(self, steps: int) -> Rhythm | None:
        """For a window that has filled this far. None if it is too young for any news."""
        if step := self._step:
            for period, needed, least_ratio in (_WEEK, 8 * _DAY, LEAST_RATIO), (_DAY, 30 * _HOUR, 4):
                if steps * step >= needed:
                    slack = ceil(_HOUR / step) if step % _DAY or (period > step and period % step) else 0
                    length = max(period / step, 1)
                    shifts = (round(length * whole(steps / 2 / length)) for whole in (int, ceil))
                    longest = min(max(min(shift, steps - shift) for shift in shifts), self.recent)
                    return Rhythm(steps, longest, length, least_ratio, slack, is_known=period == _WEEK)
        return Rhythm(steps, self.recent, 0, self._ratio_without_period) if steps >= self.steps else None

    def looks(self, steps: int, baskets: int) -> list[tuple[int, int]]:
        """Each span that is worth a test, the longest first, and every how many slides it gets one."""
        spans = [self.recent]
        while spans[-1] > 1 and (span := round(spans[-1] / SHORTER)) * baskets >= _LEAST_BASKETS * steps:
            spans.append(span)
        return [(span, max(span // SHORTER, 1) * self.slides_a_step) for span in spans]
