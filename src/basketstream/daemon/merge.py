"""Puts the partitions' records in one order, which does not depend on how they were fetched.

The order is by the partition's watermark after the record (see `windows.clock`), then partition, then
offset. A record waits until no partition can bring one that goes before it. So a backlog gives the same
sequence after any crash.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from basketstream.daemon.arrivals import Arrivals
from basketstream.windows.clock import Watermark


class Merge:
    def __init__(self) -> None:
        self.watermarks: dict[int, int] = {}  # of the last record released from each partition
        self._waiting: dict[int, deque[tuple[Arrivals, int]]] = defaultdict(deque)

    def add(self, partition: int, arrivals: Arrivals, nbytes: int) -> None:
        self._waiting[partition].append((arrivals, nbytes))

    def waiting_bytes(self, partition: int) -> int:
        return sum(nbytes for _, nbytes in self._waiting[partition])

    def first_waiting(self, partition: int) -> int | None:
        """The offset of the partition's next record, if one has been fetched."""
        queue = self._waiting[partition]
        return int(queue[0][0].offsets[0]) if queue else None

    def release(self, watermark: Watermark | None, *, live: bool = False) -> Arrivals | None:
        """The records up to the watermark, in order.

        Live records have no order to keep, and the sooner they go, the fewer are late. So all of them go,
        each with a watermark no later than this one.
        """
        last = None if live else watermark
        parts = [part for number in sorted(self._waiting) for part in self._take(number, last)]
        if not parts:
            return None
        merged = Arrivals.concat(parts)
        if (np.diff(merged.watermarks) < 0).any():
            merged = merged.take(np.argsort(merged.watermarks, kind="stable"))
        return replace(merged, watermarks=merged.watermarks.clip(max=watermark.time)) if watermark else merged

    def _take(self, partition: int, last: Watermark | None) -> Iterator[Arrivals]:
        queue = self._waiting[partition]
        while queue:
            arrivals, nbytes = queue[0]
            ready = size = len(arrivals)
            if last:
                ties_go = partition <= last.partition
                ready = int(arrivals.watermarks.searchsorted(last.time, "right" if ties_go else "left"))
            if ready:
                self.watermarks[partition] = int(arrivals.watermarks[ready - 1])
                yield arrivals.slice(0, ready)
            if ready < size:
                queue[0] = arrivals.slice(ready, size), nbytes  # a slice keeps the whole alive
                return
            queue.popleft()
