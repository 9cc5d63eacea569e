"""The clock's rules one by one. tests/daemon/test_clock_simulation.py mixes them. Times are in seconds."""

import numpy as np

from basketstream.options.windows import StreamOptions
from basketstream.windows.clock import NEVER, Clock, Newest

SECOND, GRACE, IDLE, MAX_SKEW = 10**6, 5, 10, 300
TODAY = 100_000  # events dated near zero are history


class Topic:
    def __init__(self, partitions, retry=False):
        self.clock = Clock(StreamOptions())
        self.ends = dict.fromkeys(range(-retry, partitions), 0)
        for partition in self.ends:
            self.clock.watch(partition, 0, NEVER, Newest(), awaited=partition >= 0)

    def read(self, partition, *times, now=TODAY, sent=None):
        """The watermarks of events that are read as they come, in records dated `sent` or now."""
        self.ends[partition] += len(times)
        record_times = np.full(len(times), (sent or now) * SECOND)
        times = np.array([NEVER if time is None else time * SECOND for time in times])
        watermarks = self.clock.stamp(partition, times, record_times, self.ends[partition], now * SECOND)
        return (watermarks // SECOND).tolist()

    def time(self, now=TODAY, open_until=None, backlog=(), reachable_since=0):
        ends = {partition: end + (partition in backlog) for partition, end in self.ends.items()}
        self.clock.note_ends(ends, now * SECOND, reachable_since * SECOND)
        time = self.clock.time(self.clock.watermark(open_until and open_until * SECOND))
        return time and time / SECOND


def test_the_time_is_the_least_watermark_minus_grace():
    topic = Topic(2)
    assert topic.read(0, 100, 90, None, 300) == [100, 100, 100, 300]
    topic.read(1, 200)
    assert topic.time() == 200 - GRACE


def test_a_fast_event_moves_the_time_no_further_than_its_record_or_the_wall_clock():
    topic = Topic(1)
    topic.read(0, TODAY + 120, sent=TODAY - 20)
    assert topic.time() == TODAY - 20 - GRACE
    topic.read(0, TODAY + 120, sent=TODAY + 120)
    assert topic.time(TODAY + 1) == TODAY - GRACE
    assert topic.time(TODAY + 13, open_until=TODAY + 125) == TODAY + 13 - GRACE


def test_a_backlog_allows_for_records_that_a_fast_till_has_dated():
    topic = Topic(1)
    topic.read(0, 5000, sent=5000)
    assert topic.time(backlog=[0]) == 5000 - MAX_SKEW - GRACE
    topic.read(0, 5001, sent=5001)
    assert topic.time(TODAY + 1) == 5001 - GRACE


def test_a_silent_partition_delays_each_slide_by_idle():
    topic = Topic(2)
    topic.read(0, 100)
    topic.read(0, 200, now=TODAY + 4)
    topic.read(1, None, now=TODAY + 9)  # a record without an event
    assert [topic.time(TODAY + wait) for wait in (9, 10, 13, 14)] == [None, 95, 95, 195]


def test_a_backlog_holds_back_however_long_its_fetch_takes():
    topic = Topic(2)
    topic.read(0, 100)
    assert topic.time(TODAY + 1000, backlog=[1]) is None


def test_a_long_backlog_waits_for_an_empty_partition_once_and_not_at_each_fetch():
    clock = Topic(2).clock
    clock.note_ends({0: 3, 1: 0}, TODAY * SECOND, 0)
    now = (TODAY + IDLE) * SECOND
    clock.note_ends({0: 3, 1: 0}, now, 0)
    for offset in (1, 2):
        clock.stamp(0, np.array([offset * 100 * SECOND]), np.array([now]), offset, now)
        assert clock.time(clock.watermark(None)) == (offset * 100 - GRACE) * SECOND


def test_a_partition_holds_back_while_it_gains_on_the_wall_clock():
    def time_after_a_minute(pace):
        topic = Topic(2)
        for second in range(61):
            topic.read(0, TODAY + second, now=TODAY + second)
            topic.read(1, TODAY - 600 + pace * second, now=TODAY + second)
        return topic.time(TODAY + 60) + GRACE - TODAY

    assert [time_after_a_minute(pace) for pace in (0, 1, 2)] == [60 - IDLE, 60 - IDLE, -600 + 120]


def test_in_silence_the_time_runs_on_to_the_end_of_the_open_slide_and_stands():
    topic = Topic(2)
    topic.read(0, 100)
    topic.read(1, 110, now=TODAY + 3)
    times = [topic.time(TODAY + wait, open_until=200) for wait in (12, 13, 50, 98, 5000)]
    assert times == [95, 115, 152, 200, 200]


def test_an_outage_is_no_silence():
    topic = Topic(1)
    topic.read(0, 100)
    back = TODAY + 1000
    assert topic.time(back + IDLE - 1, open_until=200, reachable_since=back) == 95
    assert topic.time(back + IDLE, open_until=200, reachable_since=back) == 200


def test_a_partition_that_is_not_awaited_holds_back_only_with_a_backlog():
    topic = Topic(1, retry=True)
    topic.read(0, 100)
    topic.read(-1, 30)
    assert topic.time() == 95
    assert topic.time(TODAY + 1, backlog=[-1]) == 25


def test_ended_partitions_hold_nothing_back_and_the_time_does_not_run_on():
    topic = Topic(2)
    topic.read(0, 100)
    topic.read(1, 50)
    topic.clock.end(1)
    assert topic.time() == 95
    topic.clock.end(0)
    assert topic.time(TODAY + 1000, open_until=200) == 95


def test_setting_the_hosts_clock_back_is_no_silence():
    topic = Topic(1)
    topic.read(0, TODAY, now=TODAY + 120, sent=TODAY)
    topic.time(TODAY + 120)
    topic.read(0, TODAY + 1, now=TODAY + 1)
    assert topic.time(TODAY + 2, open_until=TODAY + 60) == TODAY + 1 - GRACE
