"""Lists as two arrays of whole numbers, with a row for each list. Items have their vocabulary's numbers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from basketstream.columns.items import Ints, Vocabulary
from basketstream.columns.related import SCORE_UNITS, Lists, RelatedList
from basketstream.kernels.compiled import resized

OWNER, ANTECEDENT_COUNT, BASKETS, CATEGORY = range(4)  # the columns of `heads`
ITEM, SCORE, COUNT, CONSEQUENT_COUNT = range(4)  # of `entries`, where a score of 0 means no entry
OWN_COUNT = 4  # and for the owner's own pair in a category's list, the owner's count; else 0
NO_CATEGORY = -1


def blank(lists: int, width: int) -> tuple[Ints, Ints]:
    """The heads and entries of lists that are all empty."""
    return np.full((lists, 4), NO_CATEGORY, np.int32), np.zeros((lists, width, 5), np.int32)


class ListTable:
    """The lists that one model has published."""

    def __init__(self, width: int) -> None:
        self._heads, self._entries = blank(0, width)
        self._size = 0

    @staticmethod
    def of(lists: Lists, width: int, vocabulary: Vocabulary, categories: Vocabulary) -> "ListTable":
        heads, entries = blank(len(lists), width)
        for row, (owner, one) in enumerate(lists.items()):
            category = NO_CATEGORY if one.category is None else categories[one.category]
            heads[row] = vocabulary[owner], one.antecedent_count, one.baskets, category
            scores = np.rint(np.multiply(one.scores, SCORE_UNITS))
            own = [one.own_pairs.get(item, 0) for item in one.items] if one.own_pairs else 0 * scores
            columns = vocabulary.numbers(one.items), scores, one.counts, one.consequent_counts, own
            entries[row, : len(one.items)] = np.column_stack(columns)[:width]
        table = ListTable(width)
        table.replace(np.empty(0, np.int64), heads, entries)
        return table

    def __len__(self) -> int:
        return self._size

    @property
    def heads(self) -> Ints:
        return self._heads[: self._size]

    @property
    def entries(self) -> Ints:
        return self._entries[: self._size]

    @property
    def nbytes(self) -> int:
        return self._heads.nbytes + self._entries.nbytes

    def replace(self, rows: Ints, heads: Ints, entries: Ints) -> None:
        """Drop these rows, filling the gaps from the end, and add new lists."""
        kept = self._size - len(rows)
        stays = np.ones(len(rows), np.bool_)
        stays[rows[rows >= kept] - kept] = False
        gaps, last = rows[rows < kept], kept + np.flatnonzero(stays)
        self._heads[gaps], self._entries[gaps] = self._heads[last], self._entries[last]
        self._size = size = kept + len(heads)
        if not size <= len(self._heads) <= 2 * size + 4:
            self._heads = resized(self._heads, kept, size + size // 4)
            self._entries = resized(self._entries, kept, size + size // 4)
        self._heads[kept:size], self._entries[kept:size] = heads, entries


@dataclass(frozen=True, eq=False, repr=False)
class NamedLists(Mapping[str, Any]):
    """Each owner's `RelatedList`, or None if it is empty. Like rules, lists are named only when read."""

    heads: Ints
    entries: Ints
    names: Sequence[str]
    categories: Sequence[str]
    barred: Ints  # never_recommend
    _named: dict[str, RelatedList | None] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.heads)

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __getitem__(self, owner: str) -> RelatedList | None:
        if owner not in self._named:
            self._named[owner] = self._list(self._rows[owner])
        return self._named[owner]

    def __repr__(self) -> str:
        return f"<{len(self):,} lists>"

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {self.names[owner]: row for row, owner in enumerate(self.heads[:, OWNER].tolist())}

    @cached_property
    def _ends(self) -> list[int]:
        """Most lists are short, and their blank places need not be read."""
        places = np.arange(1, self.entries.shape[1] + 1, dtype=np.int32)
        return list(((self.entries[:, :, SCORE] > 0) * places).max(axis=1).tolist())

    @cached_property
    def _barred(self) -> set[int]:
        return set(self.barred.tolist())

    def _list(self, row: int) -> RelatedList | None:
        places = self.entries[row, : self._ends[row]].tolist()
        entries = [
            (self.names[item], score / SCORE_UNITS, count, consequent_count)
            for item, score, count, consequent_count, _ in places
            if score
        ]
        if not entries:
            return None
        owner, antecedent_count, baskets, category = self.heads[row].tolist()
        name = None if category == NO_CATEGORY else self.categories[category]
        own_pairs = {self.names[place[ITEM]]: place[OWN_COUNT] for place in places if place[OWN_COUNT]}
        marks = name, owner in self._barred, own_pairs or None
        return RelatedList.of(entries, antecedent_count, baskets, *marks)
