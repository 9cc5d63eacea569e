"""Time as tills really send it, through real Kafka."""

import json
import time
from contextlib import closing

from basketstream.broker import clients
from basketstream.daemon import source
from basketstream.daemon.merge import Merge
from tests.broker import wait_until
from tests.daemon.harness import START, Shop, event, trade

HOUR = 3600


def sizes(windows):
    return [window["baskets"] for window in windows]


def test_a_slide_closes_on_time_when_traffic_stops_and_then_the_rules_stand(broker):
    shop = Shop(broker, window="4s", slide="2s", min_count=2, grace="200ms", idle="200ms")
    with shop.running():
        sent = time.time()
        shop.send([event(0.5, "ab"), event(0.5, "ab")])
        shop.wait_for_windows(1)
        closed = shop.records(shop.topics.windows)[0].timestamp / 1000
        assert closed - sent >= 1.5 + 0.2  # the rest of the slide, and the grace
        wait_until(lambda: time.time() > closed + 4.5)  # a clock that ran on would have emptied the window
    assert [(window["baskets"], window["rules"]) for window in shop.windows()] == [(2, 2)]


def test_a_partition_fetched_hours_ahead_makes_nothing_late_and_does_not_fill_memory(broker, monkeypatch):
    events = trade(6000, seconds=12 * HOUR)
    together = Shop(broker, window="1h", min_count=5, grace="0s")
    together.send(events)
    together.run_to_end()

    waiting, add = [], Merge.add
    monkeypatch.setattr(source, "_WAITING_BYTES", 30_000)
    monkeypatch.setattr(
        Merge, "add", lambda m, p, *rest: (waiting.append(m.waiting_bytes(p)), add(m, p, *rest))
    )
    apart = Shop(
        broker, partitions=2, **{key: together.defaults[key] for key in ("window", "min_count", "grace")}
    )
    apart.connection = apart.connection.model_copy(update={"client": {"batch_size": 4000}})
    apart.send(events[4000:], partition=0)  # eight hours ahead of the other
    apart.send(events[:4000], partition=1)
    apart.run_to_end(client={"max_partition_fetch_bytes": 2000})

    assert apart.dead_reasons() == []
    assert apart.feed() == together.feed() and sizes(apart.windows()) == [500] * 12
    assert len(waiting) > 50 and max(waiting) < 50_000  # all of the early partition would be a million


def test_a_partition_that_never_had_a_record_does_not_stop_the_windows(broker):
    shop = Shop(broker, partitions=2, window="1h", min_count=1, idle="300ms")
    shop.send([event(0, "ab"), event(HOUR + 60, "ab")], partition=0)
    with shop.running():
        assert sizes(shop.wait_for_windows(1)) == [1]


def test_a_slow_first_fetch_of_an_old_backlog_is_not_idleness(broker, monkeypatch):
    shop = Shop(broker, partitions=2, window="1h", min_count=1, idle="100ms")
    shop.send([event(hour * HOUR + 60, "ab") for hour in range(4)], partition=0)
    shop.send([event(hour * HOUR + 90, "cd") for hour in range(4)], partition=1)
    connect = clients.consumer

    def slow_to_fetch_one_partition(options, **settings):
        consumer = connect(options, **settings)
        poll, until = consumer.poll, time.monotonic() + 2

        def slow_poll(**arguments):
            if time.monotonic() < until:
                consumer.pause(
                    *(p for p in consumer.assignment() if (p.topic, p.partition) == (shop.input, 1))
                )
            return poll(**arguments)

        consumer.poll = slow_poll
        return consumer

    monkeypatch.setattr(clients, "consumer", slow_to_fetch_one_partition)
    with shop.running():
        assert sizes(shop.wait_for_windows(3)) == [2, 2, 2]
    assert shop.dead_reasons() == []


def test_a_till_a_day_fast_in_a_backlog_closes_and_expires_nothing(broker):
    shop = Shop(broker, window="2h", slide="1h", min_count=1, idle="100ms", commit_interval="100ms")
    # The records are old too, so by this machine's clock the fast till's day has long come.
    shop.send(
        [event(10, "ab"), event(20 + 24 * HOUR, "xy"), event(30, "ab")], timestamp_ms=(START + 30) * 1000
    )
    with shop.running():
        wait_until(lambda: shop.group_offsets() == [3])
    assert shop.windows() == []

    shop.send([event(40, "ab"), event(50 + 24 * HOUR, "xy")], timestamp_ms=(START + 50) * 1000)
    shop.run_to_end()
    assert shop.dead_reasons() == ["future", "future"]
    assert sizes(shop.windows()) == [3]


