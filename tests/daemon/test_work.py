"""What the daemon writes, and what it does with bad events."""

import json
import random
from contextlib import closing

import pytest

from basketstream.broker import BrokerError, clients
from basketstream.daemon import decoding
from basketstream.daemon.helper import Helper
from basketstream.daemon.restore import shard_of
from basketstream.daemon.writer import Writer
from basketstream.errors import InputError, OptionError
from basketstream.events.mapping_check import MappingError
from basketstream.events.reading import Reason
from basketstream.options.daemon import LONGEST_NAME, RunOptions
from tests.broker import wait_until
from tests.daemon.harness import Shop, event, trade

HOUR = 3600


def test_a_window_is_keyed_records_with_headers_and_then_its_line(broker):
    shop = Shop(broker, window=2, min_count=2)
    shop.send([{"items": list(items)} for items in ("ab", "ab", "c", "d")])
    shop.run_to_end()

    records = shop.records(shop.topics.rules)
    assert [record.key for record in records] == 2 * [
        b'{"model":"all","antecedent":["a"],"consequent":["b"],"negative":false}',
        b'{"model":"all","antecedent":["b"],"consequent":["a"],"negative":false}',
    ]
    kinds = [record.value and json.loads(record.value)["type"] for record in records]
    assert kinds == ["added", "added", None, None]
    assert [record.headers for record in records] == [
        [("window", b"1")],
        [("window", b"1"), ("last", b"1")],
        [("window", b"2")],
        [("window", b"2"), ("last", b"1")],
    ]
    assert [(line["window"], line["rules"]) for line in shop.windows()] == [(1, 2), (2, 0)]
    assert shop.group_offsets() == [4] and len(shop.records(shop.input)) == 4
    assert shop.settings_of(shop.topics.rules)["min.compaction.lag.ms"] == "86400000"
    assert shop.settings_of(shop.topics.state)["cleanup.policy"] == "compact"
    assert shop.settings_of(shop.topics.dead)["retention.ms"] == "604800000"


def test_every_event_is_accounted_for(broker):
    shop = Shop(broker, window="1h", min_count=1, idle="100ms", commit_interval="100ms", filter="!training")
    shop.send(
        [
            event(0, "ab", id="1"),
            event(1, "ac", id="1"),
            event(2, "ab", id="2"),
            event(3, [], id="2", void=True),
            event(4, []),
            event(5, "ab", training=True),
            b"\xff not JSON",
            event(10**9, "ab"),
            event(2 * HOUR - 0.1, "ab"),
            event(6, "ab"),
        ]
    )
    with shop.running(grace="0s") as daemon:
        shop.wait_for_windows(2)
    samples = [sample for family in daemon.metrics.registry.collect() for sample in family.samples]

    def totals(name, label):
        return {sample.labels[label]: sample.value for sample in samples if sample.name == name}

    outcomes = {"counted": 3, "replaced": 1, "voided": 1, "skipped": 2, "dead_letter": 3}
    assert totals("basketstream_events_total", "outcome") == outcomes
    dead = dict.fromkeys(Reason, 0) | {"not_json": 1, "future": 1, "late": 1}
    assert totals("basketstream_dead_letters_total", "reason") == dead
    assert totals("basketstream_lag_events", "shard") == {"0": 0}
    letter = shop.records(shop.topics.dead)[0]
    assert letter.value == b"\xff not JSON" and dict(letter.headers)["offset"] == b"6"


def test_an_event_larger_than_a_dead_letter_can_hold_does_not_stop_it(broker):
    shop = Shop(broker, window=1, min_count=1)
    shop.configure(shop.input, {"max.message.bytes": str(2**23)})
    shop.connection = shop.connection.model_copy(update={"client": {"max_request_size": 2**23}})
    shop.send([random.Random(0).randbytes(3 * 2**20)] * 3 + [{"items": ["a"]}])
    shop.run_to_end()
    assert shop.dead_reasons() == ["too_large"] * 3 and len(shop.windows()) == 1


