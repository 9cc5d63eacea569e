"""A 1% slide, from its events reaching Kafka to a `RuleTable` that answers from it, against pyfim's mining.

With the defaults, the table answers with suggestions for a cart. With rules alone, it gives all its rules.

python -m benchmarks.daemon.whole_way [PART OF A WORKLOAD'S NAME]
"""

import gc
import json
import sys
import threading
import time
from contextlib import closing
from statistics import fmean, geometric_mean

import basketstream as bs
from basketstream.broker import clients
from basketstream.broker.internals.producing import Outgoing
from basketstream.daemon.rebuild import rebuild
from basketstream.daemon.writer import Writer
from basketstream.notes import notes
from benchmarks.daemon import verdict
from benchmarks.mining import digest_of, print_row
from benchmarks.peers import remine
from benchmarks.workloads import WORKLOADS
from tests.broker import Broker
from tests.daemon.harness import Shop, event

SETTINGS = {"defaults": {}, "rules alone": {"related": 0, "recent": 0}}
# After a first window, all rules are freshly published, and few change. So the first slides are not timed.
UNTIMED, TIMED = 6, 24
FEW_TIMED = 8  # with over a million rules; lists and news do some of their work only every eighth slide
PAUSE = 0.05  # seconds between slides


class SignallingTable(bs.RuleTable):
    """So that waiting for a window needs no polling, which would take time from the table's own thread."""

    def __init__(self, options):
        self.applied = threading.Condition()
        super().__init__(options)

    def apply(self, windows, afresh=False):
        super().apply(windows, afresh)
        with self.applied:
            self.applied.notify_all()

    def wait_for(self, window):
        with self.applied:
            return self.applied.wait_for(
                lambda: "all" in self.models and self.models["all"].window == window, 600
            )


def slide_times(broker, workload, rows, values, settings):
    """The seconds and the changes of each slide after the first window, and the table's last rules."""
    slide, seconds, changes = workload.window // 100, [], []
    shop = Shop(broker, window=workload.window, slide=slide, **workload.options, **settings)
    with closing(Writer(shop.connection, 0)) as writer:
        writer.commit([Outgoing(shop.input, 0, None, value) for value in values[: workload.window]], {})
    rebuild(shop.options(), since_ms=0)  # so that only the full window is published
    with (
        shop.start(log_level="info") as daemon,
        closing(clients.producer(shop.connection, linger_ms=10_000)) as till,
        SignallingTable(shop.connection) as table,
    ):
        daemon.wait_for("committed", seconds=600)
        assert table.wait_for(1), daemon.log[-5:]
        for window, start in enumerate(range(workload.window, len(values), slide), 2):
            for value in values[start : start + slide]:
                till.send(shop.input, value)
            time.sleep(PAUSE)
            started = time.perf_counter()
            till.flush()  # the whole slide at once, so reading all of it is timed too
            assert table.wait_for(window), daemon.log[-5:]
            assert table.rules() if settings.get("related") == 0 else table.recommend(rows[start])
            seconds.append(time.perf_counter() - started)
            line = table.models["all"].line
            changes.append(line.added + line.updated + line.removed)
    return seconds[UNTIMED:], changes[UNTIMED:], table.rules()


def sides(rules):
    """A published rule keeps its counts while they are within `tolerance`, so those are not compared."""
    in_order = rules.sorted
    lists = in_order.antecedents, in_order.consequents
    return [list(lists[0].names), *(array.tobytes() for one in lists for array in (one.offsets, one.items))]


def measure(broker, workload, rows):
    is_large = len(bs.mine(rows[: workload.window], related=0, **workload.options)) > 10**6
    rows = rows[: workload.window * (100 + UNTIMED + (FEW_TIMED if is_large else TIMED)) // 100]
    values = [json.dumps(event(at, items, id=f"r-{at}")).encode() for at, items in enumerate(rows)]
    mined = bs.mine(last := rows[-workload.window :], related=0, **workload.options)
    pyfim, digest = remine("pyfim", last, workload.min_count)
    assert digest == digest_of(mined, len(last)), f"pyfim gives other rules on {workload.name}"
    gc.freeze()  # the input is not the table's to collect
    ratios, cells = {}, []
    for name, settings in SETTINGS.items():
        seconds, changes, rules = slide_times(broker, workload, rows, values, settings)
        assert sides(rules) == sides(mined), f"the table holds other rules on {workload.name}"
        ratios[name] = pyfim / fmean(seconds)
        cells.append(f"{fmean(seconds) * 1e3:,.0f} ({ratios[name]:.1f}x)")
    print_row([workload.name, f"{len(mined):,}", f"{fmean(changes):,.0f}", f"{pyfim * 1e3:,.0f}", *cells])
    return ratios


def main(part_of_name=""):
    notes.setLevel("ERROR")  # `rebuild` would say each time that the name is new
    header = ["data, window, min_count", "rules", "changes a slide", "pyfim", *SETTINGS]
    print("Milliseconds, and how many times faster than pyfim.\n")
    print_row(header)
    print_row(["---"] * len(header))
    results = []
    with Broker() as broker:
        for workload in (one for one in WORKLOADS if part_of_name in one.name):
            if rows := workload.load():
                results.append(measure(broker, workload, rows))
            else:
                print_row([workload.name, "not found in BASKET_DATA"])
    print()
    ratios = {name: [result[name] for result in results] for name in SETTINGS}
    for name, its in ratios.items():
        print(f"{name}: geometric mean {geometric_mean(its):.1f}x, worst {min(its):.1f}x")
    holds = geometric_mean(ratios["defaults"]) >= 3 and min(ratios["defaults"]) >= 1
    verdict("with the defaults, the mean is at least 3x and no workload is under 1x", holds)


if __name__ == "__main__":
    main(*sys.argv[1:])
