"""A reader that asks without pause while the daemon is killed: python -m tests.trials.kills [KILLS]

Every table that the reader gets must be that of some window, recounted by brute force. Every answer must be
that of some window of an undisturbed run.
"""

import random
import sys
import threading
import time
from collections import Counter

import basketstream as bs
from basketstream.serving.model_views import Table, Window
from tests import oracle
from tests.broker import Broker, wait_until
from tests.daemon.harness import Shop, trade

WINDOW, SLIDE, SLIDES_A_LIFE = 200, 20, 6
MINING = {"min_count": 2, "min_confidence": 0.05}
CART = ["item1", "item2", "item3"]


def reasons(suggestions):
    return tuple((one.item, one.rule) for one in suggestions if one.rule)


class Reader(threading.Thread):
    def __init__(self, table):
        super().__init__(daemon=True)
        self.table, self.stopping = table, False
        self.views, self.answers = [], Counter()

    def run(self):
        while not self.stopping:
            view = self.table.models.get("all")
            if view and view not in self.views[-1:]:
                self.views.append(view)
            self.answers[reasons(self.table.recommend(CART))] += 1
            time.sleep(0)  # only lets the other threads run


def run(broker, kills, seed=0):
    """Returns how many tables and answers were checked."""
    draw = random.Random(seed)
    shop = Shop(broker, window=WINDOW, slide=SLIDE, tolerance=0, session_timeout="2s", **MINING)
    size = SLIDE * SLIDES_A_LIFE
    events = trade(size * (kills + 1), 1000, seed)
    truth = [
        oracle.rules([event["items"] for event in events[max(end - WINDOW, 0) : end]], **MINING)
        for end in range(SLIDE, len(events) + 1, SLIDE)
    ]
    # Small polls make every window arrive in many pieces.
    table = bs.RuleTable(broker.bootstrap, name=shop.name, client={"max_poll_records": 40})
    reader = Reader(table)
    try:
        for life in range(kills + 1):
            with shop.start(commit_interval="100ms") as daemon:
                daemon.wait_for("restored")
                if not life:
                    wait_until(lambda: table.loaded)
                    reader.start()
                *early, last = range(life * size, (life + 1) * size, SLIDE)
                for start in early:
                    shop.send(events[start : start + SLIDE])
                    wait_for_window(reader, start // SLIDE + 1)
                if life < kills:
                    daemon.on_line = kill_while_committing(daemon, draw.uniform(0, 0.03))
                shop.send(events[last : last + SLIDE])
                daemon.wait() if life < kills else wait_for_window(reader, len(truth))
    finally:
        reader.stopping = True
        table.close()
    reader.join()

    numbers = [view.window for view in reader.views]
    assert numbers == sorted(numbers), "the reader went back in time"
    for view in reader.views:
        assert oracle.table(view.rules) == truth[view.window - 1], f"window {view.window} is wrong"
    undisturbed, answers = Table(), {()}
    miner = bs.Miner(window=WINDOW, slide=SLIDE, tolerance=0, **MINING)
    for update in miner.push([event["items"] for event in events]):
        undisturbed.apply([Window.of(update)])
        answers.add(reasons(undisturbed.recommend(CART)))
    assert reader.answers.keys() <= answers
    return len(reader.views), reader.answers.total()


def wait_for_window(reader, number):
    wait_until(lambda: reader.views and reader.views[-1].window >= number, 120)


def kill_while_committing(daemon, delay):
    def react(line):
        if line["message"] == "committing" and line["records"] > SLIDE:
            threading.Timer(delay, daemon.popen.kill).start()

    return react


if __name__ == "__main__":
    kills = int(sys.argv[1]) if sys.argv[1:] else 20
    with Broker() as broker:
        tables, answers = run(broker, kills)
    print(f"{kills} kills: all {tables} tables and {answers:,} answers were those of an exact window")
