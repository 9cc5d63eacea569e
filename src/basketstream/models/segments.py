"""The models: `all`, and one for each segment. Hands them their baskets, and knows which changed."""

from collections import Counter
from collections.abc import Callable
from heapq import nsmallest

import numpy as np
from numpy.typing import NDArray

from basketstream.columns.items import Ints, ItemLists, Mask, Vocabulary
from basketstream.models.model import Model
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
        self._segmented = options.segment_by is not None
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
        first, facts = self._held.log.stop, rows.facts
        standing = changed = moved = facts["kind"] == BASKET
        if len(replacing := facts["replaces"].nonzero()[0]):
            former = first + replacing - facts["replaces"][replacing]
            old, new = self._held.log.take(former), rows.take(replacing)
            stood = old.facts["kind"] == BASKET
            self._remove(former[stood])
            # A resend also replaces its row, but must not close a window.
            same = (old.facts["kind"] == new.facts["kind"]) & ~_differ(old.baskets, new.baskets)
            stayed = same & (old.facts["segment"] == new.facts["segment"])
            self._mark_due(bool((stood & ~same).any()), old.facts["segment"][stood & ~stayed])
            changed, moved = standing.copy(), standing.copy()
            changed[replacing[same]] = moved[replacing[stayed]] = False
        self._held.append(rows)
        self._add(first, rows, standing)
        self._mark_due(bool(np.count_nonzero(changed)), facts["segment"][moved] if self._segmented else None)

    def leave(self, rows: Ints) -> None:
        """Take out baskets that have expired."""
        if len(rows):
            self._remove(rows)
            self._mark_due(True, self._held.log.facts.take(rows, "segment") if self._segmented else None)

    def review(self, gone: int) -> None:
        """After a slide's changes: give the places of emptied segments to the largest that wait."""
        log = self._held.log
        for handles in (self._all_handles, self._handles):
            handles.forget(min(log.first, handles.stop))
        if not self._segmented:
            return
        for segment in (self.placed.keys() | self.waiting.keys()) - self._sizes.keys():
            self.placed.pop(segment, None)
            self.waiting.pop(segment, None)
        free = self._options.max_models - len(self.placed)
        if chosen := nsmallest(free, self.waiting, lambda one: (-self._sizes[one], self.values.names[one])):
            start = max(min(self.waiting.pop(segment) for segment in chosen), log.first)
            for segment in chosen:
                self._place(segment)
            facts = log.facts.view(start, log.stop)
            wanted = np.isin(facts["segment"], chosen) & (facts["kind"] == BASKET) & (facts["slide"] > gone)
            places = start + np.flatnonzero(wanted)
            self._add_to_segments(places, log.take(places))
            self._mark_due(False, np.array(chosen))

    def reload(self, gone: int, placed: list[str]) -> None:
        """Give the models the baskets of a restored log, with a place for each of these segments."""
        log = self._held.log
        self._all_handles, self._handles = Column(np.int64, log.first), Column(np.int64, log.first)
        for value in placed:
            self._place(self.values[value])
        for start in range(log.first, log.stop, _AT_ONCE):
            rows = log.read(start, min(start + _AT_ONCE, log.stop))
            self._add(start, rows, (rows.facts["kind"] == BASKET) & (rows.facts["slide"] > gone))

    def _mark_due(self, all_changed: bool, segments: Ints | None) -> None:
        if all_changed and self._has_all:
            self.due.add(ALL)
        if segments is not None:
            names = (self.placed.get(segment, "") for segment in _distinct(segments))
            self.due.update(name for name in names if name in self.models)

    def _place(self, segment: int) -> None:
        name = self.placed[segment] = self._name(segment)
        if self.owns(name):
            self.model(name)

    def _add(self, first: int, rows: Rows, standing: Mask) -> None:
        """Give the models the `standing` ones of the log's rows from `first` on."""
        ranks = kept = np.arange(len(rows))
        if self._segmented:
            self._handles.append(np.zeros(len(rows), np.int64))
        if np.count_nonzero(standing) < len(rows):
            ranks, kept = np.cumsum(standing) - 1, np.flatnonzero(standing)
            rows = rows.take(kept)
        self.baskets += len(rows)
        if self._has_all:
            self._all_handles.append(ranks + (self.model(ALL).add(rows.baskets) if len(rows) else 0))
        if self._segmented:
            for segment, size in self._add_to_segments(first + kept, rows).items():
                self._sizes[segment] += size
                if segment not in self.placed:
                    self.waiting.setdefault(segment, first)

    def _add_to_segments(self, places: Ints, rows: Rows) -> dict[int, int]:
        """Returns how many of the rows each segment has."""
        order, groups = _grouped(rows.facts["segment"])
        baskets, handles = rows.baskets.take(order), np.arange(len(rows))
        for segment, start, stop in groups:
            if (name := self.placed.get(segment, "")) in self.models:
                handles[start:stop] += self.models[name].add(baskets.slice(start, stop)) - start
        self._handles.put(places[order], handles)
        return {segment: stop - start for segment, start, stop in groups}

    def _remove(self, rows: Ints) -> None:
        self.baskets -= len(rows)
        if self._has_all and len(rows):
            self.models[ALL].remove(self._all_handles.take(rows))
        if self._segmented:
            order, groups = _grouped(self._held.log.facts.take(rows, "segment"))
            handles = self._handles.take(rows[order])
            for segment, start, stop in groups:
                if (name := self.placed.get(segment, "")) in self.models:
                    self.models[name].remove(handles[start:stop])
                self._sizes[segment] -= stop - start
                if not self._sizes[segment]:
                    del self._sizes[segment]

    def _owned(self, segments: Ints) -> Mask:
        present = _distinct(segments)
        return np.isin(segments, [one for one in present if one != NO_SEGMENT and self.owns(self._name(one))])

    def _name(self, segment: int) -> str:
        return f"{self._options.segment_by}={self.values.names[segment]}"


def _distinct(segments: Ints) -> list[int]:
    present: list[int] = np.bincount(segments).nonzero()[0].tolist()
    return present


def _grouped(segments: Ints) -> tuple[Ints, list[tuple[int, int, int]]]:
    """The order that puts each segment's rows together, and where each lies in it."""
    order = segments.astype(np.min_scalar_type(segments.max(initial=0))).argsort(kind="stable")  # by radix
    return order, [run for run in runs(segments[order]) if run[0] != NO_SEGMENT]


def _differ(old: ItemLists, new: ItemLists) -> Mask:
    """For each pair of baskets, whether they hold different items. The new ones are sets already."""
    old = as_sets(old)
    differs: Mask = old.lengths != new.lengths
    alike = np.flatnonzero(~differs)
    old, new = old.take(alike), new.take(alike)
    differs[np.repeat(alike, old.lengths)[old.items != new.items]] = True
    return differs
