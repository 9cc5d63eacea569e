"""Every model's rules as of its latest window. One thread applies windows while any others read.

A reader takes no lock: applying builds new objects beside the old ones, and then swaps one reference.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from basketstream.columns.items import Vocabulary
from basketstream.columns.recommend import RuleIndex, Suggestion, recommend
from basketstream.columns.rules import Rules
from basketstream.errors import BasketstreamError
from basketstream.outputs import feed
from basketstream.outputs.update import Update
from basketstream.serving.contract import WindowLine, WindowValue

HISTORY = 240  # window lines kept for each model
NEWS = 100  # and as many of the rules that last appeared, and that last vanished


class Window(NamedTuple):
    """All of one window of one model, as the topics carry it."""

    line: WindowLine
    value: bytes  # the same line, with the popular items
    changes: Mapping[bytes, bytes | None]
    published: float  # seconds since the epoch

    @staticmethod
    def of(update: Update) -> "Window":
        value = feed.window_line(update, popular=True).encode()
        return Window(WindowLine.model_validate_json(value), value, dict(feed.records(update)), time.time())


@dataclass(frozen=True, eq=False)
class ModelView:
    """One model at the end of one window. It never changes."""

    index: RuleIndex
    history: tuple[WindowLine, ...]  # oldest first
    published: float
    appeared: tuple[bytes, ...]  # values, newest first
    vanished: tuple[bytes, ...]  # keys, newest first

    @property
    def rules(self) -> Rules:
        return self.index.rules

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
        self._keyed: dict[str, _KeyedRules] = {}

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
        return recommend([view.index for view in consulted(self.models, model)], cart, k, exclude)

    def apply(self, windows: Iterable[Window], afresh: bool = False) -> None:
        """Make these windows visible, all at once. With `afresh`, they replace everything."""
        by_model = defaultdict(list)
        for window in windows:
            by_model[window.line.model].append(window)
        views, keyed = ({}, {}) if afresh else (dict(self._views), self._keyed)
        for model, its_windows in by_model.items():
            last = its_windows[-1].line
            if model != "all" and not last.baskets and not last.rules:
                views.pop(model, None)
                keyed.pop(model, None)
            else:
                rules = keyed.setdefault(model, _KeyedRules())
                views[model] = _next_view(views.get(model), rules, its_windows)
                if not afresh and len(views[model].rules) != last.rules:
                    raise BasketstreamError(f"changes before window {last.window} of {model!r} were missed")
        self._views, self._keyed = views, keyed


def consulted(models: Mapping[str, ModelView], model: str) -> list[ModelView]:
    return [models[name] for name in dict.fromkeys([model, "all"]) if name in models]


class _KeyedRules:
    """Rules as columns, changed by their records' keys."""

    def __init__(self) -> None:
        self.rules = Rules.of([])
        self._serial_of_key: dict[bytes, int] = {}
        self._serial_of_row = np.zeros(0, np.int64)
        self._next_serial = 0

    def change(self, changes: Mapping[bytes, bytes | None]) -> None:
        written = {key: value for key, value in changes.items() if value is not None}
        new = feed.read_rules(written.values())
        gone = [self._serial_of_key.pop(key, -1) for key in changes]
        kept = np.flatnonzero(~np.isin(self._serial_of_row, gone))
        serials = np.arange(len(new)) + self._next_serial
        self._next_serial += len(new)
        self._serial_of_key.update(zip(written, serials.tolist(), strict=True))
        self._serial_of_row = np.concatenate([self._serial_of_row[kept], serials])
        vocabulary = Vocabulary()  # a new one each time, so that the names of removed rules go too
        self.rules = Rules.concat([_adopted(part, vocabulary) for part in (self.rules.take(kept), new)])


def _adopted(rules: Rules, vocabulary: Vocabulary) -> Rules:
    left, right = (vocabulary.adopt(side.by_name()) for side in (rules.antecedents, rules.consequents))
    return replace(rules, antecedents=left, consequents=right)


def _next_view(view: ModelView | None, keyed: _KeyedRules, windows: Sequence[Window]) -> ModelView:
    changes = {key: value for window in windows for key, value in window.changes.items()}
    if changes:
        keyed.change(changes)
    listed = WindowValue.model_validate_json(windows[-1].value).popular
    rules = replace(keyed.rules, popular=[(entry.item, entry.count) for entry in listed])
    values = filter(None, (value for _, value in _newest_first(windows)))
    appeared = (value for value in values if value.startswith(b'{"type":"added"'))
    vanished = (key for key, value in _newest_first(windows) if value is None)
    return ModelView(
        RuleIndex(rules, windows[-1].line.model),
        (*(view.history if view else ()), *(window.line for window in windows))[-HISTORY:],
        windows[-1].published,
        (*islice(appeared, NEWS), *(view.appeared if view else ()))[:NEWS],
        (*islice(vanished, NEWS), *(view.vanished if view else ()))[:NEWS],
    )


def _newest_first(windows: Sequence[Window]) -> Iterable[tuple[bytes, bytes | None]]:
    return (change for window in reversed(windows) for change in reversed(list(window.changes.items())))