def test_a_till_a_day_fast_is_refused_live_and_after_a_restart(broker):
    shop = Shop(broker, window="20h", slide="10h", min_count=1, idle="100ms", commit_interval="100ms")
    now = time.time() - START
    shop.defaults["offset"] = f"{int(time.time() - HOUR) % (10 * HOUR)}s"  # the slide has nine hours to go
    for restart in range(2):
        with shop.running():
            shop.send([event(now, "ab"), event(now + 24 * HOUR, "xy")])
            wait_until(lambda read=2 * restart + 2: shop.group_offsets() == [read])
    assert shop.windows() == []
    shop.run_to_end()
    assert shop.dead_reasons() == ["future", "future"]
    assert sizes(shop.windows()) == [2]


def test_a_late_basket_counts_from_the_next_window_and_an_older_one_is_a_dead_letter(broker):
    shop = Shop(broker, window="2h", slide="1h", min_count=1)
    hours = [0.5, 1.5, 2.5, 1.6, 0.6, 3.5]
    shop.send([event(hour * HOUR, "ab") for hour in hours])
    shop.run_to_end()
    assert sizes(shop.windows()) == [1, 2, 3, 2]
    assert shop.dead_reasons() == ["late"]


def test_a_live_event_behind_a_fast_one_is_on_time_while_another_partition_holds_the_clock(broker):
    shop = Shop(broker, partitions=2, window="1m", min_count=1, idle="1h", commit_interval="100ms")
    with shop.running():
        shop.send([event(10, "ab")], partition=1)
        shop.send([event(200, "ab"), event(20, "ab")], partition=0)
        wait_until(lambda: shop.group_offsets() == [2, 1])
        shop.send([event(70, "ab")], partition=1)
        assert sizes(shop.wait_for_windows(1)) == [2]
    assert shop.dead_reasons() == []


def test_fast_and_stuck_tills_cost_no_good_sale_and_stop_no_window(broker):
    """Partition 2 has only the stuck till. One fast till dates its own records, and one does not."""
    shop = Shop(broker, partitions=3, window="1s", min_count=1, grace="2s", idle="1s")
    sold = []
    with shop.running(), closing(clients.producer(shop.connection)) as producer:

        def sell(partition, ahead, item, **record):
            value = json.dumps(event(time.time() - START + ahead, [item, "bag"])).encode()
            producer.send(shop.input, value, partition=partition, **record).get(30)

        def trade_on():
            for partition in (0, 1):
                sell(partition, 120, "fast")
                sell(partition, 240, "fast", timestamp_ms=int((time.time() + 240) * 1000))
                sell(partition, 0, "good")
                sold.append(partition)
            producer.send(shop.input, json.dumps(event(0, ["stuck"])).encode(), partition=2).get(30)
            return sum(map(bool, sizes(shop.windows()))) >= 3

        wait_until(trade_on)
        wait_until(lambda: sum(sizes(shop.windows())[1:]) >= len(sold))  # the silence closes the rest
    assert sum(sizes(shop.windows())[1:]) == len(sold)  # the first window is the stuck till's
    assert all(b"stuck" in record.value for record in shop.records(shop.topics.dead))


def test_history_that_one_partition_brings_later_than_another_loses_nothing(broker):
    events = trade(2000, seconds=12 * HOUR)
    shop = Shop(broker, partitions=2, window="1h", min_count=5, commit_interval="50ms")
    with shop.running():
        shop.send(events[::2], partition=0)
        wait_until(lambda: shop.group_offsets() == [1000, 0])
        shop.send(events[1::2], partition=1)
        shop.wait_for_windows(11)
    shop.run_to_end()
    assert shop.dead_reasons() == [] and sum(sizes(shop.windows())) == 2000


def test_count_windows_close_with_their_last_basket(broker):
    shop = Shop(broker, partitions=2, window=4, slide=2, min_count=1, idle="1h")
    with shop.running():
        shop.send([{"items": ["a", "b"]}] * 6, partition=0)
        assert sizes(shop.wait_for_windows(3)) == [2, 4, 4]


def test_a_partition_added_to_the_input_is_read(broker):
    shop = Shop(broker, window=2, min_count=1)
    with shop.running(), broker.admin() as admin:
        admin.create_partitions({shop.input: 2})
        wait_until(lambda: len(admin.describe_topics([shop.input])[0]["partitions"]) == 2)
        shop.send([{"items": ["a", "b"]}] * 2, partition=1)
        assert sizes(shop.wait_for_windows(1)) == [2]


def test_one_live_partition_gives_the_feed_that_it_would_as_a_backlog(broker):
    events = trade(600, seconds=6 * HOUR, mess=True)
    live = Shop(broker, window="2h", slide="1h", min_count=3, idle="1h", commit_interval="50ms")
    with live.running():
        live.send(events)
        wait_until(lambda: live.group_offsets() == [len(events)])
    live.run_to_end()
    backlog = Shop(broker, input=live.input, window="2h", slide="1h", min_count=3)
    backlog.run_to_end()
    assert live.feed() == backlog.feed() and live.dead_reasons() == backlog.dead_reasons()
