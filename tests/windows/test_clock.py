import numpy as np

from basketstream.windows.clock import NEVER, Clock

GRACE, IDLE = 5, 10


def clock_of(partitions):
    clock = Clock(GRACE, IDLE)
    for partition in range(partitions):
        clock.watch(partition, heard=0)
    return clock


def hear(clock, partition, *times, now=0):
    return clock.stamp(partition, np.array(times), now).tolist()


def test_the_time_is_the_least_mark_minus_grace():
    clock = clock_of(2)
    assert hear(clock, 0, 100, 90, NEVER, 300) == [100, 100, 100, 300]
    hear(clock, 1, 200)
    assert clock.frontier() == (200, 1)
    assert clock.time(None) == 195


def test_a_partition_without_records_holds_back_only_until_it_is_idle():
    clock = clock_of(2)
    hear(clock, 0, 90, now=0)
    hear(clock, 0, 100, now=9)
    clock.read_until(1, IDLE - 1)
    assert clock.frontier() == (NEVER, 1)
    clock.read_until(1, IDLE)
    assert clock.time(None) == 95


def test_a_backlog_holds_back_however_long_its_fetch_takes():
    clock = clock_of(2)
    hear(clock, 0, 100)
    clock.read_until(0, 1000)
    assert clock.frontier() == (NEVER, 1)


def test_records_without_events_do_not_break_the_silence():
    clock = clock_of(2)
    hear(clock, 0, 90, now=0)
    hear(clock, 0, 100, now=9)
    hear(clock, 1, NEVER, NEVER, now=9)
    clock.read_until(1, IDLE)
    assert clock.frontier() == (100, 0)


def test_in_silence_the_time_runs_on_to_the_end_of_the_open_slide_and_stands():
    clock = clock_of(2)
    hear(clock, 0, 100, now=1)
    hear(clock, 1, 110, now=3)
    times = []
    for moment in (12, 13, 50, 98, 5000):
        clock.read_until(0, moment)
        clock.read_until(1, moment)
        times.append(clock.time(open_until=200))
    assert times == [105, 115, 152, 200, 200]
    assert clock.time(open_until=None) == 105


def test_an_idle_partition_that_speaks_again_holds_back_again():
    clock = clock_of(2)
    clock.read_until(1, 20)
    hear(clock, 0, 500, now=20)
    hear(clock, 1, 400, now=21)
    assert clock.frontier() == (400, 1)


def test_an_outage_is_no_silence():
    clock = clock_of(1)
    hear(clock, 0, 100)
    clock.listen_anew(1000)
    clock.read_until(0, 1001)
    assert clock.time(open_until=200) == 95
    clock.read_until(0, 1000 + IDLE)
    assert clock.time(open_until=200) == 200


def test_a_partition_that_is_not_waited_for_holds_back_only_with_a_backlog():
    clock = clock_of(1)
    clock.watch(-1, heard=0, wait=False)
    hear(clock, 0, 100)
    clock.listen_anew(1)
    assert clock.frontier() == (100, 0)
    clock.note_backlog(-1, True)
    hear(clock, -1, 30, now=1)
    assert clock.frontier() == (30, -1)
    clock.note_backlog(-1, False)
    assert clock.frontier() == (100, 0)


def test_ended_partitions_hold_nothing_back_and_the_time_does_not_run_on():
    clock = clock_of(2)
    hear(clock, 0, 100)
    hear(clock, 1, 50)
    clock.end(1)
    assert clock.frontier() == (100, 0)
    clock.end(0)
    assert clock.frontier() is None
    assert clock.time(open_until=200) == 95


def test_an_idle_partition_holds_back_as_soon_as_it_is_seen_to_have_a_backlog():
    clock = clock_of(2)
    hear(clock, 0, 100)
    clock.read_until(1, IDLE)
    assert clock.frontier() == (100, 0)
    clock.note_backlog(1, True)
    assert clock.frontier() == (NEVER, 1)


def test_after_a_silence_that_all_shared_the_first_to_speak_waits_a_moment_for_the_rest():
    second = 1_000_000
    clock = Clock(0, idle=10 * second)
    for partition in range(2):
        clock.watch(partition, heard=0)
        clock.read_until(partition, 60 * second)
    hear(clock, 0, 100, now=60 * second)
    assert clock.frontier() == (NEVER, 1)
    clock.read_until(1, 61 * second)
    hear(clock, 0, 200, now=61 * second)
    assert clock.frontier() == (200, 0)
