"""Input records beside the events that they hold, as columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketstream.broker.internals.fetching import Record
from basketstream.columns.items import Ints, offsets_of, spans
from basketstream.daemon.fetch import Fetch
from basketstream.events.batch import Events
from basketstream.events.reading import Reading, Reason
from basketstream.windows.clock import NEVER

LATE = (Reason.LATE, "its slide had left the window")


@dataclass(frozen=True, slots=True, eq=False)
class Arrivals:
    """Row `i` of each column is record `i`. It holds `events[starts[i]:starts[i + 1]]`, often one."""

    watermarks: Ints  # its partition's watermark after this record
    offsets: Ints
    fetches: NDArray[np.object_]  # the Fetch that brought it, for a dead letter
    refusals: NDArray[np.object_]  # (reason, detail), or None
    starts: Ints
    events: Events

    @staticmethod
    def of(fetch: Fetch, offsets: Ints, reading: Reading, stamp: Callable[[Ints, Ints], Ints]) -> "Arrivals":
        """`stamp` turns the records' latest event times and their own times into watermarks."""
        refusals = np.full(len(offsets), None, np.object_)
        for row, reason, detail in reading.refused:
            refusals[row] = (reason, detail)
        events, rows = reading.events, reading.records
        times = np.full(len(offsets), NEVER)
        if events.times is not None:
            np.maximum.at(times, rows, events.times)
        starts = offsets_of(np.bincount(rows, minlength=len(offsets)))
        watermarks = stamp(times, times if reading.record_times is None else reading.record_times)
        return Arrivals(watermarks, offsets, np.full(len(offsets), fetch), refusals, starts, events)

    @staticmethod
    def concat(parts: Sequence["Arrivals"]) -> "Arrivals":
        if len(parts) == 1:
            return parts[0]
        columns = zip(*(part._columns for part in parts), strict=True)
        watermarks, offsets, fetches, refusals = map(np.concatenate, columns)
        starts = offsets_of(np.concatenate([np.diff(part.starts) for part in parts]))
        events = Events.concat([part.events for part in parts], distinct=False)
        return Arrivals(watermarks, offsets, fetches, refusals, starts, events)

    def __len__(self) -> int:
        return len(self.watermarks)

    def slice(self, start: int, stop: int) -> "Arrivals":
        if stop - start == len(self):
            return self
        watermarks, offsets, fetches, refusals = (column[start:stop] for column in self._columns)
        starts = self.starts[start : stop + 1]
        events = self.events.slice(int(starts[0]), int(starts[-1]))
        return Arrivals(watermarks, offsets, fetches, refusals, starts - starts[0], events)

    def take(self, rows: Ints) -> "Arrivals":
        watermarks, offsets, fetches, refusals = (column[rows] for column in self._columns)
        starts, places = spans(self.starts[rows], np.diff(self.starts)[rows])
        events = self.events.take(places)
        return Arrivals(watermarks, offsets, fetches, refusals, starts, events)

    def clocks(self, grace: int) -> Ints:
        """For each event, the clock at which it arrives."""
        return np.repeat(self.watermarks - grace, np.diff(self.starts))

    def refused(self, late: Ints) -> list[tuple[Record, str, str]]:
        """Each refused record with its reason and detail, given the events that turned out to be late."""
        refusals = self.refusals.copy()
        for row in (np.searchsorted(self.starts, late, side="right") - 1).tolist():
            refusals[row] = refusals[row] or LATE
        rows = np.flatnonzero(refusals).tolist()
        return [(self.fetches[row].record_at(self.offsets[row]), *refusals[row]) for row in rows]

    def skipped(self) -> int:
        """How many records hold no event, and are not refused either."""
        return int(np.count_nonzero(~self.refusals[np.diff(self.starts) == 0].astype(np.bool_)))

    @property
    def _columns(self) -> tuple[Any, ...]:
        return self.watermarks, self.offsets, self.fetches, self.refusals
