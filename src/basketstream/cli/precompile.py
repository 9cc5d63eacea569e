"""`python -m basketstream.cli.precompile` puts every kernel in Numba's cache. The Docker image runs it."""

import basketstream as bs
from basketstream.daemon import outbox
from basketstream.models.model import warm_up
from basketstream.news import screening
from basketstream.options.mining import FeedOptions

if __name__ == "__main__":
    warm_up(FeedOptions())
    warm_up(FeedOptions(min_support=0.5, negative_interest=0.1, max_consequent=2, drop_redundant=True))
    outbox.warm_up()
    screening.warm_up()
    bs.mine_itemsets([list("abc")], "maximal", min_count=1, max_length=3)
    bs.Miner(window=5_000).push([[f"item {number}"] for number in range(5_000)])
