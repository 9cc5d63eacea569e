"""A made-up shop whose habits a test can change, and its news."""

from datetime import UTC, datetime, timedelta

import numpy as np

from basketstream.columns.items import ItemLists, offsets_of
from basketstream.events.batch import Events
from basketstream.options.windows import StreamOptions
from basketstream.pipeline import Pipeline

MONDAY = datetime(2024, 1, 1, tzinfo=UTC)
STAPLES = {f"staple {number}": 0.3 / (1 + number / 4) for number in range(20)}


def day(number):
    return MONDAY + timedelta(days=number)


class Sales:
    """Baskets at even intervals around the clock. `days` is the time of each, since MONDAY."""

    def __init__(self, days, a_day, seed=0):
        self.rng, self.days, self.holds = np.random.default_rng(seed), np.arange(days * a_day) / a_day, {}
        for item, share in STAPLES.items():
            self.sell([item], share)

    def between(self, start, stop=np.inf):
        return (start <= self.days) & (self.days < stop)

    def sell(self, items, share):
        """Put the items, together, into this share of the baskets. It may be a share for each basket."""
        chosen = self.rng.random(len(self.days)) < share
        for item in items:
            self.holds[item] = self.holds.get(item, False) | chosen
        return self

    def events(self):
        matrix = np.column_stack(list(self.holds.values()))
        baskets = ItemLists(
            offsets_of(matrix.sum(axis=1)), matrix.nonzero()[1].astype(np.int32), [*self.holds]
        )
        seconds = MONDAY.timestamp() + (self.days * 86_400).round()
        return Events(baskets, seconds.astype(np.int64) * 10**6)

    def news(self, window="28d", slide="6h", **options):
        options = StreamOptions(window=window, slide=slide, max_length=1, related=0, **options)
        return [news for update in Pipeline(options).replay(self.events()) for news in update.news]


def headlines(news):
    return [" ".join([one.type, *one.items]) for one in news]
