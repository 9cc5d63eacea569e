"""The daemon's source and pipeline on simulated time, with default clock settings. Times are in seconds."""

import random
from bisect import bisect_right
from collections import Counter, namedtuple
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import pytest
from kafka import TopicPartition

from basketstream.columns.items import ItemLists
from basketstream.daemon import source as source_module
from basketstream.daemon.checkpoint import RETRY, Checkpoint, Position
from basketstream.daemon.end_offsets import EndOffsets
from basketstream.daemon.source import Source
from basketstream.events.batch import Events
from basketstream.events.reading import Reading
from basketstream.options.daemon import RunOptions
from basketstream.pipeline import Pipeline
from tests.daemon.harness import START

GRACE, IDLE, SLIDE, STEP = 5, 10, 5, 0.5
PARTITIONS = [TopicPartition("baskets", number) for number in range(3)]

# `sent` is the record's time. A sale is `good` if its till's clock is right and it arrives within grace.
Sale = namedtuple("Sale", "arrived time sent partition good")


@dataclass
class Day:
    sales: list
    seconds: float
    unreachable: list = field(default_factory=list)  # (start, stop, partition)
    down: list = field(default_factory=list)  # (start, stop) of the daemon
    catching_up: list = field(default_factory=list)  # (start, stop)


def micros(seconds):
    return round((START + seconds) * 10**6)


def during(now, spans):
    return [span for span in spans if span[0] <= now < span[1]]


class Simulation:
    """It stands in for the consumer, the decoder and the end-offset poller."""

    def __init__(self, day, monkeypatch, seed=0, window=SLIDE):
        self.day, self.draw, self.now = day, random.Random(seed), 0.0
        self.logs = [sorted(sale for sale in day.sales if sale.partition == p.partition) for p in PARTITIONS]
        self.options = RunOptions.checked(window=f"{window}s", slide=f"{SLIDE}s", min_count=10**6)
        self.late, self.clocks, self.windows = [], [], []
        monkeypatch.setattr(source_module, "wall_time", lambda: micros(self.now))
        monkeypatch.setattr(source_module, "Partitions", lambda *_: self)

    def run(self):
        pipeline, source, clock = Pipeline(self.options), None, None
        positions = {number: Position(offset=0) for number in (RETRY, 0, 1, 2)}
        for step in range(int(self.day.seconds / STEP)):
            self.now = step * STEP
            if during(self.now, self.day.down):
                positions, source = source.positions() if source else positions, None
                continue
            if not source or during(self.now - STEP, self.day.unreachable):
                self.reachable_since = micros(self.now)
            self.refresh()
            checkpoint = Checkpoint(input="baskets", input_id="id", shards=1, positions=positions)
            source = source or Source(None, checkpoint, self, self, self.options)
            while True:
                if polled := source.poll(pipeline.slides.open_until):
                    arrivals, clocks = polled
                    for row in pipeline.push(arrivals.events, clocks):
                        self.late.append(arrivals.fetches[row].log[arrivals.offsets[row]])
                if source.time is not None:
                    clock = max(clock or source.time, source.time)
                self.windows += [(update.end, update.baskets) for update in pipeline.advance(clock)]
                if not self.unfetched:
                    break
            self.clocks.append((self.now, (clock or 0) / 10**6 - START))
        return self

    def closed_at(self, end):
        return next((now for now, clock in self.clocks if clock >= end), float("inf"))

    def ends(self):
        return {p: bisect_right(self.logs[p.partition], (self.now, np.inf)) for p in PARTITIONS}

    def refresh(self):
        if not during(self.now, self.day.unreachable):
            self.latest = EndOffsets(micros(self.now), self.ends(), {}, "id", self.reachable_since)

    def follow(self, offsets):
        self.positions = dict(offsets)

    def readable(self):
        away = {partition for *_, partition in during(self.now, self.day.unreachable)}
        ends = self.ends().items()
        return {p: end for p, end in ends if end > self.positions[p] and p.partition not in away}

    @property
    def unfetched(self):
        return sum(end - self.positions[p] for p, end in self.readable().items())

    def fetch(self, *_):
        """Some partitions at a time, each by a chance amount."""
        fetches = []
        for p, end in self.readable().items():
            if self.draw.random() < 0.8:
                wanted = range(self.positions[p], min(end, self.positions[p] + self.draw.randint(1, 200)))
                fetches.append(
                    SimpleNamespace(source=p, wanted=wanted, batches=[], log=self.logs[p.partition])
                )
                self.positions[p] = wanted.stop
        return fetches

    def decode(self, fetches, *_):
        decoded = []
        for fetch in fetches:
            sales, rows = [fetch.log[offset] for offset in fetch.wanted], np.arange(len(fetch.wanted))
            times, sent = np.array([(micros(sale.time), micros(sale.sent)) for sale in sales]).T
            events = Events(ItemLists.of([["tea"]] * len(sales)), times)
            decoded.append((np.array(fetch.wanted), Reading(events, rows, [], rows[:0], record_times=sent)))
        return decoded


def till(draw, start, stop, partitions=(0, 1, 2), clock=None, rate=2, delay=GRACE, dates_records=False):
    """`clock` gives the time that it shows, if that is wrong."""
    sales, now = [], start
    while (now := now + draw.expovariate(rate)) < stop:
        time, arrived = clock(now) if clock else now, now + draw.uniform(0, delay)
        sales.append(
            Sale(arrived, time, time if dates_records else arrived, draw.choice(partitions), not clock)
        )
    return sales


