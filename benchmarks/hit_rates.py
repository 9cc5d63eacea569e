"""Hit rate at ten, on baskets that no choice has seen: python -m benchmarks.hit_rates [--choose]

Each data set is cut by position. The choosing split learns from 0-64% and is scored on 64-80%: the
ranking, min_confidence and item-kNN's settings come from it. The reported split learns from 16-80% and is
scored on the rest. `--choose` shows the choosing split at several values of min_confidence.
"""

import sys

import numpy as np

from basketstream.evaluation.scores import Score
from basketstream.evaluation.trial import KNN_GRID, Knn, Trial, as_sets
from basketstream.items import ItemLists
from basketstream.options.mining import MiningOptions
from basketstream.snapshot import Snapshot
from benchmarks.datasets import journey_baskets, public_baskets

CHOOSING, REPORTED = (0, 64, 80), (16, 80, 100)
TARGETS = {"Complete Journey": (2, 1.25), "retail": (1, 1), "Groceries": (1, 1)}
CARTS_AT_ONCE = 2_500
LEAST_CARTS = 8_000  # a small set is tried several times, with other items hidden


def trials(baskets, split):
    start, cut, stop = (len(baskets) * percent // 100 for percent in split)
    draw = np.random.default_rng(0)
    # Repeats of a basket stay side by side, so that the intervals do not take them for new evidence.
    rows = np.repeat(np.arange(cut, stop), -(-LEAST_CARTS // (stop - cut)))
    for part in np.array_split(rows, -(-len(rows) // CARTS_AT_ONCE)):
        yield Trial.of(baskets.slice(start, cut), baskets.take(part), 10, draw)


def measure(baskets, split, knns, confidences):
    start, cut, _ = (len(baskets) * percent // 100 for percent in split)
    scores, sizes = {}, {}
    for confidence in confidences:
        rules = Snapshot(
            baskets.slice(start, cut), MiningOptions(min_count=5, min_confidence=confidence)
        ).rules()
        scores[confidence], sizes[confidence] = Score(), len(rules)
        for trial in trials(baskets, split):
            scores[confidence].add(trial, trial.by_rules(rules))
    for trial in trials(baskets, split) if knns else ():
        scores.setdefault("popularity", Score()).add(trial, trial.by_popularity())
        for knn in knns:
            scores.setdefault(knn, Score()).add(trial, trial.by_knn(knn))
    return scores, sizes


def shown(score):
    return "{:.2%} ({:.2%} to {:.2%})".format(*score.hit_rate)


def choose(baskets):
    scores, sizes = measure(baskets, CHOOSING, [], (0.005, 0.01, 0.02, 0.05, 0.1, 0.3))
    for confidence, size in sizes.items():
        print(f"  min_confidence {confidence:<6} {shown(scores[confidence])}  {size:,} rules")


def report(name, baskets):
    tuning, _ = measure(baskets, CHOOSING, KNN_GRID, [])
    tuned, plain = max(KNN_GRID, key=lambda knn: sum(tuning[knn].hits)), Knn(0, 200)
    default = MiningOptions().min_confidence
    scores, sizes = measure(baskets, REPORTED, {tuned, plain}, [default, 0.1])
    ours = scores[default]
    print(f"  {len(ours.hits):,} carts, {sizes[default]:,} rules\n  {'rules':44}{shown(ours)}")
    for label, key, target in (
        ("popularity", "popularity", TARGETS[name][0]),
        (f"item-kNN, shrink {tuned.shrink}, {tuned.neighbours} neighbours", tuned, TARGETS[name][1]),
        ("item-kNN, plain cosine, 200 neighbours", plain, None),
        ("rules at min_confidence 0.1", 0.1, None),
    ):
        ratio = ours.hit_rate.value / scores[key].hit_rate.value
        gain = "{:+.2%} ({:+.2%} to {:+.2%})".format(*ours.gain_over(scores[key]))
        verdict = f"  target {target}x: {'met' if ratio > target else 'MISSED'}" if target else ""
        print(f"  {label:44}{shown(scores[key])}  rules: {ratio:.2f}x, {gain}{verdict}")


def main():
    sets = journey_baskets(), public_baskets("retail.dat"), public_baskets("groceries.csv")
    for name, lists in zip(TARGETS, sets, strict=True):
        print(name if lists else f"{name}: not in BASKET_DATA", flush=True)
        if lists:
            baskets = as_sets(ItemLists.of(lists))
            choose(baskets) if "--choose" in sys.argv else report(name, baskets)


if __name__ == "__main__":
    main()
