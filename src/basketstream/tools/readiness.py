"""Whether the cluster will let `run` work. Nothing here writes, joins a group or fences a daemon."""

from collections.abc import Iterator
from typing import Any

from kafka import KafkaAdminClient

from basketstream.broker.errors import BrokerError, MissingTopicError, explained
from basketstream.broker.groups import describe_group
from basketstream.broker.topics import Topics, partitions_of
from basketstream.daemon import provisioning
from basketstream.daemon.writer import transactional_producer
from basketstream.options.daemon import RunOptions

_PATIENCE = 15  # seconds, for a cluster that has to create its internal topics first
_TOO_LONG = 2**31 - 1  # milliseconds


def findings(admin: KafkaAdminClient, options: RunOptions) -> Iterator[str]:
    """A line for each thing that was tested. Raises at the first that would stop `run`."""
    topics, missing = Topics(options.name), []
    _require_rights(f"the topic {options.input}", _describe_topic(admin, options.input), "READ")
    try:
        shards = provisioning.count_shards(admin, options)
    except MissingTopicError:
        shards = options.shards or 1
    for topic in topics.all:
        try:
            partitions_of(admin, topic)
        except MissingTopicError:
            missing.append(topic)
            _, doubt = provisioning.allowed_settings(admin, topics, topic, shards)
        else:
            provisioning.require_partitions(admin, topics, topic, shards)
            doubt = provisioning.check_settings(admin, topics, topic)
        rights = {topics.windows: ["WRITE"], topics.retry: ["READ"]}.get(topic, ["READ", "WRITE"])
        _require_rights(f"the topic {topic}", _describe_topic(admin, topic), *rights)
        if doubt or topic not in missing:
            yield f"note: {topic}: {doubt}" if doubt else f"ok: {topic} is fit for use"
    if missing:
        yield f"note: `run` will create {', '.join(missing)}"
    for group in (options.name, Topics(options.name).shards_group):
        _require_rights(f"the group {group}", _describe_group(admin, group), "READ")
    if topics.state not in missing and (other := _other_input(admin, options)):
        yield (
            f"note: the name {options.name} has been reading {other}, so `run` will refuse {options.input}; "
            "give another --name, or switch with `rebuild`"
        )
    provisioning.require_transactions(admin)
    _ask_for_a_transaction(options)
    yield "ok: the cluster offers groups and transactions to this user"


def _other_input(admin: KafkaAdminClient, options: RunOptions) -> str | None:
    """The group's offsets tell it, where the checkpoint would take a read of the whole state."""
    with explained(f"look up the group {options.name}"):
        (commits,) = admin.list_group_offsets(options.name).values()
    inputs: set[str] = {source.topic for source in commits} - {Topics(options.name).retry}
    return None if options.input in inputs else min(inputs, default=None)


def _ask_for_a_transaction(options: RunOptions) -> None:
    """Kafka checks the user's right and then the timeout, and stores nothing if it refuses either."""
    asking = options.model_copy(update={"client": options.client | {"transaction_timeout_ms": _TOO_LONG}})
    name = f"{options.name}.check"  # no shard's, in case a broker does take that timeout
    with explained(f"use the transactional id {name}"):
        if producer := transactional_producer(asking, name, _TOO_LONG, _PATIENCE):
            producer.close()


def _describe_topic(admin: KafkaAdminClient, topic: str) -> Any:
    """Kafka tells the user's rights even to a topic that does not exist."""
    with explained(f"look up the topic {topic}"):
        return admin.describe_topics([topic])[0]


def _describe_group(admin: KafkaAdminClient, group: str) -> Any:
    with explained(f"look up the group {group}"):
        return describe_group(admin, group, _PATIENCE)


def _require_rights(resource: str, description: Any, *needed: str) -> None:
    granted = description.get("authorized_operations") or ()
    # Whoever got a description may describe. A list without that right means that the cluster does not tell.
    if "DESCRIBE" in granted and (lacking := [right.title() for right in needed if right not in granted]):
        raise BrokerError(f"`run` needs {' and '.join(lacking)} on {resource}: Kafka's ACLs do not allow it")
