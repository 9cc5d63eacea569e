"""The window store: the receipts of the closed slides, which all models share."""

from collections import deque
from heapq import heappop, heappush

import numpy as np
from numpy.typing import NDArray

from basketstream.columns.items import Ints, Mask, Vocabulary, end_to_end
from basketstream.windows.keys import KeyIndex
from basketstream.windows.rows import BASKET, REPLACED, RowLog, Rows, runs

NO_ROWS: Ints = np.zeros(0, np.int64)


class WindowStore:
    """A log with one current row for each receipt. A change appends a row that replaces the last.

    A row expires with its slide. If it has a key it is remembered for `linger` slides more, so that a
    correction or a further line of a basket that has left is not taken for a new basket.
    """

    def __init__(self, vocabulary: Vocabulary, linger: int) -> None:
        self.log = RowLog(vocabulary, brief=True)
        self._linger = linger
        self._keys = KeyIndex(self.log)
        self._expiring: list[tuple[int, int, int]] = []  # a heap of (slide, first row, stop)
        self._forgetting: deque[tuple[int, int]] = deque()  # (slide, stop), in row order

    @property
    def nbytes(self) -> int:
        return self.log.nbytes + self._keys.nbytes

    @property
    def oldest_slide(self) -> int | None:
        return self._expiring[0][0] if self._expiring else None

    def append(self, rows: Rows) -> None:
        first, facts = self.log.stop, rows.facts
        self.log.append(rows)
        keyed = np.count_nonzero(facts["key"])
        linger = self._linger if keyed else 0
        if keyed and len(replacing := facts["replaces"].nonzero()[0]):
            former = first + replacing - facts["replaces"][replacing]
            self.log.facts.put(former[former >= self.log.first], REPLACED, "kind")
        for slide, start, stop in runs(facts["slide"]):
            heappush(self._expiring, (slide, first + start, first + stop))
            self._forgetting.append((slide + linger, first + stop))

    def expire(self, gone: int) -> Ints:
        """Let the slides up to `gone` leave the window. Returns the rows of their baskets."""
        leaving = []
        while self._expiring and self._expiring[0][0] <= gone:
            _, start, stop = heappop(self._expiring)
            leaving.append(self.baskets(start, stop))
        return end_to_end(leaving, np.int64)

    def forget(self, gone: int) -> None:
        """Free the rows that have expired and lingered."""
        stop = None
        while self._forgetting and self._forgetting[0][0] <= gone:
            _, stop = self._forgetting.popleft()
        if stop is not None:
            self.log.forget(stop)

    def baskets(self, start: int, stop: int) -> Ints:
        """The rows in this range that are baskets, expired or not."""
        standing: Mask = self.log.facts.view(start, stop)["kind"] == BASKET
        return standing.nonzero()[0] + start

    def standing(self, start: int, gone: int) -> Ints:
        """The rows from `start` on that are baskets of the slides after `gone`."""
        rows = self.baskets(max(start, self.log.first), self.log.stop)
        return rows[self.log.facts.take(rows, "slide") > np.int64(gone)]

    def find(self, keys: NDArray[np.uint64], gone: int) -> tuple[Ints, Ints]:
        """The receipts remembered under these keys, each as a position in `keys` and its current row."""
        if self.log.is_brief:
            return NO_ROWS, NO_ROWS
        asked, rows = self._keys.find(keys)
        if not len(rows):
            return asked, rows
        facts = self.log.facts.take(rows)
        current = (facts["kind"] != REPLACED) & (facts["slide"] > gone - self._linger)
        return asked[current], rows[current]
