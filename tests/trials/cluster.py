"""Live sales through three brokers that fail in turn: `python -m tests.trials.cluster [FAULT ...]`.

An owner and a standby run with the default clock and timeouts. Every window must equal the oracle's for
the sales of its span, no sale may be a dead letter, and a RuleTable must follow from first to last.
"""

import json
import random
import signal
import sys
import threading
import time
from contextlib import closing
from datetime import UTC, datetime

from confluent_kafka import Producer

import basketstream as bs
from tests import oracle
from tests.broker import wait_until
from tests.broker.cluster import NODES, Cluster
from tests.daemon.harness import Shop

MINING = {"min_count": 3, "min_confidence": 0.2}
OPTIONS = {"window": "30s", "slide": "5s", "tolerance": 0, **MINING}
COUNTS = ("count", "antecedent_count", "consequent_count", "baskets")
FROZEN_FOR, DOWN_FOR = 60, 15  # seconds; the second outlasts a broker's session


class Till(threading.Thread):
    """Five sales a second into one partition. Its client is librdkafka, with the default timeouts."""

    def __init__(self, shop, partition):
        super().__init__(daemon=True)
        self.shop, self.partition = shop, partition
        self.sales, self.failures, self.closing = [], [], threading.Event()
        self.start()

    def run(self):
        producer = Producer(
            {"bootstrap.servers": self.shop.broker.bootstrap, "enable.idempotence": True, "log_level": 0}
        )
        draw = random.Random(self.partition)
        while not self.closing.wait(0.2):
            sale = {"timestamp": datetime.now(UTC), "items": draw.sample("abcdefgh", draw.randint(1, 3))}
            self.sales.append(sale)
            value = json.dumps(sale, default=datetime.isoformat)
            producer.produce(self.shop.input, value, partition=self.partition, on_delivery=self.delivered)
            producer.poll(0)
        self.failures += ["unsent"] * producer.flush(60)

    def delivered(self, error, _):
        self.failures += [error] if error else []


class Watcher(threading.Thread):
    """Keeps each table that a RuleTable shows, and how long after its window's end the next one came."""

    def __init__(self, table):
        super().__init__(daemon=True)
        self.table, self.views, self.delays = table, [], []
        self.start()

    def run(self):
        while True:
            if (view := self.table.models.get("all")) and view not in self.views[-1:]:
                self.delays += [time.time() - self.reached] if self.views else []
                self.views.append(view)
            time.sleep(0.05)

    @property
    def reached(self):
        return self.views[-1].line.end.timestamp() if self.views else 0

    def wait_for_now(self):
        now = time.time()
        wait_until(lambda: self.reached > now, seconds=180)


class Faults:
    """Each leaves the mending to its caller."""

    def __init__(self, cluster, shop, tills):
        self.cluster, self.shop, self.tills = cluster, shop, tills

    def input_leader(self):
        self._kill_leader(self.shop.input)

    def rules_leader(self):
        self._kill_leader(self.shop.topics.rules)

    def group_coordinator(self):
        self._kill_leader("__consumer_offsets")

    def transaction_coordinator(self):
        self._kill_leader("__transaction_state")

    def frozen_broker(self):
        node = self.cluster.leader(self.shop.input)
        self.cluster.signal(node, signal.SIGSTOP)
        time.sleep(FROZEN_FOR)
        self.cluster.signal(node, signal.SIGCONT)

    def rolling_restart(self):
        for node in NODES:
            self.cluster.stop(node)
            self.cluster.mend()

    def added_partitions(self):
        with closing(self.cluster.admin()) as admin:
            admin.create_partitions({self.shop.input: len(self.tills) + 2})
        for _ in range(2):
            self.tills.append(Till(self.shop, len(self.tills)))

    def _kill_leader(self, topic):
        self.cluster.nodes[self.cluster.leader(topic)].kill()
        time.sleep(DOWN_FOR)


FAULTS = [name for name in vars(Faults) if not name.startswith("_")]


def check_windows(shop, sales, views):
    """Returns how many windows there were."""
    assert shop.dead_reasons() == [], f"dead letters: {shop.dead_reasons()}"
    truth, ends = {}, []
    for line, table in shop.tables():
        start, end = map(datetime.fromisoformat, (line["start"], line["end"]))
        baskets = [sale["items"] for sale in sales if start <= sale["timestamp"] < end]
        assert line["baskets"] == len(baskets), f"{len(baskets)} baskets were sold in {line}"
        truth[line["window"]] = oracle.rules(baskets, **MINING)
        held = {(*key, False): tuple(rule[name] for name in COUNTS) for key, rule in table.items()}
        assert held == truth[line["window"]], f"the rules differ from the oracle's in {line}"
        ends.append(end)
    assert list(truth) == list(range(1, len(ends) + 1)) and any(truth.values())
    assert (ends[-1] - ends[0]).total_seconds() == 5 * (len(ends) - 1), "a slide has no window"
    assert [view.window for view in views] == sorted(view.window for view in views), "the table went back"
    for view in views:
        assert oracle.table(view.rules) == truth[view.window], f"the table was wrong at window {view.window}"
    return len(truth)


def main(*faults):
    with Cluster() as cluster:
        shop = Shop(cluster, partitions=3, **OPTIONS)
        with shop.start() as owner, shop.start() as standby:
            daemons = owner, standby
            wait_until(lambda: any(daemon.said("restored") for daemon in daemons), seconds=300)
            tills = [Till(shop, partition) for partition in range(shop.partitions)]
            try:
                with bs.RuleTable(cluster.bootstrap, name=shop.name) as table:
                    (watcher := Watcher(table)).wait_for_now()
                    for fault in faults or FAULTS:
                        before = len(watcher.delays)
                        getattr(Faults(cluster, shop, tills), fault)()
                        cluster.mend()
                        watcher.wait_for_now()
                        print(
                            f"{fault}: the table was at most {max(watcher.delays[before:]):.0f} s old",
                            flush=True,
                        )
                for till in tills:
                    till.closing.set()
                    till.join()
                    assert not till.failures, till.failures
                assert [daemon.stop() for daemon in daemons] == [0, 0], "a daemon had given up"
                sales = [sale for till in tills for sale in till.sales]
                windows = check_windows(shop, sales, watcher.views)
            finally:
                for daemon in daemons:
                    for line in daemon.log:
                        if line.get("level") not in ("debug", "info") and "logger" not in line:
                            print(json.dumps(line), file=sys.stderr)
    print(f"PASS: {len(sales):,} sales, no dead letter; {windows} windows equal the oracle's")


if __name__ == "__main__":
    main(*sys.argv[1:])
