"""Events that are dated too far ahead to be believed."""

import time
from dataclasses import replace

import numpy as np

from basketstream.events.batch import Events
from basketstream.events.reading import Reading, Reason, Refusal

_DETAIL = "dated more than max_skew ahead of its record's time or this machine's clock; see time_zone"


def wall_time() -> int:
    """Microseconds since the epoch."""
    return time.time_ns() // 1000


def up_to_now(events: Events, max_skew: int) -> Events:
    """The events that are dated at most `max_skew` ahead of the wall clock."""
    limit = wall_time() + max_skew
    if events.times is None or events.times.max(initial=limit) == limit:
        return events
    return events.take(np.flatnonzero(events.times <= limit))


def without_future(reading: Reading, max_skew: int) -> Reading:
    """Refuse the records that hold an event too far ahead of their own time or of the wall clock."""
    sent, times, now = reading.record_times, reading.events.times, wall_time()
    if sent is None or times is None:
        return reading
    limits = np.where(sent > 0, np.minimum(sent, now), now) + max_skew
    ahead = times > limits[reading.records]
    if not ahead.any():
        return reading
    refused = [Refusal(record, Reason.FUTURE, _DETAIL) for record in set(reading.records[ahead].tolist())]
    kept = np.flatnonzero(~ahead)
    events, records = reading.events.take(kept), reading.records[kept]
    return replace(reading, events=events, records=records, refused=sorted(reading.refused + refused))
