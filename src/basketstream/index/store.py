"""One window's baskets. They are added at the end, and can be taken out anywhere."""

from collections.abc import Sequence

import numpy as np

from basketstream.columns.items import Ints, ItemLists, Vocabulary, end_to_end, offsets_of
from basketstream.index import shelves
from basketstream.index.popular import POPULAR, Popular
from basketstream.index.shelves import PLANES, POSTING, Shelves
from basketstream.kernels.compiled import Array, Full, resized
from basketstream.kernels.hash_table import positions, table_of


class BasketStore:
    """It numbers items itself, so that its size follows its own baskets and not the shared vocabulary."""

    def __init__(self, vocabulary: Vocabulary | ItemLists, ignore: Sequence[str]) -> None:
        self.vocabulary = vocabulary
        self._ignored = vocabulary.numbers(ignore)
        self.known = 0  # item numbers handed out
        self.unshelved: ItemLists | None = None  # the last batch waits, so that one visit does all its work
        self._size = 0
        self._popular_count = 1
        self._first_handle = 0  # of row 0
        self._rows = 0
        self._head = 0  # every earlier row is dead and settled
        self._settled = 0  # later rows have arrived since the last `settle`
        self._leaving: list[Ints] = []  # handles
        self._postings_used = 0
        numbers = np.empty(0, np.int32)
        self.shelves = Shelves(
            offsets=np.zeros(1, np.int64),
            alive=np.empty(0, np.bool_),
            planes=np.zeros((PLANES, 0), np.int64),
            items=np.empty(0, np.uint32),
            vocabulary_number=numbers,
            counts=np.empty(0, np.int32),
            marked=np.empty(0, np.bool_),
            posting=np.empty(0, POSTING),
            number_table=table_of(numbers, 0),
            postings=np.empty(0, np.uint32),
        )

    def __len__(self) -> int:
        return self._size

    @property
    def counts(self) -> Ints:
        """How many baskets hold each item, as of the last `settle`."""
        return self.shelves.counts[: self.known]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.shelves)

    def most_bought(self, barred: Sequence[str]) -> Popular:
        counts, enough = self.counts, POPULAR + len(barred)
        # Sorting all items would take longer than a small slide, so start from the last window's cut-off.
        while len(items := (counts >= self._popular_count).nonzero()[0]) < enough and self._popular_count > 1:
            self._popular_count //= 2
        counts = counts[items]
        if len(items) > 2 * enough:
            least = int(np.sort(counts)[-enough])
            self._popular_count = least - least // 8
            items, counts = items[counts >= least], counts[counts >= least]
        return Popular(self.shelves.vocabulary_number[items], counts, self.vocabulary.names, barred)

    def add(self, baskets: ItemLists) -> int:
        """Returns the first basket's handle. The others follow it."""
        self._shelve()
        self.unshelved = baskets
        self._size += len(baskets)
        return self._first_handle + self._rows

    def remove(self, handles: Ints) -> None:
        self._leaving.append(handles)
        self._size -= len(handles)

    def rows(self, rows: Ints) -> ItemLists:
        return ItemLists(self.shelves.offsets, self.shelves.items, ()).take(rows)

    def named(self, lists: ItemLists) -> ItemLists:
        """Lists of the store's item numbers, in the vocabulary's."""
        items = self.shelves.vocabulary_number.take(lists.items)
        return ItemLists(lists.offsets, items, self.vocabulary.names)

    def numbers(self, vocabulary_numbers: Ints) -> Ints:
        """The store's numbers for these items, or ABSENT."""
        return positions(self.shelves.number_table, self.shelves.vocabulary_number, vocabulary_numbers)

    def holding(self, item: int) -> Ints:
        """The live rows that hold an item."""
        start, stop, _ = self.shelves.posting[item]
        rows = self.shelves.postings[start:stop].astype(np.int64)
        return rows[self.shelves.alive[rows]]

    def settle(self) -> tuple[Ints, Ints]:
        """Count the rows that arrived and left since the last call. They can be read until the next `add`."""
        self._shelve()
        left = end_to_end(self._leaving, np.int64) - self._first_handle
        arrived = np.empty(self._rows - self._settled, np.int64)
        come, gone, self._head = shelves.settle(self.shelves, left, self._settled, self._head, arrived)
        self._settled, self._leaving = self._rows, []
        return arrived[:come], left[:gone]

    def index(self, arrived: Ints) -> None:
        """Enter the rows that have arrived in the posting lists. Each `settle` needs this or `reorder`."""
        shelves.sign(self.shelves, arrived)
        try:
            self._postings_used = shelves.post(self.shelves, arrived, self._postings_used)
        except Full:
            self._index_all()

    def reorder(self) -> None:
        """Forget unused items, number the rest from the most bought down, sort each row, and index it."""
        old = self.shelves
        order = np.argsort(-self.counts, kind="stable")[: np.count_nonzero(self.counts)]
        numbers = np.zeros(self.known, np.uint32)
        numbers[order] = np.arange(len(order))
        shelves.renumber(old.items[: old.offsets[self._rows]], numbers)
        self._keep_items(order, len(order) // 4)
        self._index_all()
        shelves.sort_rows(self.shelves, self.known, old.offsets[: self._rows].copy())

    def sign_all(self) -> None:
        """After `reorder`, this is needed before rows can be found by more than one item."""
        self.shelves.planes[:] = 0
        shelves.sign(self.shelves, self._live_rows(self._head))

    def _shelve(self) -> None:
        baskets, self.unshelved = self.unshelved, None
        if baskets is None:
            return
        if len(self._ignored):
            baskets = baskets.without(self._ignored)
        self._make_room(len(baskets), len(baskets.items))
        offsets, items = np.array(baskets.offsets, np.int64), np.array(baskets.items, np.uint32)
        self.known = shelves.append(self.shelves, offsets, items, self._rows, self.known)
        self._rows += len(baskets)

    def _live_rows(self, start: int) -> Ints:
        return self.shelves.alive[start : self._rows].nonzero()[0] + start

    def _index_all(self) -> None:
        # The spare room lasts until the rows are repacked. Beyond it is room for lists that outgrow that.
        bounds = offsets_of(self.counts + self.counts // 3 + 2)
        posting = self.shelves.posting
        posting[self.known :] = 0
        posting["start"][: self.known] = posting["stop"][: self.known] = bounds[:-1]
        posting["limit"][: self.known] = bounds[1:]
        used = int(bounds[-1])
        if not 1.3 * used <= len(self.shelves.postings) <= 4 * used:
            self.shelves = self.shelves._replace(postings=np.empty(3 * used // 2, np.uint32))
        self._postings_used = shelves.post(self.shelves, self._live_rows(self._head), used)

    def _make_room(self, rows: int, items: int) -> None:
        new_items = min(items, len(self.vocabulary.names) - self.known)
        if self.known + new_items > len(self.shelves.counts):
            self._keep_items(np.arange(self.known), new_items + self.known // 2)

        end = self.shelves.offsets.item(self._rows)
        if self._rows + rows > len(self.shelves.alive) or end + items > len(self.shelves.items):
            self._repack(rows, items)

    def _repack(self, more_rows: int, more_items: int) -> None:
        """Drop the dead rows at the front, and leave room for these and some more."""
        old, rows = self.shelves, self._rows
        head = self._head - self._head % 64  # whole words of the planes
        start, end = old.offsets[head], old.offsets[rows]
        self._rows, self._settled, self._head = rows - head, self._settled - head, self._head - head
        self._first_handle += head
        size = _room(len(old.alive), self._rows + more_rows)
        words = size // 64 + 1
        planes = old.planes if words == old.planes.shape[1] else np.empty((PLANES, words), np.int64)
        shelves.shift_planes(old.planes, head // 64, planes)
        self.shelves = old._replace(
            offsets=_shifted(old.offsets, head, rows + 1, size + 1),
            alive=_shifted(old.alive, head, rows, size),
            planes=planes,
            items=_shifted(old.items, start, end, _room(len(old.items), end - start + more_items)),
        )
        self.shelves.offsets[: self._rows + 1] -= start
        shelves.shift_postings(self.shelves, self.known, head)

    def _keep_items(self, kept: Ints, spare: int) -> None:
        columns = {}
        for name in ("vocabulary_number", "counts", "marked", "posting"):
            old = getattr(self.shelves, name)
            columns[name] = np.zeros(len(kept) + spare, old.dtype)
            columns[name][: len(kept)] = old.take(kept)
        self.known = len(kept)
        table = table_of(columns["vocabulary_number"], self.known)
        self.shelves = self.shelves._replace(number_table=table, **columns)


def _room(size: int, needed: int) -> int:
    return size if 1.1 * needed <= size <= 3 * needed else int(1.2 * needed)


def _shifted(array: Array, start: int, stop: int, size: int) -> Array:
    """An array of `size` that begins with `array[start:stop]`: the same one, if it has that size."""
    if size != len(array):
        return resized(array[start:], stop - start, size)
    array[: stop - start] = array[start:stop]
    return array
