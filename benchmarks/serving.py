"""A table of 200,000 real rules: its load, a cart's latency, and the page. python -m benchmarks.serving"""

import json
import subprocess
import sys
import time
import urllib.request
from contextlib import closing

import numpy as np

import basketstream as bs
from basketstream.outputs.update import Update
from benchmarks.datasets import journey_baskets
from tests.broker import Broker, free_port, wait_until
from tests.serving.publishing import Publisher

RULES, CARTS, LEARNT_FROM = 200_000, 5_000, 100_000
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
    return Update(
        "all", 1, None, None, rules, none, none, len(baskets), len(rules), False, list(mined.popular)
    )


def time_carts(table, baskets):
    draw = np.random.default_rng(0)
    long = [basket for basket in baskets if len(basket) >= 10][:CARTS]
    best_sellers = [item for item, _ in table.rules().popular]
    for kind, sources in (("later baskets", long), ("the 50 best sellers", [best_sellers] * CARTS)):
        carts = [draw.choice(source, 10, replace=False).tolist() for source in sources]
        (median, _), (tail, cpu) = np.percentile(
            [timed(table.recommend, cart) for cart in carts], [50, 99], 0
        )
        print(
            f"ten items of {kind}: median {median:.2f} ms, 99th percentile {tail:.2f} ms ({cpu:.2f} of CPU)"
        )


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
    baskets = journey_baskets()
    update = first_window(baskets[:LEARNT_FROM])
    with Broker() as broker, closing(Publisher(broker)) as publisher:
        publisher.publish(update)
        loaded = subprocess.check_output([sys.executable, "-c", LOAD, broker.bootstrap, publisher.name])
        rules, seconds, cpu = map(float, loaded.split())
        assert rules == RULES
        print(
            f"a new process loads {RULES:,} rules in {seconds:.1f} s ({cpu:.1f} of CPU); the target is 10 s"
        )
        with bs.RuleTable(publisher.options) as table:
            time_carts(table, baskets[LEARNT_FROM:])
        print("the target is 1 ms at the 99th percentile")
        time_page(publisher, update.popular[0][0])


if __name__ == "__main__":
    main()
