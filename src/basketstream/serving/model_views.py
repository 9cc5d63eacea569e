"""Every model's rules and lists as of its latest window. One thread applies windows while any others read.

A reader takes no lock: applying builds new objects beside the old ones, and then swaps one reference.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from operator import attrgetter
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from basketstream.columns.news import News
from basketstream.columns.recommend import ModelLists, Suggestion
from basketstream.columns.related import Lists, RelatedList, lists_of_rules
from basketstream.columns.related_items import RelatedItems
from basketstream.columns.rules import Rules
from basketstream.errors import BasketstreamError
from basketstream.options.serving import ControlOptions
from basketstream.outputs import feed, related
from basketstream.outputs.rule_records import ADDED, REMOVED, RuleLog, RuleRecords
from basketstream.outputs.update import Update
from basketstream.serving.catalog import Catalog
from basketstream.serving.contract import WindowLine, WindowValue
from basketstream.serving.recommender import Recommender
from basketstream.serving.stories import Stories

if TYPE_CHECKING:
    from basketstream.serving.liveness import DaemonState

HISTORY = 240  # window lines kept for each model
NEWS = 100  # and as many of the rules that last appeared, and that last vanished
_NO_CATALOG = Catalog()


class Window(NamedTuple):
    """All of one window of one model, as the topics carry it."""

    line: WindowLine
    value: bytes  # the same line, with the popular items
    changes: Sequence[RuleRecords] | None  # None for a reader that leaves out the rules
    lists: Sequence[Mapping[str, RelatedList | None]]
    published: float  # seconds since the epoch
    news: Sequence[News] = ()  # only where no topic lies between, as in the demo

    @staticmethod
    def of(update: Update) -> "Window":
        value = feed.window_line(update, popular=True).encode()
        line = WindowLine.model_validate_json(value)
        return Window(line, value, [RuleRecords.of(update)], [update.related], time.time(), update.news)


@dataclass(frozen=True, eq=False)
class ModelView:
    """One model at the end of one window. It never changes."""

    log: RuleLog | None
    published_lists: Lists  # the newest last
    category_lists: Lists  # the newest list that each category gave to one of its products
    popular: Sequence[tuple[str, int]]
    history: tuple[WindowLine, ...]  # oldest first
    published: float
    appeared: tuple[RuleRecords, ...]  # newest first, within each too
    vanished: tuple[RuleRecords, ...]

    @cached_property
    def rules(self) -> Rules:
        if self.log is None:
            raise BasketstreamError("this table holds only related items; make it without rules=False")
        return replace(self.log.present.rules, popular=self.popular, lists=self.published_lists or None)

    @cached_property
    def lists(self) -> ModelLists:
        """The published ones. If there are none, as from a daemon of 0.1.0, those of the pair rules."""
        lists = self.published_lists
        if not lists and self.log:
            sizes = self.rules.antecedents.lengths + self.rules.consequents.lengths
            lists = lists_of_rules(self.rules.take(np.flatnonzero(sizes == 2)))
        return ModelLists(lists, self.popular, self.line.model, self.line.baskets)

    @property
    def line(self) -> WindowLine:
        return self.history[-1]

    @property
    def window(self) -> int:
        return self.line.window

    @property
    def age(self) -> float:
        """Seconds since the window was published."""
        return max(time.time() - self.published, 0)


class Status(NamedTuple):
    loaded: bool
    behind: float | None  # seconds since the table was last known to hold all that was published
    age: float | None  # seconds since the newest window of any model was published
    problem: str | None  # why it is not following the topic just now
    daemon: "DaemonState" = "running"
    waiting: int | None = 0  # records of the input that the daemon has not committed
    daemon_problem: str | None = None


class Table:
    def __init__(self) -> None:
        self._views: dict[str, ModelView] = {}
        self._stories = Stories()

    @property
    def models(self) -> Mapping[str, ModelView]:
        """The models as they are now. Hold on to it to ask several things of the same windows."""
        return MappingProxyType(self._views)

    @property
    def loaded(self) -> bool:
        return True

    @property
    def status(self) -> Status:
        return Status(True, 0, min((view.age for view in self._views.values()), default=None), None)

    def rules(self, model: str = "all") -> Rules:
        """Empty for a model that has not published."""
        return view.rules if (view := self.models.get(model)) else Rules.of([])

    def news(self, model: str = "all") -> list[News]:
        """The latest word on each story of the model's window, or of the last week. The greatest first."""
        return self._told().current(view.line) if (view := self.models.get(model)) else []

    def _told(self) -> Stories:
        return self._stories

    @property
    def catalog(self) -> Catalog:
        return _NO_CATALOG

    @property
    def catalog_problem(self) -> str | None:
        """Why the catalog is not that of the file as it is now."""
        return None

    def recommend(
        self,
        cart: Iterable[Any],
        k: int = 10,
        *,
        model: str = "all",
        exclude: Iterable[Any] = (),
        history: Iterable[Any] = (),
        **controls: Any,
    ) -> list[Suggestion]:
        """Up to k items for a cart, best first. `history` is what this customer has bought, oldest first."""
        return self.recommender(model, ControlOptions.checked(**controls)).recommend(
            cart, k, exclude, history
        )

    def related(self, item: Any, *, model: str = "all") -> RelatedItems:
        """The items in stock that go best with this one, by the list of `model` or else that of `all`."""
        return RelatedItems(self.recommender(model, ControlOptions()).related(item)[1], item)

    def recommender(self, model: str, controls: ControlOptions) -> Recommender:
        return Recommender(self.models, model, self.catalog, controls)

    def apply(self, windows: Iterable[Window], afresh: bool = False) -> None:
        """Make these windows visible, all at once. With `afresh`, they replace everything."""
        by_model, stories = defaultdict(list), Stories() if afresh else self._stories
        for window in windows:
            stories.add(window.news)
            by_model[window.line.model].append(window)
        views = {} if afresh else dict(self._views)
        for model, its_windows in by_model.items():
            last = its_windows[-1].line
            if model != "all" and not last.baskets and not last.rules:
                views.pop(model, None)
                continue
            if not afresh and its_windows[0].changes is not None:
                _check_sum(views.get(model), its_windows)
            views[model] = _next_view(views.get(model), its_windows)
        self._stories, self._views = stories, views


