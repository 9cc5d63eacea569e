"""One model's view of the window's log: which rows are its own, and which of them hold each item."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from basketstream.columns.items import Ints, ItemLists, end_to_end, offsets_of
from basketstream.columns.log import BasketLog
from basketstream.index import lookup
from basketstream.index.arrays import POSTING, IndexArrays, append_rows, renumber, sort_rows
from basketstream.index.popular import POPULAR, Popular
from basketstream.kernels.compiled import Array, Full, resized
from basketstream.kernels.hash_table import positions, table_of
from basketstream.kernels.memory import release_freed_memory

_NO_BITMAPS = np.empty((0, 0), np.int64)
_OWN_BITMAPS = 128  # for the most bought items
# Long baskets fill the shared bitmaps and are slow to read, so then as many items get their own as fit.
_LONG_BASKET, _BYTES_FOR_LONG_BASKETS = 16, 2**24
_PER_ITEM = {"vocabulary_number": np.int32, "counts": np.int32, "marked": np.bool_, "posting": POSTING}
_AT_ONCE = 2**16  # rows, to bound the scratch memory
_LARGE = 2**21  # rows; beyond this, spare room costs more in memory than it saves in time


class BasketIndex:
    """For each window, `add` and `remove` rows of the log, then `follow` or `rebuild`.

    Everything here can be built again from the log and the numbers of the live rows.
    """

    def __init__(self, log: BasketLog[Any], ignore: Sequence[str]) -> None:
        self._log, self.vocabulary = log, log.vocabulary
        self._ignored = self.vocabulary.numbers(ignore)
        self.known = 0  # item numbers handed out
        self.changes = 0  # rows added or removed since the last window
        self._arriving: list[Ints] = []
        self._leaving: list[Ints] = []
        self._log_rows: Array = np.empty(0, np.uint32)  # of each row here, ascending
        self._size = self._rows = self._postings_used = 0
        self._popular_count = 1
        per_item: dict[str, Any] = {name: np.empty(0, dtype) for name, dtype in _PER_ITEM.items()}
        self.arrays = IndexArrays(
            offsets=np.zeros(1, np.uint32),
            alive=np.empty(0, np.bool_),
            bitmaps=_NO_BITMAPS,
            items=np.empty(0, np.uint32),
            **per_item,
            number_table=table_of(per_item["vocabulary_number"], 0),
            postings=np.empty(0, np.uint32),
        )

    def __len__(self) -> int:
        return self._size

    @property
    def counts(self) -> Ints:
        """How many baskets of the last window hold each item."""
        return self.arrays.counts[: self.known]

    @property
    def nbytes(self) -> int:
        return self._log_rows.nbytes + sum(array.nbytes for array in self.arrays)

    def add(self, log_rows: Ints) -> None:
        """They must be ascending, and come after all that were added before."""
        self._arriving.append(log_rows)
        self._size += len(log_rows)
        self.changes += len(log_rows)

    def remove(self, log_rows: Ints) -> None:
        self._leaving.append(log_rows)
        self._size -= len(log_rows)
        self.changes += len(log_rows)

    def net_changes(self) -> None:
        """Forget the rows that came and went since the last window, once they outnumber the rest."""
        if self.changes > 2 * (self._size + self._rows):
            arriving, leaving = self._take_changes()
            self._arriving, self._leaving, self.changes = [arriving], [leaving], len(arriving) + len(leaving)

    def follow(self) -> tuple[Ints, Ints]:
        """Take in the changes. Returns the rows here that arrived and that left. After `Full`, rebuild."""
        if self.arrays.bitmaps is _NO_BITMAPS:
            raise Full
        arriving, leaving = self._take_changes()
        baskets = self._read(arriving)
        first, left = self._rows - len(arriving), self.rows_at(leaving)
        self.known, self._postings_used = lookup.take_in_slide(
            self.arrays, baskets.offsets, baskets.items, first, self.known, left, self._postings_used
        )
        if self._postings_used == lookup.NO_ROOM:
            self._build_postings()
        return np.arange(first, self._rows), left

    def log_rows(self) -> Ints:
        """The live rows of the log, with the changes taken in. It cannot follow a slide afterwards."""
        arriving, leaving = self._take_changes()
        self.arrays.alive[self.rows_at(leaving)] = False
        return np.concatenate([self._log_rows[: self._rows][self.arrays.alive[: self._rows]], arriving])

    def rebuild(self, last: Ints | None = None) -> None:
        """Take in the changes, read all rows anew, number the items from the most bought down, and sort.

        The items `last`, in the vocabulary's numbers, are numbered after all the others.
        """
        log_rows = self.log_rows()
        self._rows, self.arrays.counts[:] = 0, 0
        self.drop_bitmaps()
        self._make_room(len(log_rows), int(self._log.lengths(log_rows).sum()))
        for start in range(0, len(log_rows), _AT_ONCE):
            baskets = self._read(log_rows[start : start + _AT_ONCE])
            self.known = append_rows(self.arrays, baskets.offsets, baskets.items, start, self.known)

        ranked = np.sort(-self.counts.astype(np.int64) << 32 | np.arange(self.known))  # quicker than argsort
        order = ranked[: np.count_nonzero(self.counts)] & 0xFFFFFFFF
        if last is not None:
            order = order[np.isin(self.arrays.vocabulary_number[order], last).argsort(kind="stable")]
        numbers = np.zeros(self.known, np.uint32)
        numbers[order] = np.arange(len(order))
        renumber(self.arrays.items[: self.arrays.offsets[self._rows]], numbers)
        self._keep_items(order, len(order) // 4)
        self._build_postings()
        sort_rows(self.arrays, self.arrays.offsets[: self._rows].copy())

    def build_bitmaps(self) -> None:
        """After `rebuild`, this is needed to follow slides, and to find rows by more than one item."""
        words, own = len(self.arrays.alive) // 64 + 1, _OWN_BITMAPS
        if self._rows > _LARGE:
            own //= 8
        elif self.arrays.offsets[self._rows] >= _LONG_BASKET * self._rows:
            own = max(own, min(len(self.arrays.counts), _BYTES_FOR_LONG_BASKETS // (8 * words)))
        self.arrays = self.arrays._replace(bitmaps=np.zeros((own + lookup.SHARED_BITMAPS, words), np.int64))
        lookup.set_bits(self.arrays, 0, self._rows)

    def drop_bitmaps(self) -> None:
        self.arrays = self.arrays._replace(bitmaps=_NO_BITMAPS)

    def rows(self, rows: Ints) -> ItemLists:
        return ItemLists(self.arrays.offsets, self.arrays.items, ()).take(rows)

    def items_since(self, log_row: int) -> Ints:
        """The items of the live rows from this one of the log on, end to end."""
        first = self.rows_at(log_row)
        offsets, alive = self.arrays.offsets[first : self._rows + 1], self.arrays.alive[first : self._rows]
        items: Ints = self.arrays.items[offsets[0] : offsets[-1]]
        return items if alive.all() else items[alive.repeat(np.diff(offsets))]

    def rows_since(self, log_row: int) -> Ints:
        """The live rows from this one of the log on."""
        first = int(self.rows_at(log_row))
        return self.arrays.alive[first : self._rows].nonzero()[0] + first

    def in_log(self, rows: Ints) -> Ints:
        return self._log_rows[rows].astype(np.int64)

    def lengths(self, rows: Ints) -> Ints:
        lengths: Ints = self.arrays.offsets[rows + 1] - self.arrays.offsets[rows]
        return lengths

    def holding(self, item: int) -> Ints:
        """The live rows that hold an item."""
        start, stop, _ = self.arrays.posting[item]
        rows = self.arrays.postings[start:stop].astype(np.int64)
        return rows[self.arrays.alive[rows]]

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
        return Popular(self.arrays.vocabulary_number[items], counts, self.vocabulary.names, barred)

    def named(self, lists: ItemLists) -> ItemLists:
        """Lists of the index's item numbers, in the vocabulary's."""
        items = self.arrays.vocabulary_number.take(lists.items)
        return ItemLists(lists.offsets, items, self.vocabulary.names)

    def numbers(self, vocabulary_numbers: Ints) -> Ints:
        """The index's numbers for these items, or ABSENT."""
        return positions(self.arrays.number_table, self.arrays.vocabulary_number, vocabulary_numbers)

    def _take_changes(self) -> tuple[Ints, Ints]:
        """The log's rows that arrive, and those that leave. One that does both is neither."""
        if self._log.stop >= 2**32:
            self._log_rows = self._log_rows.astype(np.int64, copy=False)
        arriving, leaving = end_to_end(self._arriving, np.int64), end_to_end(self._leaving, np.int64)
        self._arriving, self._leaving, self.changes = [], [], 0
        if len(arriving) and len(leaving) and leaving.item(leaving.argmax()) >= arriving.item(0):
            is_new = leaving >= arriving[0]
            return np.delete(arriving, arriving.searchsorted(leaving[is_new])), leaving[~is_new]
        return arriving, leaving

    def _read(self, log_rows: Ints) -> ItemLists:
        """Give these rows of the log their places here, and return their baskets for `append_rows`."""
        baskets = self._log.take_at_level(log_rows)  # a copy, which the kernel writes over
        if len(self._ignored):
            baskets = baskets.without(self._ignored)
        new_items = min(len(baskets.items), len(self.vocabulary.names) - self.known)
        if self.known + new_items > len(self.arrays.counts):
            self._keep_items(np.arange(self.known), new_items + self.known // 2)
        end = self.arrays.offsets.item(self._rows) + len(baskets.items)
        is_full = self._rows + len(log_rows) > len(self._log_rows) or end > len(self.arrays.items)
        # Room that is never written takes no memory, so a large index drops its dead rows early.
        if is_full or (self._rows > _LARGE and not self.arrays.alive[: self._rows // 16].any()):
            self._make_room(len(log_rows), len(baskets.items))
        first, self._rows = self._rows, self._rows + len(log_rows)
        self._log_rows[first : self._rows] = log_rows
        return baskets

    def _build_postings(self) -> None:
        # Each list's spare room lasts until dead rows are dropped. The pool is for lists that outgrow that.
        spare, pool = (1 / 8, 1 / 5) if self._rows > _LARGE else (1 / 3, 1 / 2)
        bounds = offsets_of((self.counts * (1 + spare)).astype(np.int64) + 2)
        posting = self.arrays.posting
        posting[self.known :] = 0
        posting["start"][: self.known] = posting["stop"][: self.known] = bounds[:-1]
        posting["limit"][: self.known] = bounds[1:]
        used = int(bounds[-1])
        if not (1 + 0.6 * pool) * used <= len(self.arrays.postings) <= 4 * used:
            self.arrays = self.arrays._replace(postings=np.empty(int((1 + pool) * used), np.uint32))
        self._postings_used = lookup.add_postings(self.arrays, 0, self._rows, used)

    def _make_room(self, more_rows: int, more_items: int) -> None:
        """Drop the dead rows at the front, and leave room for these and some more."""
        rows, has_bitmaps = self._rows, self.arrays.bitmaps is not _NO_BITMAPS
        dead = int(np.append(self.arrays.alive[:rows], True).argmax()) // 64 * 64  # whole words of bitmaps
        start, end = self.arrays.offsets.item(dead), self.arrays.offsets.item(rows)
        self._rows -= dead
        size = _room(len(self._log_rows), self._rows + more_rows)
        entries = _room(len(self.arrays.items), end - start + more_items)
        if size > _LARGE:
            release_freed_memory()
        if (size, entries) != (len(self._log_rows), len(self.arrays.items)):
            self.drop_bitmaps()  # an array that moves is there twice for a moment
        self._log_rows = _shifted(self._log_rows, dead, rows, size)
        self.arrays = self.arrays._replace(
            offsets=_shifted(self.arrays.offsets, dead, rows + 1, size + 1),
            alive=_shifted(self.arrays.alive, dead, rows, size),
            items=_shifted(self.arrays.items, start, end, entries),
        )
        self.arrays.offsets[: self._rows + 1] -= start
        lookup.shift_postings(self.arrays, self.known, dead)
        lookup.shift_bitmaps(self.arrays.bitmaps, dead // 64)
        if has_bitmaps and self.arrays.bitmaps is _NO_BITMAPS:
            self.build_bitmaps()

    def rows_at(self, log_rows: Ints | int) -> Any:
        """The first row here at or after each of these."""
        own = self._log_rows[: self._rows]
        return own.searchsorted(np.asarray(log_rows, own.dtype))  # with another type, NumPy would copy `own`

    def _keep_items(self, kept: Ints, spare: int) -> None:
        columns: dict[str, Any] = {}
        for name, dtype in _PER_ITEM.items():
            columns[name] = np.zeros(len(kept) + spare, dtype)
            columns[name][: len(kept)] = getattr(self.arrays, name).take(kept)
        table = table_of(columns["vocabulary_number"], len(kept))
        self.arrays = self.arrays._replace(number_table=table, **columns)
        self.known = len(kept)


def _room(size: int, needed: int) -> int:
    return size if 1.1 * needed <= size <= 3 * needed else int(1.2 * needed)


def _shifted(array: Array, start: int, stop: int, size: int) -> Array:
    """An array of `size` that begins with `array[start:stop]`: the same one, if it has that size."""
    if size != len(array):
        return resized(array[start:], stop - start, size)
    array[: stop - start] = array[start:stop]
    return array
