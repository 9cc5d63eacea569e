"""The arrays behind the basket store, and the kernels that read and write them.

A basket is a row. An item's posting list names every live row that holds it, and perhaps dead ones.
A row's signature has a bit for each of the most bought items, and is a Bloom filter of the others. It is
stored across `planes`, one bitmap over the rows for each of its bits, so that testing many rows for one item
reads just two short arrays.
"""

from typing import NamedTuple

import numpy as np

from basketstream.kernels.compiled import Array, Full, int64, kernel, step, uint64
from basketstream.kernels.hash_table import ABSENT, home, probe, scramble
from basketstream.kernels.intrinsics import AHEAD, prefetch

OWN_PLANES, SHARED_PLANES = 128, 128
PLANES = OWN_PLANES + SHARED_PLANES

POSTING = np.dtype([("start", np.uint32), ("stop", np.uint32), ("limit", np.uint32)])


class Shelves(NamedTuple):
    # for each row
    offsets: Array
    alive: Array
    planes: Array
    items: Array  # the rows end to end, in the store's own item numbers
    # for each of those numbers
    vocabulary_number: Array
    counts: Array
    marked: Array  # it is in the basket being written, so a repeat is left out
    posting: Array  # where its list lies in `postings`
    number_table: Array
    postings: Array


@kernel
def append(shelves: Shelves, offsets: Array, items: Array, row: int, known: int) -> int:
    """Renumber `items`, new ones from `known` on, and write the baskets from `row` on. Returns `known`."""
    for i in range(len(items)):
        prefetch(
            shelves.number_table, home(shelves.number_table, int64(items[min(i + 2 * AHEAD, len(items) - 1)]))
        )
        place = uint64(probe(shelves.number_table, shelves.vocabulary_number, int64(items[i])))
        if shelves.number_table[place] == ABSENT:
            shelves.number_table[place], shelves.vocabulary_number[known] = known, items[i]
            known += 1
        items[i] = shelves.number_table[place]

    end = uint64(shelves.offsets[row])
    for basket in range(len(offsets) - 1):
        for item in items[offsets[basket] : offsets[basket + 1]]:
            shelves.items[end] = item
            end += uint64(not shelves.marked[item])
            shelves.marked[item] = True
        for item in shelves.items[shelves.offsets[row + basket] : end]:
            shelves.marked[item] = False
        shelves.offsets[row + basket + 1] = end
        shelves.alive[row + basket] = True
    return known


@kernel
def settle(shelves: Shelves, leaving: Array, settled: int, head: int, arrived: Array) -> tuple[int, int, int]:
    """Count out the leaving rows, and count in the `len(arrived)` rows from `settled` on.

    A row that is both is neither. The others are listed, in `leaving` and `arrived`. Returns how many of each
    there are, and the first live row from `head` on.
    """
    left = come = 0
    for row in leaving:
        shelves.alive[row], leaving[left] = False, row
        left += row < settled
    for row in range(settled, settled + len(arrived)):
        arrived[come] = row
        come += shelves.alive[row]
    _count_items(shelves, leaving[:left], int64(-1))
    _count_items(shelves, arrived[:come], int64(1))
    while head < settled + len(arrived) and not shelves.alive[head]:
        head += 1
    return come, left, head


@step
def _count_items(shelves: Shelves, rows: Array, change: int) -> None:
    done = 0
    while done < len(rows):  # neighbouring rows make one loop
        start = done = done + 1
        while done < len(rows) and rows[done] == rows[done - 1] + 1:
            done += 1
        for item in shelves.items[shelves.offsets[rows[start - 1]] : shelves.offsets[rows[done - 1] + 1]]:
            shelves.counts[item] += change


@kernel
def post(shelves: Shelves, rows: Array, used: int) -> int:
    """Add the rows to their items' lists. Returns how much of `postings` is then used."""
    last = shelves.offsets[rows[-1] + 1] - 1 if len(rows) else 0
    for row in rows:
        for place in range(shelves.offsets[row], shelves.offsets[row + 1]):
            prefetch(shelves.posting, shelves.items[uint64(min(place + 2 * AHEAD, last))])
            prefetch(shelves.postings, shelves.posting[shelves.items[uint64(min(place + AHEAD, last))]].stop)
            posting = shelves.posting[shelves.items[uint64(place)]]
            if posting.stop == posting.limit:
                length = int64(posting.stop - posting.start)
                room = length + length // 2 + 2
                if used + room > len(shelves.postings):
                    raise Full
                for i in range(length):
                    shelves.postings[used + i] = shelves.postings[posting.start + i]
                posting.start, posting.stop, posting.limit = used, used + length, used + room
                used += room
            shelves.postings[posting.stop] = row
            posting.stop += 1
    return used


