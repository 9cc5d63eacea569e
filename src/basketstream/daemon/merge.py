"""Puts the partitions' records in one order, which does not depend on how they were fetched.

The order is by mark (see `windows.clock`), then partition, then offset. A record waits until no partition
can bring one that goes before it. So a backlog gives the same sequence after any crash.
"""

from collections import defaultdict, deque
from collections.abc import Iterator

import numpy as np

from basketstream.daemon.arrivals import Arrivals


class Merge:
    def __init__(self) -> None:
        self.marks: dict[int, int] = {}  # of the last record released from each partition
        self._waiting: dict[int, deque[tuple[Arrivals, int]]] = defaultdict(deque)

    def add(self, partition: int, arrivals: Arrivals, nbytes: int) -> None:
        self._waiting[partition].append((arrivals, nbytes))

    def waiting_bytes(self, partition: int) -> int:
        return sum(nbytes for _, nbytes in self._waiting[partition])

    def first_waiting(self, partition: int) -> int | None:
        """The offset of the partition's next record, if one has been fetched."""
        queue = self._waiting[partition]
        return int(queue[0][0].offsets[0]) if queue else None

    def release(self, frontier: tuple[int, int] | None) -> Arrivals | None:
        """The records up to this mark and partition, in order. Without a frontier, all of them."""
        parts = [part for number in sorted(self._waiting) for part in self._take(number, frontier)]
        if not parts:
            return None
        merged = Arrivals.concat(parts)
        if (np.diff(merged.marks) >= 0).all():
            return merged
        return merged.take(np.argsort(merged.marks, kind="stable"))

    def _take(self, partition: int, frontier: tuple[int, int] | None) -> Iterator[Arrivals]:
        queue = self._waiting[partition]
        while queue:
            arrivals, nbytes = queue[0]
            ready = size = len(arrivals)
            if frontier:
                mark, holder = frontier
                ready = int(arrivals.marks.searchsorted(mark, "right" if partition <= holder else "left"))
            if ready:
                self.marks[partition] = int(arrivals.marks[ready - 1])
                yield arrivals.slice(0, ready)
            if ready < size:
                queue[0] = arrivals.slice(ready, size), nbytes  # a slice keeps the whole alive
                return
            queue.popleft()
