"""From sending the event that closes a slide until a committed reader has the window's last change."""

import gc
import json
import sys
import time
from contextlib import closing
from itertools import islice

import numpy as np
from kafka import TopicPartition

from basketstream.broker import clients
from benchmarks.daemon import HOUR, chain_events, verdict
from tests.broker import Broker
from tests.daemon.harness import Shop, event

SLIDE, SLIDES = 1000, 50
# With tolerance 0 every rule is republished in every window, so the rules set the number of changes.
OPTIONS = {"window": f"{SLIDES}h", "slide": "1h", "min_count": 68, "min_confidence": 0.3, "tolerance": 0}


def main(samples=300):
    events, seconds, changes = chain_events(an_hour=SLIDE), [], []
    with Broker() as broker:
        shop = Shop(broker, **OPTIONS)
        with (
            shop.start(log_level="info", idle="1h") as daemon,
            closing(clients.producer(shop.connection, linger_ms=0)) as till,
            closing(clients.consumer(shop.connection)) as reader,
        ):
            daemon.wait_for("restored")
            reader.assign([TopicPartition(shop.topics.rules, 0)])
            reader.seek_to_beginning()
            gc.freeze()
            for hour in range(1, SLIDES + samples + 1):
                for basket in list(islice(events, SLIDE))[hour % 3 :]:  # so that the window's size moves
                    till.send(shop.input, json.dumps(basket).encode())
                till.flush()
                time.sleep(0.1)  # a slide's events come over time, not with the one that closes it
                started, read, last = time.monotonic(), 0, [("window", b"%d" % hour), ("last", b"1")]
                till.send(shop.input, json.dumps(event(hour * HOUR + 5, ["bag"])).encode())
                records = []
                while hour > SLIDES and (not records or records[-1].headers != last):
                    records = next(iter(reader.poll(timeout_ms=100).values()), [])
                    read += sum(record.headers[0] == last[0] for record in records)
                    assert time.monotonic() - started < 60, daemon.log[-5:]
                if hour > SLIDES + 1:  # the first one also reads all the windows before it
                    seconds.append(time.monotonic() - started)
                    changes.append(read)
    middle, p99, worst = np.percentile(seconds, [50, 99, 100]) * 1000
    print(f"{len(seconds)} windows of {np.mean(changes):,.0f} changes")
    print(f"median {middle:.0f} ms, worst {worst:.0f} ms")
    verdict(f"the 99th percentile is {p99:.0f} ms (target 100)", p99 <= 100 and np.mean(changes) >= 1000)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