def held_upstream(sales, start, stop, partition, pace):
    """The partition's sales from `start` on come from `stop` on, at this many seconds of trade a second."""
    level = stop + (stop - start) / (pace - 1)
    return [
        sale._replace(arrived=stop + (sale.arrived - start) / pace, good=False)
        if sale.partition == partition and start <= sale.arrived < level
        else sale
        for sale in sales
    ], (stop, level)


def any_day(draw, seconds=300):
    def span(longest):
        start = draw.uniform(10, seconds - 100)
        return start, start + draw.uniform(1, longest)

    def some_partitions():
        return draw.sample(range(3), draw.randint(1, 3))

    sales = till(draw, 0, seconds, some_partitions(), dates_records=draw.random() < 0.5)
    for _ in range(draw.randint(1, 4)):
        fast, slow = draw.uniform(10, 299), draw.uniform(10, 3600)
        clock = draw.choice([None, fast.__add__, (-slow).__add__, lambda now, shown=-slow: shown])
        own = draw.random() < 0.5
        delay = 0.5 if clock else GRACE
        sales += till(draw, *span(seconds), some_partitions(), clock, draw.choice([0.05, 2]), delay, own)
    lulls = [span(40) for _ in range(draw.randint(0, 2))]
    day = Day([sale for sale in sales if not during(sale.arrived, lulls)], seconds)
    if draw.random() < 0.4:
        start, stop = span(60)
        for partition in some_partitions():
            pace = draw.choice([3, 1000])
            day.sales, catching_up = held_upstream(
                day.sales, start, stop + draw.uniform(0, 8), partition, pace
            )
            day.catching_up.append(catching_up)
    day.unreachable = [(*span(60), draw.randrange(3)) for _ in range(draw.randint(0, 1))]
    day.down = [span(90) for _ in range(draw.randint(0, 2))]
    day.down += [(start, stop) for start, stop, _ in day.unreachable if during(start - STEP, day.down)]
    day.catching_up += gains(day)
    return day


def gains(day):
    """The moments at which a partition that is well behind gains a second on the wall clock."""
    newest, lags, moments = {}, {}, []
    for sale in sorted(day.sales):
        seen, time = sale.arrived, min(sale[:3])
        if time > newest.get(sale.partition, -np.inf):
            if IDLE < seen - time < lags.get(sale.partition, 0) - 1:
                moments.append((seen, seen))
            newest[sale.partition], lags[sale.partition] = time, seen - time
    return moments


def deadline(day, end):
    """`idle` after a partition has passed the slide's end, with nothing to wait for all that while."""
    passed = [sale.arrived for sale in day.sales if min(sale[:3]) >= end + GRACE]
    moment = min(passed, default=float("inf"))
    for start, stop, *_ in sorted([*day.unreachable, *day.down, *day.catching_up]):
        if start <= moment + IDLE + 2 * STEP:
            moment = max(moment, stop)
    return moment + IDLE + 2 * STEP


@pytest.mark.parametrize("seed", range(25))
def test_no_good_sale_is_refused_and_no_slide_closes_early_or_waits_too_long(seed, monkeypatch):
    day = any_day(random.Random(seed))
    run = Simulation(day, monkeypatch, seed).run()

    assert [sale for sale in run.late if sale.good] == []
    due = {end: moment for end in range(0, 300, SLIDE) if (moment := deadline(day, end)) < day.seconds - 1}
    assert len(due) > 20
    for end, moment in due.items():
        assert end + GRACE <= run.closed_at(end) <= moment, end


@pytest.mark.parametrize("seed", range(4))
def test_a_backlog_gives_the_same_windows_however_it_is_fetched(seed, monkeypatch):
    day = any_day(random.Random(seed))
    hour_ago = [Sale(*(time - 3600 for time in sale[:3]), *sale[3:]) for sale in day.sales]
    calm = Simulation(Day(hour_ago, 30), monkeypatch, seed=1).run()
    crashing = Simulation(Day(hour_ago, 30, down=[(1, 2), (5, 6)]), monkeypatch, seed=2).run()

    assert calm.windows[:40] == crashing.windows[:40] and len(calm.windows) >= 40
    assert Counter(calm.late) == Counter(crashing.late)
    assert not any(sale.good for sale in calm.late)


@pytest.mark.parametrize("pace", [2, 1000])
def test_after_an_outage_upstream_backlogs_that_come_seconds_apart_lose_nothing(pace, monkeypatch):
    sales = till(random.Random(0), 0, 300, rate=15, delay=0.1)
    sales.append(Sale(50, 50 + 240, 50, 0, False))  # the silence must not run on to this fast one's slide
    for partition, back in enumerate([150, 153, 158]):
        sales, _ = held_upstream(sales, 60, back, partition, pace if partition else 1000)
    run = Simulation(Day(sales, 300), monkeypatch, window=60).run()
    assert run.late == [] and run.closed_at(280) < 280 + GRACE + IDLE


def test_history_at_full_speed_loses_nothing_in_a_partition_that_seldom_speaks(monkeypatch):
    draw = random.Random(0)
    history = till(draw, 0, 4000, (0, 1), rate=0.5) + till(draw, 0, 4000, (2,), rate=0.0005)
    sales = [
        Sale(sent := 30 + sale.time / 100 + 3 * sale.partition, sale.time - 10**6, sent, sale.partition, True)
        for sale in history
    ]
    run = Simulation(Day(sales, 100), monkeypatch).run()
    assert run.late == [] and run.windows
    assert sum(baskets for _, baskets in run.windows) == len(sales)
