"""Clusters that refuse things. tests/trials/managed.py has brokers that are set up to."""

from contextlib import closing

import pytest
from kafka import TopicPartition
from kafka.record.default_records import DefaultRecordBatch

from basketstream.broker import BrokerError, clients
from basketstream.broker.internals.fetching import fetch_whole_batches, unpack_all
from basketstream.broker.internals.producing import Outgoing
from basketstream.broker.reading import read_to_end
from basketstream.daemon import provisioning
from basketstream.daemon.writer import Writer
from basketstream.tools.readiness import findings
from basketstream.tools.sending import Message, send
from tests.daemon.harness import Shop


def test_refused_tuning_is_left_out_and_a_refused_policy_is_named(broker, monkeypatch):
    shop = Shop(broker)
    with closing(broker.admin()) as admin:
        monkeypatch.setitem(provisioning._STATE, "segment.bytes", 1)  # below Kafka's limit
        settings, note = provisioning.allowed_settings(admin, shop.topics, shop.topics.state, 1)
        assert set(settings) == {"cleanup.policy", "segment.ms", "min.cleanable.dirty.ratio"}
        assert note.startswith("the cluster refuses segment.bytes=1,")
        monkeypatch.setitem(provisioning._STATE, "cleanup.policy", "squeeze")
        with pytest.raises(BrokerError, match=r"refuses to create .*state with cleanup.policy=squeeze"):
            provisioning.prepare_topics(admin, shop.options())
        assert shop.name not in repr(admin.list_topics())


def test_a_cluster_without_transactions_is_refused_by_name(broker, monkeypatch):
    shop = Shop(broker)
    with closing(broker.admin()) as admin:
        monkeypatch.delitem(admin._manager.broker_version_data.api_versions, 26)
        with pytest.raises(BrokerError, match=r"exactly-once needs transactions.*lacks EndTxn"):
            provisioning.prepare_topics(admin, shop.options())


def test_a_check_fences_no_writer_and_leaves_no_transactional_id(broker):
    shop = Shop(broker, client={"transaction_timeout_ms": 60_000})
    with closing(broker.admin()) as admin, closing(Writer(shop.options(), 0)) as writer:
        assert "transactions" in [*findings(admin, shop.options())][-1]
        writer.commit([Outgoing(shop.input, 0, None, b"still the owner")], {})
        ids = repr(admin.list_transactions())
    assert ids.count(shop.name) == 1 and f"{shop.name}.shard-0" in ids


def test_every_producer_uses_the_chosen_codec(broker):
    shop, value = Shop(broker), b"milk " * 100
    for codec in ("none", "gzip", "snappy", "lz4", "zstd"):  # in the order of Kafka's numbers for them
        send(options := shop.options(compression=codec), shop.input, [Message(value)])
        with closing(Writer(options, 0)) as writer:
            writer.commit([Outgoing(shop.input, 0, None, value)], {})
    with closing(broker.admin()) as admin, closing(clients.consumer(shop.connection)) as consumer:
        fetch_whole_batches(consumer)
        polls = read_to_end(admin, consumer, [TopicPartition(shop.input, 0)])
        batches = [batch for poll in polls for batch in poll]
    assert [DefaultRecordBatch(batch.value).compression_type for batch in batches] == sorted([*range(5)] * 2)
    assert [record.value for record in unpack_all(batches)] == [value] * 10
