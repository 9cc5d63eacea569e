"""Event time over several partitions: how far the events can be taken to be complete.

Each partition is complete up to the latest of three times, and the watermark is the least of these over
the partitions.

1. Its own watermark, which follows from its records alone. So a backlog always gives the same windows.
2. Its newest event, but no later than the wall time up to which all its records have been read.
3. The newest event that any partition had `idle` ago, while this one is read to its end and is not
   catching up. So a partition that is silent, slow or stuck delays a slide by `idle`, and no more.

All times are microseconds since the epoch. The wall time is handed in.
"""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from basketstream.columns.items import Ints
from basketstream.options.windows import StreamOptions, micros

NEVER = -(2**62)  # before every event, with room for arithmetic
_AFTER_ALL_PARTITIONS = 2**31


class Watermark(NamedTuple):
    """No record is still to come that goes before this place, in the order of time and then partition."""

    time: int
    partition: int


class Newest(NamedTuple):
    """The latest event so far, dated no later than its record or its arrival."""

    time: int = NEVER
    arrived: int = 0  # the wall time by which it was in Kafka


@dataclass(slots=True)
class _Partition:
    offset: int  # of the next record to be stamped
    watermark: int
    newest: Newest
    awaited: bool
    unread_ends: deque[tuple[int, int]] = field(default_factory=deque)  # (wall time, end offset then)
    read_until: int = NEVER  # the wall time up to which all its records have been stamped
    idle_until: int = NEVER  # the event time up to which it has been waited for in vain
    least_lag: int | None = None  # behind the wall clock, since it last fell behind
    gained_at: int = NEVER  # when that lag last fell
    ended: bool = False


class Clock:
    def __init__(self, options: StreamOptions) -> None:
        self.grace = micros(options.grace)
        self.newest = Newest()  # of all partitions
        self._idle, self._max_skew = micros(options.idle), micros(options.max_skew)
        self._by_time = options.by_time
        self._partitions: dict[int, _Partition] = {}
        self._recent: list[tuple[int, int]] = []  # a heap of (arrival, event time), of the last `idle`
        self._overdue = NEVER  # the newest event that arrived before those
        self._now = self._reachable_since = NEVER  # wall times, as of the last end offsets

    def watch(self, partition: int, offset: int, watermark: int, newest: Newest, *, awaited: bool) -> None:
        """Follow one more partition. One that is not awaited holds the others back only with a backlog."""
        self._partitions[partition] = _Partition(offset, watermark, newest, awaited)
        self._note_newest(newest)

    def end(self, partition: int) -> None:
        """The partition will bring nothing more."""
        self._partitions[partition].ended = True

    def newest_in(self, partition: int) -> Newest:
        return self._partitions[partition].newest

    def stamp(self, partition: int, times: Ints, record_times: Ints, next_offset: int, now: int) -> Ints:
        """The partition's watermark after each of these records. A record without an event has time NEVER."""
        state = self._partitions[partition]
        arrived = next((time for time, end in state.unread_ends if end >= next_offset), now)
        state.offset = next_offset
        believed = certain = times
        if self._by_time:
            sent = np.where(record_times > 0, record_times, times)
            believed = np.minimum(np.minimum(times, sent), arrived)
            # A fast till may have dated the record too, and in a backlog the wall clock cannot tell.
            certain = np.minimum(believed, sent - self._max_skew)
        watermarks = np.maximum(np.maximum.accumulate(certain), state.watermark)
        state.watermark = int(watermarks.max(initial=state.watermark))
        if (time := int(believed.max(initial=NEVER))) > state.newest.time:
            state.newest = Newest(time, arrived)
            self._note_newest(state.newest)
            self._note_lag(state)
        return watermarks

    def note_ends(self, ends: Mapping[int, int], time: int, reachable_since: int) -> None:
        """Where the partitions ended at this wall time, and since when producers could reach them all.

        The wall time moves only through this. So an outage or a paused process is not taken for silence.
        """
        self._reachable_since = reachable_since
        if time != self._now:  # it can step back, when the host's clock is set
            self._now = time
            for partition, state in self._partitions.items():
                if not state.unread_ends or state.unread_ends[-1][1] < ends[partition]:
                    state.unread_ends.append((time, ends[partition]))

    def watermark(self, open_until: int | None) -> Watermark | None:
        """None once all partitions have ended. `open_until` is how far time may run on in silence."""
        overdue, places = self._overdue_time(open_until), []
        for partition, state in self._partitions.items():
            while state.unread_ends and state.unread_ends[0][1] <= state.offset:
                state.read_until = state.unread_ends.popleft()[0]
            if not state.unread_ends:
                state.read_until = self._now
                if self._now - max(state.gained_at, self._reachable_since) >= self._idle:
                    state.idle_until = max(state.idle_until, overdue)
            if not state.ended and (state.awaited or state.unread_ends):
                own = Watermark(max(state.watermark, min(state.newest.time, state.read_until)), partition)
                idle = state.awaited and state.idle_until > NEVER
                places.append(max(own, Watermark(state.idle_until, _AFTER_ALL_PARTITIONS)) if idle else own)
        return min(places, default=None)

    def time(self, watermark: Watermark | None) -> int | None:
        """Slides that end by this time may close."""
        time = watermark.time if watermark else max(state.watermark for state in self._partitions.values())
        return time - self.grace if time > NEVER else None

    def _note_newest(self, newest: Newest) -> None:
        if newest.time > self.newest.time or newest.arrived < self.newest.arrived:
            heappush(self._recent, (newest.arrived, newest.time))
        if newest.time > self.newest.time:
            self.newest = newest

    def _note_lag(self, state: _Partition) -> None:
        """A partition is catching up while its lag keeps reaching new lows, which mere jitter does not."""
        lag = state.newest.arrived - state.newest.time
        if state.newest.arrived <= self._reachable_since:  # nobody saw when it really came
            state.least_lag = None
        elif state.least_lag is None or not self.grace < lag <= state.least_lag + self._idle:
            state.least_lag = lag
        elif lag < state.least_lag - self._idle // 10:
            state.least_lag, state.gained_at = lag, state.newest.arrived

    def _overdue_time(self, open_until: int | None) -> int:
        """The event time up to which slides have waited for `idle`."""
        while self._recent and self._recent[0][0] <= self._now - self._idle:
            self._overdue = max(self._overdue, heappop(self._recent)[1])
        silence = self._now - self.newest.arrived
        if open_until is None or silence < self._idle:
            return self._overdue
        # Nothing newer comes, so time runs on at the wall clock's pace until the open slides have closed.
        return max(self._overdue, min(self.newest.time + silence, open_until + self.grace))
