"""Events in, windows out. It does no I/O and reads no clock: the caller says what time it is."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain
from math import inf
from typing import Any

import numpy as np

from basketstream.columns.items import Ints, Vocabulary
from basketstream.errors import InputError
from basketstream.events.batch import Events
from basketstream.kernels.cores import side_by_side
from basketstream.models.model import BudgetUse, Model
from basketstream.models.segments import ALL, Segments
from basketstream.models.shared_budget import SharedBudget
from basketstream.news.shard import ShardNews
from basketstream.options.windows import StreamOptions, spell
from basketstream.outputs.update import Changes, Update
from basketstream.related.shard import ShardLists
from basketstream.windows.history import batches
from basketstream.windows.rows import EMPTY, NO_SEGMENT, REMOVAL, Rows, meaningless
from basketstream.windows.slides import slides_for
from basketstream.windows.store import NO_ROWS

_FEW_NAMES = 512  # not worth a search for unused ones
_STEPS_A_BASKET = 500  # that arrives: roughly what its lists and news cost
_PERIODS = 16  # so often in a window's length, a model that has raised its counts tries lower ones


class Pipeline:
    """Queue events with `push`, and take the windows that have closed from `advance`.

    A shard passes `owns`, which says from a model's name whether it is this shard's. Every shard must be
    pushed every event. `categories` are those of the catalog, by item: with `level`, its column.
    """

    def __init__(
        self,
        options: StreamOptions,
        owns: Callable[[str], bool] = lambda model: True,
        categories: Mapping[str, str] | None = None,
    ) -> None:
        self.options = options
        self.vocabulary = Vocabulary()
        self.slides = slides_for(options, self.vocabulary)
        self.segments = Segments(options, self.slides.store, owns)
        self.related = ShardLists(options, self.slides.count, self.vocabulary, categories or {})
        self.news = ShardNews(options, self.slides)
        if options.level and categories:
            mined = categories.keys() - set(options.ignore)
            self.slides.store.log.baskets.level = {item: self.vocabulary[categories[item]] for item in mined}
        self.windows: dict[str, int] = {}  # each model's last window
        self.old_models: set[str] = set()  # published before a rebuild; due with the next slide
        self.rebuilding = False  # slides close, but windows do not, until `end_rebuild`
        # Events by outcome: counted, replaced, merged, voided, skipped or late. The rest are `waiting`.
        self.tally: Counter[str] = Counter()
        self.budget = SharedBudget(options.memory_budget)
        self._mined: dict[str, Changes] = {}  # of models that are due
        self._by_time = options.by_time
        self._names_kept = _FEW_NAMES

    @property
    def models(self) -> Mapping[str, Model]:
        return self.segments.models

    @property
    def baskets(self) -> int:
        """In the window that closed last, over all shards."""
        return self.segments.baskets

    @property
    def waiting(self) -> int:
        """Events in open slides."""
        return sum(map(len, self.slides.open.values()))

    @property
    def unmodelled(self) -> int:
        """Segments that have baskets but no model, because of `max_models`."""
        return len(self.segments.waiting)

    @property
    def nbytes(self) -> int:
        waiting = sum(log.nbytes for log in self.slides.open.values())
        return (
            waiting + self.slides.store.nbytes + self.segments.nbytes + self.related.nbytes + self.news.nbytes
        )

    def push(self, events: Events, clocks: Ints | None = None) -> Ints:
        """Queue events in their slides. Returns the positions of those too late for any window.

        `clocks` gives the clock as each event was read, where that is ahead of the last `advance`.
        """
        if self._by_time and events.times is None and len(events):
            raise InputError(
                f"a window of {spell(self.options.spans[0])} needs each basket's time, and these have none; "
                "give their times, or a window that is a number of baskets"
            )
        kept = None
        if skipped := np.count_nonzero(idle := meaningless(events, self.options.lines)):
            self.tally["skipped"] += int(skipped)
            kept = np.flatnonzero(~idle)
            events, clocks = events.take(kept), None if clocks is None else clocks[kept]
        rows = Rows.of(events, self.vocabulary.adopt(events.baskets), self.options.unique_ids)
        if self.options.segment_by and events.segments is not None:
            rows.facts["segment"] = self.segments.number(events.segments)
        if (late := self.slides.queue(rows, clocks)) is None:
            return NO_ROWS
        harmless = late & np.isin(rows.facts["kind"], (EMPTY, REMOVAL))  # as the return of an old purchase
        late &= ~harmless
        self.tally["skipped"] += int(harmless.sum())
        self.tally["late"] += int(late.sum())
        return np.flatnonzero(late) if kept is None else kept[late]

    def advance(self, clock: int | None = None) -> Iterator[Update]:
        """Close each slide that ends by `clock`, in epoch microseconds, or that has all its baskets.

        The work is done as the updates are taken: oldest slide first, and in it by the model's name.
        """
        return self._updates(clock, ending=False)

    def finish(self) -> Iterator[Update]:
        """Close the open slides, as at the end of a file."""
        return self._updates(None, ending=True)

    def end_rebuild(self) -> Iterator[Update]:
        """One window for every model, old and new, from the slides that have closed so far."""
        self.rebuilding = False
        self.segments.due.update(self.models, self.old_models)
        self.old_models.clear()
        return self.advance()

    def replay(self, events: Events) -> Iterator[Update]:
        """Every window of a whole file. In time windows nothing is late, whatever the order of its rows."""
        for batch, clock in batches(events, self._by_time):
            self.push(batch)
            yield from self.advance(clock)
        yield from self.finish()

    def expire(self) -> None:
        """Take out the baskets of the slides that have left the window."""
        gone = self.slides.gone
        self.segments.leave(self.slides.store.expire(gone))
        self.slides.store.forget(gone)
        self.segments.review(gone)

    @property
    def _period(self) -> int:
        return (self.slides.closed or 0) // max(self.slides.count // _PERIODS, 1)

    def _updates(self, clock: int | None, ending: bool) -> Iterator[Update]:
        due = self.segments.due
        while True:
            if self.options.segment_by is not None and not due <= self.budget.allowances.keys():
                due.update(self.budget.holding_too_much(due, self._period))
                self.budget.allow({name: self.segments.model(name).baskets for name in due})
            if self.rebuilding:
                self.segments.skip_windows(keep=self.old_models)
            if len(due) > 1:
                self._mine(sorted(due - self._mined.keys()))
            for name in sorted(due):
                if name in due:
                    yield self._close(name)
            self._free_names()
            if (resolved := self.slides.close_next(clock, ending)) is None:
                return
            self.related.first_row = self.slides.store.log.stop
            if len(resolved.rows):
                self.segments.arrive(resolved.rows)
                if not self.rebuilding:
                    due |= self.old_models
                    self.old_models.clear()
            for outcome, count in resolved.outcomes.items():
                self.tally[outcome] += count
            self.expire()

    def _mine(self, names: list[str]) -> None:
        """Close these models' windows side by side. None counts as closed until its update is taken."""
        side_by_side(inf, [partial(self._mine_one, name, self.segments.model(name)) for name in names])

    def _mine_one(self, name: str, model: Model) -> None:
        model.budget_use = self.budget.uses.get(name) or BudgetUse()
        self._mined[name] = model.close(self.budget.allowances.get(name), self._period)

    def _close(self, name: str) -> Update:
        model = self.segments.model(name)
        if name not in self._mined:
            self._mine_one(name, model)
        added, updated, removed, baskets, rules, in_force = self._mined.pop(name)
        self.segments.due.remove(name)
        for_outputs = 0
        if self.options.segment_by:
            for_outputs = max(self.related.budget_needed(model.index), self.news.budget_needed(name))
        allowance = self.budget.settle(name, model.budget_use, for_outputs)
        window = self.windows[name] = self.windows.get(name, 0) + 1
        is_last = not self.segments.is_kept(name)
        outputs: list[Callable[[], Any]] = [
            partial(self.news.close, name, model.index, window, allowance, is_last),
            partial(self.related.close, name, model, window, allowance),
        ]
        # Each only reads the index. A segment has too little of either to be worth a second core.
        has_both = name == ALL and self.options.related and self.options.recent
        arrived = self.slides.store.log.stop - self.related.first_row
        news, related = side_by_side(_STEPS_A_BASKET * arrived if has_both else 0, outputs)
        if is_last:
            del self.windows[name], self.budget.uses[name], self.segments.models[name]
        (start, end), popular = self.slides.bounds, model.popular()
        which = name, window, start, end
        return Update(*which, added, updated, removed, baskets, rules, popular, *in_force, related, news)

    def _free_names(self) -> None:
        """Catalogues change, so whenever the names have doubled, forget those that have left the window."""
        values = self.segments.values
        if len(self.vocabulary) + len(values) < 2 * self._names_kept:
            return
        logs = [self.slides.store.log, *self.slides.open.values()]
        in_models = chain.from_iterable(model.items_in_use() for model in self.models.values())
        in_logs = [
            np.fromiter(logs[0].baskets.level.values(), np.int32),
            *(log.baskets.items for log in logs),
        ]
        self.vocabulary.keep_only(chain(in_logs, in_models, self.related.items_in_use()))
        values.keep_only([np.array([NO_SEGMENT]), *(log.segments for log in logs)])
        self._names_kept = max(len(self.vocabulary) + len(values), _FEW_NAMES)
