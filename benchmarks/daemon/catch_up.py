"""Kafka to Kafka on a backlog, beside loops that only read it and call `json.loads`."""

import gc
import sys
from statistics import mean, median

from benchmarks.daemon import bare_read, chain_events, confluent_read, preload, verdict, work_to_end
from tests.broker import Broker
from tests.daemon.harness import Shop

OPTIONS = {"window": "10h", "slide": "1h", "min_count": 77, "min_confidence": 0.3}
LOOPS = {"confluent-kafka": confluent_read, "kafka-python": bare_read}


def main(size=1_000_000, rounds=3):
    gc.set_threshold(100_000)  # the daemon's own setting, which speeds the bare loop up too
    with Broker() as broker:
        loaded = Shop(broker, partitions=3)
        preload(loaded, chain_events(an_hour=10_000), size)
        ratios = {client: [] for client in LOOPS}
        for _ in range(rounds):
            shop = Shop(broker, input=loaded.input, **OPTIONS)
            loops = {client: loop(shop, size) for client, loop in LOOPS.items()}
            _, seconds = work_to_end(shop)
            print(f"daemon: {size / seconds:,.0f} a second")
            for client, bare in loops.items():
                ratios[client].append(bare / seconds)
                print(f"  {client}'s loop: {size / bare:,.0f} a second, so {bare / seconds:.0%}")
        windows = shop.windows()
    rules = mean(line["rules"] for line in windows)
    changes = mean(line["added"] + line["updated"] + line["removed"] for line in windows)
    print(
        f"{size:,} baskets, {len(windows)} windows, with {rules:,.0f} rules and {changes:,.0f} changes each"
    )
    ratio = median(ratios["confluent-kafka"])
    verdict(f"catching up runs at {ratio:.0%} of confluent-kafka's loop (target 100%)", ratio >= 1)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
