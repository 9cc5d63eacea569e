"""Which baskets a model leaves out for their length. A basket of n items holds n(n - 1) pair rules."""

import numpy as np

from basketstream.columns.items import Ints, Vocabulary
from basketstream.columns.log import BasketLog

USUAL_MAX_BASKET = 50


def usual_limit(sizes: Ints, baskets: int) -> int:
    """It doubles for as long as it would leave out most baskets. `sizes` may lack the short ones."""
    limit = USUAL_MAX_BASKET
    while 2 * np.count_nonzero(sizes > limit) > baskets:
        limit *= 2
    return limit


class LongBaskets:
    """Unless `max_basket` is given, the limit is the usual one."""

    def __init__(self, log: BasketLog[Vocabulary], max_basket: int | None) -> None:
        self._log, self._adapts = log, max_basket is None
        self.limit = self._least_limit = max_basket or USUAL_MAX_BASKET
        # The model's rows that are over the least limit, ascending, with their numbers of different items.
        self._rows = self._sizes = np.empty(0, np.int64)

    @property
    def left_out(self) -> int:
        return int(np.count_nonzero(self._sizes > self.limit))

    def left_out_items(self) -> Ints:
        """The items of the baskets that are left out, end to end."""
        return self._log.take(self._rows[self._sizes > self.limit]).items

    def add(self, rows: Ints) -> Ints:
        """Returns the rows that count."""
        if not len(long := np.flatnonzero(self._log.lengths(rows) > self._least_limit)):
            return rows
        sizes = self._log.take(rows[long]).as_sets().lengths
        long, sizes = long[sizes > self._least_limit], sizes[sizes > self._least_limit]
        self._rows, self._sizes = np.append(self._rows, rows[long]), np.append(self._sizes, sizes)
        return np.delete(rows, long[sizes > self.limit])

    def remove(self, rows: Ints) -> Ints:
        """Returns the rows that counted."""
        if not len(self._rows):
            return rows
        places = self._rows.searchsorted(rows).clip(max=len(self._rows) - 1)
        if not len(long := np.flatnonzero(self._rows[places] == rows)):
            return rows
        counted = np.delete(rows, long[self._sizes[places[long]] > self.limit])
        self._rows, self._sizes = np.delete(self._rows, places[long]), np.delete(self._sizes, places[long])
        return counted

    def due_limit(self, counted: int) -> int:
        return usual_limit(self._sizes, counted + self.left_out) if self._adapts else self._least_limit

    def change_limit(self, limit: int, counted: Ints) -> Ints:
        """From the rows that counted, those that count under the new limit."""
        self.limit = limit
        return np.setdiff1d(np.union1d(counted, self._rows), self._rows[self._sizes > limit])
