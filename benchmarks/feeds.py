"""Complete Journey as tills and shops really send it, through Kafka, with a kill in the middle.

    python -m benchmarks.feeds

It goes once as a Debezium event for each till line, and once as Shopify orders with 5% resent, 1% corrected,
1% voided and 1% hours late. Each must end with exactly the rules of the cleaned data. The kill comes
after a commit, with part of the input still to be sent, so it always lands in mid-stream.
"""

import json
import random
import sys
import tomllib
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

import basketstream as bs
from benchmarks.datasets import journey_file
from tests.broker import Broker, wait_until
from tests.daemon.harness import Shop

CONFIG = Path(__file__).parents[1] / "config"
HOUR, DAY = 3600, 86_400


class Receipt(NamedTuple):
    id: int
    second: int
    store: int
    lines: list[tuple[str, int]]  # item and quantity


@dataclass
class Feed:
    vendor: str
    events: list[bytes]  # in the order sent
    cleaned: list[Receipt]


def journey() -> list[Receipt]:
    lines = pl.read_parquet(journey_file("transactions"))
    receipts = lines.group_by("basket_id").agg(
        pl.col("transaction_timestamp").min().dt.epoch("s"),
        pl.col("store_id").first(),
        pl.col("product_id").cast(pl.String),
        pl.col("quantity").cast(pl.Int64),
    )
    rows = receipts.sort("transaction_timestamp", "basket_id").iter_rows()
    return [Receipt(*head, list(zip(items, quantities, strict=True))) for *head, items, quantities in rows]


def encoded(event) -> bytes:
    return json.dumps(event, separators=(",", ":")).encode()


def iso(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def order(receipt: Receipt, updated: int = 0, cancelled: bool = False) -> dict:
    return {
        "id": receipt.id,
        "processed_at": iso(receipt.second),
        "updated_at": iso(receipt.second + updated),
        "cancelled_at": iso(receipt.second + updated) if cancelled else None,
        "location_id": receipt.store,
        "line_items": [{"sku": item, "quantity": quantity} for item, quantity in receipt.lines],
    }


def as_lines(receipts: list[Receipt]) -> Feed:
    """A line is scanned every three seconds, so receipts interleave, and some cross the end of a slide."""
    timed, cleaned = [], []
    for receipt in receipts:
        for number, (item, quantity) in enumerate(receipt.lines):
            second = receipt.second + 3 * number
            row = {"receipt_id": receipt.id, "store_id": receipt.store, "sold_at": second * 10**6}
            timed.append((second, encoded({"after": row | {"sku": item, "quantity": quantity}, "op": "c"})))
        first_purchase = next((at for at, (_, quantity) in enumerate(receipt.lines) if quantity > 0), 0)
        cleaned.append(receipt._replace(second=receipt.second + 3 * first_purchase))
    return Feed("debezium", [event for _, event in sorted(timed, key=lambda pair: pair[0])], cleaned)


def as_orders(receipts: list[Receipt], seed: int = 0) -> Feed:
    """Each mishap is drawn by itself, so a resend may follow a void, and a correction its late original."""
    draw = random.Random(seed)
    timed, cleaned = [], []
    for receipt in receipts:
        late, resent, corrected, voided = (draw.random() < share for share in (0.01, 0.05, 0.01, 0.01))
        sent = [(draw.randint(HOUR, 8 * HOUR) if late else 0, order(receipt))]
        if resent:
            sent.append((draw.randint(1, 3 * DAY), order(receipt)))
        if corrected:
            receipt = receipt._replace(lines=[*receipt.lines[1:], draw.choice(receipts).lines[0]])
            sent.append((delay := draw.randint(1, DAY), order(receipt, delay)))
        if voided:
            sent.append((delay := draw.randint(DAY + 1, 3 * DAY), order(receipt, delay, cancelled=True)))
        else:
            cleaned.append(receipt)
        timed += [(receipt.second + delay, encoded(event)) for delay, event in sent]
    return Feed("shopify", [event for _, event in sorted(timed, key=lambda pair: pair[0])], cleaned)


def through_kafka(broker: Broker, feed: Feed, **options) -> tuple[Shop, dict, dict]:
    """The shop, its last window's line, and the rules that a consumer then holds."""
    shop = Shop(broker, partitions=3, slide="1d", tolerance=0, session_timeout="2s", **options)
    config, half = CONFIG / f"{feed.vendor}.toml", len(feed.events) // 2

    def send(events):
        events = iter(events)
        while batch := list(islice(events, 30_000)):
            shop.send(batch)  # dealt in turn, so one receipt's events lie in several partitions

    send(feed.events[:half])
    with shop.start(config=config, idle="1h") as daemon:
        daemon.wait_for("restored")
        wait_until(lambda: sum(offset or 0 for offset in shop.group_offsets()) > half // 2, seconds=600)
        daemon.kill()
    send(feed.events[half:])
    shop.run_to_end(**tomllib.loads(config.read_text()))
    *_, (line, table) = shop.tables()
    counts = "count", "antecedent_count", "consequent_count", "baskets"
    return shop, line, {sides: tuple(rule[name] for name in counts) for sides, rule in table.items()}


def baskets_in(line: dict, cleaned: list[Receipt]) -> list[list[str]]:
    start, end = (datetime.fromisoformat(line[edge]).timestamp() for edge in ("start", "end"))
    held = (receipt for receipt in cleaned if start <= receipt.second < end)
    baskets = ([item for item, quantity in receipt.lines if quantity > 0] for receipt in held)
    return list(filter(None, baskets))


def main() -> None:
    receipts, exact = journey(), True
    thresholds = {"min_count": 5, "min_confidence": 0.1}
    with Broker() as broker:
        for build in (as_lines, as_orders):
            feed = build(receipts)
            # A window of the whole year leaves no event's fate unchecked. One of 28 days also expires them.
            for window, more in (("28d", {}), ("400d", {"min_count": 40})):
                shop, line, table = through_kafka(broker, feed, window=window, **thresholds | more)
                baskets = baskets_in(line, feed.cleaned)
                mined = {
                    (r.antecedent, r.consequent): (r.count, r.antecedent_count, r.consequent_count, r.baskets)
                    for r in bs.mine(baskets, **thresholds | more)
                }
                dead = len(shop.dead_reasons())
                same = table == mined and line["baskets"] == len(baskets) and not dead
                exact &= same
                print(
                    f"{feed.vendor:8} {len(feed.events):9,} events, window {window:>4}: {dead} dead letters; "
                    f"window {line['window']} has {line['baskets']:,} baskets and {len(table):,} rules, "
                    f"cleaned {len(baskets):,} and {len(mined):,}: {'the same' if same else 'DIFFERENT'}",
                    flush=True,
                )
    sys.exit(0 if exact else 1)


if __name__ == "__main__":
    main()
