"""A hash table that finds a key's position in an array of distinct whole numbers."""

import numpy as np

from basketstream.kernels.compiled import Array, Full, inlined, int64, kernel, uint64
from basketstream.kernels.intrinsics import AHEAD, prefetch

ABSENT = -1


def table_of(keys: Array, used: int) -> Array:
    """A table of the first `used` keys, with room for the rest."""
    table = np.full(1 << (3 * len(keys) // 2 + 1).bit_length(), ABSENT, np.int32)
    enter(table, keys, 0, used)
    return table


def positions(table: Array, keys: Array, wanted: Array) -> Array:
    found = np.empty(len(wanted), np.int32)
    _look_up(table, keys, wanted.astype(np.int64, copy=False), found)
    return found


@inlined
def scramble(number: int) -> int:
    """64 bits that look random: the SplitMix64 finaliser."""
    bits = uint64(number) + uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return int64(bits ^ (bits >> uint64(31)))


@inlined
def home(table: Array, key: int) -> int:
    """Fibonacci hashing, under which numbers that run 0, 1, 2... hardly collide."""
    return int64((uint64(key) * uint64(0x9E3779B97F4A7C15) >> uint64(32)) * uint64(len(table)) >> uint64(32))


@inlined
def probe(table: Array, keys: Array, key: int) -> int:
    """The place in the table that holds this key's position, or would."""
    place = home(table, key)
    while table[uint64(place)] != ABSENT and keys[uint64(table[uint64(place)])] != key:
        place = (place + 1) & (len(table) - 1)
    return place


@kernel
def enter(table: Array, keys: Array, start: int, stop: int) -> None:
    for position in range(start, stop):
        prefetch(table, home(table, int64(keys[min(position + AHEAD, stop - 1)])))
        place = probe(table, keys, int64(keys[position]))
        if table[place] != ABSENT:
            raise Full  # two itemsets share a key; a new trie draws new keys
        table[place] = position


@kernel
def _look_up(table: Array, keys: Array, wanted: Array, found: Array) -> None:
    for i in range(len(wanted)):
        prefetch(table, home(table, wanted[min(i + AHEAD, len(wanted) - 1)]))
        found[i] = table[probe(table, keys, wanted[i])]
