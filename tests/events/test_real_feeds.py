"""A small run of benchmarks/feeds.py: line events and messy orders, through Kafka, with a kill."""

import pytest

from benchmarks import feeds
from tests import oracle
from tests.daemon.harness import START, trade


@pytest.mark.parametrize("build", [feeds.as_lines, feeds.as_orders])
def test_a_messy_feed_ends_with_the_rules_of_the_cleaned_data(broker, build):
    receipts = [
        # Every hundredth begins a second before midnight, and some lines are returns.
        feeds.Receipt(
            number,
            START + number * 864 - 1,
            number % 3,
            [(item, 1 - (number + at) % 9 // 7 * 2) for at, item in enumerate(sale["items"])],
        )
        for number, sale in enumerate(trade(1500, 1))
    ]
    feed = build(receipts)
    shop, line, table = feeds.through_kafka(broker, feed, window="12d", min_count=4, min_confidence=0)
    baskets = feeds.baskets_in(line, feed.cleaned)
    counts = oracle.count_all(baskets)
    assert table == {
        (rest, (item,)): (count, counts[rest], counts[(item,)], len(baskets))
        for items, count in counts.items()
        for item in items
        if count >= 4 and (rest := tuple(other for other in items if other != item))
    }
    assert len(table) > 100 and shop.dead_reasons() == []
