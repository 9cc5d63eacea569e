"""The models: `all`, and one for each segment. Hands them their baskets, and knows which changed."""

from collections import Counter
from collections.abc import Callable, Iterator
from heapq import nsmallest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketstream.items import Ints, ItemLists, Mask, Vocabulary
from basketstream.model import Model
from basketstream.options.windows import StreamOptions
from basketstream.windows.column import Column
from basketstream.windows.held import Held
from basketstream.windows.receipts import as_sets
from basketstream.windows.rows import BASKET, NO_SEGMENT, Rows, runs

ALL = "all"
_AT_ONCE = 2**18  # rows, to bound the scratch memory of a restore


class Segments:
    """Every shard follows every segment's size, so all agree on which have a place among `max_models`.

    Only the owner of a model keeps its items and mines it. A segment without a place waits, and gets a model
    of its whole window when another segment has emptied.
    """

    def __init__(
        self, options: StreamOptions, vocabulary: Vocabulary, held: Held, owns: Callable[[str], bool]
    ) -> None:
        self.models: dict[str, Model] = {}
        self.due: set[str] = set()  # models whose baskets changed since their last window
        self.values = Vocabulary()  # numbers the values of the `segment_by` field
        self.values.numbers([""])  # NO_SEGMENT
        self.placed: dict[int, str] = {}  # each segment that has a model, here or in another shard
        self.waiting: dict[int, int] = {}  # each other segment, with its first row
        self.baskets = 0
        self.owns = owns
        self._options, self._mining = options, options.mining
        self._vocabulary, self._held = vocabulary, held
        self._sizes: Counter[int] = Counter()
        self._has_all = options.all_model and owns(ALL)
        self._all_handles, self._handles = Column(np.int64), Column(np.int64)  # of each row, in its models

    @property
    def nbytes(self) -> int:
        models = sum(model.nbytes for model in self.models.values())
        return int(models) + self._all_handles.nbytes + self._handles.nbytes

    def model(self, name: str) -> Model:
        if name not in self.models:
            self.models[name] = Model(self._mining, self._vocabulary)
        return self.models[name]

    def is_kept(self, name: str) -> bool:
        """Whether this model has a future, rather than one last window that removes its rules."""
        if name == ALL:
            return self._has_all
        value = name.removeprefix(f"{self._options.segment_by}=")
        return self.placed.get(self.values.get(value, NO_SEGMENT)) == name

    def number(self, values: NDArray[np.object_]) -> Ints:
        return self.values.numbers(np.where(np.equal(values, np.array(None)), "", values).tolist())

    def arrive(self, rows: Rows) -> None:
        """Hold a closing slide's new and changed receipts, and bring the models in line with them."""
        if not self._has_all:
            rows = rows.emptied(keep=self._owned(rows.facts["segment"]))
        first = self._held.log.stop
        notable = np.ones(len(rows), np.bool_), np.ones(len(rows), np.bool_)
        if len(replacing := rows.facts["replaces"].nonzero()[0]):
            former = first + replacing - rows.facts["replaces"][replacing]
            old, new = self._held.log.take(former), rows.take(replacing)
            stood = old.facts["kind"] == BASKET
            differs = (old.facts["kind"] != new.facts["kind"]) | _differ(old.baskets, new.baskets)
            moved = differs | (old.facts["segment"] != new.facts["segment"])
            notable[0][replacing], notable[1][replacing] = differs, moved
            self.leave(former[stood], (differs[stood], moved[stood]))
        self._held.append(rows)
        self._add(first, rows, rows.facts["kind"] == BASKET, notable)

    def leave(self, rows: Ints, notable: tuple[Mask, Mask] | None = None) -> None:
        """Take baskets out. `notable` marks those that make a difference to `all`, and to their segment."""
        if not len(rows):
            return
        self.baskets -= len(rows)
        if self._has_all:
            self.models[ALL].remove(self._all_handles.take(rows))
            if notable is None or notable[0].any():
                self.due.add(ALL)
        if self._options.segment_by:
            for segment, members in _groups(self._held.log.facts.take(rows, "segment")):
                self._sizes[segment] -= len(members)
                if (name := self.placed.get(segment, "")) in self.models:
                    self.models[name].remove(self._handles.take(rows[members]))
                    if notable is None or notable[1][members].any():
                        self.due.add(name)
                if not self._sizes[segment]:
                    del self._sizes[segment]

    def reload(self, gone: int, placed: list[str]) -> None:
        """Give the models the baskets of a restored log, with a place for each of these segments."""
        log = self._held.log
        self._all_handles, self._handles = Column(np.int64, log.first), Column(np.int64, log.first)
        for value in placed:
            self._place(self.values[value])
        for start in range(log.first, log.stop, _AT_ONCE):
            rows = log.read(start, min(start + _AT_ONCE, log.stop))
            standing = (rows.facts["kind"] == BASKET) & (rows.facts["slide"] > gone)
            self._add(start, rows, standing, (standing, standing))
        self.due.clear()

    def review(self, gone: int) -> None:
        """After a slide's changes: give the places of emptied segments to the largest that wait."""
        log = self._held.log
        self._all_handles.forget(min(log.first, self._all_handles.stop))
        self._handles.forget(min(log.first, self._handles.stop))
        if not self._options.segment_by:
            return
        for segment in (self.placed.keys() | self.waiting.keys()) - self._sizes.keys():
            self.placed.pop(segment, None)
            self.waiting.pop(segment, None)
        free = self._options.max_models - len(self.placed)
        chosen = nsmallest(free, self.waiting, lambda one: (-self._sizes[one], self.values.names[one]))
        if chosen:
            start = max(min(self.waiting.pop(segment) for segment in chosen), log.first)
            for segment in chosen:
                self._place(segment)
            facts = log.facts.view(start, log.stop)
            wanted = np.isin(facts["segment"], chosen) & (facts["kind"] == BASKET) & (facts["slide"] > gone)
            places = start + np.flatnonzero(wanted)
            self._add_to_segments(places, log.take(places), np.ones(len(places), np.bool_))

    def _place(self, segment: int) -> None:
        name = self.placed[segment] = self._name(segment)
        if self.owns(name):
            self.model(name)

    def _add(self, first: int, rows: Rows, standing: Mask, notable: tuple[Mask, Mask]) -> None:
        places = np.arange(first, first + len(rows))
        handles, some = places, np.count_nonzero(standing) < len(rows)
        if self._options.segment_by:
            self._handles.append(np.zeros(len(rows), np.int64))
        if some:
            kept = np.flatnonzero(standing)
            rows, places, notable = rows.take(kept), places[kept], (notable[0][kept], notable[1][kept])
            handles = first + np.cumsum(standing) - 1
        self.baskets += len(rows)
        if self._has_all:
            start = self.model(ALL).add(rows.baskets) if len(rows) else 0
            self._all_handles.append(handles + (start - first))
            if np.count_nonzero(notable[0]):
                self.due.add(ALL)
        if self._options.segment_by:
            for segment, size in zip(
                *(part.tolist() for part in np.unique_counts(rows.facts["segment"])), strict=True
            ):
                if segment != NO_SEGMENT:
                    self._sizes[segment] += size
                    if segment not in self.placed:
                        self.waiting.setdefault(segment, first)
            self._add_to_segments(places, rows, notable[1])

    def _add_to_segments(self, places: Ints, rows: Rows, notable: Mask) -> None:
        order = np.argsort(rows.facts["segment"], kind="stable")
        baskets, handles = rows.baskets.take(order), np.arange(len(rows))
        notable_before = [0, *np.cumsum(notable[order]).tolist()]
        for segment, start, stop in runs(rows.facts["segment"][order]):
            if (name := self.placed.get(segment, "")) in self.models:
                handles[start:stop] += self.models[name].add(baskets.slice(start, stop)) - start
                if notable_before[stop] > notable_before[start]:
                    self.due.add(name)
        self._handles.put(places[order], handles)

    def _owned(self, segments: Ints) -> Mask:
        present = np.unique(segments).tolist()
        return np.isin(segments, [one for one in present if one != NO_SEGMENT and self.owns(self._name(one))])

    def _name(self, segment: int) -> str:
        return f"{self._options.segment_by}={self.values.names[segment]}"


def _groups(segments: NDArray[Any]) -> Iterator[tuple[int, Ints]]:
    order = np.argsort(segments, kind="stable")
    return ((one, order[start:stop]) for one, start, stop in runs(segments[order]) if one != NO_SEGMENT)


def _differ(old: ItemLists, new: ItemLists) -> Mask:
    """For each pair of baskets, whether they hold different items. The new ones are sets already."""
    old = as_sets(old)
    differs: Mask = old.lengths != new.lengths
    alike = np.flatnonzero(~differs)
    old, new = old.take(alike), new.take(alike)
    differs[np.repeat(alike, old.lengths)[old.items != new.items]] = True
    return differs
