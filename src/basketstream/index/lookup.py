"""Finds the rows that hold an itemset, from posting lists and bitmaps.

An item's posting list names every live row that holds it, and perhaps dead ones. Each of the most bought
items also has a bitmap over the rows. The others share bitmaps, two each, as in a Bloom filter. So testing
many rows for one item reads just two short arrays, and only the rows that pass are read.
"""

from basketstream.index.arrays import IndexArrays, append_rows, prefetch_rows, remove_rows
from basketstream.kernels.compiled import Array, inlined, int64, kernel, uint64
from basketstream.kernels.hash_table import scramble
from basketstream.kernels.intrinsics import AHEAD, prefetch

SHARED_BITMAPS = 128  # the last ones
NO_ROOM = -1


@inlined
def find_rows(index: IndexArrays, itemset: Array, rows: Array) -> int:
    """Write the live rows that hold the itemset into `rows`, and return how many there are."""
    rarest = 0
    for i in range(len(itemset)):
        if index.counts[itemset[i]] < index.counts[itemset[rarest]]:
            rarest = i
    posting = index.posting[itemset[rarest]]
    source = index.postings[posting.start : posting.stop]
    is_sure = True
    for i in range(len(itemset)):
        if i != rarest:
            first, second = _bitmaps_of(index, itemset[i])
            one, other, found = index.bitmaps[first], index.bitmaps[second], uint64(0)
            for row in source:
                rows[found] = row
                found += uint64((one[row >> 6] & other[row >> 6]) >> int64(row & 63) & 1)
            source, is_sure = rows[:found], is_sure & has_own_bitmap(index, itemset[i])

    found = uint64(0)
    if is_sure:
        for row in source:
            rows[found] = row
            found += uint64(index.alive[row])
        return int64(found)
    for place in range(len(source)):
        prefetch_rows(index, source, place)
        row, holds_all = source[place], index.alive[source[place]]
        basket = index.items[index.offsets[row] : index.offsets[row + 1]]
        for member in range(len(itemset)):
            if member != rarest and not has_own_bitmap(index, itemset[member]):
                item, is_there = itemset[member], False
                for i in range(len(basket)):
                    is_there |= basket[i] == item
                holds_all &= is_there
        rows[found] = row
        found += uint64(holds_all)
    return int64(found)


@kernel
def take_in_slide(
    index: IndexArrays, offsets: Array, items: Array, start: int, known: int, left: Array, used: int
) -> tuple[int, int]:
    """Returns `known` and `used`. It is one kernel, so that another model has time to run meanwhile."""
    known, stop = append_rows(index, offsets, items, start, known), start + len(offsets) - 1
    remove_rows(index, left)
    set_bits(index, start, stop)
    return known, add_postings(index, start, stop, used)


@kernel
def add_postings(index: IndexArrays, start: int, stop: int, used: int) -> int:
    """Add these live rows to their items' lists. Returns how much of `postings` is used, or NO_ROOM."""
    last = int64(index.offsets[stop]) - 1
    for row in range(start, stop):
        if not index.alive[row]:
            continue
        for place in range(int64(index.offsets[row]), int64(index.offsets[row + 1])):
            prefetch(index.posting, index.items[uint64(min(place + 2 * AHEAD, last))])
            prefetch(index.postings, index.posting[index.items[uint64(min(place + AHEAD, last))]].stop)
            posting = index.posting[index.items[uint64(place)]]
            if posting.stop == posting.limit:
                length = int64(posting.stop - posting.start)
                room = length + length // 2 + 2
                if used + room > len(index.postings):
                    return NO_ROOM
                for i in range(length):
                    index.postings[used + i] = index.postings[posting.start + i]
                posting.start, posting.stop, posting.limit = used, used + length, used + room
                used += room
            index.postings[posting.stop] = row
            posting.stop += 1
    return used


@kernel
def set_bits(index: IndexArrays, start: int, stop: int) -> None:
    for row in range(start, stop):
        for item in index.items[index.offsets[row] : index.offsets[row + 1]]:
            for bitmap in _bitmaps_of(index, item):
                index.bitmaps[uint64(bitmap), uint64(row >> 6)] |= 1 << (row & 63)


@kernel
def shift_postings(index: IndexArrays, known: int, first: int) -> None:
    """Renumber the rows so that `first` is 0, and forget those before it."""
    for item in range(known if first else 0):
        posting = index.posting[item]
        rows, kept = index.postings[posting.start : posting.stop], uint64(0)
        for row in rows:
            rows[kept] = row - first
            kept += uint64(row >= first)
        posting.stop = posting.start + kept


@kernel
def shift_bitmaps(bitmaps: Array, first: int) -> None:
    """Drop the words before `first`."""
    for bitmap in range(len(bitmaps) if first else 0):
        words = bitmaps[bitmap]
        for word in range(len(words) - first):
            words[word] = words[uint64(word + first)]
        for word in range(max(len(words) - first, 0), len(words)):
            words[word] = 0


@inlined
def has_own_bitmap(index: IndexArrays, item: int) -> bool:
    return item < len(index.bitmaps) - SHARED_BITMAPS


@inlined
def _bitmaps_of(index: IndexArrays, item: int) -> tuple[int, int]:
    random, shared = scramble(int64(item)), len(index.bitmaps) - SHARED_BITMAPS
    first, second = shared + (random & (SHARED_BITMAPS - 1)), shared + (random >> 32 & (SHARED_BITMAPS - 1))
    return (int64(item), int64(item)) if has_own_bitmap(index, item) else (first, second)
