"""Events and receipts as the window keeps them: a basket, and a few facts about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from basketstream.columns.column import Column
from basketstream.columns.items import Ints, ItemLists, Mask, Vocabulary
from basketstream.columns.log import BasketLog
from basketstream.events.batch import Events

BASKET = 0  # a sale that stands
VOID = 1  # a void event, or a receipt that one has voided
STRAY = 2  # a void whose sale has not been seen
REPLACED = 3  # a later row holds this receipt now
EMPTY = 4  # an event with no purchase, or a receipt that one has corrected
UNSOLD = 5  # such an event whose sale has not been seen
REMOVAL = 6  # an event that deletes or refunds some lines of a receipt

NO_KEY = NO_SEGMENT = 0

FACTS = np.dtype(
    [
        ("key", "<u8"),  # stands for the store and id
        ("time", "<i8"),  # of the receipt's first event
        ("version", "<i8"),
        ("slide", "<i8"),  # the row leaves the window with this slide
        ("segment", "<i4"),
        ("replaces", "<i4"),  # how many rows back the receipt's former row is, or 0
        ("kind", "u1"),
    ]
)
# Once its slide has closed, a row without a key needs only these, since no event can refer to it.
_BRIEF_FIELDS = ["slide", "segment", "kind"]
_BRIEF_FACTS = np.dtype([(field, FACTS[field]) for field in _BRIEF_FIELDS])
_NARROW_FACTS = np.dtype([("slide", "<u4"), ("segment", "u1"), ("kind", "u1")])  # while the values fit
Facts: TypeAlias = NDArray[Any]


@dataclass(slots=True, eq=False)
class Rows:
    baskets: ItemLists
    facts: Facts
    lines: NDArray[np.object_] | None = None  # as in Events

    @staticmethod
    def of(events: Events, baskets: ItemLists, unique_ids: bool) -> "Rows":
        """The events as rows, with `baskets` for their items. Slides and segments are left to fill in."""
        facts = np.zeros(len(baskets), FACTS)
        if events.ids is not None:
            facts["key"] = _keys(events.ids, None if unique_ids else events.stores)
        if events.times is not None:
            facts["time"] = facts["version"] = events.times
        if events.versions is not None:
            facts["version"] = events.versions
        if events.ids is not None and not events.empty_counts:
            facts["kind"][baskets.lengths == 0] = EMPTY
        if events.voids is not None:
            facts["kind"][events.voids] = VOID
        if events.removals is not None:
            facts["kind"][events.removals] = REMOVAL
        return Rows(baskets, facts, events.lines)

    @staticmethod
    def concat(parts: Sequence["Rows"]) -> "Rows":
        facts = np.concatenate([part.facts.view(np.uint8) for part in parts]).view(FACTS)
        lines = None
        if any(part.lines is not None for part in parts):
            lines = np.concatenate([part.lines_or_nones() for part in parts])
        return Rows(ItemLists.concat([part.baskets for part in parts]), facts, lines)

    def lines_or_nones(self) -> NDArray[np.object_]:
        return np.full(len(self), None) if self.lines is None else self.lines

    def __len__(self) -> int:
        return len(self.facts)

    def slice(self, start: int, stop: int) -> "Rows":
        lines = None if self.lines is None else self.lines[start:stop]
        return Rows(self.baskets.slice(start, stop), self.facts[start:stop], lines)

    def take(self, rows: Ints) -> "Rows":
        lines = None if self.lines is None else self.lines[rows]
        return Rows(self.baskets.take(rows), self.facts.take(rows), lines)

    def emptied(self, keep: Mask) -> "Rows":
        """The same rows, with items only where `keep` is true."""
        return Rows(self.baskets.only(keep.repeat(self.baskets.lengths)), self.facts, self.lines)


def meaningless(events: Events, lines: bool) -> Mask:
    """Events that neither are a basket nor can change one. With an id, an empty one may be a correction."""
    blank: Mask = events.baskets.offsets[1:] == events.baskets.offsets[:-1]
    blank &= not events.empty_counts
    if events.voids is None and not np.count_nonzero(blank):
        return blank
    unnamed = True if events.ids is None else np.equal(events.ids, np.array(None))
    blank &= lines | unnamed
    if events.removals is not None:
        blank = np.where(events.removals, unnamed, blank)
    return blank if events.voids is None else np.where(events.voids, unnamed, blank)


def runs(values: Ints) -> list[tuple[int, int, int]]:
    """Each run of equal values: the value, where it starts and where it stops."""
    if not len(values):
        return []
    if not len(ends := (values[1:] != values[:-1]).nonzero()[0]):
        return [(values.item(0), 0, len(values))]
    starts = [0, *(ends + 1).tolist()]
    return list(zip(values[starts].tolist(), starts, [*starts[1:], len(values)], strict=True))


def _keys(ids: NDArray[np.object_], stores: NDArray[np.object_] | None) -> NDArray[np.uint64]:
    """A 64-bit hash of each store and id. The stored state holds these, so the recipe must not change."""
    texts = ids.tolist()
    if None in texts:
        named = np.flatnonzero(np.not_equal(ids, np.array(None)))
        keys = np.full(len(ids), NO_KEY, np.uint64)
        keys[named] = _keys(ids[named], stores if stores is None else stores[named])
        return keys
    places = [] if stores is None else stores.tolist()
    seed_of = {store: 0 if store is None else xxh3_64_intdigest(store.encode()) for store in set(places)}
    seeds = map(seed_of.__getitem__, places) if places else repeat(0)
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts), seeds), np.uint64, len(texts))


class RowLog:
    """Rows in the order that they came, numbered from `first` to `stop`.

    A `brief` log keeps only the brief facts, until a row has a key.
    """

    def __init__(self, vocabulary: Vocabulary, brief: bool = False) -> None:
        self._vocabulary, self.is_brief = vocabulary, brief
        self.start_at(0)

    def start_at(self, first: int) -> None:
        """Drop every row, and number the next one `first`."""
        self.first = self.stop = first
        self.facts = Column(_NARROW_FACTS if self.is_brief else FACTS, first)
        self.baskets = BasketLog(self._vocabulary, first)
        self._lines: Column | None = None  # until a row has some

    def __len__(self) -> int:
        return self.stop - self.first

    @property
    def nbytes(self) -> int:
        return self.facts.nbytes + self.baskets.nbytes

    @property
    def segments(self) -> Ints:
        return self.facts.view(self.first, self.stop)["segment"]

    def append(self, rows: Rows) -> None:
        self.baskets.append(rows.baskets)
        if rows.lines is not None and not self._lines:
            self._lines = Column(np.object_, self.first)
            self._lines.append(np.full(len(self), None))
        if self._lines:
            self._lines.append(rows.lines_or_nones())
        if self.is_brief and np.count_nonzero(rows.facts["key"]):
            earlier = self._in_full(self.facts.view(self.first, self.stop))
            self.facts, self.is_brief = Column(FACTS, self.first), False
            self.facts.append(earlier)
        facts = rows.facts
        if self.is_brief:
            if np.count_nonzero(facts["slide"] >> 32 | facts["segment"] >> 8):
                self.facts.widen(_BRIEF_FACTS)
            facts = facts[_BRIEF_FIELDS].astype(self.facts.dtype)
        self.facts.append(facts)
        self.stop = self.facts.stop

    def forget(self, before: int) -> None:
        self.baskets.forget(before)
        self.facts.forget(before)
        if self._lines:
            self._lines.forget(before)
        self.first = before

    def read(self, start: int, stop: int) -> Rows:
        lines = self._lines.view(start, stop) if self._lines else None
        return Rows(self.baskets.read(start, stop), self._in_full(self.facts.view(start, stop)), lines)

    def take(self, rows: Ints) -> Rows:
        lines = self._lines.take(rows) if self._lines else None
        return Rows(self.baskets.take(rows), self._in_full(self.facts.take(rows)), lines)

    def _in_full(self, facts: Facts) -> Facts:
        if not self.is_brief:
            return facts
        full = np.zeros(len(facts), FACTS)
        full[_BRIEF_FIELDS] = facts
        return full
