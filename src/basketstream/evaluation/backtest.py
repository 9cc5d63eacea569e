"""Replays history: each basket is predicted from the last window that had closed before it was sold."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from basketstream.analysis.study import Study
from basketstream.analysis.thresholds import for_a_model
from basketstream.columns.items import Ints
from basketstream.columns.log import BasketLog
from basketstream.columns.rules import Rules
from basketstream.errors import InputError
from basketstream.evaluation.history import History
from basketstream.evaluation.scores import Score
from basketstream.evaluation.trial import Knn, Trial
from basketstream.models.model import Model
from basketstream.notes import notes
from basketstream.options.evaluation import EvaluationOptions
from basketstream.options.mining import FeedOptions, MiningOptions
from basketstream.options.windows import STREAM_MIN_COUNT

MOST_SLIDES = 400  # that are tried, drawn at random: each costs a window's mining
FEWEST_CARTS = 20
_TUNING_CARTS = 3_000


@dataclass(frozen=True)
class Backtest:
    scores: dict[str, Score]  # "rules", the same refreshed less often, "item-kNN" and "popularity"
    stale: list[str]  # the names of those refreshed less often
    places: Ints  # each cart's slide: its start in microseconds since the epoch, or in baskets
    by_time: bool
    knn: Knn


def backtest(study: Study, options: EvaluationOptions, tell: Callable[[str], None]) -> Backtest:
    history = History(study, options)
    draw = np.random.default_rng(0)
    first = history.first_tried()
    rows = first + np.flatnonzero(history.baskets.lengths[first:] > 1)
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
    opening = history.baskets.slice(*history.window(history.slide_of(history.places[first])))
    cut = max(len(opening) * 4 // 5, len(opening) - _TUNING_CARTS)
    barred = study.options.never_recommend
    tuning = Trial.of(opening.slice(0, cut), opening.slice(cut, len(opening)), options.k, draw, barred)
    knn = tuning.best_knn()

    # When the rules that each recommender holds in each slide were mined.
    mined_at = {"rules": slides} | {name: history.refreshed(slides, name) for name in history.periods}
    miner = _Miner(history, _thresholds(study.options))
    held: dict[int, Rules] = {}
    scores: dict[str, Score] = defaultdict(Score)
    places: list[int] = []
    for step, start in enumerate(slides.tolist()):
        tell(f"Trying slide {step + 1} of {len(slides)}")
        ends = {name: int(moments[step]) for name, moments in mined_at.items()}
        held = {end: held[end] if end in held else miner.mine(end) for end in sorted(set(ends.values()))}
        past = history.baskets.slice(*history.window(start))
        trial = Trial.of(past, history.baskets.take(rows[starts == start]), options.k, draw, barred)
        answers = {end: trial.by_rules(rules) for end, rules in held.items()}
        for name, end in ends.items():
            scores[name].add(trial, answers[end])
        scores["item-kNN"].add(trial, trial.by_knn(knn))
        scores["popularity"].add(trial, trial.by_popularity())
        places += [start] * len(trial.hidden)
    if not places:
        raise InputError("every hidden item is in never_recommend, so there is nothing to find")
    notes.info(
        f"tried {len(places):,} carts in {len(slides):,} slides; item-kNN has shrink {knn.shrink} "
        f"and {knn.neighbours} neighbours"
    )
    return Backtest(dict(scores), list(history.periods), np.array(places), history.by_time, knn)


def _thresholds(options: MiningOptions) -> FeedOptions:
    """As in a stream."""
    return for_a_model(options, min_count=options.min_count or (options.min_support and STREAM_MIN_COUNT))


class _Miner:
    """Moves one model's window forward through the history."""

    def __init__(self, history: History, options: FeedOptions) -> None:
        log = BasketLog(history.vocabulary)
        self._history, self._rows, self._model = history, log.append(history.baskets), Model(options, log)
        self._start = self._stop = 0

    def mine(self, end: int) -> Rules:
        start, stop = self._history.window(end)
        self._model.remove(self._rows[self._start : min(start, self._stop)])
        self._model.add(self._rows[max(start, self._stop) : stop])
        self._start, self._stop = start, stop
        self._model.close()
        return self._model.rules
