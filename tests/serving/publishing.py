"""Windows to publish, and a writer that puts them on the topics as the daemon does, but in slow motion."""

import json
import uuid
from dataclasses import replace
from itertools import chain

from basketstream.broker import clients
from basketstream.broker.internals.producing import Outgoing
from basketstream.broker.internals.record_format import unpack_headers
from basketstream.broker.topics import Topics
from basketstream.columns.news import News
from basketstream.columns.related import RelatedList
from basketstream.columns.rules import Rule, Rules
from basketstream.daemon.outbox import Outbox
from basketstream.options.connection import ConnectionOptions
from basketstream.outputs.update import Update


def rule(text, count=10, antecedent_count=20, consequent_count=30, baskets=100):
    """`a b > c`, or `a > not c`."""
    left, right = text.split(">")
    sides = (tuple(sorted(side.split())) for side in (left, right.replace("not ", "")))
    return Rule(*sides, "not " in right, count, antecedent_count, consequent_count, baskets)


def listed(category=None, **scores):
    """A list of these related items, each bought in 10 of the 20 baskets with the list's own."""
    return RelatedList.of([(item, score, 10, 30) for item, score in scores.items()], 20, 100, category)


def told(items, count=30, expected=10, **fields):
    """News of these items, which were in `count` of 100 recent baskets."""
    direction = "rising" if count > expected else "falling"
    counts = count, 100, round(3 * expected), 300, expected
    return replace(News(direction, "all", 1, tuple(items.split()), *counts, 1e-9, direction, 1), **fields)


class Story:
    """Turns one table after another into a model's updates."""

    def __init__(self, model="all"):
        self.model, self.window, self.table = model, 0, {}

    def next(self, *rules, baskets=100, popular=(), over_budget=False, news=(), **lists):
        """`lists` are the lists that change, with None for one that goes."""
        old, self.table = self.table, {(r.antecedent, r.consequent, r.negative): r for r in rules}
        self.window += 1
        added = [rule for key, rule in self.table.items() if key not in old]
        updated = [rule for key, rule in self.table.items() if old.get(key, rule) != rule]
        removed = [rule for key, rule in old.items() if key not in self.table]
        changes = map(Rules.of, (added, updated, removed))
        return Update(
            self.model,
            self.window,
            None,
            None,
            *changes,
            baskets,
            len(rules),
            list(popular),
            over_budget=over_budget,
            related=lists,
            news=[replace(one, model=self.model, window=self.window) for one in news],
        )


def one_by_one(records):
    if isinstance(records, Outgoing):
        return [records]
    topic, partition, *columns = records
    rows = zip(*columns, strict=True)
    return [Outgoing(topic, partition, key, value, unpack_headers(headers)) for key, value, headers in rows]


class Publisher:
    def __init__(self, broker, settings=(), partitions=1):
        self.broker, self.name = broker, f"reader-{uuid.uuid4().hex[:8]}"
        self.topics = Topics(self.name)
        self.options = ConnectionOptions(bootstrap=broker.bootstrap, name=self.name)
        self.flags = ["--bootstrap", broker.bootstrap, "--name", self.name]
        self.create_topics(settings, partitions)
        self.producer = None

    def create_topics(self, settings=(), partitions=1):
        for topic in (self.topics.rules, self.topics.related, self.topics.windows):
            self.broker.create_topic(topic, partitions, settings)

    def close(self):
        if self.producer:
            self.producer.close(timeout=1)
        self.producer = None

    def records(self, *updates, shard=0):
        outbox = Outbox(self.topics, shard)
        for update in updates:
            outbox.add_window(update)
        records = chain.from_iterable(map(one_by_one, outbox))
        return sorted(records, key=lambda record: record.topic)  # the lines last

    def begin(self, records):
        if not self.producer:
            self.producer = clients.producer(self.options, transactional_id=self.name)
            self.producer.init_transactions()
        self.producer.begin_transaction()
        for sent in [self.producer.send(**record._asdict()) for record in records]:
            sent.get(60)

    def commit(self, records):
        self.begin(records)
        self.producer.commit_transaction()

    def publish(self, *updates, shard=0):
        self.commit(self.records(*updates, shard=shard))


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]
