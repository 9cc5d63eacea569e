"""What publishing lists costs and loses: a year of Complete Journey through 28 days, sliding hourly.

python -m benchmarks.related [--catalog]
"""

import sys
import time

import numpy as np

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

TRIED_EVERY = 131  # windows
CARTS = 400  # the baskets that come next


def main():
    warm_up(FeedOptions())
    catalog = journey_file("products") if "--catalog" in sys.argv else None
    sales = Sales.of(journey_file("transactions"), AnalysisOptions(catalog=catalog))
    events, options = Events(sales.baskets, sales.times), StreamOptions()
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
    main()
