"""The models: `all`, and one for each segment. Gives each its rows, and knows which changed."""

from collections import Counter
from collections.abc import Callable, Iterator
from heapq import nsmallest

import numpy as np
from numpy.typing import NDArray

from basketstream.columns.items import Ints, ItemLists, Mask, Vocabulary
from basketstream.models.model import Model
from basketstream.options.windows import StreamOptions
from basketstream.windows.rows import BASKET, NO_SEGMENT, Rows, runs
from basketstream.windows.store import WindowStore

ALL = "all"


class Segments:
    """Every shard follows every segment's size, so all agree on which `max_models` of them have a model.

    Only the owner of a model keeps its items and mines it. Any further segment waits, and gets a model
    of its whole window when another segment has emptied.
    """

    def __init__(self, options: StreamOptions, store: WindowStore, owns: Callable[[str], bool]) -> None:
        self.models: dict[str, Model] = {}
        self.due: set[str] = set()  # models whose baskets changed since their last window
        self.values = Vocabulary()  # numbers the values of the `segment_by` field
        self.values.numbers([""])  # NO_SEGMENT
        self.modelled: dict[int, str] = {}  # each segment that has a model, here or in another shard
        self.waiting: dict[int, int] = {}  # each other segment, with its first row
        self.baskets = 0
        self.owns = owns
        self._options, self._mining = options, options.mining
        self._store = store
        self._sizes: Counter[int] = Counter()
        self._segmented = options.segment_by is not None
        self._has_all = options.all_model and owns(ALL)

    @property
    def nbytes(self) -> int:
        return sum(model.nbytes for model in self.models.values())

    def model(self, name: str) -> Model:
        if name not in self.models:
            self.models[name] = Model(self._mining, self._store.log.baskets)
        return self.models[name]

    def is_kept(self, name: str) -> bool:
        """Whether this model has a future, rather than one last window that removes its rules."""
        if name == ALL:
            return self._has_all
        value = name.removeprefix(f"{self._options.segment_by}=")
        return self.modelled.get(self.values.get(value, NO_SEGMENT)) == name

    def number(self, values: NDArray[np.object_]) -> Ints:
        return self.values.numbers(np.where(np.equal(values, np.array(None)), "", values).tolist())

    def arrive(self, rows: Rows) -> None:
        """Hold a closing slide's new and changed receipts, and bring the models in line with them."""
        if not self._has_all:
            rows = rows.emptied(keep=self._owned(rows.facts["segment"]))
        first, facts = self._store.log.stop, rows.facts
        standing = changed = moved = facts["kind"] == BASKET
        if len(replacing := facts["replaces"].nonzero()[0]):
            former = first + replacing - facts["replaces"][replacing]
            old, new = self._store.log.take(former), rows.take(replacing)
            stood = old.facts["kind"] == BASKET
            self._remove(former[stood])
            # A resend also replaces its row, but must not close a window.
            same = (old.facts["kind"] == new.facts["kind"]) & ~_differ(old.baskets, new.baskets)
            stayed = same & (old.facts["segment"] == new.facts["segment"])
            self._mark_due(bool((stood & ~same).any()), old.facts["segment"][stood & ~stayed])
            changed, moved = standing.copy(), standing.copy()
            changed[replacing[same]] = moved[replacing[stayed]] = False
        self._store.append(rows)
        self._add(first + standing.nonzero()[0])
        self._mark_due(bool(np.count_nonzero(changed)), facts["segment"][moved] if self._segmented else None)

    def leave(self, rows: Ints) -> None:
        """Take out baskets that have expired."""
        if len(rows):
            self._remove(rows)
            self._mark_due(True, self._store.log.facts.take(rows, "segment") if self._segmented else None)

    def review(self, gone: int) -> None:
        """After a slide's changes: as segments empty, give models to the largest that wait."""
        if not self._segmented:
            return
        for segment in (self.modelled.keys() | self.waiting.keys()) - self._sizes.keys():
            self.modelled.pop(segment, None)
            self.waiting.pop(segment, None)
        free = self._options.max_models - len(self.modelled)
        if chosen := nsmallest(free, self.waiting, lambda one: (-self._sizes[one], self.values.names[one])):
            rows = self._store.standing(min(self.waiting.pop(segment) for segment in chosen), gone)
            for segment in chosen:
                self._give_model(segment)
            rows = rows[np.isin(self._store.log.facts.take(rows, "segment"), chosen)]
            for _, model, own in self._by_segment(rows):
                if model is not None:
                    model.add(own)
            self._mark_due(False, np.array(chosen))

    def skip_windows(self, keep: set[str]) -> None:
        """Close none of the windows that are due. Models without a future go, except those in `keep`."""
        for name in self.due:
            if name in keep or self.is_kept(name):
                self.model(name).index.net_changes()
            else:
                self.models.pop(name, None)
        self.due.clear()

    def reload(self, gone: int, modelled: list[str]) -> None:
        """Give the models the baskets of a restored log, with a model for each of these segments."""
        for value in modelled:
            self._give_model(self.values[value])
        self._add(self._store.standing(0, gone))

    def _mark_due(self, all_changed: bool, segments: Ints | None) -> None:
        if all_changed and self._has_all:
            self.due.add(ALL)
        if segments is not None:
            names = (self.modelled.get(segment, "") for segment in _distinct(segments))
            self.due.update(name for name in names if name in self.models)

    def _give_model(self, segment: int) -> None:
        name = self.modelled[segment] = self._name(segment)
        if self.owns(name):
            self.model(name)

    def _add(self, rows: Ints) -> None:
        self.baskets += len(rows)
        if self._has_all and len(rows):
            self.model(ALL).add(rows)
        for segment, model, own in self._by_segment(rows):
            self._sizes[segment] += len(own)
            if model is not None:
                model.add(own)
            elif segment not in self.modelled:
                self.waiting.setdefault(segment, own.item(0))

    def _remove(self, rows: Ints) -> None:
        self.baskets -= len(rows)
        if self._has_all and len(rows):
            self.models[ALL].remove(rows)
        for segment, model, own in self._by_segment(rows):
            self._sizes[segment] -= len(own)
            if model is not None:
                model.remove(own)
            if not self._sizes[segment]:
                del self._sizes[segment]

    def _by_segment(self, rows: Ints) -> Iterator[tuple[int, Model | None, Ints]]:
        """Each segment among these rows, with its model if this shard has it, and its own rows."""
        if not self._segmented:
            return
        segments = self._store.log.facts.take(rows, "segment")
        narrow = segments.astype(np.min_scalar_type(segments.max(initial=0)))  # so that NumPy sorts by radix
        order = narrow.argsort(kind="stable")
        rows = rows[order]
        for segment, start, stop in runs(segments[order]):
            if segment != NO_SEGMENT:
                yield segment, self.models.get(self.modelled.get(segment, "")), rows[start:stop]

    def _owned(self, segments: Ints) -> Mask:
        present = _distinct(segments)
        return np.isin(segments, [one for one in present if one != NO_SEGMENT and self.owns(self._name(one))])

    def _name(self, segment: int) -> str:
        return f"{self._options.segment_by}={self.values.names[segment]}"


def _distinct(segments: Ints) -> list[int]:
    present: list[int] = np.bincount(segments).nonzero()[0].tolist()
    return present


def _differ(old: ItemLists, new: ItemLists) -> Mask:
    """For each pair of baskets, whether they hold different items. The new ones are sets already."""
    old = old.as_sets()
    differs: Mask = old.lengths != new.lengths
    alike = np.flatnonzero(~differs)
    old, new = old.take(alike), new.take(alike)
    differs[np.repeat(alike, old.lengths)[old.items != new.items]] = True
    return differs
