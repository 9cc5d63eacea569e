"""Recovery from Kafka alone, and what a change of settings does to it."""

import signal
from contextlib import closing

import pytest
from kafka import TopicPartition

from basketstream.broker import UnreachableError, clients
from basketstream.broker.internals.producing import Outgoing, send_all
from basketstream.broker.reading import log_ends
from basketstream.daemon.checkpoint import ResumeError
from basketstream.daemon.rebuild import rebuild
from basketstream.daemon.writer import Writer
from basketstream.errors import BasketstreamError
from tests.broker import wait_until
from tests.daemon.harness import START, Shop, event, trade

HOUR = 3600
BASKETS = [{"items": list(items)} for items in ("ab", "ab", "ab", "ac", "ac", "d")]


def counted(broker, **options):
    """A shop whose daemon has published one window of BASKETS."""
    shop = Shop(broker, **{"window": 12, "slide": 6, "min_count": 2} | options)
    shop.send(BASKETS)
    shop.run_to_end()
    return shop


def summary(shop):
    return [(line["baskets"], line["added"], line["removed"]) for line in shop.windows()]


def test_restarts_give_the_undisturbed_feed_even_after_the_input_has_expired(broker):
    events = trade(3000, seconds=10 * HOUR, mess=True)
    options = {
        "window": "4h",
        "slide": "1h",
        "min_count": 5,
        "segment_by": "store",
        "commit_interval": "50ms",
    }
    whole, parts = Shop(broker, **options), Shop(broker, **options)
    whole.send(events)
    whole.run_to_end()

    for stop in (1000, 2000):
        parts.send(events[stop - 1000 : stop])
        with parts.running(idle="1h"):
            wait_until(lambda stop=stop: parts.group_offsets() == [stop])
        broker.delete_records(parts.input, 0, before=stop)
    parts.send(events[2000:])
    parts.run_to_end()
    parts.run_to_end()

    assert parts.feed() == whole.feed() and len(whole.feed()) == 5
    assert parts.dead_reasons() == whole.dead_reasons()


def test_restore_aborts_what_a_crashed_writer_left_open(broker):
    shop = counted(broker)
    with closing(clients.producer(shop.connection, transactional_id=f"{shop.name}.shard-0")) as crashed:
        crashed.init_transactions()
        crashed.begin_transaction()
        crashed.send(shop.topics.state, b"half a checkpoint", b"checkpoint").get(30)
        shop.send(BASKETS)
        shop.run_to_end()
    assert summary(shop) == [(6, 4, 0), (12, 0, 0)]


def test_restore_waits_for_the_true_end_behind_an_open_transaction_and_can_be_stopped(broker):
    shop = counted(broker, commit_interval="50ms")
    with closing(clients.producer(shop.connection, transactional_id=f"{shop.name}.other")) as other:
        other.init_transactions()
        with shop.running():
            other.begin_transaction()
            other.send(shop.topics.state, b"", b"other").get(30)
            shop.send(BASKETS)
            shop.wait_for_windows(2)  # its checkpoint lies beyond the last stable offset
        shop.send(BASKETS)
        with shop.start(until_end=True) as daemon:
            daemon.wait_for("restoring")
            with pytest.raises(TimeoutError):
                wait_until(lambda: daemon.said("restored"), seconds=1.5)
            assert daemon.stop() == 0 and daemon.log[-1]["message"] == "stopped"
        other.abort_transaction()
    shop.run_to_end()
    assert [(line["window"], line["baskets"]) for line in shop.windows()] == [(1, 6), (2, 12), (3, 12)]


def test_restore_ends_on_a_state_topic_that_is_empty_above_offset_0(broker):
    shop = Shop(broker, window=6, min_count=2)
    broker.create_topic(shop.topics.state, settings={"cleanup.policy": "delete"})
    with closing(Writer(shop.connection, 0)) as writer, broker.admin() as admin:
        writer.commit([Outgoing(shop.topics.state, 0, b"old", b"")], {})
        state = TopicPartition(shop.topics.state, 0)
        wait_until(lambda: log_ends(admin, [state])[state] == 2)
    broker.delete_records(shop.topics.state, 0, before=2)
    shop.configure(shop.topics.state, {"cleanup.policy": "compact"})
    shop.send(BASKETS)
    shop.run_to_end()
    assert summary(shop) == [(6, 4, 0)]


def test_events_gone_from_retention_stop_it_with_their_number_and_the_way_on(broker):
    shop = counted(broker)
    shop.send(BASKETS * 2)
    broker.delete_records(shop.input, 0, before=12)
    with pytest.raises(ResumeError, match=r"^6 events were deleted.*partition 0.*--skip-lost"):
        shop.run_to_end()
    shop.run_to_end(skip_lost=True)
    shop.run_to_end()
    assert summary(shop) == [(6, 4, 0), (12, 0, 0)]


def test_a_newer_checkpoint_is_refused_by_name(broker):
    shop = counted(broker)
    shop.send([{"format": 99}], topic=shop.topics.state, key=b"checkpoint")
    with pytest.raises(ResumeError, match="format 99"):
        shop.run_to_end()


