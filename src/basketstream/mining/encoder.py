"""Number Python's lists of item names, several times faster than a dict can.

Looking each name up in a large dict misses the cache three or four times, which costs more than mining
it. Joining all the names into one string is cheap, and a kernel then finds them in a compact table.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from basketstream.columns.items import Ints, ItemLists, Vocabulary, offsets_of
from basketstream.mining.compiled import Array, kernel, resized, step, uint64
from basketstream.mining.intrinsics import AHEAD, prefetch, word_at
from basketstream.mining.table import scramble

# A name under eight bytes is its own key. A longer one's is a negative hash, so its spelling is checked.
PLACE = np.dtype([("key", np.int64), ("number", np.int32), ("start", np.int32)])
EMPTY = 0
PADDING = b"\0" * 8  # so that a whole word can be read at any name's end
ROWS_AT_ONCE = 2**12  # their text then stays in the cache


class NameTable:
    def __init__(self) -> None:
        self.names: list[str] = []
        self._places = np.zeros(2**10, PLACE)
        self._spelled = np.empty(0, np.uint8)  # the names end to end, each with a zero byte after it
        self._used = 0

    def encode(self, lists: Sequence[Collection[Any]]) -> ItemLists | None:
        """None if an item is not plain text. Then a `Vocabulary` must do the work."""
        lengths, items = [np.empty(0, np.int64)], [np.empty(0, np.int32)]
        for start in range(0, len(lists), ROWS_AT_ONCE):
            rows = lists[start : start + ROWS_AT_ONCE]
            try:
                lengths.append(np.fromiter(map(len, rows), np.int64, len(rows)))
                text = "\0".join(map("\0".join, rows if lengths[-1].all() else filter(len, rows))).encode()
            except (TypeError, UnicodeError):
                return None
            if total := lengths[-1].sum():
                data = np.frombuffer(text + PADDING, np.uint8)
                ends = (data[: len(text) + 1] == 0).nonzero()[0]
                if len(ends) != total:  # a name holds the separator
                    return None
                items.append(self._number(data, ends))
        return ItemLists(offsets_of(np.concatenate(lengths)), np.concatenate(items), self.names)

    def _number(self, data: Array, ends: Ints) -> Ints:
        keys, numbers = np.empty(len(ends), np.int64), np.empty(len(ends), np.int32)
        _make_keys(data, ends, keys)
        if self._used + len(data) > len(self._spelled):
            self._spelled = resized(self._spelled, self._used, 2 * (self._used + len(data)))
        done = 0
        while done < len(ends):
            if 2 * len(self.names) >= len(self._places):
                old, self._places = self._places, np.zeros(4 * len(self._places), PLACE)
                _move(old, self._places)
            start = self._used
            done, self._used = _look_up(
                self._places, self._spelled, start, len(self.names), data, ends, keys, numbers, done
            )
            self.names += self._spelled[start : self._used].tobytes().decode().split("\0")[:-1]
        return numbers


class Encoder:
    """Does what `vocabulary.encode` does."""

    _numbers: Ints

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._start_afresh()

    def encode(self, lists: Sequence[Collection[Any]]) -> ItemLists:
        if self._names is not self._vocabulary.names:  # it has forgotten items
            self._start_afresh()
        encoded = self._table.encode(lists)
        if encoded is None:
            return self._vocabulary.encode(lists)
        if new := self._table.names[len(self._numbers) :]:
            self._numbers = np.concatenate([self._numbers, self._vocabulary.numbers(new)])
        return ItemLists(encoded.offsets, self._numbers.take(encoded.items), self._names)

    def _start_afresh(self) -> None:
        self._table, self._names = NameTable(), self._vocabulary.names
        self._numbers = np.empty(0, np.int32)  # the vocabulary's, for each name in the table


def encode(lists: Sequence[Collection[Any]]) -> ItemLists:
    """Does what `ItemLists.of` does."""
    encoded = NameTable().encode(lists)
    return ItemLists.of(lists) if encoded is None else encoded


@step
def _word(data: Array, start: int, end: int) -> int:
    """Up to seven bytes, with their number above them."""
    length = min(end - start, 7)
    return word_at(data, start) & ((1 << 8 * length) - 1) | (length + 1) << 56


@kernel
def _make_keys(data: Array, ends: Array, keys: Array) -> None:
    start = 0
    for i in range(len(ends)):
        key = _word(data, start, ends[i])
        for more in range(start + 7, ends[i], 7):
            key = scramble(key) ^ _word(data, more, ends[i]) | -1 << 63
        keys[i], start = key, ends[i] + 1


@kernel
def _look_up(
    places: Array,
    spelled: Array,
    used: int,
    known: int,
    data: Array,
    ends: Array,
    keys: Array,
    numbers: Array,
    first: int,
) -> tuple[int, int]:
    """Stops early when the table is half full. Returns how far it got, and how much of `spelled` is used."""
    mask = len(places) - 1
    for i in range(first, len(keys)):
        prefetch(places, scramble(keys[min(i + AHEAD, len(keys) - 1)]) & mask)
        start, at = ends[i - 1] + 1 if i else 0, scramble(keys[i]) & mask
        while places[uint64(at)].key != EMPTY:
            place = places[uint64(at)]
            if place.key == keys[i] and (
                keys[i] > 0 or _is_spelled(spelled, place.start, data, start, ends[i])
            ):
                break
            at = (at + 1) & mask
        place = places[uint64(at)]
        if place.key == EMPTY:
            if 2 * known >= len(places):
                return i, used
            place.key, place.number, place.start = keys[i], known, used
            known += 1
            for byte in data[start : ends[i] + 1]:
                spelled[used] = byte
                used += 1
        numbers[i] = place.number
    return len(keys), used


@step
def _is_spelled(spelled: Array, at: int, data: Array, start: int, end: int) -> bool:
    """Compares a name of eight bytes or more, and the zero after it."""
    difference = word_at(spelled, at + end - 7 - start) ^ word_at(data, end - 7)
    for i in range(0, end - 7 - start, 8):
        difference |= word_at(spelled, at + i) ^ word_at(data, start + i)
    return difference == 0


@kernel
def _move(old: Array, new: Array) -> None:
    for place in old:
        if place.key != EMPTY:
            at = scramble(place.key) & (len(new) - 1)
            while new[at].key != EMPTY:
                at = (at + 1) & (len(new) - 1)
            new[at] = place
