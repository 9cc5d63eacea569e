"""What an event costs to read: Complete Journey's receipts, plain and in Shopify's nested shape.

    python -m benchmarks.reading

Times are CPU microseconds an event, the least of several interleaved rounds. "Decode" goes from bytes to
columns. "Read" also fetches the records from Kafka, as the daemon does.
"""

import gc
import json
import time
import tomllib
from contextlib import closing

from basketstream.broker import clients
from basketstream.broker.topics import partitions_of
from basketstream.events.intake import Intake
from basketstream.options.daemon import RunOptions
from benchmarks.feeds import CONFIG, encoded, iso, journey, order
from tests.broker import Broker
from tests.daemon.harness import Shop

EVENTS, BATCH, ROUNDS = 30_000, 5_000, 7


def plain(receipt):
    items = [item for item, quantity in receipt.lines if quantity > 0]
    return {"id": receipt.id, "timestamp": iso(receipt.second), "store": receipt.store, "items": items}


def padded(receipt):
    """With prices, titles and an address, which the mapping ignores and the parser must still walk."""
    money = {"amount": "3.49", "currency_code": "USD"}
    more = {
        "title": "Whole milk, one gallon",
        "price_set": {"shop_money": money},
        "grams": 0,
        "taxable": True,
    }
    event = order(receipt) | {"shipping_address": {"city": "Dayton", "zip": "45402", "country_code": "US"}}
    return event | {"line_items": [line | more for line in event["line_items"]]}


def fetch(shop, handle):
    with closing(shop.broker.admin()) as admin:
        partitions = partitions_of(admin, shop.input)
    with closing(clients.consumer(shop.connection, max_poll_records=BATCH)) as consumer:
        consumer.assign(partitions)
        consumer.seek_to_beginning()
        left, started = EVENTS, time.process_time()
        while left:
            for records in consumer.poll(timeout_ms=100).values():
                left -= len(records)
                handle(records)
        return time.process_time() - started


def decode(batches, handle):
    started = time.process_time()
    for records in batches:
        handle(records)
    return time.process_time() - started


def loads(records):
    for record in records:
        json.loads(record.value)


def main():
    receipts = journey()[:EVENTS]
    shopify = tomllib.loads((CONFIG / "shopify.toml").read_text())
    shapes = {
        "plain": ({}, plain),
        "plain, 1 in 1,000 bad": ({}, lambda r: plain(r) | ({} if r.id % 1000 else {"timestamp": "soon"})),
        "nested": (shopify, order),
        "nested, with unread fields": (shopify, padded),
    }
    with Broker() as broker:
        cases = {}
        for name, (mapping, shape) in shapes.items():
            shop, batches = Shop(broker), []
            shop.send(encoded(shape(receipt)) for receipt in receipts)
            fetch(shop, batches.append)
            cases[name] = shop, batches, Intake(RunOptions(**mapping))
        gc.freeze()
        rounds = [
            {
                name: (decode(batches, loads), decode(batches, intake.read), fetch(shop, intake.read))
                for name, (shop, batches, intake) in cases.items()
            }
            for _ in range(ROUNDS)
        ]

    def least(name):
        return [min(costs) / EVENTS * 1e6 for costs in zip(*(one[name] for one in rounds), strict=True)]

    _, plain_decode, plain_read = least("plain")
    print(f"{'event':27} bytes  json.loads  decode  /json.loads  /plain    read  /plain")
    for name, (_, batches, _) in cases.items():
        size = sum(len(record.value) for records in batches for record in records) / EVENTS
        bare, decoded, read = least(name)
        print(
            f"{name:27} {size:5.0f} {bare:11.1f} {decoded:7.1f} {decoded / bare:12.2f} "
            f"{decoded / plain_decode:7.2f} {read:7.1f} {read / plain_read:7.2f}"
        )


if __name__ == "__main__":
    main()
