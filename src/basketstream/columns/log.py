"""Baskets in the order that they came. Models refer to them by row, and can read them again at any time."""

from typing import Generic, TypeVar

import numpy as np

from basketstream.columns.column import Column
from basketstream.columns.items import Ints, ItemLists, Vocabulary, spans

Names = TypeVar("Names", Vocabulary, ItemLists)


class BasketLog(Generic[Names]):
    """Holds the rows `first` to `stop`, with items as `vocabulary` numbers them. An item may be repeated."""

    def __init__(self, vocabulary: Names, first: int = 0) -> None:
        self.vocabulary: Names = vocabulary
        self.first = self.stop = first
        self.level: dict[str, int] = {}  # to mine categories: the number of each product's
        self._items, self._offsets = Column(np.uint16), Column(np.uint32, first)
        self._offsets.append(np.zeros(1, np.int64))

    @property
    def nbytes(self) -> int:
        return self._items.nbytes + self._offsets.nbytes

    @property
    def items(self) -> Ints:
        """The rows end to end. It is valid until the log changes."""
        return self._items.view(self._items.first, self._items.stop)

    def count_items(self, start: int, stop: int) -> int:
        return self._offsets.at(stop) - self._offsets.at(start)

    def lengths(self, rows: Ints) -> Ints:
        lengths: Ints = self._offsets.take(rows + 1) - self._offsets.take(rows)
        return lengths

    def append(self, baskets: ItemLists) -> Ints:
        """Returns their rows."""
        if len(self.vocabulary.names) > 2**16:
            self._items.widen(np.int32)
        if self._items.stop + len(baskets.items) >= 2**32:
            self._offsets.widen(np.int64)
        self._offsets.append(baskets.offsets[1:] + self._items.stop)
        self._items.append(baskets.items)
        self.stop += len(baskets)
        return np.arange(self.stop - len(baskets), self.stop)

    def forget(self, before: int) -> None:
        self._items.forget(self._offsets.at(before))
        self._offsets.forget(before)
        self.first = before

    def read(self, start: int, stop: int) -> ItemLists:
        offsets = self._offsets.view(start, stop + 1)
        items = self._items.view(offsets.item(0), offsets.item(-1)).astype(np.int32)
        return ItemLists(np.subtract(offsets, offsets[0], dtype=np.int64), items, self.vocabulary.names)

    def take_at_level(self, rows: Ints) -> ItemLists:
        """The rows as they are mined. The log keeps the products, which a later refund may name."""
        baskets = self.take(rows)
        if self.level:
            products, places = np.unique(baskets.items, return_inverse=True)
            mined = [self.level.get(baskets.names[product], product) for product in products.tolist()]
            baskets.items[:] = np.take(mined, places)
        return baskets

    def take(self, rows: Ints) -> ItemLists:
        is_range = len(rows) > 1 and rows.item(-1) - rows.item(0) == len(rows) - 1
        if is_range and not np.count_nonzero(rows[1:] <= rows[:-1]):
            return self.read(rows.item(0), rows.item(-1) + 1)
        bounds, rows = self._offsets.view(self.first, self.stop + 1), rows - self.first
        starts = bounds.take(rows).astype(np.int64)
        offsets, places = spans(starts - self._items.first, bounds[1:].take(rows) - starts)
        return ItemLists(offsets, self.items.take(places).astype(np.int32), self.vocabulary.names)
