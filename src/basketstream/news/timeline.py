"""When a model's baskets were sold. A late or corrected one counts in its own slide, wherever its row is."""

from collections.abc import Sequence

import numpy as np

from basketstream.columns.change import overlap
from basketstream.columns.items import Ints, offsets_of
from basketstream.index.basket_index import BasketIndex
from basketstream.kernels.hash_table import ABSENT
from basketstream.news.screening import most_rows, rows_holding
from basketstream.news.story import Subject
from basketstream.windows.rows import RowLog, runs

_BASKETS, _LINES, _FIRST_ROW = range(3)
_ROWS_AT_ONCE = 2**20
_EMPTY = np.array([[0], [0], [2**62]])


class Timeline:
    """Totals for each step of the window, of which 0 is the oldest. Made anew, it would hold the same.

    After `move`, `baskets` and `lines` are running totals: how many lie before each step, and in all.
    `first_rows` is where each step begins in the index; late baskets lie among those that came with them.
    """

    def __init__(self, index: BasketIndex, log: RowLog, slides_a_step: int) -> None:
        self.index, self._log, self._slides_a_step = index, log, slides_a_step
        self._table = _EMPTY[:, :0]
        self._first = self._seen = 0  # the oldest step; the log's first row that has not been counted

    @property
    def steps(self) -> int:
        return int(self._table.shape[1])

    @property
    def nbytes(self) -> int:
        return self._table.nbytes

    def move(self, first_slide: int, last_slide: int) -> None:
        """Count only the steps that have new baskets, and older ones if voids have changed them."""
        first, last = first_slide // self._slides_a_step, last_slide // self._slides_a_step
        kept = self._table[:, first - self._first :]
        self._table = np.concatenate([kept, _EMPTY.repeat(last + 1 - first - kept.shape[1], 1)], 1)
        self._first = first
        since = int(self._steps_of(self.index.rows_since(self._seen)).min(initial=self.steps))
        self._recount(since)
        while self._table[_BASKETS].sum() != len(self.index) and since:
            self._recount(since := max(since - 4 * (self.steps - since + 1), 0))
        self._seen = self._log.stop
        self.baskets, self.lines = offsets_of(self._table[_BASKETS]), offsets_of(self._table[_LINES])
        firsts = np.minimum.accumulate(np.append(self._table[_FIRST_ROW], self._log.stop)[::-1])[::-1]
        self.first_rows: Ints = self.index.rows_at(firsts)

    def step(self, slide: int) -> int:
        return slide // self._slides_a_step - self._first

    def slide(self, step: int) -> int:
        """The first of this step."""
        return (self._first + step) * self._slides_a_step

    def histories(self, subjects: Ints) -> Ints:
        """A row for each subject: how many baskets before each step hold it, and how many in all."""
        totals = np.zeros((len(subjects), self.steps + 1), np.int64)
        for _, first, stop in runs(most_rows(self.index, subjects).cumsum() // _ROWS_AT_ONCE):
            offsets, rows = rows_holding(self.index, subjects[first:stop])
            cells = (np.arange(stop - first) * self.steps).repeat(np.diff(offsets)) + self._steps_of(rows)
            counts = np.bincount(cells, minlength=(stop - first) * self.steps)
            totals[first:stop, 1:] = counts.reshape(-1, self.steps).cumsum(axis=1)
        return totals

    def overlap(self, pair: Ints, start: int, stop: int) -> float:
        """Within these steps. A late basket counts where it arrived."""
        first, last = self.first_rows[[start, stop]]
        dead = np.flatnonzero(~self.index.arrays.alive[first:last])
        x, y = (self.index.holding(item) for item in pair.tolist())
        x, y = (rows[slice(*rows.searchsorted([first, last]))] - first for rows in (x, y))
        return overlap(x - dead.searchsorted(x), y - dead.searchsorted(y), int(last - first) - len(dead))

    def counts_since(self, subjects: Ints, step: int) -> Ints:
        """It is quick, but a late basket counts where it arrived."""
        return np.diff(rows_holding(self.index, subjects, int(self.first_rows[step]))[0])

    def numbers(self, subjects: Sequence[Subject]) -> Ints:
        """The index's two numbers for each, or ABSENT. An item's are the same."""
        known = self.index.vocabulary
        numbers = [known.get(items[end], ABSENT) for items in subjects for end in (0, -1)]
        return self.index.numbers(np.array(numbers, np.int64)).reshape(-1, 2)

    def names(self, numbers: list[int]) -> list[str]:
        return [self.index.vocabulary.names[self.index.arrays.vocabulary_number[one]] for one in numbers]

    def split(self, rows: Ints, step: int) -> tuple[Ints, Ints]:
        """Those from this step on, and those before."""
        is_recent = self._steps_of(rows) >= step
        return rows[is_recent], rows[~is_recent]

    def _steps_of(self, rows: Ints) -> Ints:
        slides = self._log.facts.take(self.index.in_log(rows), "slide").astype(np.int64)
        return slides // self._slides_a_step - self._first

    def _recount(self, since: int) -> None:
        table = self._table[:, since:]
        rows = self.index.rows_since(int(table[_FIRST_ROW].min(initial=self._seen)))
        steps = self._steps_of(rows) - since
        rows, steps = rows[steps >= 0], steps[steps >= 0]
        table[:] = _EMPTY
        table[_BASKETS] = np.bincount(steps, minlength=table.shape[1])
        table[_LINES] = np.bincount(steps, self.index.lengths(rows), table.shape[1])
        np.minimum.at(table[_FIRST_ROW], steps, self.index.in_log(rows))
