"""A whole file at once: the order in which to replay it, and its fullest window."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from basketstream.columns.items import ItemLists
from basketstream.events.batch import Events
from basketstream.options.windows import StreamOptions, micros
from basketstream.windows.receipts import standing_baskets

_AT_ONCE = 100_000  # events


def batches(events: Events, by_time: bool) -> Iterator[tuple[Events, int | None]]:
    """The events a batch at a time, each batch with a time that no later event comes before."""
    times = events.times if by_time else None
    order = np.arange(len(events)) if times is None else np.argsort(times, kind="stable")
    for start in range(0, len(events), _AT_ONCE):
        rows = order[start : start + _AT_ONCE]
        yield events.take(rows), None if times is None else int(times[rows[-1]])


def fullest_window(events: Events, options: StreamOptions) -> ItemLists:
    """The baskets that stand in the window with the most of them. Of count windows, the last."""
    events = standing_baskets(events, options)
    window, slide = options.spans
    if not isinstance(window, timedelta):
        return events.baskets.slice(max(len(events) - window, 0), len(events))
    if events.times is None or not len(events):
        return events.baskets
    assert isinstance(slide, timedelta)
    order = np.argsort(events.times)
    slides = (events.times[order] - micros(options.offset)) // micros(slide)
    starts = np.searchsorted(slides, slides - window // slide, side="right")
    last = int(np.argmax(np.arange(len(slides)) - starts))
    return events.baskets.take(order[starts[last] : last + 1])
