"""Replays history: each basket is predicted from the lists that had been published before it was sold."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from basketstream.columns.items import Ints
from basketstream.columns.recommend import ModelLists
from basketstream.columns.related import RelatedList
from basketstream.errors import InputError, OptionError
from basketstream.evaluation.history import History
from basketstream.evaluation.sales import Sales
from basketstream.evaluation.scores import Score
from basketstream.evaluation.trial import Knn, Trial
from basketstream.events.batch import Events
from basketstream.models.segments import ALL
from basketstream.notes import notes
from basketstream.options.evaluation import EvaluationOptions
from basketstream.options.mining import FeedOptions
from basketstream.options.windows import StreamOptions
from basketstream.outputs import related
from basketstream.pipeline import Pipeline
from basketstream.related.shard import ShardLists

MOST_SLIDES = 400  # that are tried, drawn at random: each costs item-kNN a window's counting
FEWEST_CARTS = 20
WITH_HISTORY = "rules with history"
_TUNING_CARTS = 3_000


@dataclass(frozen=True)
class Backtest:
    scores: dict[str, Score]  # "rules", the same refreshed less often or with history, and the baselines
    stale: list[str]  # the names of those refreshed less often
    places: Ints  # each cart's slide: its start in microseconds since the epoch, or in baskets
    by_time: bool
    knn: Knn
    products: int  # sold in the last window that was tried
    listed: int  # those of them whose list holds more than best sellers


def backtest(sales: Sales, options: EvaluationOptions, tell: Callable[[str], None]) -> Backtest:
    if not sales.options.related:
        raise OptionError("related is 0, so there are no lists to score")
    history = History(sales, options)
    draw = np.random.default_rng(0)
    first = history.first_tried()
    rows = first + np.flatnonzero(sales.baskets.lengths[first:] > 1)
    slides = np.unique(history.slide_of(history.places[rows]))
    slides = np.sort(draw.permutation(slides)[:MOST_SLIDES])
    rows = rows[np.isin(history.slide_of(history.places[rows]), slides)]
    rows = np.sort(draw.permutation(rows)[: options.carts])
    if len(rows) < FEWEST_CARTS:
        raise InputError(
            f"only {len(rows)} baskets of two or more items come after the first window, and a "
            f"backtest needs {FEWEST_CARTS}; give a longer history, or a shorter window and slide"
        )
    starts = history.slide_of(history.places[rows])
    slides = np.unique(starts)

    tell("Tuning item-kNN on the first window")
    opening = sales.baskets.slice(*history.window(history.slide_of(history.places[first])))
    cut = max(len(opening) * 4 // 5, len(opening) - _TUNING_CARTS)
    barred = sales.options.never_recommend
    tuning = Trial.of(opening.slice(0, cut), opening.slice(cut, len(opening)), options.k, draw, barred)
    knn = tuning.best_knn()

    # When the lists that each recommender holds in each slide were loaded.
    loaded_at = {"rules": slides} | {name: history.refreshed(slides, name) for name in history.periods}
    reader = _Reader(sales, history, options)
    held: dict[int, dict[str, ModelLists]] = {}
    scores: dict[str, Score] = defaultdict(Score)
    places: list[int] = []
    for step, start in enumerate(slides.tolist()):
        tell(f"Trying slide {step + 1} of {len(slides)}")
        ends = {name: int(moments[step]) for name, moments in loaded_at.items()}
        held = {end: held[end] if end in held else reader.load(end) for end in sorted(set(ends.values()))}
        past, future = sales.baskets.slice(*history.window(start)), rows[starts == start]
        trial = Trial.of(past, sales.baskets.take(future), options.k, draw, barred)
        tried = future[trial.rows]
        segments = sales.segments_of(tried)
        answers = {end: trial.by_lists(models, segments) for end, models in held.items()}
        for name, end in ends.items():
            scores[name].add(trial, answers[end])
        if sales.customers is not None:
            histories = list(map(sales.history, tried.tolist()))
            scores[WITH_HISTORY].add(trial, trial.by_lists(held[start], segments, histories))
            scores["favourites"].add(trial, trial.by_favourites(histories))
        scores["item-kNN"].add(trial, trial.by_knn(knn))
        scores["popularity"].add(trial, trial.by_popularity())
        places += [start] * len(trial.hidden)
    if not places:
        raise InputError("every hidden item is in never_recommend, so there is nothing to find")
    notes.info(
        f"tried {len(places):,} carts in {len(slides):,} slides; item-kNN has shrink {knn.shrink} "
        f"and {knn.neighbours} neighbours"
    )
    coverage = trial.products_and_listed(held[start][ALL].lists)
    return Backtest(dict(scores), list(history.periods), np.array(places), history.by_time, knn, *coverage)


class _Reader:
    """Runs the daemon's pipeline over the history, and follows the lists that it publishes."""

    def __init__(self, sales: Sales, history: History, options: EvaluationOptions) -> None:
        given = {name: getattr(sales.options, name) for name in sales.options.model_fields_set}
        window, slide = history.spans
        stream = StreamOptions(
            **{name: value for name, value in given.items() if name in FeedOptions.model_fields},
            **{"window": window, "slide": slide, "offset": options.offset, "segment_by": sales.segment_by},
        )
        # Only the lists are scored, so no time is spent on rules or news.
        self._pipeline = pipeline = Pipeline(stream.model_copy(update={"max_length": 1, "recent": 0}))
        pipeline.related = ShardLists(stream, pipeline.slides.count, pipeline.vocabulary, sales.categories)
        self._history, self._pushed = history, 0
        self._events = Events(sales.baskets, sales.times, segments=sales.segments, empty_counts=True)
        self._models = {ALL: ModelLists({})}

    def load(self, end: int) -> dict[str, ModelLists]:
        """Each model, once the slides up to `end` have closed."""
        _, stop = self._history.window(end)
        self._pipeline.push(self._events.slice(self._pushed, stop))
        self._pushed = stop
        changes: dict[str, dict[str, RelatedList | None]] = defaultdict(dict)
        for update in self._pipeline.advance(end if self._history.by_time else None):
            changes[update.model].update(update.related)
            lists = self._models.get(update.model, ModelLists({})).lists
            self._models[update.model] = ModelLists(lists, update.popular, update.model, update.baskets)
        for name, changed in changes.items():
            related.apply(copy := dict(self._models[name].lists), changed)
            self._models[name] = replace(self._models[name], lists=copy)
        return dict(self._models)