def _check_sum(view: ModelView | None, windows: Sequence[Window]) -> None:
    held, last = view.line.rules if view else 0, windows[-1].line
    gained = sum(
        part.count(ADDED) - part.count(REMOVED) for window in windows for part in window.changes or ()
    )
    if held + gained != last.rules:
        raise BasketstreamError(f"changes before window {last.window} of {last.model!r} were missed")


def _next_view(view: ModelView | None, windows: Sequence[Window]) -> ModelView:
    changes = [part for window in windows for part in window.changes or ()]
    listed = WindowValue.model_validate_json(windows[-1].value).popular
    log = None if windows[0].changes is None else ((view and view.log) or RuleLog()).appended(changes)
    return ModelView(
        log,
        *_next_lists(view, [part for window in windows for part in window.lists if part]),
        [(entry.item, entry.count) for entry in listed],
        (*(view.history if view else ()), *(window.line for window in windows))[-HISTORY:],
        windows[-1].published,
        _newest(ADDED, changes, view.appeared if view else ()),
        _newest(REMOVED, changes, view.vanished if view else ()),
    )


def _next_lists(
    view: ModelView | None, changes: Sequence[Mapping[str, RelatedList | None]]
) -> tuple[Lists, Lists]:
    if view and not changes:
        return view.published_lists, view.category_lists
    lists = dict(view.published_lists if view else {})
    for part in changes:
        related.apply(lists, part)
    return lists, {
        one.category: one for one in filter(attrgetter("category"), lists.values()) if one.category
    }


def _newest(
    kind: int, changes: Sequence[RuleRecords], earlier: Iterable[RuleRecords]
) -> tuple[RuleRecords, ...]:
    """At least the newest NEWS records of this kind, if there are so many."""
    fresh = (
        part.take(np.flatnonzero(part.kinds == kind)[::-1][:NEWS])
        for part in reversed(changes)
        if kind in part.kinds
    )
    found: list[RuleRecords] = []
    for part in chain(fresh, earlier):
        found.append(part)
        if sum(map(len, found)) >= NEWS:
            break
    return tuple(found)
