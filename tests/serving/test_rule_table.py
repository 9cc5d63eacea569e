import threading
import time
from contextlib import closing

import pytest
from kafka import TopicPartition

import basketstream as bs
from basketstream.broker import BrokerError, MissingTopicError, UnreachableError, clients
from basketstream.broker.reading import read_to_end
from basketstream.serving import follower
from basketstream.serving.change_feed import ChangeFeed
from basketstream.serving.follower import Follower
from basketstream.serving.model_views import Table
from tests.broker import free_port, wait_until
from tests.serving.publishing import Publisher, Story, listed, rule

AB, AC, BD, EF = map(rule, ("a > b", "a > c", "b > d", "e > f"))


def held(table, model="all"):
    view = table.models.get(model)
    return view and (view.window, list(view.rules))


def lists(table):
    return {item: list(related.items) for item, related in table.models["all"].published_lists.items()}


def has_read_everything(table):
    """Wait for a check of the topics' ends that began after this call."""
    began = time.time()
    wait_until(lambda: table.status.behind < time.time() - began - 0.05)


def test_loads_then_follows_and_says_how_fresh_it_is(broker, publisher):
    story = Story()
    publisher.publish(story.next(AB, AC), story.next(AB, BD, popular=[("p", 70)]))
    with bs.RuleTable(broker.bootstrap, name=publisher.name) as table:
        assert held(table) == (2, [AB, BD])
        assert [one.item for one in table.recommend(["a"], k=2)] == ["b", "p"]
        publisher.publish(story.next(rule("a > b", 15)), story.next(rule("a > b", 15)))
        wait_until(lambda: held(table) == (4, [rule("a > b", 15)]))
        loaded, behind, age, problem, *_ = table.status
        assert loaded and behind < 60 and age < 60 and problem is None


@pytest.mark.parametrize("late", ["rules", "related", "windows"])
def test_a_window_that_arrives_in_pieces_shows_only_when_whole(publisher, late):
    story = Story()
    publisher.publish(story.next(AB, a=listed(b=1)))
    with bs.RuleTable(publisher.options) as table:
        records = publisher.records(story.next(AC, BD, a=None, b=listed(d=1)))
        *first, last = sorted(records, key=lambda record: record.topic.endswith(late))
        publisher.commit(first)
        has_read_everything(table)
        assert (held(table), lists(table)) == ((1, [AB]), {"a": ["b"]})
        publisher.commit([last])
        wait_until(lambda: held(table) == (2, [AC, BD]))
        assert lists(table) == {"b": ["d"]}


def test_a_reader_that_only_recommends_never_reads_the_rules(publisher):
    story = Story()
    publisher.publish(story.next(AB, a=listed(x=2, y=1)))
    publisher.commit([publisher.records(Story().next(EF))[0]._replace(key=b"would stop a reader of rules")])
    with bs.RuleTable(publisher.options, rules=False) as table:
        assert [one.item for one in table.related("a")] == ["x", "y"]
        publisher.publish(story.next(AC, b=listed(y=2)))
        wait_until(
            lambda: [(one.item, one.score) for one in table.recommend(["a", "b"])] == [("y", 3), ("x", 2)]
        )
        with pytest.raises(bs.BasketstreamError, match="without rules=False"):
            table.rules()


def test_recommends_from_the_rules_until_the_daemon_publishes_lists(broker, publisher):
    with closing(broker.admin()) as admin:
        admin.delete_topics([publisher.topics.related])
        wait_until(lambda: publisher.topics.related not in admin.list_topics())
    story = Story()
    publisher.publish(story.next(AB))
    with bs.RuleTable(publisher.options, rules=False) as table:
        assert table.recommend(["a"])[0].rule == AB
        broker.create_topic(publisher.topics.related)
        publisher.publish(story.next(AB, a=listed(x=1)))
        wait_until(lambda: table.recommend(["a"])[0].item == "x")


def test_loads_beside_a_crashed_writer_and_never_sees_its_records(publisher):
    story = Story()
    publisher.publish(story.next(AB))
    publisher.begin(publisher.records(Story().next(EF)))
    with bs.RuleTable(publisher.options) as table:
        assert held(table) == (1, [AB])
        publisher.close()
        publisher.publish(story.next(AC))
        wait_until(lambda: held(table) == (2, [AC]))


@pytest.mark.parametrize("after_cut", [0, 1, 2, 3])
def test_windows_published_during_the_load_count_once(publisher, after_cut):
    story, cuts = Story(), []
    publisher.publish(story.next(AB, a=listed(b=1)))

    class Interrupted(Follower):
        def _cut(self, partitions):
            if len({partition.topic for partition in partitions}) > 1:  # a commit can fall between them
                return self._cut(partitions[:1]) | self._cut(partitions[1:])
            cuts.append(super()._cut(partitions))
            if len(cuts) == after_cut + 1:
                publisher.publish(
                    story.next(AC), story.next(AC, a=listed(c=1)), story.next(BD), story.next(BD)
                )
            return cuts[-1]

    table = Table()
    with closing(Interrupted(publisher.options)) as reader:
        table.apply(reader.load())
        while table.models["all"].window < 5:
            window, rules = held(table)
            assert rules == {1: [AB], 2: [AC], 3: [AC], 4: [BD]}[window]
            assert lists(table) == {"a": ["b" if window < 3 else "c"]}
            table.apply(reader.poll())
    assert (held(table), lists(table)) == ((5, [BD]), {"a": ["c"]})
    assert [line.window for line in table.models["all"].history] == [1, 2, 3, 4, 5]


