"""Event time over several partitions: how far the events can be taken to be complete.

A partition's mark is the greatest event time it has shown. The frontier is the least mark among the
partitions that may still bring earlier events. All times are microseconds since the epoch. Wall time
is handed in, and silence counts only up to a moment at which a partition is known to have been read
to its end: a slow fetch, an outage or a paused process is no silence.
"""

from dataclasses import dataclass

import numpy as np

from basketstream.columns.items import Ints

NEVER = -(2**62)  # before every event, with room for arithmetic
_WAKING = 1_000_000  # after a silence that all shared, the first to speak waits this long for the rest


@dataclass(slots=True)
class _Partition:
    mark: int
    heard: int  # the wall time of its last event
    patience: int  # how long its silence holds the others back
    read_until: int = NEVER  # the wall time up to which all its records have been seen
    backlog: bool = False
    ended: bool = False


class Clock:
    def __init__(self, grace: int, idle: int) -> None:
        self._grace = grace
        self._idle = idle
        self._partitions: dict[int, _Partition] = {}
        self._listening_since = self._woken = self._heard = NEVER

    def watch(self, partition: int, heard: int, mark: int = NEVER, *, wait: bool = True) -> None:
        """Follow one more partition. Without `wait`, only a backlog there holds the others back."""
        self._partitions[partition] = _Partition(mark, heard, self._idle if wait else 0)

    def heard(self, partition: int) -> int:
        return self._partitions[partition].heard

    def stamp(self, partition: int, times: Ints, now: int) -> Ints:
        """The partition's mark after each of these records. A record without an event has time NEVER."""
        state = self._partitions[partition]
        marks = np.maximum(np.maximum.accumulate(times), state.mark)
        if len(times) and times.max() > NEVER:
            if now - self._heard >= self._idle:
                self._woken = now
            state.mark, state.heard, self._heard = int(marks[-1]), now, now
        return marks

    def read_until(self, partition: int, moment: int) -> None:
        """Every record that the partition held at this wall time has been stamped."""
        self._partitions[partition].read_until = moment

    def note_backlog(self, partition: int, backlog: bool) -> None:
        """Whether the partition is known to hold records that have not been stamped."""
        self._partitions[partition].backlog = backlog

    def end(self, partition: int) -> None:
        """The partition will bring nothing more."""
        self._partitions[partition].ended = True

    def listen_anew(self, now: int) -> None:
        """The brokers were out of reach, so the tills had no chance to speak until now."""
        self._listening_since = now

    def frontier(self) -> tuple[int, int] | None:
        """The mark and number of the partition that holds the others back, if one does."""
        holding = ((state.mark, number) for number, state in self._partitions.items() if self._holds(state))
        return min(holding, default=None)

    def time(self, open_until: int | None) -> int:
        """Slides that end by this time may close. `open_until` is the end of the last one with events."""
        if frontier := self.frontier():
            return frontier[0] - self._grace
        states = self._partitions.values()
        latest = max(state.mark for state in states) - self._grace
        if open_until is None or any(state.ended for state in states):
            return latest
        last_event = max((state.heard for state in states if state.mark > NEVER), default=-NEVER)
        silence = min(state.read_until for state in states) - last_event
        return max(latest, min(latest + silence, open_until))

    def _holds(self, state: _Partition) -> bool:
        silence = state.read_until - max(state.heard, self._listening_since)
        waking = state.read_until - self._woken < min(state.patience, _WAKING)
        awaited = state.patience > 0 and (silence < state.patience or waking)
        return not state.ended and (state.backlog or awaited)
