"""Restoring a window from Kafka and publishing the next one, at one size and at ten times that."""

import sys

from benchmarks.daemon import chain_events, preload, verdict, work_to_end
from tests.broker import Broker
from tests.daemon.harness import Shop

SLIDES = 100


def measure(broker, size):
    options = {"window": f"{SLIDES}h", "slide": "1h", "min_count": size // 2000, "min_confidence": 0.3}
    shop, events = Shop(broker, partitions=3, **options), chain_events(an_hour=size // SLIDES)
    preload(shop, events, size)
    work_to_end(shop)
    preload(shop, events, size // SLIDES)
    daemon, seconds = work_to_end(shop)
    restored, stored = daemon.said("restored")[0], sum(map(len, shop.state().values()))
    assert restored["baskets"] == size and len(shop.windows()) == SLIDES + 1
    print(
        f"{size:,} baskets, {stored / 2**20:.1f} MiB of state, {shop.windows()[-1]['rules']:,} rules: "
        f"loaded in {restored['seconds']:.2f} s, next window committed after {seconds:.2f} s"
    )
    return seconds


def main(size=1_000_000):
    with Broker() as broker:
        small, large = measure(broker, size // 10), measure(broker, size)
    claim = (
        f"{size:,} baskets take {large:.1f} s (target 10), which is {large / small:.1f} times a tenth of them"
    )
    verdict(claim, large <= 10 and large / small <= 12)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
