"""Creates the daemon's topics, or checks that the ones it finds can keep its promises."""

from collections.abc import Callable
from typing import Any

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource, ConfigResourceType

from basketstream.broker.errors import BrokerError, MissingTopicError, explained
from basketstream.broker.topics import Topics, create, input_partitions, partitions_of
from basketstream.daemon.logs import log
from basketstream.errors import OptionError
from basketstream.options.daemon import RunOptions

_HOUR = 3_600_000
_DAY = 24 * _HOUR
_LARGEST_BATCH = 1_000_000  # bytes, as a dead letter may need; just within the default before Kafka 2.5
_COMPACT = {"cleanup.policy": "compact", "segment.ms": _DAY}
_STATE = _COMPACT | {"segment.ms": _HOUR, "segment.bytes": 2**26, "min.cleanable.dirty.ratio": 0.2}
_RULES = _COMPACT | {"min.compaction.lag.ms": _DAY, "delete.retention.ms": _DAY}
_WINDOWS = _COMPACT | {"min.compaction.lag.ms": 7 * _DAY}
_LETTERS = {"cleanup.policy": "delete", "retention.ms": 7 * _DAY}


def prepare_topics(admin: KafkaAdminClient, options: RunOptions) -> int:
    """Make sure of every topic, and return the number of shards."""
    topics = Topics(options.name)
    input_partitions(admin, options.input)
    shards = _ensure(admin, topics.state, options.shards or 1, _STATE)
    if options.shards not in (None, shards):
        raise OptionError(
            f"shards: {options.name} was created with {shards}, which cannot change; start under a new name"
        )
    for topic, settings in ((topics.rules, _RULES), (topics.related, _RULES), (topics.windows, _WINDOWS)):
        if _ensure(admin, topic, shards, settings) < shards:
            raise BrokerError(
                f"the topic {topic} needs {shards} partitions, as many as {topics.state}: one for each shard"
            )
    _ensure(admin, topics.dead, 1, _LETTERS)
    ensure_retry_topic(admin, topics)
    for name in topics.all:
        if warning := check_settings(admin, topics, name):
            log.warning(warning, topic=name)
    return shards


def ensure_retry_topic(admin: KafkaAdminClient, topics: Topics) -> None:
    _ensure(admin, topics.retry, 1, _LETTERS)


def _ensure(admin: KafkaAdminClient, topic: str, partitions: int, settings: dict[str, Any]) -> int:
    """The topic's number of partitions. Looking first spares an existing setup the right to create."""
    try:
        return len(partitions_of(admin, topic))
    except MissingTopicError:
        if int(_default_settings(admin, topic).get("max.message.bytes", _LARGEST_BATCH)) < _LARGEST_BATCH:
            settings = settings | {"max.message.bytes": _LARGEST_BATCH}
        if create(admin, topic, partitions, settings):
            log.info("topic created", topic=topic, partitions=partitions)
    return len(partitions_of(admin, topic))


def check_settings(admin: KafkaAdminClient, topics: Topics, name: str) -> str | None:
    """Refuse an existing topic of ours that would lose records. Returns its lesser faults."""
    found = _settings_of(admin, name)
    if not found:
        return "the topic's settings could not be checked; grant DescribeConfigs"
    policy = "delete" if name in (topics.dead, topics.retry) else "compact"
    if found.get("cleanup.policy", policy) != policy and name != topics.windows:
        raise BrokerError(
            f"the topic {name} has cleanup.policy={found['cleanup.policy']}, which would lose records; "
            f"set it to {policy}"
        )
    if int(found.get("max.message.bytes", _LARGEST_BATCH)) < _LARGEST_BATCH:
        raise BrokerError(f"the topic {name} needs a max.message.bytes of at least {_LARGEST_BATCH}")

    def doubt(setting: str, is_safe: Callable[[str], bool], risk: str, wanted: str) -> str | None:
        if setting not in found:
            return f"the broker does not report {setting}; unless it is {wanted}, {risk}"
        return None if is_safe(found[setting]) else f"{risk}; set {setting} to {wanted}"

    loss = "a quiet model's last window line will expire" if name == topics.windows else "records can be lost"
    doubts = [doubt("cleanup.policy", lambda value: value == policy, loss, policy)]
    if name in (topics.rules, topics.related):
        risk = "readers may see part of a window"
        doubts.append(doubt("min.compaction.lag.ms", lambda ms: int(ms) >= _DAY, risk, "a day"))
    if name == topics.retry:
        risk = "a letter that outlives its copy here can be retried twice"
        doubts.append(doubt("retention.ms", lambda ms: not 0 <= int(ms) < 7 * _DAY, risk, "seven days"))
    return "; and ".join(filter(None, doubts)) or None


def _settings_of(admin: KafkaAdminClient, topic: str) -> dict[str, str]:
    with explained(f"read the settings of {topic}"):
        resource = ConfigResource(ConfigResourceType.TOPIC, topic)
        described = admin.describe_configs([resource], config_filter="all")
    return _reported(described["topic"][topic])


def _default_settings(admin: KafkaAdminClient, topic: str) -> dict[str, str]:
    """What a new topic would get. A dry run tells without any right to the cluster's own settings."""
    with explained(f"create the topic {topic}"):
        outcome = admin.create_topics({topic: {"num_partitions": 1}}, validate_only=True, raise_errors=False)
    return _reported(outcome["topics"][0].get("configs") or {})


def _reported(settings: dict[str, Any]) -> dict[str, str]:
    return {name: setting["value"] for name, setting in settings.items() if setting["value"] is not None}
