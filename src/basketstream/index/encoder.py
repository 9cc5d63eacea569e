"""Number Python's lists of item names, several times faster than a dict can.

Looking each name up in a large dict misses the cache three or four times, which costs more than mining it.
A kernel reads the lists where they lie, and finds a batch of names at once in a compact table.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from basketstream.columns.items import Ints, ItemLists, Vocabulary
from basketstream.kernels.compiled import Array, inlined, int64, kernel, kernel_with_gil, resized, uint64
from basketstream.kernels.cpython import (
    NULL,
    append_string,
    clear_error,
    list_item,
    list_size,
    prefetch_items,
    prefetch_string,
    utf8,
)
from basketstream.kernels.hash_table import scramble
from basketstream.kernels.intrinsics import AHEAD, prefetch, prefetch_at, word_at

# A name under eight bytes is its own key. A longer one's is a negative hash, so its spelling is checked.
PLACE = np.dtype([("key", np.int64), ("number", np.int32), ("spelling", np.int32)])
NAME = np.dtype([(field, np.int64) for field in ("size", "string", "bytes", "key", "home")])
EMPTY, UNREADABLE = 0, -1
NAMES_AT_ONCE = 128
_COLLECTIONS = {list, tuple, set, frozenset}


class NameTable:
    def __init__(self) -> None:
        self.names: list[str] = []
        self._places = np.zeros(2**10, PLACE)
        self._spellings = np.empty(2**10, np.int64)  # of each long name: its size, then its words
        self._used = 0
        self._batch = np.empty(NAMES_AT_ONCE, NAME)

    def encode(self, lists: Sequence[Collection[Any]]) -> ItemLists | None:
        """None unless these are plain collections of strings, none of them empty."""
        offsets = np.empty(len(lists) + 1, np.int64)
        if not _measure(id(lists), offsets):
            is_plain = _COLLECTIONS.issuperset(map(type, lists))
            return self.encode(list(map(list, lists))) if is_plain else None
        numbers, done = np.empty(offsets[-1], np.int32), 0
        while True:
            table = self._places, self._spellings, self._used, id(self.names)
            done, self._used = _number(id(lists), offsets, done, self._batch, *table, numbers)
            if done == UNREADABLE:
                return None
            if done == len(numbers):
                return ItemLists(offsets, numbers, self.names)
            self._grow()

    def _grow(self) -> None:
        if 2 * len(self.names) >= len(self._places):
            old, self._places = self._places, np.zeros(4 * len(self._places), PLACE)
            _move(old, self._places)
        else:
            self._spellings = resized(self._spellings, self._used, 4 * len(self._spellings))


class Encoder:
    """Does what a `NameTable` does, in a vocabulary's numbers."""

    _numbers: Ints
    _known: int

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._start_afresh()

    def encode(self, lists: Sequence[Collection[Any]]) -> ItemLists | None:
        if self._names is not self._vocabulary.names:  # it has forgotten items
            self._start_afresh()
        if (encoded := self._table.encode(lists)) is None:
            if len(self._table.names) > 2 * len(self._names):  # only the vocabulary's names are ever freed
                self._start_afresh()
            return None
        if (known := self._known) < (total := len(encoded.names)):
            if total > len(self._numbers):
                self._numbers = resized(self._numbers, known, 2 * total)
            self._numbers[known:total], self._known = self._vocabulary.numbers(encoded.names[known:]), total
        _translate(encoded.items, self._numbers)
        return ItemLists(encoded.offsets, encoded.items, self._names)

    def _start_afresh(self) -> None:
        self._table, self._names = NameTable(), self._vocabulary.names
        self._numbers, self._known = np.empty(0, np.int32), 0  # the vocabulary's, for the table's names


@kernel_with_gil
def _measure(lists: int, offsets: Array) -> bool:
    """Write the lists' offsets. False unless it is a list of lists."""
    offsets[0] = 0
    for row in range(len(offsets) - 1):
        one = list_item(lists, row)
        size = UNREADABLE if one == NULL else list_size(one)
        if size == UNREADABLE:
            clear_error()
            return False
        offsets[row + 1] = offsets[row] + size
    return True


