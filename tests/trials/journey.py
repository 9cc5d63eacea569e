"""A year of Complete Journey through three partitions: `python -m tests.trials.journey`.

At every window, the table that a consumer builds must equal a mine from scratch, and the feed must equal
`replay`'s. The oracle tries every subset, which real baskets do not allow, so this has its own plain miner.
"""

import json
import subprocess
import tempfile
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from itertools import chain

import polars as pl

from benchmarks.datasets import journey_receipts
from tests.broker import Broker
from tests.daemon.harness import Shop, command

MIN_COUNT, MAX_LENGTH = 8, 4
OPTIONS = {"window": "28d", "slide": "1d", "min_count": MIN_COUNT, "min_confidence": 0.3, "tolerance": 0}
COUNTS = ("count", "antecedent_count", "consequent_count", "baskets")


def load_journey(shop, path, days=400):
    """Write the receipts to a file, and send them to the shop with each store in one partition."""
    receipts = journey_receipts()
    receipts = receipts.filter(pl.col("timestamp") < receipts["timestamp"][0] + timedelta(days=days))
    receipts.write_ndjson(path)
    for partition in range(shop.partitions):
        part = receipts.filter(pl.col("store").cast(pl.Int64) % shop.partitions == partition)
        shop.send(part.write_ndjson().encode().splitlines(), partition=partition)
    return receipts


def frequent(baskets, prefix=()):
    """Each frequent itemset that extends the prefix, with its count. Baskets are sorted lists."""
    counts, tails = Counter(chain.from_iterable(baskets)), defaultdict(list)
    for basket in baskets:
        kept = [item for item in basket if counts[item] >= MIN_COUNT]
        for place, item in enumerate(kept):
            tails[item].append(kept[place + 1 :])
    for item, rests in tails.items():
        yield (*prefix, item), len(rests)
        if len(prefix) + 1 < MAX_LENGTH:
            yield from frequent(rests, (*prefix, item))


def rules_from_scratch(baskets):
    counts = dict(frequent([sorted(basket) for basket in baskets]))
    return {
        (left, (right,)): (count, counts[left], counts[right,], len(baskets))
        for items, count in counts.items()
        for right in items
        if (left := tuple(item for item in items if item != right)) and 10 * count >= 3 * counts[left]
    }


def check_journey(broker, days=400):
    """Returns the numbers of receipts, windows and changes."""
    shop = Shop(broker, partitions=3, **OPTIONS)
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
        receipts = load_journey(shop, file.name, days)
        replay = subprocess.run([*command("replay", OPTIONS), file.name], capture_output=True, check=True)
    shop.run_to_end()
    assert shop.dead_reasons() == []

    bought = receipts.filter(pl.col("items").list.len() > 0)
    for line, table in shop.tables():
        start, end = map(datetime.fromisoformat, (line["start"], line["end"]))
        baskets = bought.filter(pl.col("timestamp").is_between(start, end, closed="left"))["items"].to_list()
        held = {key: tuple(rule[name] for name in COUNTS) for key, rule in table.items()}
        assert held == rules_from_scratch(baskets), f"window {line['window']} differs from a fresh mine"
        assert (line["baskets"], line["rules"]) == (len(baskets), len(table))
    assert end > bought["timestamp"].max()

    published, windows = [], shop.feed()["all"]
    for changes, line in windows:
        removal = {"type": "removed", "window": line["window"]}
        published += [json.loads(value) if value else json.loads(key) | removal for key, value, _ in changes]
        published.append({name: value for name, value in line.items() if name not in ("popular", "related")})
    assert published == list(map(json.loads, replay.stdout.splitlines())), "the feed differs from replay's"
    return len(receipts), len(windows), len(published) - len(windows)


if __name__ == "__main__":
    with Broker() as broker:
        figures = check_journey(broker)
    print(
        "PASS: {:,} receipts, {} windows, {:,} changes; each equals a fresh mine and replay".format(*figures)
    )
