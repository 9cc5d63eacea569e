"""What a rule costs on its way to a reader, in time and in memory. python -m benchmarks.records [RULES]"""

import multiprocessing
import re
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

import basketstream as bs
from basketstream.broker import clients
from basketstream.broker.internals.packing import OpenBatch, pack_headers
from basketstream.broker.published import by_model
from basketstream.columns.items import ItemLists, offsets_of
from basketstream.columns.texts import Texts
from basketstream.daemon.outbox import Outbox
from basketstream.daemon.restore import read_published
from basketstream.daemon.status import ShardStatus
from basketstream.daemon.writer import Writer
from basketstream.outputs import encoding
from basketstream.outputs.rule_records import RuleRecords
from basketstream.outputs.update import Update
from basketstream.serving.model_views import Table, Window
from tests.broker import Broker, wait_until
from tests.serving.publishing import Publisher

NAMES = [f"WHITE HANGING HEART T-LIGHT HOLDER {number}" for number in range(4000)]
NONE = bs.Rules.of([])


def first_window(size):
    """Distinct rules of four items, in no order, with names as long as the longest of Online Retail."""
    draw = np.random.default_rng(0)
    numbers = np.arange(size) * 61_803_399 % 100**4
    items = np.stack([numbers // 100**place % 100 + 1000 * place for place in range(4)], 1).astype(np.int32)
    sides = (
        ItemLists(offsets_of(np.full(size, len(side.T))), side.ravel(), NAMES)
        for side in np.hsplit(items, [3])
    )
    counts = (draw.integers(low, 10 * low, size) for low in (10, 100, 100))
    rules = bs.Rules(*sides, np.zeros(size, bool), *counts, np.full(size, 10_000))
    return Update("all", 1, None, None, rules, NONE, NONE, 10_000, size, [])


def least_time(function):
    times = []
    for _ in range(15):
        began = time.thread_time()
        function()
        times.append(time.thread_time() - began)
    return min(times)


def time_a_slide(held=60_000, changes=8_300):
    first = first_window(held)
    update = replace(first, window=2, added=NONE, updated=first.added.take(np.arange(changes)))
    opening, window = Window.of(first), Window.of(update)
    columns, headers = list(encoding.records(update)), pack_headers([("window", b"2")])

    def pack():
        batches = []
        for keys, values in columns:
            row = 0
            while row < len(keys):
                batches.append(batch := OpenBatch(2**19))
                row = batch.fill([keys, values, Texts.repeat(headers, len(keys))], row)
        return batches

    for batch in (batches := [batch.built(3) for batch in pack()]):
        batch.close()
    batches = [bytes(batch.buffer()) for batch in batches]
    pieces = [piece for _, piece in by_model(batches)]

    def apply():
        (table := Table()).apply([opening])
        table.apply([window._replace(changes=[RuleRecords.decode(one.keys, one.values) for one in pieces])])
        return table

    for step, function in {
        "encoding": lambda: list(encoding.records(update)),
        "packing for Kafka": pack,
        "unpacking": lambda: list(by_model(batches)),
        "decoding and applying": apply,
        "the same, and asking for all the rules": lambda: apply().rules(),
    }.items():
        print(f"{step}: {1e6 * least_time(function) / changes:.2f} µs a change")


def memory(field):
    """Of this process, on Linux: VmRSS is the present, and VmHWM the peak."""
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def report(what, size, before):
    print(f"{what}: {(memory('VmHWM') - before) / size:.0f} bytes a rule at the peak", flush=True)


def publish(options, topics, size):
    before = memory("VmRSS")
    (outbox := Outbox(topics, 0)).add_window(first_window(size))
    with closing(Writer(options, 0)) as writer:
        writer.commit(outbox, {})
    report("publishing, with the window's own columns", size, before)


def follow(options, topics, size, loaded=None):
    before = memory("VmRSS")
    with bs.RuleTable(options) as table:
        if loaded:
            loaded.set()
            wait_until(lambda: table.models, 3600)
        assert len(table.rules()) == size
    report("one live window" if loaded else "a reader's load", size, before)


def restore(options, topics, size):
    before = memory("VmRSS")
    with closing(clients.admin(options)) as admin, closing(clients.consumer(options)) as consumer:
        assert len(read_published(admin, consumer, topics, 0, ShardStatus())[1]["all"]) == size
    report("the daemon's restore", size, before)


def measure_memory(size):
    context = multiprocessing.get_context("spawn")
    with Broker() as broker, closing(Publisher(broker)) as publisher:
        broker.create_topic(publisher.topics.state)

        def start(function, *more):
            process = context.Process(
                target=function, args=(publisher.options, publisher.topics, size, *more)
            )
            process.start()
            return process

        live = start(follow, loaded := context.Event())
        loaded.wait()
        for function in publish, follow, restore:
            start(function).join()
        live.join()


if __name__ == "__main__":
    time_a_slide()
    if size := int(sys.argv[1]) if sys.argv[1:] else 4_000_000:
        measure_memory(size)
