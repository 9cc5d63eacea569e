"""Hit rate at ten, on baskets that no choice has seen: python -m benchmarks.hit_rates [--choose]

Each data set is cut by position. The choosing split learns from 0-64% and is scored on 64-80%: the ranking's
constants and item-kNN's settings come from it. The reported split learns from 16-80% and is scored on the
rest. `--choose` scores the choosing split instead.
"""

import sys
from collections import defaultdict

import numpy as np

from basketstream.evaluation.sales import Sales
from basketstream.evaluation.scores import Score
from basketstream.evaluation.trial import KNN_GRID, Trial
from basketstream.options.analysis import AnalysisOptions
from benchmarks.datasets import journey_file, public_baskets, public_file

CHOOSING, REPORTED = (0, 64, 80), (16, 80, 100)
TARGETS = {"Complete Journey": 1.2, "Online Retail": 1.2, "retail": 1, "Groceries": 1}
TARGET_WITH_HISTORY = 1.3
CARTS_AT_ONCE = 2_500
LEAST_CARTS = 8_000  # a small set is tried several times, with other items hidden


def sales_of(name):
    if name == "Complete Journey":
        return Sales.of(
            journey_file("transactions"), AnalysisOptions(catalog=journey_file("products")), "store"
        )
    if name == "Online Retail":
        source = public_file("online-retail.parquet")
    else:
        source = public_baskets({"retail": "retail.dat", "Groceries": "groceries.csv"}[name])
    return source and Sales.of(source, AnalysisOptions())


def trials(baskets, split):
    """Each trial, with the basket that each of its carts came from."""
    start, cut, stop = (len(baskets) * percent // 100 for percent in split)
    draw = np.random.default_rng(0)
    # Repeats of a basket stay side by side, so that the intervals do not take them for new evidence.
    rows = np.repeat(np.arange(cut, stop), -(-LEAST_CARTS // (stop - cut)))
    for part in np.array_split(rows, -(-len(rows) // CARTS_AT_ONCE)):
        trial = Trial.of(baskets.slice(start, cut), baskets.take(part), 10, draw)
        yield trial, part[trial.rows]


def tuned_knn(baskets):
    scores = defaultdict(Score)
    for trial, _ in trials(baskets, CHOOSING):
        for knn in KNN_GRID:
            scores[knn].add(trial, trial.by_knn(knn))
    return max(KNN_GRID, key=lambda knn: sum(scores[knn].hits))


def measure(sales, split, knn):
    start, cut, stop = (len(sales.baskets) * percent // 100 for percent in split)
    models = sales.models(np.arange(start, cut), sales.options, sales.segments_of(np.arange(cut, stop)))
    scores = defaultdict(Score)
    for trial, rows in trials(sales.baskets, split):
        stores = sales.segments_of(rows)
        answers = {"rules": trial.by_lists(models, stores)}
        if stores:
            answers["rules, without stores"] = trial.by_lists(models)
        answers |= {"item-kNN": trial.by_knn(knn), "popularity": trial.by_popularity()}
        if sales.customers is not None:
            histories = list(map(sales.history, rows.tolist()))
            answers["rules with history"] = trial.by_lists(models, stores, histories)
            answers["favourites"] = trial.by_favourites(histories)
        for name, answer in answers.items():
            scores[name].add(trial, answer)
    return scores, trial.products_and_listed(models["all"].lists)


def compare(scores, ours, baselines, target):
    baseline = max(baselines, key=lambda name: sum(scores[name].hits))
    ratio = scores[ours].hit_rate.value / scores[baseline].hit_rate.value
    gain = "{:+.2%} ({:+.2%} to {:+.2%})".format(*scores[ours].gain_over(scores[baseline]))
    print(
        f"  {ours}: {ratio:.3f}x {baseline}, {gain}; target {target}x {'met' if ratio > target else 'MISSED'}"
    )


def report(name, sales):
    knn = tuned_knn(sales.baskets)
    scores, (products, listed) = measure(sales, CHOOSING if "--choose" in sys.argv else REPORTED, knn)
    print(f"  {len(scores['rules'].hits):,} carts; tuning chose {knn}")
    for method, score in scores.items():
        shown = "{:.2%} ({:.2%} to {:.2%})".format(*score.hit_rate)
        print(f"  {method:<22} {shown}; outside the best sellers {score.tail_hit_rate:.2%}")
    compare(scores, "rules", ["item-kNN"], TARGETS[name])
    if "favourites" in scores:
        compare(scores, "rules with history", ["item-kNN", "favourites"], TARGET_WITH_HISTORY)
    print(f"  {listed / products:.1%} of {products:,} products have a list that is not just best sellers")


def main():
    for name in TARGETS:
        sales = sales_of(name)
        print(name if sales else f"{name}: not in BASKET_DATA", flush=True)
        if sales:
            report(name, sales)


if __name__ == "__main__":
    main()
