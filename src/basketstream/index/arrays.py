"""The arrays of a model's index, and the kernels that fill them from the window's log.

The index numbers the model's rows and items for itself, from 0, so that its size follows the model's own
baskets and not the whole window. It keeps each row as a set of those numbers: translating the log's rows at
every reading would make a slide a fifth slower, or more.
"""

from typing import NamedTuple

import numpy as np

from basketstream.kernels.compiled import Array, inlined, int64, kernel, uint64
from basketstream.kernels.hash_table import ABSENT, home, probe
from basketstream.kernels.intrinsics import AHEAD, prefetch

POSTING = np.dtype([("start", np.uint32), ("stop", np.uint32), ("limit", np.uint32)])


class IndexArrays(NamedTuple):
    # for each row
    offsets: Array
    alive: Array
    bitmaps: Array  # see lookup.py
    items: Array  # the rows end to end
    # for each item
    vocabulary_number: Array
    counts: Array
    marked: Array  # it is in the basket being written, so a repeat is left out
    posting: Array  # where its list lies in `postings`
    number_table: Array  # a hash table over `vocabulary_number`
    postings: Array


@kernel
def append_rows(index: IndexArrays, offsets: Array, items: Array, row: int, known: int) -> int:
    """Write and count baskets from `row` on, numbering new items from `known` on. Returns `known`."""
    for i in range(len(items)):
        prefetch(
            index.number_table, home(index.number_table, int64(items[min(i + 2 * AHEAD, len(items) - 1)]))
        )
        place = uint64(probe(index.number_table, index.vocabulary_number, int64(items[i])))
        if index.number_table[place] == ABSENT:
            index.number_table[place], index.vocabulary_number[known] = known, items[i]
            known += 1
        items[i] = index.number_table[place]

    end = uint64(index.offsets[row])
    for basket in range(len(offsets) - 1):
        for number in items[offsets[basket] : offsets[basket + 1]]:
            index.items[end] = item = np.uint32(number)
            end += uint64(not index.marked[item])
            index.marked[item] = True
        for item in index.items[index.offsets[row + basket] : end]:
            index.marked[item] = False
            index.counts[item] += 1
        index.offsets[row + basket + 1] = end
        index.alive[row + basket] = True
    return known


@inlined
def remove_rows(index: IndexArrays, rows: Array) -> None:
    done = 0
    while done < len(rows):  # neighbouring rows make one loop
        start = done = done + 1
        while done < len(rows) and rows[done] == rows[done - 1] + 1:
            done += 1
        for item in index.items[index.offsets[rows[start - 1]] : index.offsets[rows[done - 1] + 1]]:
            index.counts[item] -= 1
    for row in rows:
        index.alive[row] = False


@kernel
def renumber(items: Array, numbers: Array) -> None:
    for i in range(len(items)):
        items[i] = numbers[items[i]]


@kernel
def sort_rows(index: IndexArrays, ends: Array) -> None:
    """Rewrite each row from fresh posting lists, which puts its items in ascending order."""
    for item in range(len(index.posting)):
        for row in index.postings[index.posting[item].start : index.posting[item].stop]:
            index.items[ends[row]] = item
            ends[row] += 1


@inlined
def prefetch_rows(index: IndexArrays, rows: Array, place: int) -> None:
    """For a loop that is at `rows[place]`."""
    prefetch(index.offsets, rows[min(place + 2 * AHEAD, len(rows) - 1)])
    prefetch(index.items, index.offsets[rows[min(place + AHEAD, len(rows) - 1)]])
