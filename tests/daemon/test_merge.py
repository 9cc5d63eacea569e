from collections import namedtuple
from functools import partial

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from basketstream.columns.items import ItemLists
from basketstream.daemon.arrivals import Arrivals
from basketstream.daemon.fetch import Fetch
from basketstream.daemon.merge import Merge
from basketstream.events.batch import Events
from basketstream.events.future import without_future
from basketstream.events.reading import Reading, Refusal
from basketstream.options.windows import StreamOptions
from basketstream.windows.clock import NEVER, Clock, Newest

Record = namedtuple("Record", "partition offset times")  # a record holds an event for each of its times


def arrivals_of(records, clock, limit=10**6, refused=()):
    events = [(row, time) for row, record in enumerate(records) for time in record.times]
    rows, times = np.array(events, np.int64).reshape(-1, 2).T
    names = [[f"{records[row].partition}/{records[row].offset}"] for row in rows]
    sent = np.full(len(records), limit)
    reading = Reading(Events(ItemLists.of(names), times), rows, list(refused), rows[:0], record_times=sent)
    stamp = partial(clock.stamp, records[0].partition, next_offset=records[-1].offset + 1, now=10**6)
    fetch = Fetch(records[0].partition, [], range(0))
    fetch.records = records
    offsets = np.array([record.offset for record in records])
    return Arrivals.of(fetch, offsets, without_future(reading, max_skew=0), stamp)


def start(marks):
    clock, merge = Clock(StreamOptions(max_skew="0s")), Merge()
    for partition, mark in marks.items():
        clock.watch(partition, 0, mark, Newest(), awaited=True)
    merge.watermarks |= marks
    return clock, merge


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.lists(st.lists(st.integers(0, 8), max_size=2), max_size=8), min_size=1, max_size=3), st.data()
)
def test_the_order_depends_neither_on_fetches_nor_on_crashes(times, data):
    logs = [[Record(p, offset, each) for offset, each in enumerate(log)] for p, log in enumerate(times)]

    def place(record):
        before = logs[record.partition][: record.offset + 1]
        return max((time for each in before for time in each.times), default=NEVER), *record[:2]

    clock, merge = start(dict.fromkeys(range(len(logs)), NEVER))
    fetched, released, crashes = [0] * len(logs), [], 3
    while len(released) < sum(map(len, logs)):
        if crashes and data.draw(st.integers(0, 3)) == 3:
            waiting = map(merge.first_waiting, range(len(logs)))
            fetched = [end if first is None else first for first, end in zip(waiting, fetched, strict=True)]
            (clock, merge), crashes = start(merge.watermarks), crashes - 1
        p = data.draw(st.sampled_from([p for p, log in enumerate(logs) if fetched[p] < len(log)]))
        records = logs[p][fetched[p] : fetched[p] + data.draw(st.integers(1, 4))]
        merge.add(p, arrivals_of(records, clock), 1)
        fetched[p] += len(records)
        for p, log in enumerate(logs):
            if fetched[p] == len(log):
                clock.end(p)
        if arrivals := merge.release(clock.watermark(None)):
            records = list(map(Fetch.record_at, arrivals.fetches, arrivals.offsets))
            released += records
            own = [(f"{r.partition}/{r.offset}",) for r in records for _ in r.times]
            assert arrivals.events.baskets.to_tuples() == own

    assert released == sorted((record for log in logs for record in log), key=place)


def test_every_record_is_an_event_a_skip_or_a_refusal():
    clock, _ = start({0: NEVER})
    records = [Record(0, offset, times) for offset, times in enumerate([[5], [], [], [999], [1], [6]])]
    arrivals = arrivals_of(records, clock, limit=100, refused=[Refusal(1, "not_json", "")])

    assert arrivals.watermarks.tolist() == [5, 5, 5, 5, 5, 6]
    assert arrivals.events.times.tolist() == [5, 1, 6]
    assert arrivals.skipped() == 1
    refused = arrivals.refused(late=np.array([1]))
    assert [(record.offset, reason) for record, reason, _ in refused] == [
        (1, "not_json"),
        (3, "future"),
        (4, "late"),
    ]
