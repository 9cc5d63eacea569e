"""Creates the daemon's topics, or checks that the ones it finds can keep its promises."""

from collections.abc import Callable
from typing import Any

from kafka import KafkaAdminClient, errors
from kafka.admin import ConfigResource, ConfigResourceType

from basketstream.broker.errors import BrokerError, MissingTopicError, explained
from basketstream.broker.internals.versions import missing_transaction_requests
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
_REFUSALS = errors.InvalidConfigurationError, errors.InvalidRequestError, errors.PolicyViolationError


def prepare_topics(admin: KafkaAdminClient, options: RunOptions) -> int:
    """Make sure of every topic, and return the number of shards."""
    topics = Topics(options.name)
    input_partitions(admin, options.input)
    require_transactions(admin)
    _ensure(admin, topics, topics.state, options.shards or 1)
    shards = count_shards(admin, options)
    for topic in topics.all:
        _ensure(admin, topics, topic, shards)
        require_partitions(admin, topics, topic, shards)
        if warning := check_settings(admin, topics, topic):
            log.warning(warning, topic=topic)
    return shards


def ensure_retry_topic(admin: KafkaAdminClient, topics: Topics) -> None:
    _ensure(admin, topics, topics.retry, 1)


def require_transactions(admin: KafkaAdminClient) -> None:
    if missing := missing_transaction_requests(admin):
        raise BrokerError(
            f"exactly-once needs transactions, and this cluster has none: it lacks {', '.join(missing)}"
        )


def count_shards(admin: KafkaAdminClient, options: RunOptions) -> int:
    shards = len(partitions_of(admin, Topics(options.name).state))
    if options.shards not in (None, shards):
        raise OptionError(
            f"shards: {options.name} was created with {shards}, which cannot change; start under a new name"
        )
    return shards


def require_partitions(admin: KafkaAdminClient, topics: Topics, topic: str, shards: int) -> None:
    if len(partitions_of(admin, topic)) < _layout(topics, topic, shards)[0]:
        raise BrokerError(
            f"the topic {topic} needs {shards} partitions, as many as {topics.state}: one for each shard"
        )


def allowed_settings(
    admin: KafkaAdminClient, topics: Topics, topic: str, shards: int
) -> tuple[dict[str, Any], str | None]:
    """What a new topic can be created with, and a note of the tuning that the cluster refuses.

    Dry runs tell, since each service words its refusals in its own way.
    """
    partitions, wanted = _layout(topics, topic, shards)

    def dry_run(settings: dict[str, Any]) -> tuple[str | None, dict[str, str]]:
        """Why they are refused, or else all that the topic would get."""
        layout = {"num_partitions": partitions, "configs": {key: str(settings[key]) for key in settings}}
        with explained(f"create the topic {topic}"):
            outcome = admin.create_topics({topic: layout}, validate_only=True, raise_errors=False)["topics"][
                0
            ]
            if (error := errors.for_code(outcome["error_code"])) in _REFUSALS:
                return outcome["error_message"] or error.__name__, {}
            if error not in (errors.NoError, errors.TopicAlreadyExistsError):
                raise error(outcome["error_message"])
        return None, _reported(outcome.get("configs") or {})

    def require(settings: dict[str, Any], name: str) -> dict[str, str]:
        refusal, found = dry_run(settings)
        if refusal:
            needed = f"{name}={settings[name]}, without which records would be lost"
            raise BrokerError(f"the cluster refuses to create {topic} with {needed}: {refusal}")
        return found

    allowed, (refusal, found) = wanted, dry_run(wanted)
    if refusal:
        found = require(allowed := {"cleanup.policy": wanted["cleanup.policy"]}, "cleanup.policy")
        for name, value in wanted.items():
            if name not in allowed and not dry_run(allowed | {name: value})[0]:
                allowed[name] = value
    if int(found.get("max.message.bytes", _LARGEST_BATCH)) < _LARGEST_BATCH:
        require(allowed := allowed | {"max.message.bytes": _LARGEST_BATCH}, "max.message.bytes")
    refused = ", ".join(f"{name}={value}" for name, value in wanted.items() if name not in allowed)
    return allowed, f"the cluster refuses {refused}, so its own defaults apply" if refused else None


def _layout(topics: Topics, topic: str, shards: int) -> tuple[int, dict[str, Any]]:
    """The partitions and settings that a topic should have."""
    sharded = {topics.state: _STATE, topics.rules: _RULES, topics.related: _RULES}
    sharded |= {topics.news: _WINDOWS, topics.windows: _WINDOWS}
    return (shards, sharded[topic]) if topic in sharded else (1, _LETTERS)


def _ensure(admin: KafkaAdminClient, topics: Topics, topic: str, shards: int) -> None:
    """Looking first spares an existing setup the right to create."""
    try:
        partitions_of(admin, topic)
    except MissingTopicError:
        settings, note = allowed_settings(admin, topics, topic, shards)
        if create(admin, topic, partitions := _layout(topics, topic, shards)[0], settings):
            log.info("topic created", topic=topic, partitions=partitions)
            if note:
                log.warning(note, topic=topic)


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


def _reported(settings: dict[str, Any]) -> dict[str, str]:
    return {name: setting["value"] for name, setting in settings.items() if setting["value"] is not None}
