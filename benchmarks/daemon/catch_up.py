"""Kafka to Kafka on a backlog, beside a loop that only reads it and calls `json.loads`."""

import gc
import sys
from statistics import mean, median

from benchmarks.daemon import bare_read, chain_events, preload, verdict, work_to_end
from tests.broker import Broker
from tests.daemon.harness import Shop

OPTIONS = {"window": "10h", "slide": "1h", "min_count": 77, "min_confidence": 0.3}


def main(size=1_000_000, rounds=3):
    gc.set_threshold(100_000)  # the daemon's own setting, which speeds the bare loop up too
    with Broker() as broker:
        loaded = Shop(broker, partitions=3)
        preload(loaded, chain_events(an_hour=10_000), size)
        ratios = []
        for _ in range(rounds):
            shop = Shop(broker, input=loaded.input, **OPTIONS)
            bare, (_, seconds) = bare_read(shop, size), work_to_end(shop)
            ratios.append(bare / seconds)
            print(f"bare loop {size / bare:,.0f} a second, daemon {size / seconds:,.0f}: {ratios[-1]:.0%}")
        windows = shop.windows()
    rules = mean(line["rules"] for line in windows)
    changes = mean(line["added"] + line["updated"] + line["removed"] for line in windows)
    print(
        f"{size:,} baskets, {len(windows)} windows, with {rules:,.0f} rules and {changes:,.0f} changes each"
    )
    verdict(f"catching up runs at {median(ratios):.0%} of the bare loop (target 80%)", median(ratios) >= 0.8)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
