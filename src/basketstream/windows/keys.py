"""Finds rows by their receipt's key, many keys at a time."""

import numpy as np
from numpy.typing import NDArray

from basketstream.columns.column import Column
from basketstream.columns.items import Ints
from basketstream.windows.rows import NO_KEY, RowLog

_NO_ROW = -1
_PLACE_BITS = 20
_AT_ONCE = 2**_PLACE_BITS  # rows, to bound the scratch memory of a rebuild


class KeyIndex:
    """A hash table whose chains run from the newest row to the oldest.

    A log forgets its oldest rows first, so a chain just ends at a forgotten row and nothing is ever deleted.
    The table catches up with the log when asked, so a stream without ids never pays for it.
    """

    def __init__(self, log: RowLog) -> None:
        self._log = log
        self._newest = np.zeros(0, np.int64)  # of each bucket
        self._older = Column(np.int64)  # of each row, in its bucket

    @property
    def nbytes(self) -> int:
        return self._newest.nbytes + self._older.nbytes

    def find(self, keys: NDArray[np.uint64]) -> tuple[Ints, Ints]:
        """Every match, as a position in `keys` and a row."""
        self._catch_up()
        asked, rows = np.arange(len(keys)), self._newest[self._buckets(keys)]
        seen_asked, seen_rows = [asked[:0]], [rows[:0]]
        while len(going := (rows >= self._log.first).nonzero()[0]):
            asked, rows = asked[going], rows[going]
            seen_asked.append(asked)
            seen_rows.append(rows)
            rows = self._older.take(rows)
        asked, rows = np.concatenate(seen_asked), np.concatenate(seen_rows)
        equal = self._log.facts.take(rows, "key") == keys[asked]
        return asked[equal], rows[equal]

    def _buckets(self, keys: NDArray[np.uint64]) -> Ints:
        return keys.view(np.int64) & (len(self._newest) - 1)

    def _catch_up(self) -> None:
        log = self._log
        if not len(log) < len(self._newest) <= 16 * len(log) + 4096:
            self._newest = np.full(max(1 << len(log).bit_length(), 4096), _NO_ROW)
            self._older = Column(np.int64, log.first)
        elif self._older.stop < log.first:
            self._older = Column(np.int64, log.first)
        self._older.forget(log.first)
        for start in range(self._older.stop, log.stop, _AT_ONCE):
            self._link(start, min(start + _AT_ONCE, log.stop))

    def _link(self, start: int, stop: int) -> None:
        keys = self._log.facts.view(start, stop)["key"]
        older = np.full(len(keys), _NO_ROW)
        keyed = (keys != NO_KEY).nonzero()[0]
        both = np.sort(self._buckets(keys[keyed]) << _PLACE_BITS | keyed)
        buckets, places = both >> _PLACE_BITS, both & (_AT_ONCE - 1)
        older[places] = self._newest[buckets]
        sharing = (buckets[1:] == buckets[:-1]).nonzero()[0]
        older[places[sharing + 1]] = start + places[sharing]
        np.maximum.at(self._newest, buckets, start + places)
        self._older.append(older)
