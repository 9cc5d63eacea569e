"""Every model's rules as of its latest window. One thread applies windows while any others read.

A reader takes no lock: applying builds new objects beside the old ones, and then swaps one reference.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from basketstream.columns.recommend import ModelLists, Suggestion, recommend
from basketstream.columns.related import lists_of_rules
from basketstream.columns.rules import Rules
from basketstream.errors import BasketstreamError
from basketstream.outputs import feed
from basketstream.outputs.rule_records import ADDED, REMOVED, RuleLog, RuleRecords
from basketstream.outputs.update import Update
from basketstream.serving.contract import WindowLine, WindowValue

HISTORY = 240  # window lines kept for each model
NEWS = 100  # and as many of the rules that last appeared, and that last vanished


class Window(NamedTuple):
    """All of one window of one model, as the topics carry it."""

    line: WindowLine
    value: bytes  # the same line, with the popular items
    changes: Sequence[RuleRecords]
    published: float  # seconds since the epoch

    @staticmethod
    def of(update: Update) -> "Window":
        value = feed.window_line(update, popular=True).encode()
        changes = list(feed.records(update))
        decoded = RuleRecords.decode([key for key, _ in changes], [value for _, value in changes])
        return Window(WindowLine.model_validate_json(value), value, [decoded], time.time())


@dataclass(frozen=True, eq=False)
class ModelView:
    """One model at the end of one window. It never changes."""

    log: RuleLog
    popular: Sequence[tuple[str, int]]
    history: tuple[WindowLine, ...]  # oldest first
    published: float
    appeared: tuple[RuleRecords, ...]  # newest first, within each too
    vanished: tuple[RuleRecords, ...]

    @cached_property
    def rules(self) -> Rules:
        return replace(self.log.present.rules.sorted, popular=self.popular)

    @cached_property
    def lists(self) -> ModelLists:
        return ModelLists(lists_of_rules(self.rules), self.popular, self.line.model, self.line.baskets)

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


class Table:
    def __init__(self) -> None:
        self._views: dict[str, ModelView] = {}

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

    def recommend(
        self, cart: Iterable[Any], k: int = 10, *, model: str = "all", exclude: Iterable[Any] = ()
    ) -> list[Suggestion]:
        """By the rules of `model`, then by those of `all`, then by popularity."""
        return recommend([view.lists for view in consulted(self.models, model)], cart, k, exclude)

    def apply(self, windows: Iterable[Window], afresh: bool = False) -> None:
        """Make these windows visible, all at once. With `afresh`, they replace everything."""
        by_model = defaultdict(list)
        for window in windows:
            by_model[window.line.model].append(window)
        views = {} if afresh else dict(self._views)
        for model, its_windows in by_model.items():
            last = its_windows[-1].line
            if model != "all" and not last.baskets and not last.rules:
                views.pop(model, None)
                continue
            if not afresh:
                _check_sum(views.get(model), its_windows)
            views[model] = _next_view(views.get(model), its_windows)
        self._views = views


def consulted(models: Mapping[str, ModelView], model: str) -> list[ModelView]:
    return [models[name] for name in dict.fromkeys([model, "all"]) if name in models]


def _check_sum(view: ModelView | None, windows: Sequence[Window]) -> None:
    held, last = view.line.rules if view else 0, windows[-1].line
    gained = sum(part.count(ADDED) - part.count(REMOVED) for window in windows for part in window.changes)
    if held + gained != last.rules:
        raise BasketstreamError(f"changes before window {last.window} of {last.model!r} were missed")


def _next_view(view: ModelView | None, windows: Sequence[Window]) -> ModelView:
    changes = [part for window in windows for part in window.changes]
    listed = WindowValue.model_validate_json(windows[-1].value).popular
    return ModelView(
        (view.log if view else RuleLog()).appended(changes),
        [(entry.item, entry.count) for entry in listed],
        (*(view.history if view else ()), *(window.line for window in windows))[-HISTORY:],
        windows[-1].published,
        _newest(ADDED, changes, view.appeared if view else ()),
        _newest(REMOVED, changes, view.vanished if view else ()),
    )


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
