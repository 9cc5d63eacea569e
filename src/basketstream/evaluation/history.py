"""A file's baskets on a line, and where its windows and refreshes fall."""

from datetime import timedelta

import numpy as np

from basketstream.columns.items import Ints
from basketstream.evaluation.sales import Sales
from basketstream.notes import notes
from basketstream.options.evaluation import EvaluationOptions
from basketstream.options.windows import micros, spell

_DAY = micros(timedelta(days=1))
_TO_MONDAY = 4 * _DAY  # the epoch was a Thursday


class History:
    """Baskets in order, each at a place: its time, or for a count window its number."""

    def __init__(self, sales: Sales, options: EvaluationOptions) -> None:
        self.spans = window, slide = options.spans_for(len(sales.baskets), timed=sales.times is not None)
        notes.info(f"window {spell(window)}, slide {spell(slide)}")
        self.by_time = isinstance(window, timedelta)
        self.places: Ints = (
            sales.times if self.by_time and sales.times is not None else np.arange(len(sales.baskets))
        )
        self._window, self._slide = (span if isinstance(span, int) else micros(span) for span in self.spans)
        self._offset = micros(options.offset) if self.by_time else 0
        if self.by_time:
            periods = {"rules, nightly": _DAY, "rules, weekly": 7 * _DAY}
        else:
            sizes = sorted([10 * self._slide, self._window])
            periods = {f"rules, every {size:,} baskets": size for size in sizes}
        # A period that the history does not hold twice would leave nothing to try.
        span = int(np.ptp(self.places)) + 1 if len(self.places) else 0
        self.periods = {name: period for name, period in periods.items() if self._slide < period <= span / 2}

    def slide_of(self, places: Ints) -> Ints:
        return places - (places - self._offset) % self._slide

    def refreshed(self, slides: Ints, name: str) -> Ints:
        """The end of the window that a reader holds who loads the rules once in this period."""
        origin = self._offset + _TO_MONDAY * self.by_time
        return self.slide_of(slides - (slides - origin) % self.periods[name])

    def window(self, end: int | Ints) -> tuple[int, int]:
        start, stop = np.searchsorted(self.places, np.array([end - self._window, end])).tolist()
        return start, stop

    def first_tried(self) -> int:
        """The first basket that every recommender meets with a full window."""
        if not len(self.places):
            return 0
        ends = self.slide_of(self.places)
        oldest = np.minimum.reduce([ends, *(self.refreshed(ends, name) for name in self.periods)])
        first = int(np.searchsorted(oldest, self.places[0] + self._window))
        if first <= len(ends) * 3 // 4:
            return first
        notes.warning(
            "the history is short for this window: trying its second half, while the window still fills"
        )
        return max(len(ends) // 2, int(np.searchsorted(oldest, self.places[0], side="right")))