def test_the_longest_names_fit_every_record(broker):
    shop = Shop(broker, window=200, min_count=1, related=200, segment_by="store", compression="none")
    shop.run_to_end()
    for topic in shop.topics.all:
        shop.configure(topic, {"max.message.bytes": "1000000"})
    # JSON spells a control character in six bytes.
    hub, store, *others = (f"{number:03}".ljust(LONGEST_NAME, "\x01") for number in range(202))
    shop.send([{"store": store, "items": [hub, other]} for other in others])
    shop.run_to_end(max_name_length=LONGEST_NAME)
    lists = (json.loads(record.value) for record in shop.records(shop.topics.related))
    kept = {one["model"]: [entry["item"] for entry in one["related"]] for one in lists if one["item"] == hub}
    assert kept == {"all": others[:63], f"store={store}": others[:61]}
    assert [len(line["popular"]) for line in shop.windows()] == [50, 50]


def test_names_that_no_record_could_hold_are_refused_at_the_start(broker, tmp_path):
    with pytest.raises(OptionError, match="max_name_length: must be at most 2,500"):
        RunOptions.checked(max_name_length=LONGEST_NAME + 1)
    (catalog := tmp_path / "products.csv").write_text(f"sku,category\na,{'x' * 1001}\n")
    with pytest.raises(InputError, match="has a category over max_name_length, 1,000"):
        Shop(broker, catalog=catalog, level="category").run_to_end()


def test_a_wrong_mapping_stops_it_before_any_commit(broker):
    shop = Shop(broker, window=100, min_count=1)
    shop.send([{"lines": ["a", "b"]}] * 200)
    with pytest.raises(MappingError, match="200 of 200"):
        shop.run_to_end()
    assert shop.group_offsets() == [None] and shop.dead_reasons() == []
    shop.run_to_end(item_field="lines")
    assert len(shop.windows()) == 2


def test_restarts_do_not_let_a_wrong_mapping_eat_a_slow_topic(broker):
    shop = Shop(broker, window=100, min_count=1)
    shop.send([{"lines": ["a", "b"]}] * 15)
    shop.run_to_end()
    shop.send([{"lines": ["a", "b"]}] * 5)
    with pytest.raises(MappingError, match="20 of 20"):
        shop.run_to_end()
    assert shop.group_offsets() == [15]


def test_a_long_history_beside_an_empty_input_is_committed_as_it_goes(broker, monkeypatch):
    shop = Shop(broker, window="2h", slide="1h", min_count=5, client={"max_partition_fetch_bytes": 2000})
    shop.run_to_end()
    shop.connection = shop.connection.model_copy(update={"client": {"batch_size": 20_000}})
    shop.send(trade(5000, seconds=12 * HOUR), topic=shop.topics.retry)
    commit, reached = Writer.commit, []

    def watched(writer, records, offsets):
        reached.append(max(offsets.values()))
        commit(writer, records, offsets)

    monkeypatch.setattr(Writer, "commit", watched)
    shop.run_to_end(commit_interval="1ms")
    assert reached[0] < reached[-1] == 5000


def test_aborted_input_is_not_counted_and_markers_leave_no_lag(broker):
    shop = Shop(broker, window="1h", min_count=1)
    with closing(clients.producer(shop.connection, transactional_id=f"{shop.name}.till")) as till:
        till.init_transactions()
        for finish in (till.commit_transaction, till.abort_transaction):
            till.begin_transaction()
            till.send(shop.input, json.dumps(event(0, "ab")).encode()).get(30)
            finish()
    with shop.running(commit_interval="50ms"):
        wait_until(lambda: shop.group_offsets() == [4])
    shop.run_to_end()
    assert [line["baskets"] for line in shop.windows()] == [1]


def test_a_window_over_budget_keeps_its_shortest_rules_and_recovers(broker):
    shop = Shop(broker, window=2, min_count=2, max_length=0, memory_budget="4MiB")
    wide = [f"item{number}" for number in range(40)]
    shop.send([{"items": items} for items in (["a", "b"], wide, ["a", "c"]) for _ in range(2)])
    shop.run_to_end()
    found = [(line.get("over_budget", False), line["rules"], line["min_counts"]) for line in shop.windows()]
    assert found == [(False, 2, [2]), (True, 40 * 39, [2, 3, 3]), (False, 2, [2])]