def test_an_input_that_is_not_the_same_topic_is_refused(broker):
    shop = counted(broker)
    with pytest.raises(ResumeError, match=r"was built from the topic.*another --name.*rebuild"):
        shop.run_to_end(input=broker.create_topic())
    with broker.admin() as admin:
        admin.delete_topics([shop.input])
        wait_until(lambda: shop.input not in admin.list_topics())
    broker.create_topic(shop.input)
    shop.send(BASKETS * 2)
    with pytest.raises(ResumeError, match=r"deleted and created again.*rebuild"):
        shop.run_to_end()


def test_new_thresholds_keep_the_window_and_publish_just_the_difference(broker):
    shop = counted(broker)
    broker.delete_records(shop.input, 0, before=6)
    shop.run_to_end(min_count=3)
    shop.run_to_end(min_count=3)
    assert summary(shop) == [(6, 4, 0), (6, 0, 2)]


def test_a_change_that_the_state_cannot_serve_is_refused_until_a_rebuild(broker):
    shop = Shop(broker, window="2h", slide="1h", min_count=1, segment_by="store")
    for hour, items in enumerate(("ab", "cd", "ef")):
        shop.send([event(hour * HOUR, items, store="s1")], timestamp_ms=(START + hour * HOUR) * 1000)
    with shop.running(), pytest.raises(BasketstreamError, match="stop every instance"):
        rebuild(shop.options(), 0)
    shop.run_to_end()
    shop.defaults |= {"window": "6h", "slide": "6h", "segment_by": None}
    with pytest.raises(ResumeError, match="basketstream rebuild --since"):
        shop.run_to_end()

    assert rebuild(shop.options(), (START + HOUR) * 1000) == 2
    shop.run_to_end()
    *_, (line, table) = shop.tables()
    assert (line["window"], line["baskets"], line["added"], line["removed"]) == (4, 2, 0, 0)
    assert {"".join(x + y) for x, y in table} == {"cd", "dc", "ef", "fe"}
    *_, (_, table) = shop.tables("store=s1")
    assert table == {}


def test_the_old_rules_stand_through_a_failed_switch_and_then_change_in_one_transaction(broker, monkeypatch):
    shop = Shop(broker, partitions=2, window="1h", slide="1h", min_count=1, segment_by="store", idle="1s")
    baskets = enumerate(("ab", "cd", "ef", "gh", "ij"))
    events = [event(hour * HOUR + 600, items, store="s1", region="north") for hour, items in baskets]
    shop.send(events[:1], partition=1)  # and then it holds the clock, until it has been idle
    shop.send(events[1:], partition=0)
    shop.run_to_end()
    before = len(shop.windows())
    shop.defaults |= {"window": "3h", "segment_by": "region", "commit_interval": "1ms"}
    rebuild(shop.options(), 0)

    commit, switches = Writer.commit, []

    def fail_once(writer, outbox, offsets):
        if outbox.windows:
            switches.append(outbox.windows)
            if len(switches) == 1:
                writer._producer.begin_transaction()
                send_all(writer._producer, outbox, 20)
                raise UnreachableError("the broker went away")
        commit(writer, outbox, offsets)

    monkeypatch.setattr(Writer, "commit", fail_once)
    with shop.running():
        lines = shop.wait_for_windows(before + 3)[before:]
    assert switches == [3, 3]
    assert [(line["model"], line["baskets"]) for line in lines] == [
        ("all", 3),
        ("region=north", 3),
        ("store=s1", 0),
    ]
    *_, (_, table) = shop.tables()
    assert {"".join(x + y) for x, y in table} == {"cd", "dc", "ef", "fe", "gh", "hg"}


def test_a_stranger_s_record_among_the_rules_or_the_state_is_passed_over(broker):
    shop = counted(broker)
    for topic in (shop.topics.rules, shop.topics.state):
        shop.send([b"hello"], topic=topic, key=b"test \xff")
    shop.send(BASKETS)
    shop.run_to_end()
    assert [line["window"] for line in shop.windows()] == [1, 2]


def test_dead_letters_without_their_state_ask_for_a_rebuild(broker):
    shop = Shop(broker, window=6, min_count=2)
    broker.create_topic(shop.topics.dead)
    shop.send([b"refused in an earlier life"], topic=shop.topics.dead)
    with pytest.raises(ResumeError, match=r"holds letters, but the state is gone.*rebuild"):
        shop.run_to_end()
    rebuild(shop.options(), 0)
    shop.run_to_end()


def test_an_input_replaced_under_a_frozen_daemon_stops_it(broker):
    shop = counted(broker)
    with shop.start(session_timeout="1m") as daemon, closing(broker.admin()) as admin:
        daemon.wait_for("restored")
        daemon.signal(signal.SIGSTOP)
        admin.delete_topics([shop.input])
        wait_until(lambda: shop.input not in admin.list_topics())
        broker.create_topic(shop.input)
        shop.send(BASKETS * 2)  # the old offset exists here too
        daemon.signal(signal.SIGCONT)
        assert daemon.wait(60) == 1 and "deleted and created again" in daemon.log[-1]["message"]
