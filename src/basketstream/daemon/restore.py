"""Reads back what a shard has committed. The last owner must have been fenced first."""

import zlib
from collections import defaultdict
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition

from basketstream.broker.internals.fetching import fetch_whole_batches, unpack_all
from basketstream.broker.published import by_model, decoded
from basketstream.broker.reading import read_to_end
from basketstream.broker.topics import Topics
from basketstream.columns.related import RelatedList
from basketstream.columns.rules import Rules
from basketstream.daemon.checkpoint import KEY, REBUILD, Checkpoint, ResumeError, resumable
from basketstream.daemon.status import ShardStatus
from basketstream.errors import InputError
from basketstream.options.daemon import RunOptions
from basketstream.outputs import related
from basketstream.outputs.rule_records import RuleLog, RuleRecords
from basketstream.pipeline import Pipeline
from basketstream.sources import read_categories
from basketstream.state import SettingsChangedError, StoredState


class Restored(NamedTuple):
    checkpoint: Checkpoint
    pipeline: Pipeline
    state: StoredState


def shard_of(model: str, shards: int) -> int:
    """Part of the stored format: a model must never move."""
    return 0 if model == "all" else zlib.crc32(model.encode()) % shards


def restore(
    admin: KafkaAdminClient,
    consumer: KafkaConsumer,
    options: RunOptions,
    shard: int,
    shards: int,
    status: ShardStatus,
    *,
    rebuild: bool = False,
) -> Restored:
    """`rebuild` keeps only what has been published."""
    topics, categories = Topics(options.name), read_categories(options)
    if max(map(len, categories.values()), default=0) > options.max_name_length:  # they go into records too
        raise InputError(
            f"{options.catalog} has a category over max_name_length, {options.max_name_length:,}"
        )
    with status.watched():
        records, published, lists = read_published(admin, consumer, topics, shard, status)
        checkpoint = Checkpoint.read(records.pop(KEY), shards) if KEY in records else None
        if not checkpoint and not rebuild:
            if published:
                raise ResumeError(f"{topics.rules} holds rules, but the state is gone; {REBUILD}")
            # Their events would be read again, and count a second time if retried.
            if shard == 0 and any(read_to_end(admin, consumer, [TopicPartition(topics.dead, 0)])):
                raise ResumeError(f"{topics.dead} holds letters, but the state is gone; {REBUILD}")
        if not checkpoint or rebuild:
            checkpoint = Checkpoint.first(admin, options, shards)
        checkpoint = resumable(checkpoint, admin, options)

    pipeline = Pipeline(options, lambda model: shard_of(model, shards) == shard, categories)
    state = StoredState(pipeline)
    try:
        state.restore(records, published, rebuild, lists)
    except SettingsChangedError as error:
        raise ResumeError(f"{error}; put the setting back, or {REBUILD}") from None
    return Restored(checkpoint, pipeline, state)


def read_published(
    admin: KafkaAdminClient, consumer: KafkaConsumer, topics: Topics, shard: int, status: ShardStatus
) -> tuple[dict[str, bytes], dict[str, Rules], dict[str, dict[str, RelatedList]]]:
    """The state's records, and each model's published rules and lists."""
    records: dict[Any, bytes] = {}
    logs: dict[str, RuleLog] = defaultdict(RuleLog)
    partitions = [TopicPartition(topic, shard) for topic in (topics.state, topics.rules, topics.related)]
    lists: dict[str, dict[str, RelatedList]] = defaultdict(dict)
    fetch_whole_batches(consumer)
    for batches in read_to_end(admin, consumer, partitions):
        status.check()
        for model, changes in by_model(batch.value for batch in batches if batch.topic == topics.rules):
            if model is not None:  # and not, say, someone's test of the topic
                rules = decoded(RuleRecords.decode, changes, TopicPartition(topics.rules, shard))
                logs[model] = logs[model].appended([rules])
        for model, changes in by_model(batch.value for batch in batches if batch.topic == topics.related):
            if model is not None:
                related.apply(
                    lists[model], decoded(related.decode, changes, TopicPartition(topics.related, shard))
                )
        for record in unpack_all([batch for batch in batches if batch.topic == topics.state]):
            if record.value is None:
                records.pop(record.key, None)
            else:
                records[record.key] = record.value
    published = ((model, logs.pop(model).present.rules) for model in list(logs))
    return (
        {key.decode(errors="replace"): value for key, value in records.items()},
        {model: rules for model, rules in published if len(rules)},
        lists,
    )
