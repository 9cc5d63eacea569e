"""Brokers as they are found: compacted, with other defaults, and with settings left out."""

import random
import threading
import time
from contextlib import closing, contextmanager

import pytest
from kafka import KafkaConsumer, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType

import basketstream as bs
from basketstream.broker import clients
from basketstream.daemon import supervisor
from basketstream.daemon.provisioning import check_settings, prepare_topics
from basketstream.daemon.source import Source
from basketstream.pipeline import Pipeline
from basketstream.tools.dead_letters import listed
from tests.broker import wait_until
from tests.daemon.harness import Shop

PAIR = [{"items": ["a", "b"]}] * 2


def open_transaction(shop, topics):
    producer = clients.producer(shop.connection, transactional_id=f"{shop.name}-till")
    producer.init_transactions()
    producer.begin_transaction()
    for topic in topics:
        producer.send(topic, b"never committed", b"key").get(30)
    return producer


def stops_the_plain_client(broker, topic):
    settings = {"isolation_level": "read_committed", "auto_offset_reset": "earliest", "fetch_max_wait_ms": 10}
    with closing(KafkaConsumer(bootstrap_servers=broker.bootstrap, **settings)) as consumer:
        consumer.assign([partition := TopicPartition(topic, 0)])
        end = consumer.end_offsets([partition])[partition]
        try:
            while consumer.position(partition) < end:
                consumer.poll(timeout_ms=10)
        except RuntimeError as error:
            return "StopIteration" in str(error)
    return False


def test_an_empty_control_batch_stops_no_reader_of_any_topic(broker):
    input = broker.create_topic(settings=broker.FAST_COMPACTION)
    shop = Shop(broker, input=input, window=2, min_count=1)
    topics = [input, shop.topics.state, shop.topics.rules]
    for topic in topics[1:]:
        broker.create_topic(topic, settings=broker.FAST_COMPACTION)
    open_transaction(shop, topics).close()
    open_transaction(shop, []).close()  # its restart aborts the transaction

    removed_rule = b'{"model":"all","antecedent":["x"],"consequent":["y"],"negative":false}'
    with closing(clients.producer(shop.connection)) as producer:

        def emptied():
            for topic in topics:  # the cleaner leaves the newest segment alone
                producer.send(topic, None, removed_rule, [("window", b"0")]).get(30)
            return all(stops_the_plain_client(broker, topic) for topic in topics)

        wait_until(emptied)
    for number, sale in enumerate(PAIR):
        shop.send([sale], key=b"%d" % number)
    shop.run_to_end()
    assert [line["baskets"] for line in shop.windows()] == [2]
    with bs.RuleTable(broker.bootstrap, name=shop.name) as table:
        assert len(table.models["all"].rules) == 2


@contextmanager
def largest_message(broker, size):
    def resource(settings):
        return ConfigResource(ConfigResourceType.BROKER, "1", settings)

    def in_force():
        found = admin.describe_configs([resource(["message.max.bytes"])], config_filter="all")
        return int(found["broker"]["1"]["message.max.bytes"]["value"])

    with closing(broker.admin()) as admin:
        usual = in_force()
        try:
            admin.alter_configs([resource({"message.max.bytes": str(size)})])
            wait_until(lambda: in_force() == size)
            yield
        finally:
            admin.alter_configs([resource({"message.max.bytes": str(usual)})])
            wait_until(lambda: in_force() == usual)


@pytest.mark.parametrize("size", [1_000_012, 100_000])
def test_it_runs_on_a_broker_that_takes_smaller_messages(broker, size):
    input = broker.create_topic(settings={"max.message.bytes": "2000000"})
    shop, draw = Shop(broker, input=input, window=2, min_count=1), random.Random(0)
    shop.send(PAIR)
    shop.send([draw.randbytes(1_020_000)], key=draw.randbytes(20_000))
    with largest_message(broker, size):
        shop.run_to_end()
    assert len(shop.windows()) == len(shop.dead_reasons()) == 1


class Reticent:
    """An admin client whose broker leaves out one setting, or gives it no value."""

    def __init__(self, admin, setting, as_null):
        self.admin, self.setting, self.as_null = admin, setting, as_null

    def describe_configs(self, *arguments, **keywords):
        described = self.admin.describe_configs(*arguments, **keywords)
        for settings in described["topic"].values():
            del settings[self.setting]
            settings |= {self.setting: {"value": None}} if self.as_null else {}
        return described


@pytest.mark.parametrize("as_null", [False, True])
def test_a_setting_that_the_broker_does_not_report_is_named_with_its_risk(broker, as_null):
    shop = Shop(broker, min_count=1)
    with closing(broker.admin()) as admin:
        prepare_topics(admin, shop.options())

        def doubts(setting):
            reticent = Reticent(admin, setting, as_null)
            return {topic: check_settings(reticent, shop.topics, topic) for topic in shop.topics.all}

        none = dict.fromkeys(shop.topics.all)
        assert doubts("max.message.bytes") == none
        assert doubts("min.compaction.lag.ms") == none | dict.fromkeys(
            (shop.topics.rules, shop.topics.related),
            "the broker does not report min.compaction.lag.ms; "
            "unless it is a day, readers may see part of a window",
        )
        assert "retried twice" in doubts("retention.ms")[shop.topics.retry]
        assert all("does not report cleanup.policy" in doubt for doubt in doubts("cleanup.policy").values())


def test_letters_are_listed_past_a_transaction_that_a_dead_daemon_left_open(broker):
    shop = Shop(broker, window=2, min_count=1)
    shop.send([*PAIR, b"no event"])
    shop.run_to_end()
    with closing(open_transaction(shop, [shop.topics.dead])):
        assert [letter.value for letter, _ in listed(shop.connection, ())] == [b"no event"]


def test_a_shard_that_mines_for_long_is_healthy_and_left_to_finish(broker, monkeypatch):
    advance, miners, health = Pipeline.advance, set(), []

    def slowly(pipeline, clock):
        for update in advance(pipeline, clock):
            miners.add(threading.current_thread())
            with monkeypatch.context() as patch:
                patch.setattr(supervisor, "_STUCK_AFTER", 0.1)
                patch.setattr(supervisor, "_UNHEALTHY_AFTER", 0.1)
                time.sleep(0.6)
                health.extend(daemon.unhealthy())
            yield update

    monkeypatch.setattr(Pipeline, "advance", slowly)
    shop = Shop(broker, window=2, min_count=1)
    with shop.running() as daemon:
        (first,) = (thread for thread in threading.enumerate() if thread.name == "shard-0")
        shop.send(PAIR)
        shop.wait_for_windows(1)
        assert miners == {first} and first.is_alive()
    assert not [problem for problem in health if "shard" in problem]


def test_a_shard_that_hangs_in_the_client_is_replaced(broker, monkeypatch):
    shop, poll, released = Shop(broker, window=2, min_count=1), Source.poll, threading.Event()

    def hang_once(*_):
        monkeypatch.setattr(Source, "poll", poll)
        with monkeypatch.context() as patch:
            patch.setattr(supervisor, "_STUCK_AFTER", 0.1)
            wait_until(daemon._statuses()[0].stopping.is_set)
        shop.send(PAIR)
        released.wait()

    with shop.running() as daemon:
        monkeypatch.setattr(Source, "poll", hang_once)
        try:
            shop.wait_for_windows(1)
        finally:
            released.set()
