from contextlib import ExitStack, closing

import pytest

from basketstream.broker import UnreachableError, clients
from basketstream.broker.reading import read_to_end
from basketstream.broker.topics import partitions_of
from basketstream.options.connection import ConnectionOptions


@pytest.fixture
def connect(broker):
    options = ConnectionOptions(bootstrap=broker.bootstrap)
    with ExitStack() as stack:
        yield lambda make, **settings: stack.enter_context(closing(make(options, **settings)))


def reading(connect, topic, **settings):
    admin = connect(clients.admin)
    return read_to_end(admin, connect(clients.consumer), partitions_of(admin, topic), **settings)


def values(batches):
    return [record.value for batch in batches for record in batch]


def begin(connect, topic, value):
    producer = connect(clients.producer, transactional_id=f"{topic}-{value.decode()}")
    producer.init_transactions()
    producer.begin_transaction()
    producer.send(topic, value, partition=0).get(30)
    return producer


def test_ends_on_markers_aborted_records_and_empty_partitions(broker, connect):
    topic = broker.create_topic(partitions=2)
    begin(connect, topic, b"kept").commit_transaction()
    begin(connect, topic, b"dropped").abort_transaction()
    assert values(reading(connect, topic)) == [b"kept"]


def test_ends_on_a_log_that_is_empty_above_offset_zero(broker, connect):
    topic = broker.create_topic()
    connect(clients.producer).send(topic, b"old").get(30)
    broker.delete_records(topic, 0, before=1)
    assert values(reading(connect, topic)) == []


def test_waits_for_what_is_committed_behind_an_open_transaction(broker, connect):
    topic = broker.create_topic()
    crashed = begin(connect, topic, b"open")
    begin(connect, topic, b"behind").commit_transaction()
    with pytest.raises(UnreachableError, match="holds a transaction open"):
        values(reading(connect, topic, patience=0.3))
    batches = reading(connect, topic)
    assert next(batches) == []
    crashed.abort_transaction()
    assert values(batches) == [b"behind"]
