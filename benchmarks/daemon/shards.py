"""What each of 1, 2 and 4 shards spends on one input, and what a store's model costs once its window is full.

It gives CPU time and bytes, which other work on the machine hardly changes. The figures of docs/sizing.md.
"""

import argparse
import json
import time
from contextlib import ExitStack
from itertools import islice
from math import inf

import psutil

from benchmarks.chain import Chain
from benchmarks.daemon import HOUR, chain_events
from tests.broker import Broker, wait_until
from tests.broker.slow_link import slow_link
from tests.daemon.harness import Shop, event

OPTIONS = {"segment_by": "store", "slide": "1h", "listen": 0, "session_timeout": "60s"}


def cpu_seconds(daemon):
    process = psutil.Process(daemon.popen.pid)
    return sum(sum(one.cpu_times()[:4]) for one in [process, *process.children(recursive=True)])


def measure(broker, shards, before, events, **options):
    """Start an instance for each shard, and print what they spend on `events` after taking in `before`."""
    shop, sent = Shop(broker, **OPTIONS, **options), 0
    with ExitStack() as stack:
        address, up, down = stack.enter_context(slow_link(broker, inf))
        daemons = [stack.enter_context(shop.start(bootstrap=address, shards=shards)) for _ in range(shards)]
        wait_until(lambda: all(daemon.metric("basketstream_shards") == 1 for daemon in daemons), 600)

        def follow(events):
            nonlocal sent
            shop.send(events)
            sent += len(events)
            for daemon in daemons:
                wait_until(lambda daemon=daemon: has_taken(daemon, sent), 3600)
            return [up.carried, down.carried, *map(cpu_seconds, daemons)]

        start, end = follow(before), follow(events)
        written, read, *cpu = (last - first for first, last in zip(start, end, strict=True))
        print(f"  each read {read / shards / 1e6:.1f} MB; together they wrote {written / 1e6:.1f} MB")
        for daemon, seconds in zip(daemons, cpu, strict=True):
            models, held = (daemon.metric(f"basketstream_{name}") for name in ("models", "model_bytes"))
            resident = daemon.metric("process_resident_memory_bytes")
            print(
                f"  {models:.0f} models: {seconds:.1f} s of CPU, "
                f"{held / 1e6:.1f} MB held, {resident / 1e6:.0f} MB in all",
                flush=True,
            )


def has_taken(daemon, events):
    """Has it committed all these events? Those of the open slide are counted only when it closes."""
    time.sleep(1)  # answering costs it CPU time
    return daemon.metric("basketstream_events_total") + daemon.metric("basketstream_waiting_events") >= events


def by_shards(broker, an_hour=12_000, hours=8):
    """300 stores of 40 baskets an hour. Three hours go first, to get every model past its first windows."""
    events = [json.dumps(one).encode() for one in islice(chain_events(an_hour), (3 + hours) * an_hour + 100)]
    before, events = events[: 3 * an_hour + 100], events[3 * an_hour + 100 :]
    megabytes = sum(map(len, events)) / 1e6
    for shards in 1, 2, 4:
        print(f"{shards} shards, {len(events):,} baskets in {hours} slides, {megabytes:.1f} MB of JSON")
        measure(broker, shards, before, events, window="28d")


def full_stores(broker, stores=4, a_day=1_000, days=3):
    events = [
        event(number * 24 * HOUR // (stores * a_day), items, id=f"r-{number}", store=f"s{number % stores}")
        for number, items in enumerate(Chain().rows((28 + days) * stores * a_day))
    ]
    print(f"{stores} stores of {a_day:,} baskets a day, without `all`: {days} days after the first 28")
    full = 28 * stores * a_day
    measure(broker, 1, events[:full], events[full:], window="28d", no_all_model=True)


def main():
    cases = {"shards": by_shards, "stores": full_stores}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=cases)
    only = parser.parse_args().only
    with Broker() as broker:
        for name in [only] if only else cases:
            cases[name](broker)


if __name__ == "__main__":
    main()