@kernel_with_gil
def _number(
    lists: int,
    offsets: Array,
    first: int,
    batch: Array,
    places: Array,
    spellings: Array,
    used: int,
    known_names: int,
    numbers: Array,
) -> tuple[int, int]:
    """Stops early when an array is full. Returns how far it got, and how much of `spellings` is used."""
    row, known = 0, list_size(known_names)
    for start in range(first, len(numbers), len(batch)):
        names = batch[: len(numbers) - start]
        row = _fetch(lists, offsets, row, start, names, places)
        if row == UNREADABLE:
            clear_error()
            return UNREADABLE, used
        for i in range(len(names)):
            name = names[i]
            place = places[uint64(_find(places, spellings, name))]
            if place.key == EMPTY:
                if 2 * known >= len(places) or used + _words(name) >= len(spellings):
                    return start + i, used
                append_string(known_names, name.bytes, name.size)
                place.key, place.number, place.spelling = name.key, known, used
                known += 1
                used = _keep_spelling(spellings, used, name)
            numbers[uint64(start + i)] = place.number
    return len(numbers), used


@inlined
def _fetch(lists: int, offsets: Array, row: int, start: int, names: Array, places: Array) -> int:
    """Describe the names from `start` on, and begin to load their places. Returns the last one's row."""
    done, last = 0, len(offsets) - 2
    while done < len(names):
        while offsets[row + 1] <= start + done:
            row += 1
        one = list_item(lists, row)
        near, far = list_item(lists, min(row + AHEAD, last)), list_item(lists, min(row + 2 * AHEAD, last))
        if NULL in (one, near, far):
            return UNREADABLE
        prefetch_at(far + 16)  # past its header
        prefetch_items(near)
        for i in range(done, min(offsets[row + 1] - start, len(names))):
            names[i].string = list_item(one, start + i - offsets[row])
            prefetch_string(names[i].string)
            done += 1
    for i in range(len(names)):
        name = names[i]
        name.bytes = NULL if name.string == NULL else utf8(name.string, names[i:].ctypes.data)  # into `size`
        if name.bytes == NULL or name.size == 0:
            return UNREADABLE
        key = _word(name, 0) ^ (name.size + 1) << 56
        for word in range(1, _words(name)):
            key = scramble(key) ^ _word(name, word) | -1 << 63
        name.key, name.home = key, scramble(key) & (len(places) - 1)
        prefetch(places, name.home)
    return row


@inlined
def _words(name: Any) -> int:
    """How many words a name takes, with the zero that ends it."""
    return int64(name.size >> 3) + 1


@inlined
def _word(name: Any, word: int) -> int:
    """Eight of a name's bytes, with zeros beyond its end."""
    half = 4 * min(name.size - 8 * word, 8)  # a shift by all 64 bits is undefined
    return word_at(name.bytes + 8 * word) & ((1 << half << half) - 1)


@inlined
def _find(places: Array, spellings: Array, name: Any) -> int:
    """The name's place, or the empty one that it would take."""
    at: int = name.home
    while True:
        place = places[uint64(at)]
        if place.key == name.key and (name.key > 0 or _is_spelled(spellings, place.spelling, name)):
            return at
        if place.key == EMPTY:
            return at
        at = (at + 1) & (len(places) - 1)


@inlined
def _is_spelled(spellings: Array, start: int, name: Any) -> bool:
    if spellings[start] != name.size:
        return False
    for word in range(_words(name)):  # noqa: SIM110
        if spellings[uint64(start + 1 + word)] != _word(name, word):
            return False
    return True


@inlined
def _keep_spelling(spellings: Array, used: int, name: Any) -> int:
    if name.key > 0:
        return used
    spellings[used] = name.size
    for word in range(_words(name)):
        spellings[used + 1 + word] = _word(name, word)
    return used + 1 + _words(name)


@kernel
def _move(old: Array, new: Array) -> None:
    for place in old:
        if place.key != EMPTY:
            at = scramble(place.key) & (len(new) - 1)
            while new[at].key != EMPTY:
                at = (at + 1) & (len(new) - 1)
            new[at] = place


@kernel
def _translate(items: Array, numbers: Array) -> None:
    for i in range(len(items)):
        items[i] = numbers[uint64(items[i])]
