"""Hit rate at ten, on baskets that no choice has seen: python -m benchmarks.hit_rates [--choose]

Each data set is cut by position. The choosing split learns from 0-64% and is scored on 64-80%: the
ranking, the thresholds and item-kNN's settings come from it. The reported split learns from 16-80% and is
scored on the rest. `--choose` shows the choosing split at several values of min_confidence.
"""

import sys
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from basketstream.columns.items import ItemLists
from basketstream.evaluation.scores import Score
from basketstream.evaluation.trial import KNN_GRID, Knn, Trial, as_sets
from basketstream.models.snapshot import Snapshot
from basketstream.options.mining import MiningOptions
from benchmarks.datasets import journey_baskets, public_baskets

CHOOSING, REPORTED = (0, 64, 80), (16, 80, 100)
TARGETS = {"Complete Journey": (2, 1.25), "retail": (1, 1), "Groceries": (1, 1)}
CARTS_AT_ONCE = 2_500
LEAST_CARTS = 8_000  # a small set is tried several times, with other items hidden


class Thresholds(NamedTuple):
    min_count: int
    max_length: int
    min_confidence: float = MiningOptions().min_confidence


DEFAULT = Thresholds(5, 4)
THRESHOLD_GRID = [DEFAULT, Thresholds(3, 2), Thresholds(2, 2)]
PLAIN_COSINE = Knn(shrink=0, neighbours=10**9)  # the textbook item-kNN, which the targets are set against


def trials(baskets, split):
    start, cut, stop = (len(baskets) * percent // 100 for percent in split)
    draw = np.random.default_rng(0)
    # Repeats of a basket stay side by side, so that the intervals do not take them for new evidence.
    rows = np.repeat(np.arange(cut, stop), -(-LEAST_CARTS // (stop - cut)))
    for part in np.array_split(rows, -(-len(rows) // CARTS_AT_ONCE)):
        yield Trial.of(baskets.slice(start, cut), baskets.take(part), 10, draw)


def measure(baskets, split, thresholds, knns=()):
    start, cut, _ = (len(baskets) * percent // 100 for percent in split)
    scores, sizes = defaultdict(Score), {}
    for setting in thresholds:
        rules = Snapshot(baskets.slice(start, cut), MiningOptions(**setting._asdict())).rules()
        sizes[setting] = len(rules)
        for trial in trials(baskets, split):
            scores[setting].add(trial, trial.by_rules(rules))
    for trial in trials(baskets, split) if knns else ():
        scores["popularity"].add(trial, trial.by_popularity())
        for knn in knns:
            scores[knn].add(trial, trial.by_knn(knn))
    return scores, sizes


def shown(score):
    return "{:.2%} ({:.2%} to {:.2%})".format(*score.hit_rate)


def choose(baskets):
    settings = [DEFAULT._replace(min_confidence=share) for share in (0.005, 0.02, 0.05, 0.1, 0.3)]
    scores, sizes = measure(baskets, CHOOSING, settings)
    for setting, size in sizes.items():
        print(f"  min_confidence {setting.min_confidence:<6} {shown(scores[setting])}  {size:,} rules")


def report(name, baskets):
    tuning, _ = measure(baskets, CHOOSING, THRESHOLD_GRID, KNN_GRID)
    tuned, knn = (max(grid, key=lambda key: sum(tuning[key].hits)) for grid in (THRESHOLD_GRID, KNN_GRID))
    settings = dict.fromkeys([DEFAULT, tuned, DEFAULT._replace(min_confidence=0.1)])
    scores, sizes = measure(baskets, REPORTED, settings, {knn, PLAIN_COSINE})
    baselines = dict(zip(["popularity", PLAIN_COSINE], TARGETS[name], strict=True)) | {knn: 1}
    print(f"  {len(scores[DEFAULT].hits):,} carts; tuning chose {tuned} and {knn}")
    for baseline in baselines:
        print(f"  {baseline}: {shown(scores[baseline])}")
    for setting in settings:
        ours = scores[setting]
        print(f"  {setting}, {sizes[setting]:,} rules: {shown(ours)}")
        for baseline, target in baselines.items() if setting in (DEFAULT, tuned) else ():
            ratio = ours.hit_rate.value / scores[baseline].hit_rate.value
            gain = "{:+.2%} ({:+.2%} to {:+.2%})".format(*ours.gain_over(scores[baseline]))
            verdict = f"; target {target}x {'met' if ratio > target else 'MISSED'}"
            print(f"    {ratio:.2f}x {baseline}, {gain}{verdict}")


def main():
    sets = journey_baskets(), public_baskets("retail.dat"), public_baskets("groceries.csv")
    for name, lists in zip(TARGETS, sets, strict=True):
        print(name if lists else f"{name}: not in BASKET_DATA", flush=True)
        if lists:
            baskets = as_sets(ItemLists.of(lists))
            choose(baskets) if "--choose" in sys.argv else report(name, baskets)


if __name__ == "__main__":
    main()
