"""A table of 200,000 real rules: its load, a cart's latency, and the page. python -m benchmarks.serving"""

import json
import subprocess
import sys
import time
import urllib.request
from contextlib import closing

import numpy as np

import basketstream as bs
from basketstream.columns.related import RelatedList
from basketstream.outputs.update import Update
from basketstream.serving.model_views import Table, Window
from benchmarks.datasets import journey_baskets
from tests.broker import Broker, free_port, wait_until
from tests.serving.publishing import Publisher

RULES, CARTS, LEARNT_FROM, PRODUCTS = 200_000, 5_000, 100_000, 100_000
LOAD = """
import sys, time
began = time.perf_counter()
import basketstream as bs
with bs.RuleTable(sys.argv[1], name=sys.argv[2]) as table:
    print(len(table.rules()), time.perf_counter() - began, time.process_time())
"""


def timed(function, *arguments):
    began, cpu = time.perf_counter(), time.thread_time()
    function(*arguments)
    return 1000 * (time.perf_counter() - began), 1000 * (time.thread_time() - cpu)


def first_window(baskets):
    mined = bs.mine(baskets, min_count=8)
    rules = mined.take(np.argsort(-mined.count, kind="stable")[:RULES])
    none = bs.Rules.of([])
    return Update("all", 1, None, None, rules, none, none, len(baskets), len(rules), list(mined.popular))


def time_carts(table, baskets):
    draw = np.random.default_rng(0)
    long = [basket for basket in baskets if len(basket) >= 10][:CARTS]
    best_sellers = [item for item, _ in table.rules().popular]
    for kind, sources in (("later baskets", long), ("the 50 best sellers", [best_sellers] * CARTS)):
        carts = [draw.choice(source, 10, replace=False).tolist() for source in sources]
        report(f"ten items of {kind}", [timed(table.recommend, cart) for cart in carts])


def time_carts_among_many_products():
    """Every product has a full list, in the chain and in a store, and the lists hardly overlap."""
    draw, items = np.random.default_rng(0), [f"sku{number}" for number in range(PRODUCTS)]
    none, table = bs.Rules.of([]), Table()
    for model in ("all", "store=1"):
        others = (
            np.arange(PRODUCTS)[:, None] + draw.integers(1, PRODUCTS // 20, (PRODUCTS, 20)).cumsum(1)
        ) % PRODUCTS
        lists = {
            item: RelatedList.of([(items[other], draw.random(), 5, 50) for other in row], 50, 10**6)
            for item, row in zip(items, others.tolist(), strict=True)
        }
        table.apply([Window.of(Update(model, 1, None, None, none, none, none, 10**6, 0, [], related=lists))])
    carts = [[items[number] for number in draw.integers(0, PRODUCTS, 60)] for _ in range(CARTS)]
    for kind, ask in {
        "the chain": lambda cart: table.recommend(cart[:10]),
        "a store": lambda cart: table.recommend(cart[:10], model="store=1"),
        "a store, with 50 items of history": lambda cart: table.recommend(
            cart[:10], model="store=1", history=cart[10:]
        ),
    }.items():
        report(f"ten of {PRODUCTS:,} products, for {kind}", [timed(ask, cart) for cart in carts])


def report(what, times):
    (median, _), (tail, cpu) = np.percentile(times, [50, 99], 0)
    print(f"{what}: median {median:.2f} ms, 99th percentile {tail:.2f} ms ({cpu:.2f} of CPU)")


def time_page(publisher, item):
    port = free_port()

    def get(path):
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{port}/{path}") as response:
                return json.load(response)
        except OSError:
            return None

    command = [sys.executable, "-m", "basketstream", "serve", "--port", str(port), *publisher.flags]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: get("readyz"), 120)
            for path in (
                "rules",
                "rules?search=10",
                f"neighbours?item={item}",
                "items",
                f"recommend?item={item}",
            ):
                assert get(f"api/{path}")
                print(
                    f"GET /api/{path}: {np.median([timed(get, f'api/{path}')[0] for _ in range(20)]):.0f} ms"
                )
        finally:
            server.terminate()


def main():
    time_carts_among_many_products()
    baskets = journey_baskets()
    update = first_window(baskets[:LEARNT_FROM])
    with Broker() as broker, closing(Publisher(broker)) as publisher:
        publisher.publish(update)
        loaded = subprocess.check_output([sys.executable, "-c", LOAD, broker.bootstrap, publisher.name])
        rules, seconds, cpu = map(float, loaded.split())
        assert rules == RULES
        print(f"a new process loads {RULES:,} rules in {seconds:.1f} s ({cpu:.1f} of CPU); the target is 1 s")
        with bs.RuleTable(publisher.options) as table:
            time_carts(table, baskets[LEARNT_FROM:])
        print("the target is 1 ms at the 99th percentile")
        time_page(publisher, update.popular[0][0])


if __name__ == "__main__":
    main()