def test_holds_only_the_models_asked_for_from_any_shard(broker):
    with closing(Publisher(broker, partitions=2)) as publisher:
        publisher.publish(Story().next(AB))
        publisher.publish(Story("store=1").next(AC), Story("store=2").next(BD), shard=1)
        with bs.RuleTable(publisher.options, models=["store=1"]) as table:
            assert {model: held(table, model) for model in table.models} == {
                "all": (1, [AB]),
                "store=1": (1, [AC]),
            }


@pytest.mark.parametrize("alarm", ["MAX_BEHIND", "NO_PROGRESS"])
def test_is_right_after_compaction_and_a_long_absence(broker, monkeypatch, alarm):
    away, paused, back = threading.Event(), threading.Event(), threading.Event()
    poll = Follower.poll

    def poll_unless_away(self):
        if away.is_set() and not back.is_set():
            paused.set()
            back.wait()
            for partition in self._partitions:  # drop what had been fetched ahead
                self._consumer.seek(partition, self._consumer.position(partition))
        return poll(self)

    monkeypatch.setattr(Follower, "poll", poll_unless_away)
    with closing(Publisher(broker, broker.FAST_COMPACTION)) as publisher:
        story, other = Story(), Story("store=1")
        publisher.publish(story.next(AB, AC))
        with bs.RuleTable(publisher.options) as table:
            away.set()
            paused.wait()
            publisher.publish(story.next(AB, AC, EF))
            publisher.publish(story.next(AB, BD))  # ends in tombstones, so its `last` mark goes with them

            def tombstones_are_gone():
                publisher.publish(other.next(rule("x > y", other.window % 2 + 1)))
                partition = TopicPartition(publisher.topics.rules, 0)
                with closing(broker.admin()) as admin, closing(clients.consumer(publisher.options)) as reader:
                    return all(r.value for batch in read_to_end(admin, reader, [partition]) for r in batch)

            wait_until(tombstones_are_gone)
            assert held(table) == (1, [AB, AC])
            wait_until(lambda: table.status.behind > 1.5)
            monkeypatch.setattr(follower, alarm, 0.5)
            back.set()
            wait_until(lambda: held(table) != (1, [AB, AC]))
            assert held(table) == (3, [AB, BD])


def test_answers_through_a_broker_restart_and_says_so(broker, publisher):
    story = Story()
    publisher.publish(story.next(AB))
    publisher.close()
    with bs.RuleTable(publisher.options) as table:
        broker.kill()
        try:
            wait_until(lambda: table.status.problem)
            assert held(table) == (1, [AB])
        finally:
            broker.start()
        publisher.publish(story.next(AC))
        wait_until(lambda: held(table) == (2, [AC]) and not table.status.problem)


def test_topics_made_anew_replace_the_table_and_the_feed_gives_the_difference(broker, publisher):
    publisher.publish(Story().next(AB, AC), Story("store=1").next(EF))
    publisher.close()
    with bs.RuleTable(publisher.options) as table, ChangeFeed(publisher.options) as feed:
        rules = {}

        def followed():
            for update in feed.updates(timeout=0):
                for one in update.removed:
                    del rules[update.model, one.antecedent, one.consequent]  # a tombstone has no numbers
                for is_held, changed in (False, update.added), (True, update.updated):
                    for one in changed:
                        key = update.model, one.antecedent, one.consequent
                        assert (key in rules) == is_held
                        rules[key] = one
            return {(model, one) for (model, _, _), one in rules.items()}

        wait_until(lambda: followed() == {("all", AB), ("all", AC), ("store=1", EF)})
        with closing(broker.admin()) as admin:
            admin.delete_topics([publisher.topics.rules, publisher.topics.related, publisher.topics.windows])
        publisher.create_topics()
        story = Story()
        publisher.publish(story.next(AB, BD), *(story.next(AB, BD, rule("x > y", n + 1)) for n in range(9)))
        publisher.publish(story.next(AB, BD))
        wait_until(lambda: held(table) == (11, [AB, BD]))
        assert list(table.models) == ["all"]
        wait_until(lambda: followed() == {("all", AB), ("all", BD)})


def test_waits_for_a_daemon_that_has_not_started_and_says_why(broker):
    with closing(bs.RuleTable(broker.bootstrap, name="not-yet")) as table:
        with pytest.raises(MissingTopicError, match=r"not-yet.rules does not exist: check name"):
            table.wait()
        with pytest.raises(bs.NotLoadedError, match="does not exist"):
            table.recommend(["a"])
        broker.create_topic("not-yet.rules")
        broker.create_topic("not-yet.windows")
        wait_until(lambda: table.loaded)
        assert table.recommend(["a"]) == []


def test_a_wrong_address_is_raised_by_with():
    address = f"127.0.0.1:{free_port()}"
    with (
        pytest.raises(UnreachableError, match=address),
        bs.RuleTable(address, client="bootstrap_timeout_ms=200"),
    ):
        pass


@pytest.mark.parametrize("field", ["key", "value"])
def test_a_foreign_record_is_named_without_its_content(publisher, field):
    first, second, *rest = publisher.records(Story().next(AB, AC, BD))
    publisher.commit([first, second._replace(**{field: b"private"}), *rest])
    with pytest.raises(BrokerError, match=r"offset 1 of .* not written by basketstream") as raised:
        bs.RuleTable(publisher.options).__enter__()
    assert "private" not in str(raised.value)