def test_models_spread_over_instances_and_move_as_they_come_and_go(broker):
    events = trade(1500, seconds=6 * HOUR, stores=6, mess=True)
    options = {"window": "2h", "slide": "1h", "min_count": 3, "segment_by": "store", "idle": "1h"}
    alone, shared = Shop(broker, **options), Shop(broker, shards=2, commit_interval="50ms", **options)
    alone.send(events)
    alone.run_to_end()

    def shards(daemon):
        return None if daemon.unready() else daemon.metrics.registry.get_sample_value("basketstream_shards")

    shared.send(events[:500])
    with shared.running() as first:
        with shared.running() as second:
            wait_until(lambda: shards(first) == shards(second) == 1)
            shared.send(events[500:1000])
            wait_until(lambda: shared.group_offsets() == [1000])
        wait_until(lambda: shards(first) == 2)
    shared.send(events[1000:])
    shared.run_to_end()

    assert shared.feed() == alone.feed() and shared.dead_reasons() == alone.dead_reasons()
    places = {(record.key.decode(), record.partition) for record in shared.records(shared.topics.windows)}
    assert places == {(model, shard_of(model, 2)) for model in alone.feed()}
    assert {shard for _, shard in places} == {0, 1}
    with pytest.raises(OptionError, match="created with 2"):
        shared.run_to_end(shards=3)


def test_a_missing_input_and_a_topic_that_would_lose_state_are_named(broker):
    shop = Shop(broker, min_count=1)
    with pytest.raises(BrokerError, match="the topic nowhere does not exist"):
        shop.run_to_end(input="nowhere")
    broker.create_topic(shop.topics.state)
    with pytest.raises(BrokerError, match=r"\.state has cleanup.policy=delete"):
        shop.run_to_end()


@pytest.mark.parametrize("dies", [False, True])
def test_a_helper_process_changes_nothing_even_if_it_dies(broker, monkeypatch, caplog, dies):
    options = {"window": "2h", "slide": "1h", "min_count": 5, "client": {"max_partition_fetch_bytes": 2000}}
    alone = Shop(broker, partitions=2, **options)
    alone.connection = alone.connection.model_copy(update={"client": {"batch_size": 20_000}})
    alone.send(trade(5000, seconds=6 * HOUR, mess=True))
    alone.run_to_end()
    results = []

    class Watched(Helper):
        def has_a_core():
            return True

        def begin(self, fetches):
            wait_until(lambda: Helper.begin(self, fetches) or self._started)

        def result(self):
            if dies and len(results) == 3:
                self._process.kill()
            results.append(super().result())
            return results[-1]

    monkeypatch.setattr(decoding, "_WORTH_A_HELPER", 0)
    monkeypatch.setattr(decoding, "Helper", Watched)
    helped = Shop(broker, input=alone.input, **options)
    helped.run_to_end()
    assert helped.feed() == alone.feed() and helped.dead_reasons() == alone.dead_reasons()
    assert all(results[:3]) and all(results[4:7]) != dies
    causes = [line.fields["cause"] for line in caplog.records if "helper failed" in line.message]
    assert causes == ["its process ended with status -9"] * dies


def test_an_error_in_the_helper_is_logged_without_the_event(caplog):
    helper = Helper(RunOptions())
    wait_until(lambda: helper.begin(["SECRET"]) or helper._started)
    assert helper.result() is None
    (cause,) = [line.fields["cause"] for line in caplog.records]
    assert cause.startswith("AttributeError in ") and "SECRET" not in cause


@pytest.mark.parametrize(
    ("topic", "setting", "value"),
    [("retry", "cleanup.policy", "compact"), ("windows", "max.message.bytes", "100")],
)
def test_topics_made_by_hand_are_checked(broker, topic, setting, value):
    shop = Shop(broker, min_count=1)
    broker.create_topic(getattr(shop.topics, topic), settings={setting: value})
    with pytest.raises(BrokerError, match=rf"\.{topic} .*{setting}"):
        shop.run_to_end()
