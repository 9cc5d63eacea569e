"""When the log says that one partition holds back the windows. Times here are in minutes."""

import logging

import pytest

from basketstream.daemon.holdup import Holdup
from basketstream.options.windows import StreamOptions

MINUTE = 60_000_000


@pytest.fixture
def warned_at(caplog):
    """The minutes of two hours at which it warns, given the holder's partition and mark at each."""
    caplog.set_level(logging.INFO, "basketstream.daemon")

    def warned_at(holder, alone=False, **options):
        holdup, minutes = Holdup(StreamOptions(idle="0s", **options)), []
        for now in range(120):
            caplog.clear()
            partition, mark = holder(now)
            holdup.note(partition, mark * MINUTE, (mark if alone else now) * MINUTE, now * MINUTE)
            minutes += [now for record in caplog.records if record.levelno == logging.WARNING]
        return minutes

    return warned_at


def test_a_stuck_or_slow_till_is_reported_once_it_has_been_behind_for_max_skew(warned_at):
    assert warned_at(lambda now: (0, 0)) == [11]
    assert warned_at(lambda now: (0, now - 60)) == [6]


def test_a_till_that_was_mended_is_reported_again(warned_at):
    assert warned_at(lambda now: (0, now if 30 <= now <= 60 else now - 60)) == [6, 66]


def test_a_lone_partition_is_reported_once_its_time_has_stood_for_a_slide(warned_at):
    assert warned_at(lambda now: (0, 0), alone=True, slide="1h") == [61]
    assert warned_at(lambda now: (0, 0), alone=True, slide="1d") == []


def test_a_small_delay_partitions_that_take_turns_and_count_windows_are_no_holdup(warned_at):
    assert warned_at(lambda now: (0, now - 5)) == []
    assert warned_at(lambda now: (now // 3 % 2, now - 60)) == []
    assert warned_at(lambda now: (0, 0), window=100) == []
