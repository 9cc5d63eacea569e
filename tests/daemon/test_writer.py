import gc
import random
import re
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from kafka import TopicPartition
from kafka.errors import KafkaError, MessageSizeTooLargeError

from basketstream.broker import BrokerError, UnreachableError
from basketstream.broker.internals.producing import Outgoing
from basketstream.daemon.watchdog import is_transient, within
from basketstream.daemon.writer import Writer
from basketstream.options.connection import ConnectionOptions
from tests.broker import wait_until
from tests.broker.slow_link import slow_link
from tests.daemon.harness import Shop


def test_a_transaction_of_many_batches_arrives_whole_and_in_order(broker):
    shop = Shop(broker, partitions=2)
    records = [Outgoing(shop.input, n % 2, b"%d" % n, bytes(300) if n % 3 else None) for n in range(12_000)]
    with closing(Writer(shop.connection, 0)) as writer:
        writer.commit(records, {TopicPartition(shop.input, 0): 7})
    found = sorted(shop.records(shop.input), key=lambda record: record.partition)
    assert [(r.partition, r.key, r.value) for r in found] == [r[1:4] for r in records[::2] + records[1::2]]
    assert shop.group_offsets() == [7, None]


def test_one_refused_record_fails_the_whole_transaction(broker):
    shop, small = Shop(broker), broker.create_topic(settings={"max.message.bytes": "100"})
    records = [Outgoing(shop.input, 0, b"a", b"1"), Outgoing(small, 0, b"b", bytes(range(256)))]
    with closing(Writer(shop.connection, 0)) as writer, pytest.raises(MessageSizeTooLargeError) as failure:
        writer.commit(records, {})
    Writer(shop.connection, 0).close()
    assert shop.records(shop.input) == [] and not is_transient(failure.value)


def test_a_fenced_writer_can_commit_nothing(broker):
    shop = Shop(broker)
    with closing(Writer(shop.connection, 0)) as old:
        old.commit([Outgoing(shop.input, 0, b"", b"before")], {})
        with closing(Writer(shop.connection, 0)) as new:
            with pytest.raises(KafkaError) as failure:
                old.commit([Outgoing(shop.input, 0, b"", b"zombie")], {})
            new.commit([Outgoing(shop.input, 0, b"", b"after")], {})
    assert [record.value for record in shop.records(shop.input)] == [b"before", b"after"]
    assert is_transient(failure.value)


def test_a_call_that_hangs_is_given_up():
    never = threading.Event()
    with pytest.raises(UnreachableError, match="could not commit within"):
        within(0.01, "commit", never.wait)
    never.set()


def test_a_call_that_fails_leaves_nothing_for_the_cycle_collector():
    def fail():
        window = {"a basket"}
        windows.append(weakref.ref(window))
        raise ValueError

    windows = []
    gc.disable()
    try:
        with suppress(ValueError):
            within(60, "commit", fail)
        assert windows[0]() is None
    finally:
        gc.enable()


def test_a_transaction_may_take_longer_than_a_batch_may_wait(broker):
    shop, draw = Shop(broker), random.Random(0)
    records = [Outgoing(shop.input, 0, b"%d" % n, draw.randbytes(10_000)) for n in range(1200)]
    timeouts = {"request_timeout_ms": 2000, "delivery_timeout_ms": 2500}
    with slow_link(broker, bytes_a_second=4e6) as (address, *_):  # three seconds at least
        options = ConnectionOptions(bootstrap=address, name=shop.name, client=timeouts)
        with closing(Writer(options, 0)) as writer:
            writer.commit(records, {})
    assert [record.value for record in shop.records(shop.input)] == [record.value for record in records]


def test_a_commit_goes_on_once_its_coordinator_is_back(broker, caplog):
    shop = Shop(broker)
    with slow_link(broker, 1e9) as (address, *_):
        writer = Writer(ConnectionOptions(bootstrap=address, name=shop.name), 0)
        writer.commit([Outgoing(shop.input, 0, b"", b"before")], {})
    with closing(writer), ThreadPoolExecutor() as pool:
        wait_until(lambda: "Connection lost" in caplog.text)
        commit = pool.submit(writer.commit, [Outgoing(shop.input, 0, b"", b"after")], {})
        wait_until(lambda: re.search("coordinator-1.*ECONNREFUSED", caplog.text))
        with slow_link(broker, 1e9):
            commit.result()
    assert [record.value for record in shop.records(shop.input)] == [b"before", b"after"]


def test_it_takes_the_longest_transaction_that_the_brokers_allow(broker, monkeypatch):
    shop = Shop(broker)
    monkeypatch.setattr("basketstream.daemon.writer._TRANSACTION_TIMEOUTS", (3600, 600, 60))
    with closing(Writer(shop.connection, 0)) as writer, closing(broker.admin()) as admin:
        writer.commit([Outgoing(shop.input, 0, b"", b"")], {})
        (transaction,) = admin.describe_transactions([f"{shop.name}.shard-0"]).values()
    assert transaction.transaction_timeout_ms == 600_000
    too_long = shop.connection.model_copy(update={"client": {"transaction_timeout_ms": 3_600_000}})
    with pytest.raises(BrokerError, match=r"3600000 is over the brokers' transaction\.max") as failure:
        Writer(too_long, 0)
    assert not is_transient(failure.value)
