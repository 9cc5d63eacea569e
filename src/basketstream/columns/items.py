"""Lists of items as columns, and the vocabulary that numbers item names."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from basketstream.errors import InputError

if TYPE_CHECKING:
    import polars as pl

Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]


def offsets_of(lengths: Ints | Mask) -> Ints:
    """Where each list starts when lists of these lengths lie end to end, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=offsets[1:], dtype=np.int64)
    return offsets


def end_to_end(parts: Sequence[Ints], dtype: type[np.signedinteger[Any]]) -> Ints:
    """Concatenate arrays of this type. There may be none, and a single one is not copied."""
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, dtype), *parts])


def spans(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """The offsets of these spans of an array when they lie end to end, and the places that they cover."""
    offsets = offsets_of(lengths)
    return offsets, (starts - offsets[:-1]).repeat(lengths) + np.arange(offsets.item(-1))


def row_order(columns: Sequence[Ints | Mask]) -> Ints:
    """The order of distinct rows by these columns, of numbers from -1 up. Packing them makes it one sort."""
    key, keys = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        least = int(column.min(initial=0))
        values = int(column.max(initial=0)) - least + 1
        if keys * values > 2**63:
            key, keys = np.unique(key, return_inverse=True)[1], len(key)
        key *= values
        key += column - least
        keys *= values
    return key.argsort()


@dataclass(frozen=True, slots=True, eq=False)
class ItemLists:
    """Baskets, itemsets or one side of some rules: list `i` is `items[offsets[i]:offsets[i + 1]]`."""

    offsets: Ints  # int64, from 0 to len(items)
    items: Ints  # int32 positions in `names`
    names: Sequence[str]

    @staticmethod
    def of(lists: Sequence[Collection[Any]]) -> "ItemLists":
        return Vocabulary().encode(lists)

    @staticmethod
    def concat(parts: Sequence["ItemLists"]) -> "ItemLists":
        """Join lists that one vocabulary has numbered. The last part has its newest names."""
        lengths = np.concatenate([part.lengths for part in parts])
        return ItemLists(offsets_of(lengths), np.concatenate([part.items for part in parts]), parts[-1].names)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    def slice(self, start: int, stop: int) -> "ItemLists":
        offsets = self.offsets[start : stop + 1]
        first, end = offsets.item(0), offsets.item(-1)
        return ItemLists(offsets - first if first else offsets, self.items[first:end], self.names)

    def take(self, rows: Ints) -> "ItemLists":
        starts = self.offsets[rows]
        offsets, places = spans(starts, self.offsets[rows + 1] - starts)
        return ItemLists(offsets, self.items[places], self.names)

    def only(self, kept: Mask) -> "ItemLists":
        """The same lists, with just the places of `items` that the mask marks."""
        return ItemLists(offsets_of(kept)[self.offsets], self.items[kept], self.names)

    def without(self, numbers: Ints) -> "ItemLists":
        return self.only(~np.isin(self.items, numbers))

    def as_sets(self) -> "ItemLists":
        """Each list sorted, and without repeats."""
        pairs = np.sort(np.repeat(np.arange(len(self)) << 32, self.lengths) | self.items)
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        return ItemLists(
            pairs.searchsorted(np.arange(len(self) + 1) << 32), pairs.astype(np.int32), self.names
        )

    def numbers(self, names: Collection[str]) -> Ints:
        """The numbers of those of these names that it knows."""
        wanted = set(names)
        return np.flatnonzero([name in wanted for name in self.names] if wanted else [])

    def by_name(self) -> "ItemLists":
        """The same lists, each sorted by code point, with only the names in use, numbered in that order."""
        if len(self.items) < len(self.names):
            used, items = np.unique(self.items, return_inverse=True)
        else:  # quicker for many
            present = np.bincount(self.items) > 0
            used, items = np.flatnonzero(present), offsets_of(present).take(self.items)
        names = [self.names[number] for number in used.tolist()]
        order = sorted(range(len(names)), key=names.__getitem__)
        ranks = np.argsort(order)[items]
        rows = np.repeat(np.arange(len(self)) * len(names), self.lengths)
        return ItemLists(self.offsets, (np.sort(rows + ranks) - rows).astype(np.int32), sorted(names))

    def padded(self) -> Ints:
        """One row a list, filled up with -1."""
        lengths = self.lengths
        filled = np.arange(lengths.max(initial=1)) < lengths[:, None]
        matrix = np.full(filled.shape, -1, np.int32)
        matrix[filled] = self.items
        return matrix

    def to_polars(self) -> "pl.Series":
        import polars as pl

        matrix = self.padded()
        names = pl.Series([*self.names, ""], dtype=pl.String).gather(matrix.ravel())  # -1 is the ""
        return names.reshape(matrix.shape).arr.to_list().list.head(pl.lit(pl.Series(self.lengths)))

    def to_tuples(self) -> list[tuple[str, ...]]:
        flat = tuple(map(self.names.__getitem__, self.items.tolist()))
        return [flat[start:stop] for start, stop in pairwise(self.offsets.tolist())]


class Vocabulary(dict[Any, int]):
    """Maps each item to its number, and numbers an item when it is first looked up."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self._free: list[int] = []

    def __missing__(self, item: Any) -> int:
        if not isinstance(item, str):
            whole = isinstance(item, Integral) or (isinstance(item, float) and item.is_integer())
            if not whole:
                raise InputError(f"an item must be text or a whole number, not {item!r}")
            number = self[str(int(item))]
        elif self._free:
            number = self._free.pop()
            self.names[number] = item
        else:
            number = len(self.names)
            self.names.append(item)
        self[item] = number
        return number

    def numbers(self, items: Iterable[Any], count: int = -1) -> Ints:
        return np.fromiter(map(self.__getitem__, items), np.int32, count)

    def encode(self, lists: Sequence[Collection[Any]]) -> ItemLists:
        offsets = offsets_of(np.fromiter(map(len, lists), np.int64, len(lists)))
        return ItemLists(offsets, self.numbers(chain.from_iterable(lists), int(offsets[-1])), self.names)

    def adopt(self, lists: ItemLists) -> ItemLists:
        """The same lists, in this vocabulary's numbers."""
        if lists.names is self.names:
            return lists
        if len(lists.items) < len(lists.names):
            items = self.numbers(map(lists.names.__getitem__, lists.items.tolist()))
        else:
            items = self.numbers(lists.names)[lists.items]
        return ItemLists(lists.offsets, items, self.names)

    def keep_only(self, in_use: Iterable[Ints]) -> None:
        """Forget every other item, and hand its number out again."""
        kept = np.zeros(len(self.names), np.bool_)
        for numbers in in_use:
            kept[numbers] = True
        self.clear()
        self.update((self.names[number], number) for number in np.flatnonzero(kept).tolist())
        self._free = np.flatnonzero(~kept).tolist()
        # Results already handed out go on reading the old list, so it must not change.
        self.names = [name if keep else "" for name, keep in zip(self.names, kept.tolist(), strict=True)]
