"""What the lists cost and lose: python -m benchmarks.related [--catalog | --slides]

It runs a year of Complete Journey through 28 days, sliding hourly. `--slides` instead times a 1% slide with
no thresholds, with related items and news against rules alone.
"""

import gc
import sys
import time
from statistics import geometric_mean

import numpy as np

import basketstream as bs
from basketstream.columns.recommend import ModelLists
from basketstream.evaluation.sales import Sales
from basketstream.evaluation.scores import Score
from basketstream.evaluation.trial import Trial
from basketstream.events.batch import Events
from basketstream.models.model import warm_up
from basketstream.options.analysis import AnalysisOptions
from basketstream.options.mining import FeedOptions
from basketstream.options.windows import StreamOptions, micros
from basketstream.pipeline import Pipeline
from benchmarks.datasets import journey_file
from benchmarks.mining import print_row
from benchmarks.workloads import WORKLOADS

TRIED_EVERY = 131  # windows
CARTS = 400  # the baskets that come next
UNTIMED, TIMED = 2, 16  # slides; in 16, every list has had its turn


def with_full_window(rows, window, **options):
    """A miner at its hundredth window. It skips the earlier ones, as the daemon does in a rebuild."""
    miner = bs.Miner(window=window, slide=window // 100, **options)
    pipeline = miner._pipeline
    pipeline.rebuilding = True
    miner.push(rows[:window])
    list(pipeline.end_rebuild())
    pipeline.windows["all"] = 100
    return miner


def slide_seconds(rows, window):
    """With the defaults, and with rules alone. They take turns, so that both meet the same machine."""
    miners = with_full_window(rows, window), with_full_window(rows, window, related=0, recent=0)
    slide, seconds = window // 100, np.zeros((UNTIMED + TIMED, 2))
    for number, start in enumerate(range(window, window + len(seconds) * slide, slide)):
        for place, miner in enumerate(miners):
            started = time.perf_counter()
            (_,) = miner.push(rows[start : start + slide])
            seconds[number, place] = time.perf_counter() - started
    return seconds[UNTIMED:].mean(axis=0)


def slides():
    print_row(["data, window", "with related items and news, ms", "rules alone, ms", "ratio"])
    print_row(["---"] * 4)
    ratios = []
    for (data, window), workload in {(one.data, one.window): one for one in WORKLOADS}.items():
        if rows := workload.rows():
            gc.freeze()  # the input is not ours to collect
            both, alone = 1000 * slide_seconds(rows, window)
            ratios.append(both / alone)
            print_row([f"{data}, {window:,}", f"{both:.1f}", f"{alone:.1f}", f"{both / alone:.2f}"])
        else:
            print_row([data, "not found in BASKET_DATA"])
    print(f"\ngeometric mean {geometric_mean(ratios):.2f}x, worst {max(ratios):.2f}x (aim: 3x at most)")


def year():
    catalog = journey_file("products") if "--catalog" in sys.argv else None
    sales = Sales.of(journey_file("transactions"), AnalysisOptions(catalog=catalog))
    events, options = Events(sales.baskets, sales.times), StreamOptions(recent=0)
    with_lists = Pipeline(options, categories=sales.categories)
    feeds = with_lists.replay(events), Pipeline(StreamOptions(related=0, recent=0)).replay(events)
    seconds, records, coverage = [0.0, 0.0], 0, []
    published, fresh, draw = Score(), Score(), np.random.default_rng(0)
    while True:
        for place in 1, 0:  # in turns, so that both meet the same machine
            started = time.process_time()
            update = next(feeds[place], None)
            seconds[place] += time.process_time() - started
        if update is None:
            break
        windows, records = update.window, records + len(update.related)
        end = round(update.end.timestamp() * 10**6)
        start, stop = sales.times.searchsorted([end - micros(options.spans[0]), end])
        if update.window % TRIED_EVERY == 0 and start and stop + CARTS < len(events):
            trial = Trial.of(
                sales.baskets.slice(start, stop), sales.baskets.slice(stop, stop + CARTS), 10, draw
            )
            lists = with_lists.related.published("all")
            published.add(trial, trial.by_lists({"all": ModelLists(lists, update.popular)}))
            fresh.add(trial, trial.by_lists(sales.models(np.arange(start, stop), sales.options, None)))
            coverage.append(trial.products_and_listed(lists))

    products, listed = np.mean(coverage, axis=0)
    print(f"{records:,} records in {windows:,} windows")
    print(f"{listed / products:.1%} of {products:,.0f} products have a list that is not just best sellers")
    print(
        "a slide: {:.2f} ms with lists, {:.2f} ms without".format(*(1000 * one / windows for one in seconds))
    )
    print(
        f"hit rate on {len(fresh.hits):,} carts: "
        f"{published.hit_rate.value:.2%} published, {fresh.hit_rate.value:.2%} fresh"
    )
    print("published minus fresh: {:+.2%} ({:+.2%} to {:+.2%})".format(*published.gain_over(fresh)))


if __name__ == "__main__":
    warm_up(FeedOptions())
    slides() if "--slides" in sys.argv else year()