@kernel
def sign(shelves: Shelves, rows: Array) -> None:
    for row in rows:
        for item in shelves.items[shelves.offsets[row] : shelves.offsets[row + 1]]:
            for plane in _planes_of(item):
                shelves.planes[uint64(plane), uint64(row >> 6)] |= 1 << (row & 63)


@kernel
def shift_postings(shelves: Shelves, known: int, first: int) -> None:
    """Renumber the rows so that `first` is 0, and forget those before it."""
    for item in range(known if first else 0):
        posting = shelves.posting[item]
        rows, kept = shelves.postings[posting.start : posting.stop], uint64(0)
        for row in rows:
            rows[kept] = row - first
            kept += uint64(row >= first)
        posting.stop = posting.start + kept


@kernel
def shift_planes(old: Array, first: int, new: Array) -> None:
    """Fill `new`, which may be `old`, with the words from `first` on."""
    for plane in range(PLANES):
        source, target = old[plane][first:], new[plane]
        for word in range(len(target)):
            target[word] = source[word] if word < len(source) else 0


@kernel
def renumber(items: Array, numbers: Array) -> None:
    for i in range(len(items)):
        items[i] = numbers[items[i]]


@kernel
def sort_rows(shelves: Shelves, known: int, ends: Array) -> None:
    """Rewrite each live row from fresh posting lists, which puts its items in ascending order."""
    for item in range(known):
        for row in shelves.postings[shelves.posting[item].start : shelves.posting[item].stop]:
            shelves.items[ends[row]] = item
            ends[row] += 1


@step
def find_rows(shelves: Shelves, itemset: Array, rows: Array) -> int:
    """Write the live rows that hold the itemset into `rows`, and return how many there are."""
    rarest = 0
    for i in range(len(itemset)):
        if shelves.counts[itemset[i]] < shelves.counts[itemset[rarest]]:
            rarest = i
    posting = shelves.posting[itemset[rarest]]
    source = shelves.postings[posting.start : posting.stop]
    is_sure = True
    for i in range(len(itemset)):
        if i != rarest:
            first, second = _planes_of(itemset[i])
            one, other, found = shelves.planes[first], shelves.planes[second], uint64(0)
            for row in source:
                rows[found] = row
                found += uint64((one[row >> 6] & other[row >> 6]) >> int64(row & 63) & 1)
            source, is_sure = rows[:found], is_sure & (itemset[i] < OWN_PLANES)

    found = uint64(0)
    if is_sure:
        for row in source:
            rows[found] = row
            found += uint64(shelves.alive[row])
        return int64(found)
    for place in range(len(source)):
        prefetch_rows(shelves, source, place)
        row, holds_all = source[place], shelves.alive[source[place]]
        basket = shelves.items[shelves.offsets[row] : shelves.offsets[row + 1]]
        for member in range(len(itemset)):
            if member != rarest and itemset[member] >= OWN_PLANES:
                item, held = itemset[member], False
                for i in range(len(basket)):
                    held |= basket[i] == item
                holds_all &= held
        rows[found] = row
        found += uint64(holds_all)
    return int64(found)


@step
def prefetch_rows(shelves: Shelves, rows: Array, place: int) -> None:
    """For a loop that is at `rows[place]`."""
    prefetch(shelves.offsets, rows[min(place + 2 * AHEAD, len(rows) - 1)])
    prefetch(shelves.items, shelves.offsets[rows[min(place + AHEAD, len(rows) - 1)]])


@step
def _planes_of(item: int) -> tuple[int, int]:
    random = scramble(int64(item))
    first, second = random & (SHARED_PLANES - 1), (random >> 32) & (SHARED_PLANES - 1)
    return (int64(item), int64(item)) if item < OWN_PLANES else (OWN_PLANES + first, OWN_PLANES + second)
