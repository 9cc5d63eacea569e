"""Events that are dated too far ahead to be believed."""

import time
from dataclasses import replace

import numpy as np

from basketstream.columns.items import Ints
from basketstream.events.reading import Reading, Reason, Refusal

DETAIL = "dated more than max_skew ahead of its record's time or this machine's clock; see time_zone"


def latest_times(record_times: Ints, now: int, max_skew: int) -> Ints:
    """For each record, the latest time that its events may have."""
    return np.where(record_times > 0, np.minimum(record_times, now), now) + max_skew


def without_future(reading: Reading, max_skew: int) -> Reading:
    if reading.record_times is None or reading.events.times is None:
        return reading
    limits = latest_times(reading.record_times, time.time_ns() // 1000, max_skew)
    ahead = reading.events.times > limits[reading.records]
    refused = [Refusal(record, Reason.FUTURE, DETAIL) for record in set(reading.records[ahead].tolist())]
    kept = np.flatnonzero(~ahead)
    events, records = reading.events.take(kept), reading.records[kept]
    return replace(reading, events=events, records=records, refused=sorted(reading.refused + refused))
