import threading
from contextlib import closing

import pytest
from kafka import TopicPartition
from kafka.errors import KafkaError, MessageSizeTooLargeError

from basketstream.broker import UnreachableError
from basketstream.daemon.send import Outgoing
from basketstream.daemon.watchdog import may_pass, within
from basketstream.daemon.writer import Writer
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
    assert shop.records(shop.input) == [] and not may_pass(failure.value)


def test_a_fenced_writer_can_commit_nothing(broker):
    shop = Shop(broker)
    with closing(Writer(shop.connection, 0)) as old:
        old.commit([Outgoing(shop.input, 0, b"", b"before")], {})
        with closing(Writer(shop.connection, 0)) as new:
            with pytest.raises(KafkaError) as failure:
                old.commit([Outgoing(shop.input, 0, b"", b"zombie")], {})
            new.commit([Outgoing(shop.input, 0, b"", b"after")], {})
    assert [record.value for record in shop.records(shop.input)] == [b"before", b"after"]
    assert may_pass(failure.value)


def test_a_call_that_hangs_is_given_up():
    never = threading.Event()
    with pytest.raises(UnreachableError, match="could not commit within"):
        within(0.01, "commit", never.wait)
    never.set()
